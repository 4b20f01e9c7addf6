/* Collects events, from the outer queue and through it from the inner one, and dispatches them. */
#include "conservation/waiters.h"

#include "conservation/delays.h"
#include "conservation/watch.h"

enum { QUIT_IDENT = INT32_MAX, SPARE_CALLS = 3, ODDS_OF_NULL_LIST = 8 };

enum habit { SLEEPS, SLEEPS_IN_POLL, NAPS, SPINS, HABITS };

/* The main thread sets one up, and then only its own thread uses it. */
struct collector {
    enum habit habit;
    int room;
    struct timespec nap;
    uint64_t calls;
    struct kevent outer_list[LONGEST_LIST];
    struct kevent inner_list[LONGEST_LIST];
};

static struct collector collectors[MOST_COLLECTORS];
static _Thread_local struct collector *self;

static pthread_t threads[MOST_WAITERS];
static bool is_running[MOST_WAITERS];
static atomic_bool is_quitting;

/* The only place where a waiter can be cancelled, so that the test itself drops nothing. */
static int call_cancellably(int queue, struct kevent *list, const struct timespec *timeout,
                            bool polls_first)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state);
    if (polls_first)
        poll(&(struct pollfd){.fd = queue, .events = POLLIN}, 1, -1);
    delay_at_locks(plan.has[WITH_DELAYS]);
    int count = kevent(queue, NULL, 0, list, self->room, timeout);
    delay_at_locks(false);
    pthread_setcancelstate(state, NULL);
    return count;
}

/* Says whether it found the queue empty. */
static bool dispatch_all(const struct kevent *list, int count)
{
    uint64_t call = ++self->calls;

    check(count >= 0 || errno == EINTR || (list == NULL && errno == EFAULT),
          "kevent() failed: errno %d", errno);
    check(count <= (list != NULL ? self->room : 0), "kevent() returned %d events", count);
    for (int i = 0; i < count; i++)
        dispatch(&list[i], (int)(self - collectors), call);
    return count == 0;
}

static struct kevent *now_and_then_null(struct kevent *list)
{
    return plan.has[WITH_NULL_LISTS] && random_below(ODDS_OF_NULL_LIST) == 0 ? NULL : list;
}

static bool collect_without_waiting(int queue, struct kevent *list)
{
    return dispatch_all(list, kevent(queue, NULL, 0, list, self->room, &at_once));
}

static bool on_inner_events(struct watch *watch, const struct kevent *event)
{
    bool relies_on_edges = watch->mode == EV_CLEAR;
    int64_t calls =
        (event->data + self->room - 1) / self->room + (relies_on_edges ? SPARE_CALLS : 0);
    bool is_empty = false;

    check_report(watch, event, event->data > 0, "a kqueue with no events");
    watch_unlock(watch);
    for (int64_t left = calls; left > 0 && !is_empty; left--)
        is_empty = collect_without_waiting(inner_queue, now_and_then_null(self->inner_list));
    watch_lock(watch);
    /* Level-triggered events may never let it be empty, and the outer queue needs its turn. */
    if (relies_on_edges && !is_empty)
        watch_arm(watch);
    return true;
}

static void *wait_for_events(void *argument)
{
    self = argument;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);

    const struct timespec *timeouts[HABITS] = {
        [SLEEPS] = NULL, [SLEEPS_IN_POLL] = &at_once, [NAPS] = &self->nap, [SPINS] = &at_once};
    while (!is_quitting) {
        struct kevent *list = now_and_then_null(self->outer_list);
        int count = call_cancellably(outer_queue, list, timeouts[self->habit],
                                     self->habit == SLEEPS_IN_POLL);

        if (dispatch_all(list, count) && self->habit == SPINS)
            sched_yield();
    }
    return NULL;
}

void collect_in_passing(void)
{
    collect_without_waiting(outer_queue, self->outer_list);
}

static void start_waiter(int i)
{
    threads[i] = start_thread(wait_for_events, &collectors[i]);
    is_running[i] = true;
}

void waiters_replace(void)
{
    for (int i = 0; i < plan.waiters; i++) {
        if (!is_running[i])
            start_waiter(i);
    }
}

void waiters_start(void)
{
    for (struct collector *each = collectors; each < collectors + MOST_COLLECTORS; each++) {
        each->habit = plan.has[WITH_POLLING] ? below(HABITS) : SLEEPS;
        each->room = one_in(2) ? plan.longest_list : draw_size(plan.longest_list);
        each->nap.tv_nsec = 50000 + below(3 * MS);
    }
    self = &collectors[MOST_WAITERS];
    if (plan.has[WITH_NESTING])
        watch_start(watch_create("kqueue", outer_queue, inner_queue, EVFILT_READ, draw_mode(),
                                 on_inner_events));
    is_quitting = false;
    waiters_replace();
}

static int draw_running(void)
{
    int i = below(plan.waiters);

    while (!is_running[i])
        i = (i + 1) % plan.waiters;
    return i;
}

pthread_t draw_waiter(void)
{
    return threads[draw_running()];
}

void cancel_a_waiter(void)
{
    int victim = draw_running();

    require(pthread_cancel(threads[victim]) == 0);
    require(join_thread(threads[victim]) == PTHREAD_CANCELED);
    is_running[victim] = false;
    for (int i = 0; i < plan.waiters; i++) {
        if (is_running[i])
            return;
    }
    start_waiter(victim);
}

/* One level-triggered event has to wake them all. */
void waiters_stop(void)
{
    is_quitting = true;
    add_decoy(outer_queue, QUIT_IDENT, EVFILT_USER, 0);
    change_on(outer_queue, QUIT_IDENT, EVFILT_USER, EV_KEEPUDATA, NOTE_TRIGGER, 0);
    for (int i = 0; i < plan.waiters; i++) {
        if (is_running[i])
            join_thread(threads[i]);
        is_running[i] = false;
    }
    change_on(outer_queue, QUIT_IDENT, EVFILT_USER, EV_DELETE, 0, 0);
}
