/* The wait loop, and the ways to sleep in it. */
#include "api/wait.h"

#include "base/cancel.h"
#include "base/libc.h"
#include "base/sys.h"
#include "core/recheck.h"
#include "epoll/check.h"
#include "epoll/scan.h"
#include "fd/unhooked.h"
#include "source/disposition.h"

#include <string.h>

/* The scan before the sleep found nothing, so few are ready on waking; it goes on to any others. */
enum { SLEEPERS_BATCH = 16 };

struct sleep {
    struct queue *queue;
    struct caller *caller;
    enum sleep_method method;
    int cancel_type;
    unsigned int round;
    unsigned int look; /* a bit for each set that may have reports */
    struct batch batch;
    struct epoll_event reports[SLEEPERS_BATCH];
};

/* The read set has the sources, so it is always worth a look. */
static unsigned int sets_to_look_at(const struct queue *queue)
{
    return queue->armed_sets | 1U << SET_READ;
}

static enum sleep_method choose_method(struct queue *queue, uint64_t duration)
{
    const struct wakeup *wakeup = &queue->handle.wakeup;

    if (sets_of(queue)->has_stale_entry || wakeup->restart != 0)
        return SLEEP_NAP;
    if (sets_to_look_at(queue) == 1U << SET_READ && wakeup->sleepers[SLEEP_POLL] == 0 &&
        duration >= MILLISECOND && skq_interruption_can_vet_epoll())
        return SLEEP_EPOLL;
    return SLEEP_POLL;
}

#ifdef __GLIBC__
/* A cancellation point, made as glibc makes them. abandon_sleep() puts right what it cuts off. */
static void begin_cancellation_point(struct sleep *sleep)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &sleep->cancel_type); // NOLINT(cert-pos47-c)
}

/*
 * A request may have chosen to send its signal, and not yet have sent it. That would later end the
 * thread in any of libc's blocking calls, even with cancellation disabled. Only libc's own
 * cancellation points wait for it, so we pass through the cheapest.
 */
static void end_cancellation_point(struct sleep *sleep)
{
    int saved_errno = errno;

    pthread_setcanceltype(sleep->cancel_type, NULL);
    if (sleep->caller->cancel_state == PTHREAD_CANCEL_ENABLE)
        libc()->close(-1);
    errno = saved_errno;
}
#else
/*
 * Before 1.2.4, musl's asynchronous cancellation runs the clean-up handlers on a misaligned stack.
 * A deferred request that races with this check is not slept through: musl leaves its signal
 * blocked and pending, and the sleep's mask lets it in.
 */
static void begin_cancellation_point(struct sleep *sleep)
{
    (void)sleep;
    pthread_testcancel();
}

static void end_cancellation_point(struct sleep *sleep)
{
    begin_cancellation_point(sleep);
}
#endif

static int epoll_sleep(struct sleep *sleep, int epoll, uint64_t duration)
{
    int milliseconds = duration == NEVER ? -1 : (int)time_min(duration / MILLISECOND, INT_MAX);
    struct batch *batch = &sleep->batch;
    const sigset_t *mask = &sleep->caller->mask.signals;

    begin_cancellation_point(sleep);
    batch->count = sys_epoll_pwait(epoll, batch->reports, batch->asked, milliseconds, mask);
    end_cancellation_point(sleep);
    return batch->count < 0 ? errno : 0;
}

static int poll_sleep(struct sleep *sleep, struct pollfd *sets, nfds_t count, uint64_t duration)
{
    struct timespec timeout = time_to_timespec(duration);
    const sigset_t *mask = &sleep->caller->mask.signals;

    begin_cancellation_point(sleep);
    int ready = sys_ppoll(sets, count, duration == NEVER ? NULL : &timeout, mask);
    end_cancellation_point(sleep);
    return ready;
}

/* The time is rounded down, and the next round sleeps the rest in ppoll(). */
static int sleep_on_read_set(struct sleep *sleep, uint64_t duration)
{
    sleep->look = 1U << SET_READ;
    /* A first signal watch that came before we were counted has not restarted us. */
    if (!skq_interruption_can_vet_epoll())
        return 0;
    return epoll_sleep(sleep, set_fd(&sleep->queue->handle, SET_READ), duration);
}

/*
 * ppoll() refuses more descriptors than RLIMIT_NOFILE allows. The root's number is the program's,
 * which could otherwise close and reuse it at any moment; under such a limit it cannot.
 */
static int sleep_on_root(struct sleep *sleep, uint64_t duration)
{
    sleep->batch.set = SET_ROOT;
    return epoll_sleep(sleep, sleep->queue->handle.root, time_add(duration, MILLISECOND - 1));
}

static int sleep_on_sets(struct sleep *sleep, uint64_t duration)
{
    const struct handle *handle = &sleep->queue->handle;
    struct pollfd sets[SET_COUNT];
    nfds_t count = 0;

    for (enum set_id set = SET_READ; set < SET_COUNT && sleep->method != SLEEP_NAP; set++) {
        sets[set] = (struct pollfd){.fd = set_fd(handle, set), .events = POLLIN};
        count = sets[set].fd >= 0 || set <= SET_WRITE ? set + 1 : count;
    }
    if (poll_sleep(sleep, sets, count, duration) < 0)
        return errno == EINVAL ? sleep_on_root(sleep, duration) : errno;

    for (enum set_id set = SET_READ; set < count; set++) {
        /* Closed unseen, unless a rebuild has given it another number. */
        if ((sets[set].fd < 0 && set <= SET_WRITE) ||
            ((sets[set].revents & POLLNVAL) && sets[set].fd == set_fd(handle, set)))
            return EBADF;
        sleep->look &= ~(1U << set);
        sleep->look |= (unsigned int)(sets[set].revents != 0) << set;
    }
    return 0;
}

static int sleep_once(struct sleep *sleep, uint64_t duration)
{
    /* A sleep that finds something ready lets no signal in, and that could go on for ever. */
    if (sleep->round % 8 == 0 && poll_sleep(sleep, NULL, 0, 0) < 0 && errno == EINTR)
        return EINTR;
    return sleep->method == SLEEP_EPOLL ? sleep_on_read_set(sleep, duration)
                                        : sleep_on_sets(sleep, duration);
}

/* The thread is leaving kevent() by cancellation or longjmp(), perhaps with reports in hand. */
static void abandon_sleep(void *argument)
{
    struct sleep *sleep = argument;
    struct batch *batch = &sleep->batch;
    int cancel_state = cancel_disable();

    if (sleep->cancel_type >= 0)
        pthread_setcanceltype(sleep->cancel_type, NULL);
    skq_sleeper_leave();
    batch->count = 0;
    while (batch->count < batch->asked && batch->reports[batch->count].events != 0)
        batch->count++;
    skq_queue_lock(sleep->queue);
    skq_reports_requeue(sleep->queue, batch);
    skq_queue_unlock(sleep->queue);
    skq_handle_put(&sleep->queue->handle);
    cancel_restore(cancel_state);
    skq_interruptions_allow(&sleep->caller->mask);
}

/* EINTR only if a handler of the program's ran. */
static int sleep_unlocked(struct sleep *sleep, int room, uint64_t duration)
{
    struct queue *queue = sleep->queue;
    struct interruptions before = skq_interruptions_so_far();
    cleanup_buffer cleanup;

    memset(sleep->reports, 0, sizeof(sleep->reports));
    sleep->batch =
        (struct batch){sleep->reports, room < SLEEPERS_BATCH ? room : SLEEPERS_BATCH, 0, SET_READ};
    sleep->look = sets_of(queue)->used | 1U << SET_READ;
    skq_check(queue);
    skq_sleeper_enter(&queue->handle, sleep->method);
    skq_queue_unlock(queue);

    /* The only place within a call where the thread can stay, or be cancelled. */
    ASSERT(skq_lock_depth == 0);
    _pthread_cleanup_push(&cleanup, abandon_sleep, sleep);
    skq_callers_mask = NULL;
    cancel_restore(sleep->caller->cancel_state);
    int error = sleep_once(sleep, duration);
    sleep->caller->cancel_state = cancel_disable();
    skq_callers_mask = &sleep->caller->mask.signals;
    _pthread_cleanup_pop(&cleanup, 0);
    skq_sleeper_leave();

    if (error == EINTR && !skq_interruption_was_handled(before))
        error = 0;
    if (sleep->look == 0) {
        skq_unhooked_check(&queue->handle);
        dispositions_settle();
    }
    skq_queue_lock(queue);
    if (sleep->batch.set == SET_ROOT)
        skq_reports_requeue(queue, &sleep->batch);
    return error;
}

static uint64_t longest_sleep(struct queue *queue, uint64_t deadline)
{
    if (!list_empty(&queue->ready))
        return 0;
    skq_deadlines_arm(queue);
    /* There is one still if the timerfd could not be had. */
    deadline = time_min(deadline, skq_deadlines_unarmed(queue));
    return skq_unhooked_limit_sleep(deadline == NEVER ? NEVER
                                                      : time_until(deadline, skq_queue_now(queue)));
}

/* Kept out of line, so that a call that finds events at once has a small frame. */
NOINLINE FLATTEN static int sleep_and_scan(struct queue *queue, struct scan *scan, uint64_t timeout,
                                           struct caller *caller)
{
    uint64_t deadline = timeout == NEVER ? NEVER : time_add(skq_queue_now(queue), timeout);
    struct sleep sleep = {.queue = queue, .caller = caller, .cancel_type = -1};

    skq_interruptions_defer(&caller->mask);
    for (sleep.round = 1;; sleep.round++) {
        uint64_t duration = longest_sleep(queue, deadline);

        sleep.method = choose_method(queue, duration);
        if (sleep.method == SLEEP_NAP)
            duration = time_min(duration,
                                sets_of(queue)->has_stale_entry ? 10 * MILLISECOND : MILLISECOND);
        int error = sleep_unlocked(&sleep, scan->room, duration);
        if (skq_handle_is_closed(&queue->handle))
            return EBADF;

        sets_of(queue)->has_stale_entry = false;
        skq_scan(queue, scan, sleep.look, sleep.method == SLEEP_EPOLL ? &sleep.batch : NULL);
        if (scan->count > 0 || scan->faulted)
            return 0;
        if (error != 0 || (deadline != NEVER && skq_queue_now(queue) >= deadline))
            return error;
    }
}

/* A silent entry reports a hang-up once, and a stale one for ever. The root would stay readable. */
NOINLINE static void sweep_unarmed_sets(struct queue *queue, struct scan *scan, unsigned int look)
{
    skq_scan(queue, scan, look, NULL);
}

int skq_wait(struct queue *queue, struct scan *scan, uint64_t timeout, struct caller *caller)
{
    unsigned int look = sets_to_look_at(queue);

    skq_rechecks_sample(queue);
    skq_scan(queue, scan, look, NULL);
    if (scan->count > 0 || scan->faulted)
        return 0;
    if (timeout != 0) {
        int error = sleep_and_scan(queue, scan, timeout, caller);
        if (error != 0 || scan->count > 0 || scan->faulted)
            return error;
    }
    if (sets_of(queue)->used & ~look)
        sweep_unarmed_sets(queue, scan, sets_of(queue)->used & ~look);
    return 0;
}
