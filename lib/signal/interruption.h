/*
 * Why a sleep ended in EINTR. On BSD only a handler of the program's does that. Here our catcher
 * does too, and so, for epoll_wait(), does being stopped and continued.
 */
#ifndef SKQ_INTERRUPTION_H
#define SKQ_INTERRUPTION_H

#include "base.h"

struct interruptions {
    unsigned int handled;  /* by this thread's catcher, on to the program's handler */
    unsigned int absorbed; /* by this thread's catcher alone */
    unsigned int actions;  /* calls of sigaction() by anyone */
};

struct interruptions skq_interruptions_so_far(void);
void skq_interruption_caught(bool is_handled);
void skq_interruption_action_changed(void);

/* Whether we could tell a needless EINTR from epoll_wait(). If not, sleep in ppoll(). */
bool skq_interruption_can_vet_epoll(void);

bool skq_interruption_was_handled(struct interruptions before, bool by_epoll);

#endif
