/*
 * A queue's lock. Taking it catches up with what lock-free code has posted. Letting go of it
 * brings the kernel up to date, so that the root is readable when there is something to collect.
 */
#ifndef SKQ_LOCK_H
#define SKQ_LOCK_H

#include "bell.h"
#include "tie.h"

/* Not 0 when a signal handler has interrupted this thread inside a lock. */
extern THREAD_LOCAL volatile int skq_locks_held;

static inline bool queue_has_post(const struct queue *queue)
{
    return atomic_load(&queue->posted) != NULL || atomic_load(&queue->has_mail);
}

void skq_queue_receive(struct queue *queue);

static inline void queue_catch_up(struct queue *queue)
{
    if (UNLIKELY(queue_has_post(queue)))
        skq_queue_receive(queue);
}

static inline void queue_lock_with(struct queue *queue, int (*lock)(pthread_mutex_t *))
{
    skq_locks_held++;
    lock(&queue->lock);
    queue_forget_time(queue);
    queue_catch_up(queue);
}

static inline void queue_lock(struct queue *queue)
{
    queue_lock_with(queue, pthread_mutex_lock);
}

/* For a queue inside one that is locked already. */
void skq_queue_lock_nested(struct queue *queue);

static inline bool queue_wants_bell(const struct queue *queue)
{
    if (!list_empty(&queue->ready))
        return true;
    /* Someone has to be watching the write set. */
    return LOAD_RELAXED(&queue->set_sleepers) > 0 && queue->sets[SET_WRITE].armed > 0 &&
           LOAD_RELAXED(&queue->poll_sleepers) == 0;
}

static inline void queue_unlock(struct queue *queue)
{
    queue_catch_up(queue);
    if (UNLIKELY(alarms_need_arming(&queue->alarms)))
        skq_alarms_arm(queue);

    bool ring = queue_wants_bell(queue);
    if (ring)
        ring = !bell_is_up_to_date(queue);
    else if (UNLIKELY(LOAD_RELAXED(&queue->bell_rung)))
        skq_bell_hush(queue);
    pthread_mutex_unlock(&queue->lock);
    skq_locks_held--;
    /* Outside the lock, which the woken thread wants next. */
    if (ring)
        bell_ring(queue);
}

#endif
