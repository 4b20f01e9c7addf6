#include "pool.h"

#include <stdlib.h>

static _Atomic(struct queue *) allocated;
static _Atomic(struct queue *) buried;

static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static struct queue *idle;

static struct queue *allocate(void)
{
    struct queue *queue = calloc(1, sizeof(*queue));
    if (queue == NULL)
        return NULL;
    atomic_init(&queue->holds, QUEUE_CLOSED);
    while (!atomic_compare_exchange_weak(&allocated, &queue->next_allocated, queue))
        continue;
    return queue;
}

struct queue *skq_pool_take(void)
{
    struct queue *queue;
    struct queue *next;

    pthread_mutex_lock(&idle_lock);
    for (queue = atomic_exchange(&buried, NULL); queue != NULL; queue = next) {
        next = queue->next_idle;
        skq_queue_clear(queue);
        queue->next_idle = idle;
        idle = queue;
    }
    queue = idle;
    if (queue != NULL)
        idle = queue->next_idle;
    pthread_mutex_unlock(&idle_lock);
    return queue != NULL ? queue : allocate();
}

void skq_pool_bury(struct queue *queue)
{
    queue->next_idle = buried;
    while (!atomic_compare_exchange_weak(&buried, &queue->next_idle, queue))
        continue;
}

struct queue *skq_pool_hold_from(struct queue *queue)
{
    while (queue != NULL && !queue_try_hold(queue))
        queue = queue->next_allocated;
    return queue;
}

struct queue *skq_pool_hold_first(void)
{
    return skq_pool_hold_from(allocated);
}

void skq_pool_disinherit(void)
{
    idle_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (struct queue *queue = skq_pool_hold_first(); queue != NULL;
         queue = pool_hold_next(queue)) {
        queue->signals = 0;
        queue->holds |= QUEUE_CLOSED;
    }
}
