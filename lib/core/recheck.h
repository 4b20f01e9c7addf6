/*
 * Some conditions come true without a word from Linux: send space growing past a mark, a unix
 * socket connecting. Such a knote is *rechecked*: evaluated again at the next scan, then at
 * deadlines of its own that back off, and meanwhile by any call whose turn it gets. All under the
 * queue's lock.
 */
#ifndef SKQ_RECHECK_H
#define SKQ_RECHECK_H

#include "core/knote.h"

/* Takes it off the ready list until its next recheck. The back-off goes on from where it was. */
void skq_recheck_later(struct queue *queue, struct knote *knote);

/* Ends the back-off. */
void skq_recheck_cancel(struct queue *queue, struct knote *knote);

/*
 * A probe is for a condition that hardly ever changes unseen. It has no deadline, so it wakes
 * nobody. Each scan runs a few, in turn.
 */
struct probe {
    struct list link; /* in queue->probes */
    void (*run)(struct queue *queue, struct probe *probe);
};

/* At the start of a scan: runs its probes, and queues the knotes that await their first recheck. */
void skq_rechecks_activate(struct queue *queue);

/* Once in a call, as its caller may have changed things: queues a few others before their time. */
void skq_rechecks_sample(struct queue *queue);

#endif
