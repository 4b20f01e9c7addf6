/*
 * Waking the threads that sleep on a kqueue. The wakeup is an eventfd in the read set that stands
 * for the ready list. It is edge-triggered and normally never read: one signal wakes one sleeper,
 * whose scan consumes it, and whoever leaves the ready list non-empty signals again.
 */
#ifndef SKQ_WAKEUP_H
#define SKQ_WAKEUP_H

#include "fd/private.h"

/* What epoll reports for an entry that is neither a knote's nor a source's. */
#define TOKEN_PRIVATE (UINT64_C(1) << 63)
#define TOKEN_WAKEUP  TOKEN_PRIVATE
#define TOKEN_SET     (TOKEN_PRIVATE | 1) /* in the root */
#define TOKEN_IGNORED (TOKEN_PRIVATE | 2)

enum sleep_method {
    SLEEP_EPOLL, /* epoll_pwait() on the read set, which wakes and collects in one call */
    SLEEP_POLL,  /* ppoll() on all sets, which has nanoseconds and ends only for a handler */
    SLEEP_NAP,   /* for a short time and on nothing, while the sets are ready for no event */
};

struct wakeup {
    struct private_fd eventfd;
    atomic_bool is_pending;
    atomic_bool is_level;           /* see skq_wakeup_make_level() */
    atomic_int writers;             /* those that may have read the eventfd's number, to write */
    atomic_int sleepers[SLEEP_NAP]; /* by method; those that nap need no waking */
    atomic_int restart;             /* the number of the restart that is under way, or 0; a futex */
};

/* These run under the kqueue's lock. */

int skq_wakeup_open(struct handle *handle);
/* A scan has taken its report. */
void skq_wakeup_consumed(struct handle *handle);
/* Takes it back. */
void skq_wakeup_clear(struct handle *handle);
/*
 * For a kqueue inside another, which looks without collecting. If each look consumed the wakeup
 * and signalled it again, the outer kqueue would wake itself for ever.
 */
void skq_wakeup_make_level(struct handle *handle);
/* This thread is about to sleep. */
void skq_sleeper_enter(struct handle *handle, enum sleep_method method);

/* The rest is async-signal-safe. */

void skq_wakeup_signal(struct handle *handle);
/* The eventfd has moved. Returns once no thread can still write to its old number. */
void skq_wakeup_await_writers(struct handle *handle);
/* Gives its entry in the read set the mode that the handle's state calls for. */
bool skq_wakeup_update(struct handle *handle);
/* Adds it to the next read set, which it keeps ready until skq_wakeup_update() finds it there. */
int skq_wakeup_force(struct handle *handle, int epoll);

/* This thread has stopped sleeping. */
void skq_sleeper_leave(void);
/* Has every sleeper wake and start over. The read set stays ready until the last has left. */
void skq_sleepers_restart(struct handle *handle);
void skq_sleepers_restart_and_wait(struct handle *handle);
/* Restarts those of every kqueue that has one in SLEEP_EPOLL. */
void skq_sleepers_leave_epoll(void);

#endif
