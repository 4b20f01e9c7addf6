/*
 * EVFILT_TIMER. Expiries are counted by arithmetic at delivery, so a timer that is queued or
 * disabled has no deadline, and costs nothing however short its period.
 */
#include "core/change.h"
#include "core/knote.h"

enum {
    UNITS = NOTE_SECONDS | NOTE_MSECONDS | NOTE_USECONDS | NOTE_NSECONDS | NOTE_MACHTIME,
    ABSOLUTE = NOTE_ABSTIME | NOTE_ABSOLUTE,
    HINTS = NOTE_LEEWAY | NOTE_CRITICAL | NOTE_BACKGROUND,
};

struct timer {
    struct knote knote;
    uint64_t due;    /* the first expiry not yet cleared */
    uint64_t period; /* 0 if it expires once */
    bool counts_suspend;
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
    case NOTE_MACHTIME:
        return 1;
    default:
        return 0;
    }
}

static int check_timer(struct queue *queue, const struct knote *knote)
{
    if (knote->data < 0)
        return refuse(queue, EINVAL, "a negative time");
    if (unit_of(knote->fflags) == 0)
        return refuse(queue, EINVAL, "two time units");
    if (knote->fflags & ~(uint32_t)(UNITS | ABSOLUTE | HINTS | NOTE_MACH_CONTINUOUS_TIME))
        return refuse(queue, EINVAL, "an unknown bit in fflags");
    return 0;
}

/* The clock that `due` is on. */
static uint64_t timer_now(struct queue *queue, const struct timer *timer)
{
    return UNLIKELY(timer->counts_suspend) ? skq_clock_read(CLOCK_BOOTTIME) : skq_queue_now(queue);
}

/* By the clock that the program sees, as that is what it has worked the time out from. */
static uint64_t delay_until(const struct timer *timer, uint64_t time)
{
    clockid_t uptime = timer->counts_suspend ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;

    return time_until(time, skq_clock_read_as_program(
                                timer->knote.fflags & NOTE_MACHTIME ? uptime : CLOCK_REALTIME));
}

static void start_timer(struct queue *queue, struct timer *timer)
{
    const struct knote *knote = &timer->knote;
    uint64_t unit = unit_of(knote->fflags);
    uint64_t delay = time_multiply((uint64_t)knote->data, unit);

    timer->period = 0;
    timer->counts_suspend = (knote->fflags & NOTE_MACH_CONTINUOUS_TIME) != 0;
    if (knote->fflags & ABSOLUTE) {
        delay = delay_until(timer, delay);
        /* The uptime has to be read second, or the timer would be early. */
        queue_forget_time(queue);
    } else if (!(knote->flags & EV_ONESHOT)) {
        delay = delay != 0 ? delay : unit;
        timer->period = delay;
    }
    timer->due = time_add(timer_now(queue, timer), delay);
}

/* Returns the expiries so far. If there is none, the timer has a deadline for the first. */
static uint64_t count_or_wait(struct queue *queue, struct timer *timer)
{
    uint64_t now = timer_now(queue, timer);

    if (timer->due > now && timer->due != NEVER) {
        skq_deadline_set(queue, &timer->knote, time_add(skq_queue_now(queue), timer->due - now));
        return 0;
    }
    skq_deadline_cancel(queue, &timer->knote);
    if (timer->due == NEVER)
        return 0;
    return timer->period == 0 ? 1 : 1 + (now - timer->due) / timer->period;
}

static void schedule_timer(struct queue *queue, struct timer *timer)
{
    if (timer->knote.disabled)
        skq_deadline_cancel(queue, &timer->knote);
    else if (count_or_wait(queue, timer) > 0)
        skq_knote_activate(queue, &timer->knote);
}

static int timer_attach(struct queue *queue, struct knote *knote)
{
    int error = check_timer(queue, knote);

    if (error == 0)
        error = skq_deadlines_enable(queue);
    if (error != 0)
        return error;
    if (!(knote->fflags & ABSOLUTE))
        knote->flags |= EV_CLEAR;
    if (knote->fflags & NOTE_ABSOLUTE)
        knote->flags |= EV_ONESHOT;
    start_timer(queue, timer_of(knote));
    schedule_timer(queue, timer_of(knote));
    return 0;
}

static int timer_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    if (change->flags & EV_ADD) {
        int error = check_timer(queue, knote);
        if (error != 0)
            return error;
        skq_knote_deactivate(knote);
        start_timer(queue, timer_of(knote));
    }
    schedule_timer(queue, timer_of(knote));
    return 0;
}

static enum verdict timer_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    report->data = (int64_t)count_or_wait(queue, timer_of(knote));
    return report->data > 0 ? VERDICT_READY : VERDICT_QUIET;
}

static void timer_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    struct timer *timer = timer_of(knote);

    if (!knote_clears(knote))
        return;
    if (timer->period == 0)
        timer->due = NEVER;
    else
        timer->due = time_add(timer->due, time_multiply((uint64_t)report->data, timer->period));
    schedule_timer(queue, timer);
}

const struct filter skq_timer_filter = {
    .size = sizeof(struct timer),
    .attach = timer_attach,
    .modify = timer_modify,
    .evaluate = timer_evaluate,
    .delivered = timer_delivered,
};
