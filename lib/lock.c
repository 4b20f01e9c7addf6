#include "lock.h"

THREAD_LOCAL volatile int skq_locks_held;

void skq_queue_receive(struct queue *queue)
{
    skq_ties_receive(queue);
    if (queue->has_mail)
        skq_mailbox_receive(queue);
}

/*
 * Two queues can be nested one way now and the other way later, though epoll never allows both at
 * once. Lock checkers would take that for a deadlock, unless the inner wait has a time limit.
 */
static int lock_without_order(pthread_mutex_t *lock)
{
    const struct timespec distant = time_to_timespec(NEVER);
    return pthread_mutex_timedlock(lock, &distant) == 0 ? 0 : pthread_mutex_lock(lock);
}

void skq_queue_lock_nested(struct queue *queue)
{
    queue_lock_with(queue, lock_without_order);
}
