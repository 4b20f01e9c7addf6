/* Timers. Each has to report a few expiries, none of them early, and is then stopped. */
#include "conservation/actions.h"
#include "conservation/watch.h"

enum { MOST_TIMERS = 256, MOST_EXPIRIES = 4, LONGEST_PERIOD = 250 /* microseconds */ };

static struct timer {
    struct watch *watch;
    int64_t started; /* under the watch's lock */
} timers[MOST_TIMERS];
static int timer_count;

static bool on_expiry(struct watch *watch, const struct kevent *event)
{
    const struct timer *timer = watch->owner;
    int64_t periods = (uptime() - timer->started) / (watch->data * 1000);

    check_report(watch, event, event->data >= 1 && watch->done + event->data <= periods,
                 "expiries that cannot have happened");
    watch_credit(watch, event->data);
    return watch_is_owed(watch);
}

void timers_start(void)
{
    timer_count = draw_size(MOST_TIMERS);
    for (int i = 0; i < timer_count; i++) {
        int queue = draw_queue();

        timers[i].watch = watch_create("timer", queue, i, EVFILT_TIMER, draw_mode(), on_expiry);
        timers[i].watch->owner = &timers[i];
        timers[i].watch->fflags = NOTE_USECONDS;
    }
}

static void set_timer(struct timer *timer, int period, int expiries)
{
    struct watch *watch = timer->watch;

    watch_lock(watch);
    if (!watch_is_owed(watch)) {
        timer->started = uptime();
        watch->data = period;
        watch->due = expiries;
        watch->done = 0;
        watch_arm(watch);
    }
    watch_unlock(watch);
}

void set_timers(void)
{
    for (int left = draw_size(timer_count); left > 0; left--) {
        int period = draw_size(LONGEST_PERIOD);
        int expiries = draw_size(MOST_EXPIRIES);

        set_timer(&timers[below(timer_count)], period, expiries);
    }
}
