/*
 * EVFILT_TIMER. Expiries are counted by arithmetic at delivery, so a timer that is queued or
 * disabled has no alarm, and costs nothing however short its period.
 */
#include "knote.h"

enum {
    UNITS = NOTE_SECONDS | NOTE_MSECONDS | NOTE_USECONDS | NOTE_NSECONDS,
    ABSOLUTE = NOTE_ABSTIME | NOTE_ABSOLUTE,
    HINTS = NOTE_LEEWAY | NOTE_CRITICAL | NOTE_BACKGROUND,
};

struct timer {
    struct knote knote;
    uint64_t due;    /* the first expiry not yet cleared; 0 until attached */
    uint64_t period; /* 0 if it expires once */
};

static struct timer *timer_of(struct knote *knote)
{
    return (struct timer *)knote;
}

/* 0 if fflags names two. */
static uint64_t unit_of(uint32_t fflags)
{
    switch (fflags & UNITS) {
    case NOTE_SECONDS:
        return SECOND;
    case 0:
    case NOTE_MSECONDS:
        return MILLISECOND;
    case NOTE_USECONDS:
        return MICROSECOND;
    case NOTE_NSECONDS:
        return 1;
    default:
        return 0;
    }
}

static int check(struct queue *queue, const struct knote *knote)
{
    if (knote->data < 0)
        return refuse(queue, EINVAL, "a negative time");
    if (unit_of(knote->fflags) == 0)
        return refuse(queue, EINVAL, "two time units");
    if (knote->fflags & ~(uint32_t)(UNITS | ABSOLUTE | HINTS))
        return refuse(queue, EINVAL, "an unknown bit in fflags");
    return 0;
}

static void start(struct queue *queue, struct timer *timer)
{
    const struct knote *knote = &timer->knote;
    uint64_t unit = unit_of(knote->fflags);
    uint64_t delay = time_multiply((uint64_t)knote->data, unit);

    timer->period = 0;
    if (knote->fflags & ABSOLUTE) {
        delay = time_until(delay, clock_read(CLOCK_REALTIME));
        /* The uptime has to be read second, or the timer would be early. */
        queue_forget_time(queue);
    } else if (!(knote->flags & EV_ONESHOT)) {
        delay = delay != 0 ? delay : unit;
        timer->period = delay;
    }
    timer->due = time_add(queue_now(queue), delay);
}

static void schedule(struct queue *queue, struct timer *timer)
{
    struct knote *knote = &timer->knote;

    if (knote->disabled || timer->due == NEVER) {
        skq_alarm_cancel(&queue->alarms, knote);
    } else if (timer->due <= queue_now(queue)) {
        skq_alarm_cancel(&queue->alarms, knote);
        knote_activate(queue, knote);
    } else {
        skq_alarm_set(&queue->alarms, knote, timer->due);
    }
}

static int timer_attach(struct queue *queue, struct knote *knote)
{
    int error = check(queue, knote);

    if (error == 0)
        error = skq_alarm_reserve(queue);
    if (error != 0)
        return error;
    if (!(knote->fflags & ABSOLUTE))
        knote->flags |= EV_CLEAR;
    if (knote->fflags & NOTE_ABSOLUTE)
        knote->flags |= EV_ONESHOT;
    start(queue, timer_of(knote));
    schedule(queue, timer_of(knote));
    return 0;
}

static int timer_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    if (change->flags & EV_ADD) {
        int error = check(queue, knote);
        if (error != 0)
            return error;
        knote_deactivate(knote);
        start(queue, timer_of(knote));
    }
    schedule(queue, timer_of(knote));
    return 0;
}

static uint64_t expiries(struct queue *queue, const struct timer *timer)
{
    uint64_t now = queue_now(queue);

    if (timer->due > now)
        return 0;
    return timer->period == 0 ? 1 : 1 + (now - timer->due) / timer->period;
}

static enum verdict timer_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    report->data = (int64_t)expiries(queue, timer_of(knote));
    return report->data > 0 ? VERDICT_READY : VERDICT_QUIET;
}

static void timer_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    struct timer *timer = timer_of(knote);

    if (!clears)
        return;
    if (timer->period == 0)
        timer->due = NEVER;
    else
        timer->due = time_add(timer->due, time_multiply(expiries(queue, timer), timer->period));
    schedule(queue, timer);
}

static void timer_detach(struct queue *queue, struct knote *knote)
{
    if (timer_of(knote)->due == 0)
        return;
    skq_alarm_cancel(&queue->alarms, knote);
    skq_alarm_unreserve(&queue->alarms);
}

const struct filter skq_timer_filter = {
    .size = sizeof(struct timer),
    .attach = timer_attach,
    .modify = timer_modify,
    .evaluate = timer_evaluate,
    .delivered = timer_delivered,
    .detach = timer_detach,
};
