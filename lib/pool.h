/*
 * The memory of queues. It is reused and never freed, so that lock-free code may try to hold a
 * queue through a pointer that has gone stale.
 */
#ifndef SKQ_POOL_H
#define SKQ_POOL_H

#include "queue.h"

/* Memory for a queue, still marked closed; or NULL. Clears the buried queues first. */
struct queue *skq_pool_take(void);

/* The rest is async-signal-safe. */
void skq_pool_bury(struct queue *queue);

/* The first open queue from `queue` on, held; NULL at the end. */
struct queue *skq_pool_hold_from(struct queue *queue);
struct queue *skq_pool_hold_first(void);

/* Releases `queue`, and holds the next open one. */
static inline struct queue *pool_hold_next(struct queue *queue)
{
    struct queue *next = queue->next_allocated;
    queue_release(queue);
    return skq_pool_hold_from(next);
}

/* In a child, once no queue has a descriptor left: closes them all. */
void skq_pool_disinherit(void);

#endif
