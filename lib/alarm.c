#include "alarm.h"

#include "held.h"
#include "set.h"

#include <stdlib.h>
#include <sys/timerfd.h>

enum { SMALLEST_HEAP = 128 };

int skq_alarms_open(struct queue *queue)
{
    if (source_is_open(queue, SOURCE_TIMERFD))
        return 0;
    return source_open(queue, SOURCE_TIMERFD, timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
}

void skq_alarms_free(struct alarms *alarms)
{
    free(alarms->heap);
    alarms_init(alarms);
}

static int resize(struct alarms *alarms, uint32_t capacity)
{
    struct alarm *heap = reallocarray(alarms->heap, (size_t)capacity + 1, sizeof(*heap));
    if (heap == NULL)
        return ENOMEM;
    alarms->heap = heap;
    alarms->capacity = capacity;
    return 0;
}

int skq_alarm_reserve(struct queue *queue)
{
    struct alarms *alarms = &queue->alarms;
    int error = skq_alarms_open(queue);

    if (error == 0 && alarms->reserved == alarms->capacity) {
        if (alarms->capacity > UINT32_MAX / 4)
            return ENOMEM;
        error = resize(alarms, alarms->capacity == 0 ? SMALLEST_HEAP : alarms->capacity * 2);
    }
    if (error == 0)
        alarms->reserved++;
    return error;
}

void skq_alarm_unreserve(struct alarms *alarms)
{
    alarms->reserved--;
    if (alarms->capacity > SMALLEST_HEAP && alarms->reserved < alarms->capacity / 4)
        resize(alarms, alarms->capacity / 2);
}

static void place(struct alarms *alarms, uint32_t index, struct alarm alarm)
{
    alarms->heap[index] = alarm;
    alarm.knote->alarm = index;
}

/* Moves the gap at `index` up or down to where `alarm` belongs, and fills it. */
static void sift(struct alarms *alarms, uint32_t index, struct alarm alarm)
{
    const struct alarm *heap = alarms->heap;

    for (; index > 1 && alarm.deadline < heap[index / 2].deadline; index /= 2)
        place(alarms, index, heap[index / 2]);
    for (uint32_t child = index * 2; child <= alarms->count; index = child, child *= 2) {
        if (child < alarms->count)
            child += heap[child + 1].deadline < heap[child].deadline;
        if (alarm.deadline <= heap[child].deadline)
            break;
        place(alarms, index, heap[child]);
    }
    place(alarms, index, alarm);
}

void skq_alarm_set(struct alarms *alarms, struct knote *knote, uint64_t deadline)
{
    uint32_t index = knote->alarm != 0 ? knote->alarm : ++alarms->count;
    sift(alarms, index, (struct alarm){deadline, knote});
}

void skq_alarm_cancel(struct alarms *alarms, struct knote *knote)
{
    uint32_t index = knote->alarm;

    if (index == 0)
        return;
    knote->alarm = 0;
    struct alarm last = alarms->heap[alarms->count--];
    if (last.knote != knote)
        sift(alarms, index, last);
}

void skq_alarms_arm(struct queue *queue)
{
    uint64_t earliest = alarms_earliest(&queue->alarms);
    struct itimerspec setting = {.it_value = time_to_timespec(earliest)};

    if (timerfd_settime(source_fd(queue, SOURCE_TIMERFD), TFD_TIMER_ABSTIME, &setting, NULL) == 0)
        queue->alarms.armed_for = earliest;
}

void skq_alarms_expire(struct queue *queue)
{
    struct alarms *alarms = &queue->alarms;
    uint64_t now = queue_now(queue);

    while (alarms->count > 0 && alarms->heap[1].deadline <= now) {
        struct knote *knote = alarms->heap[1].knote;
        skq_alarm_cancel(alarms, knote);
        knote_activate(queue, knote);
    }
    if (alarms->recheck_at <= now)
        skq_held_recheck_all(queue);
}

void skq_alarms_heard(struct queue *queue)
{
    queue->alarms.armed_for = NEVER;
    queue_forget_time(queue);
    skq_alarms_expire(queue);
}
