/* Watched signals. They are real-time ones, which do not merge, so the count has to be exact. */
#include "conservation/actions.h"
#include "conservation/watch.h"

enum { SIGNALS = 2, MOST_SENDS = 8 };

static struct watch *signals[SIGNALS];

static bool on_signals(struct watch *watch, const struct kevent *event)
{
    check_report(watch, event, event->data >= 1 && watch->done + event->data <= watch->due,
                 "signals that were not sent");
    watch_credit(watch, event->data);
    return true;
}

void signals_start(void)
{
    for (int i = 0; i < SIGNALS; i++) {
        int number = SIGRTMIN + i;
        int queue = draw_queue();
        /* Under EV_ONESHOT, those that came before the next add would rightly be missed. */
        int mode = EV_CLEAR | (draw_mode() & EV_DISPATCH);

        require(signal(number, SIG_IGN) != SIG_ERR);
        signals[i] = watch_create("signal", queue, number, EVFILT_SIGNAL, mode, on_signals);
        watch_start(signals[i]);
    }
}

void send_signals(void)
{
    for (int left = draw_size(MOST_SENDS); left > 0; left--) {
        struct watch *watch = ONE_OF(signals);

        watch_lock(watch);
        watch->due++;
        watch_unlock(watch);
        /* kill() is counted by its override, and sigqueue() by the catcher. */
        require((one_in(2) ? kill(getpid(), (int)watch->ident)
                           : sigqueue(getpid(), (int)watch->ident, (union sigval){0})) == 0);
    }
}
