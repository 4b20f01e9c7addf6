/*
 * The bell: an eventfd in the read set that stands for the ready list. It is edge-triggered and
 * normally never read. One ring wakes one waiter, whose scan consumes it; whoever leaves the
 * ready list non-empty rings again.
 */
#ifndef SKQ_BELL_H
#define SKQ_BELL_H

#include "queue.h"

int skq_bell_open(struct queue *queue);

/* With the queue locked. */
void skq_bell_heard(struct queue *queue);
void skq_bell_hush(struct queue *queue);
/*
 * For a queue inside another, which looks without collecting. If each look consumed the bell and
 * rang it again, the outer queue would wake itself for ever.
 */
void skq_bell_make_level(struct queue *queue);

/* A level bell rings again for each arrival, as the outer queue may want an edge for it. */
static inline bool bell_is_up_to_date(struct queue *queue)
{
    if (!LOAD_RELAXED(&queue->bell_is_level))
        return false;
    bool has_news = queue->arrivals != queue->arrivals_rung;
    queue->arrivals_rung = queue->arrivals;
    return queue->bell_rung && !has_news;
}

/* The rest is async-signal-safe. */
void skq_bell_strike(struct queue *queue);
void skq_bell_follow_move(struct queue *queue, int old_number);

static inline void bell_ring(struct queue *queue)
{
    if ((!queue->bell_rung && !atomic_exchange(&queue->bell_rung, true)) || queue->bell_is_level)
        skq_bell_strike(queue);
}

/* Makes the set `epoll` ready for good, which wakes every thread that is or will be asleep on it.
 */
void skq_bell_jam(struct queue *queue, int epoll);

#endif
