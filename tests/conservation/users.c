/* User events. Each trigger carries its number in `data`, and the last one has to be reported. */
#include "conservation/actions.h"
#include "conservation/watch.h"

enum { MOST_USERS = 512 };

static struct watch *users[MOST_USERS];
static int user_count;

static bool on_trigger(struct watch *watch, const struct kevent *event)
{
    check_report(watch, event, event->data >= 1 && event->data <= watch->due,
                 "a trigger that was not made");
    /* Threads may handle the events of one registration out of order. */
    check_report(watch, event, event->data != watch->done, "a trigger reported twice");
    if (event->data > watch->done)
        watch_credit(watch, event->data - watch->done);
    return watch->mode == EV_CLEAR;
}

void users_start(void)
{
    user_count = draw_size(MOST_USERS);
    for (int i = 0; i < user_count; i++) {
        int queue = draw_queue();

        users[i] = watch_create("user event", queue, i, EVFILT_USER, draw_mode(), on_trigger);
    }
}

/* Only under EV_CLEAR does one stay armed, to be triggered again while its event is on the way. */
static void trigger_user(struct watch *watch)
{
    watch_lock(watch);
    if (watch->mode == EV_CLEAR || !watch_is_owed(watch)) {
        watch->fflags = NOTE_TRIGGER;
        watch->data = ++watch->due;
        if (watch->is_armed)
            watch_change(watch, 0);
        else
            watch_arm(watch);
        watch->fflags = 0;
    }
    watch_unlock(watch);
}

void trigger_users(void)
{
    for (int left = draw_size(2 * user_count); left > 0; left--)
        trigger_user(users[below(user_count)]);
}
