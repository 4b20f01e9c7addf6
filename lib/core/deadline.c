/* The heap of deadlines, and its timerfd. */
#include "core/deadline.h"

#include "base/sys.h"
#include "core/knote.h"

enum { SMALLEST_HEAP = 128 };

/* In this order, being preempted between the two readings cannot look like a suspend. */
static int64_t time_in_suspend(void)
{
    uint64_t with_suspend = skq_clock_read(CLOCK_BOOTTIME);
    return (int64_t)(with_suspend - skq_clock_read(CLOCK_MONOTONIC));
}

static void expire_until(struct queue *queue, uint64_t time)
{
    struct deadlines *deadlines = &queue->deadlines;

    while (deadlines->count > 0 && deadlines->heap[1].time <= time) {
        struct knote *knote = deadlines->heap[1].knote;
        skq_deadline_cancel(queue, knote);
        skq_knote_activate(queue, knote);
    }
}

/*
 * The timerfd counts suspend, so it fires in time for any deadline that a suspend has brought
 * nearer, unless it is set again first. Both of those come here.
 */
static void expire_all_after_suspend(struct queue *queue)
{
    int64_t suspended = time_in_suspend();

    if (suspended - queue->deadlines.suspended > (int64_t)MILLISECOND) {
        queue->deadlines.suspended = suspended;
        expire_until(queue, NEVER);
    }
}

static void timerfd_ready(struct queue *queue, struct source *source)
{
    (void)source;
    queue->deadlines.armed_for = NEVER;
    queue_forget_time(queue);
    skq_deadlines_expire(queue);
    expire_all_after_suspend(queue);
}

void skq_deadlines_init(struct deadlines *deadlines)
{
    static const struct source_ops timerfd_ops = {.ready = timerfd_ready};

    skq_source_init(&deadlines->timerfd, &timerfd_ops);
    deadlines->armed_for = NEVER;
}

int skq_deadlines_open(struct queue *queue)
{
    return skq_private_open(&queue->handle, &queue->deadlines.timerfd.fd,
                            sys_timerfd_create(CLOCK_BOOTTIME));
}

static bool timerfd_is_watched(const struct deadlines *deadlines)
{
    return deadlines->timerfd.node.key != 0;
}

int skq_deadlines_enable(struct queue *queue)
{
    struct deadlines *deadlines = &queue->deadlines;

    if (timerfd_is_watched(deadlines))
        return 0;
    deadlines->suspended = time_in_suspend();
    return skq_source_watch(queue, &deadlines->timerfd);
}

COLD static int resize_heap(struct queue *queue, uint32_t capacity)
{
    struct deadline *heap =
        skq_reallocate(&queue->lock, queue->deadlines.heap, (size_t)capacity + 1, sizeof(*heap));

    if (heap == NULL)
        return ENOMEM;
    queue->deadlines.heap = heap;
    queue->deadlines.capacity = capacity;
    return 0;
}

int skq_deadline_reserve(struct queue *queue)
{
    uint32_t capacity = queue->deadlines.capacity;

    if (queue->deadlines.reserved == capacity &&
        (capacity > UINT32_MAX / 4 ||
         resize_heap(queue, capacity == 0 ? SMALLEST_HEAP : capacity * 2) != 0))
        return ENOMEM;
    queue->deadlines.reserved++;
    return 0;
}

void skq_deadline_unreserve(struct queue *queue)
{
    uint32_t capacity = queue->deadlines.capacity;

    if (--queue->deadlines.reserved < capacity / 4 && capacity > SMALLEST_HEAP)
        resize_heap(queue, capacity / 2);
}

static void heap_place(struct deadlines *deadlines, uint32_t index, struct deadline deadline)
{
    deadlines->heap[index] = deadline;
    deadline.knote->deadline = index;
}

/* Moves the gap at `index` up or down to where `deadline` belongs, and fills it. */
static void heap_sift(struct deadlines *deadlines, uint32_t index, struct deadline deadline)
{
    const struct deadline *heap = deadlines->heap;

    for (; index > 1 && deadline.time < heap[index / 2].time; index /= 2)
        heap_place(deadlines, index, heap[index / 2]);
    for (uint32_t child = index * 2; child <= deadlines->count; index = child, child *= 2) {
        if (child < deadlines->count)
            child += heap[child + 1].time < heap[child].time;
        if (deadline.time <= heap[child].time)
            break;
        heap_place(deadlines, index, heap[child]);
    }
    heap_place(deadlines, index, deadline);
}

NOINLINE void skq_deadline_set(struct queue *queue, struct knote *knote, uint64_t time)
{
    uint32_t index = knote->deadline != 0 ? knote->deadline : ++queue->deadlines.count;
    heap_sift(&queue->deadlines, index, (struct deadline){time, knote});
}

NOINLINE void skq_deadline_cancel(struct queue *queue, struct knote *knote)
{
    uint32_t index = knote->deadline;

    if (index == 0)
        return;
    knote->deadline = 0;
    struct deadline last = queue->deadlines.heap[queue->deadlines.count--];
    if (last.knote != knote)
        heap_sift(&queue->deadlines, index, last);
}

uint64_t skq_deadlines_unarmed(const struct queue *queue)
{
    const struct deadlines *deadlines = &queue->deadlines;
    uint64_t earliest = deadlines->count > 0 ? deadlines->heap[1].time : NEVER;

    return earliest < deadlines->armed_for ? earliest : NEVER;
}

/* By a delay, as the timerfd is on another clock than the heap. */
NOINLINE static void arm_timerfd(struct queue *queue, uint64_t time)
{
    uint64_t delay = time_until(time, skq_clock_read(CLOCK_MONOTONIC));
    struct timespec setting = time_to_timespec(delay + (delay == 0)); /* 0 would disarm it */

    if (sys_timerfd_set(source_fd(&queue->deadlines.timerfd), setting) == 0)
        queue->deadlines.armed_for = time;
    expire_all_after_suspend(queue);
}

void skq_deadlines_arm(struct queue *queue)
{
    uint64_t time = skq_deadlines_unarmed(queue);

    if (UNLIKELY(time != NEVER) && timerfd_is_watched(&queue->deadlines))
        arm_timerfd(queue, time);
}

NOINLINE void skq_deadlines_expire(struct queue *queue)
{
    expire_until(queue, skq_queue_now(queue));
}
