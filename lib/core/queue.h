/* A kqueue: its knotes, its ready list and its lock. */
#ifndef SKQ_QUEUE_H
#define SKQ_QUEUE_H

#include "base/table.h"
#include "core/deadline.h"
#include "fd/handle.h"

#include <sys/event.h>

/* Knotes have a table per filter, at -filter. Table 0 holds those that no change can name. */
enum { UNNAMED_KNOTES = 0, KNOTE_TABLES = 1 - EVFILT_EXCEPT };

struct queue {
    struct handle handle;
    _Atomic(struct message *) mailbox;
    bool nocount; /* constant: KQUEUE_NOCOUNT */

    /* The rest is under the lock. A borrower changes no knote but a user event. */
    struct lock lock;
    struct list ready;
    uint64_t arrivals;           /* counts the knotes put on `ready` */
    uint64_t arrivals_signalled; /* as it was when a level wakeup was last signalled */
    uint64_t now;                /* see skq_queue_now() */
    uint64_t scan;               /* numbers the scans */
    unsigned int armed_sets;     /* a bit for each set with an entry that can report readiness */
    const char *refusal;         /* why the last change failed, for the trace */
    struct list first_rechecks;  /* see recheck.h */
    struct list later_rechecks;
    struct list probes;
    struct deadlines deadlines;
    struct table sources;
    uint64_t last_source;
    struct table knotes[KNOTE_TABLES];
    _Alignas(uint64_t) char buffer[PATH_MAX]; /* for what is too large for the caller's stack */
};

static inline struct queue *queue_of(struct handle *handle)
{
    return (struct queue *)handle;
}

static inline int refuse(struct queue *queue, int error, const char *reason)
{
    queue->refusal = reason;
    return error;
}

void skq_queue_init(struct queue *queue, bool nocount);

/* Its handle's operations. */
void skq_queue_release(struct handle *handle);
void skq_queue_synchronize(struct handle *handle);
void skq_queue_destroy(struct handle *handle);

/*
 * Taking the lock catches up with what lock-free code has posted. Letting go of it brings the
 * kernel up to date, so that the root is readable whenever there is something to collect.
 */
void skq_queue_lock(struct queue *queue);
void skq_queue_catch_up(struct queue *queue);
void skq_queue_unlock(struct queue *queue);

/* The async-signal-safe half of each, which is enough to trigger a user event. */
void skq_queue_borrow(struct queue *queue);
void skq_queue_give_back(struct queue *queue);
/* Makes a borrower the owner. */
void skq_queue_own(struct queue *queue);

/* The uptime, read at most once for each changelist and each scan. */
uint64_t skq_queue_now(struct queue *queue);

static inline void queue_forget_time(struct queue *queue)
{
    queue->now = 0;
}

#endif
