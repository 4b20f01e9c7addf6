/*
 * A sleep ends in EINTR if, and only if, a handler of the program's has run.
 *
 * A handler that ran between two sleeps of one call would go unnoticed, so a call blocks signals
 * from its first sleep on, and lets them in only while it sleeps. The other way round, Linux also
 * gives EINTR for our catcher, for libc's own signals, and from epoll for a stop and continue.
 */
#ifndef SKQ_INTERRUPTION_H
#define SKQ_INTERRUPTION_H

#include "base/base.h"

#include <signal.h>

/* The mask of a call that has slept. It is put back once the call has let go of the queue. */
struct saved_mask {
    bool is_saved;
    uint64_t waited_for; /* the watched signals that it lets in, which no other thread may keep */
    sigset_t signals;
};

void skq_interruptions_defer(struct saved_mask *saved);
void skq_interruptions_allow(const struct saved_mask *saved);

struct interruptions {
    uint64_t handled;  /* by this thread's catcher, on to the program's handler */
    uint64_t absorbed; /* by this thread's catcher alone */
    uint64_t actions;  /* calls of sigaction() by anyone */
};

struct interruptions skq_interruptions_so_far(void);
void skq_interruption_caught(bool is_handled);
void skq_interruption_action_changed(void);

/* Whether we could tell a needless EINTR from epoll_wait(). If not, sleep in ppoll(). */
bool skq_interruption_can_vet_epoll(void);

bool skq_interruption_was_handled(struct interruptions before);

#endif
