/* Making and ending a queue, and what taking and leaving its lock involve. */
#include "core/queue.h"

#include "core/knote.h"
#include "core/mailbox.h"
#include "fd/subscription.h"

#include <string.h>

void skq_queue_init(struct queue *queue, bool nocount)
{
    memset(&queue->mailbox, 0, offsetof(struct queue, buffer) - offsetof(struct queue, mailbox));
    queue->nocount = nocount;
    /* So that every run soon shows a place that keeps only 32 bits of it. */
    queue->scan = UINT32_MAX - 8;
    skq_lock_init(&queue->lock);
    list_init(&queue->ready);
    list_init(&queue->first_rechecks);
    list_init(&queue->later_rechecks);
    list_init(&queue->probes);
    skq_deadlines_init(&queue->deadlines);
}

void skq_queue_release(struct handle *handle)
{
    skq_sources_release(queue_of(handle));
}

void skq_queue_synchronize(struct handle *handle)
{
    /* A signal handler cannot wait for its own thread. */
    if (skq_lock_depth != 0)
        return;
    skq_lock_borrow(&queue_of(handle)->lock);
    skq_lock_release(&queue_of(handle)->lock);
}

void skq_queue_destroy(struct handle *handle)
{
    struct queue *queue = queue_of(handle);

    skq_lock_borrow(&queue->lock);
    skq_lock_own(&queue->lock);
    skq_knotes_free_all(queue);
    skq_queue_catch_up(queue);
    skq_sources_free_all(queue);
    skq_deallocate(&queue->lock, queue->deadlines.heap);
    skq_lock_release(&queue->lock);
    pthread_mutex_destroy(&queue->lock.mutex);
}

static bool has_post(const struct queue *queue)
{
    return queue->handle.posted != NULL || queue->mailbox != NULL;
}

NOINLINE static void receive_post(struct queue *queue)
{
    skq_subscriptions_receive(&queue->handle, skq_knote_receive);
    skq_mailbox_receive(queue);
}

void skq_queue_catch_up(struct queue *queue)
{
    ASSERT(skq_lock_is_owned(&queue->lock));
    if (UNLIKELY(has_post(queue)))
        receive_post(queue);
}

void skq_queue_borrow(struct queue *queue)
{
    skq_lock_borrow(&queue->lock);
    skq_mailbox_receive(queue);
}

void skq_queue_own(struct queue *queue)
{
    skq_lock_own(&queue->lock);
    queue_forget_time(queue);
    skq_queue_catch_up(queue);
}

void skq_queue_lock(struct queue *queue)
{
    skq_lock_borrow(&queue->lock);
    skq_queue_own(queue);
}

/* Those in SLEEP_EPOLL watch only the read set, so they have to start over for the others. */
static bool has_unwatched_set(const struct queue *queue)
{
    const struct wakeup *wakeup = &queue->handle.wakeup;

    return LOAD_RELAXED(&wakeup->sleepers[SLEEP_EPOLL]) > 0 &&
           (queue->armed_sets & ~(1U << SET_READ)) != 0 && wakeup->restart == 0;
}

/* Returns whether the wakeup has to be signalled. */
static bool update_kernel(struct queue *queue)
{
    struct wakeup *wakeup = &queue->handle.wakeup;

    skq_deadlines_arm(queue);
    if (UNLIKELY(has_unwatched_set(queue)))
        skq_sleepers_restart(&queue->handle);
    if (!list_empty(&queue->ready)) {
        bool has_arrival = queue->arrivals != queue->arrivals_signalled;
        queue->arrivals_signalled = queue->arrivals;
        return has_arrival || !wakeup->is_pending;
    }
    if (!LOAD_RELAXED(&wakeup->is_pending))
        return false;
    skq_wakeup_clear(&queue->handle);
    /* A handler that posted before the clear found the wakeup pending, and left it at that. */
    return has_post(queue);
}

void skq_queue_give_back(struct queue *queue)
{
    /* A lender is in the middle of its work, and updates the kernel when it has done. */
    bool signals = !lock_is_lent(&queue->lock) && update_kernel(queue);

    /* Every queued knote can be reached by a wakeup. */
    ASSERT(lock_is_lent(&queue->lock) || list_empty(&queue->ready) || signals ||
           queue->handle.wakeup.is_pending);
    skq_lock_release(&queue->lock);
    /* Outside the lock, which the woken thread wants next. */
    if (signals)
        skq_wakeup_signal(&queue->handle);
}

void skq_queue_unlock(struct queue *queue)
{
    skq_queue_catch_up(queue);
    skq_queue_give_back(queue);
}

uint64_t skq_queue_now(struct queue *queue)
{
    if (queue->now == 0)
        queue->now = skq_clock_read(CLOCK_MONOTONIC);
    return queue->now;
}
