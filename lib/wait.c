#include "wait.h"

#include "census.h"
#include "lock.h"
#include "pool.h"
#include "scan.h"
#include "signal/interruption.h"
#include "sys.h"

#include <string.h>

/* Without the overrides nothing tells us that the kqueue was closed, so we look this often. */
#define CLOSE_CHECK_INTERVAL (500 * MILLISECOND)
/* While the sets cannot be slept on. */
#define NAP (10 * MILLISECOND)

enum { MOST_SLEEPS_DUE = 1024, ROUSING_TRIES = 500 };

enum bed {
    BED_READ_SET,  /* epoll_wait() on the read set: waking and collecting in one call */
    BED_BOTH_SETS, /* ppoll(), which has nanoseconds and is interrupted only by a handler */
    BED_NONE,
};

struct sleep {
    struct queue *queue;
    enum bed bed;
    unsigned int look;
    struct batch batch;
    int unread[BATCH_SIZE];
};

static unsigned int sets_in_use(const struct queue *queue)
{
    return queue->sets[SET_WRITE].armed > 0 ? LOOK_READ | LOOK_WRITE : LOOK_READ;
}

/* Whether other threads would be kept waiting while this one fetched counts under the lock. */
static bool should_count_unlocked(const struct queue *queue)
{
    return LOAD_RELAXED(&queue->holds) >= 2 * QUEUE_HOLD && !queue->nocount;
}

static enum bed choose_bed(const struct queue *queue, uint64_t duration)
{
    if (queue->clogged || queue->renumbering > 0)
        return BED_NONE;
    if (sets_in_use(queue) == LOOK_READ && queue->poll_sleepers == 0 && duration >= MILLISECOND &&
        skq_interruption_can_vet_epoll())
        return BED_READ_SET;
    return BED_BOTH_SETS;
}

static void count_sleeper(const struct sleep *sleep, int change)
{
    if (sleep->bed == BED_READ_SET)
        sleep->queue->set_sleepers += change;
    else if (sleep->bed == BED_BOTH_SETS)
        sleep->queue->poll_sleepers += change;
}

/* The thread is leaving kevent() by cancellation or longjmp(), perhaps with a batch in hand. */
static void abandon_sleep(void *argument)
{
    struct sleep *sleep = argument;
    struct batch *batch = &sleep->batch;

    count_sleeper(sleep, -1);
    queue_lock(sleep->queue);
    batch->count = 0;
    while (batch->count < batch->asked && batch->reports[batch->count].events != 0)
        batch->count++;
    skq_harvest_salvage(sleep->queue, batch);
    queue_unlock(sleep->queue);
    queue_release(sleep->queue);
}

static int sleep_on_read_set(struct sleep *sleep, uint64_t duration)
{
    struct batch *batch = &sleep->batch;
    /* Rounded down; the rest is slept in ppoll(). */
    int milliseconds = duration == NEVER ? -1 : (int)time_min(duration / MILLISECOND, INT_MAX);

    batch->count = epoll_wait(set_fd(&sleep->queue->sets[SET_READ]), batch->reports, batch->asked,
                              milliseconds);
    sleep->look = LOOK_READ;
    if (batch->count < 0)
        return errno;
    batch->unread = NULL;
    if (should_count_unlocked(sleep->queue))
        skq_batch_count_unread(batch, sleep->unread);
    return 0;
}

/* Not on the root, whose number is the program's and may be closed and reused at any moment. */
static int sleep_in_ppoll(struct sleep *sleep, uint64_t duration)
{
    struct timespec timeout = time_to_timespec(duration);
    struct pollfd sets[] = {
        [SET_READ] = {.fd = set_fd(&sleep->queue->sets[SET_READ]), .events = POLLIN},
        [SET_WRITE] = {.fd = set_fd(&sleep->queue->sets[SET_WRITE]), .events = POLLIN},
    };
    nfds_t watched = sleep->bed == BED_NONE ? 0 : COUNT_OF(sets);

    sleep->look = LOOK_READ | LOOK_WRITE;
    if (ppoll(sets, watched, duration == NEVER ? NULL : &timeout, NULL) < 0)
        return errno;
    if (watched == 0)
        return 0;
    for (int set = SET_READ; set <= SET_WRITE; set++) {
        if (sets[set].fd < 0 || (sets[set].revents & POLLNVAL))
            return EBADF;
        if (sets[set].revents == 0)
            sleep->look &= ~(1U << set);
    }
    return 0;
}

#ifdef __GLIBC__
/* Unlike the macros, these need no setjmp(), and also run when a handler leaves by longjmp(). */
// NOLINTBEGIN(bugprone-reserved-identifier)
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
// NOLINTEND(bugprone-reserved-identifier)
typedef struct _pthread_cleanup_buffer cleanup_buffer;
#else
typedef struct __ptcb cleanup_buffer;
#endif

/* EINTR only if a handler of the program's ran. */
static int sleep_unlocked(struct sleep *sleep, int room, uint64_t duration)
{
    struct queue *queue = sleep->queue;
    struct interruptions before = skq_interruptions_so_far();
    cleanup_buffer cleanup;

    sleep->batch.asked = sleep->bed == BED_READ_SET ? batch_size_for(room) : 0;
    memset(sleep->batch.reports, 0, (size_t)sleep->batch.asked * sizeof(struct epoll_event));
    count_sleeper(sleep, 1);
    queue_unlock(queue);

    _pthread_cleanup_push(&cleanup, abandon_sleep, sleep);
    int error = sleep->bed == BED_READ_SET ? sleep_on_read_set(sleep, duration)
                                           : sleep_in_ppoll(sleep, duration);
    _pthread_cleanup_pop(&cleanup, 0);
    count_sleeper(sleep, -1);

    if (error == EINTR && !skq_interruption_was_handled(before, sleep->bed == BED_READ_SET))
        error = 0;
    if (!overrides_in_effect() && sleep->look == 0)
        skq_census_check(queue);
    queue_lock(queue);
    return error;
}

static uint64_t longest_sleep(struct queue *queue, uint64_t deadline)
{
    if (!list_empty(&queue->ready))
        return 0;
    if (alarms_need_arming(&queue->alarms))
        skq_alarms_arm(queue);
    /* Still so if the timerfd could not be had. */
    if (alarms_need_arming(&queue->alarms))
        deadline = time_min(deadline, alarms_earliest(&queue->alarms));

    uint64_t duration = deadline == NEVER ? NEVER : time_until(deadline, queue_now(queue));
    return overrides_in_effect() ? duration : time_min(duration, CLOSE_CHECK_INTERVAL);
}

/* Kept out of line, so that a call that finds events at once has a small frame. */
NOINLINE FLATTEN static int sleep_and_scan(struct queue *queue, struct scan *scan, uint64_t timeout)
{
    uint64_t deadline = timeout == NEVER ? NEVER : time_add(queue_now(queue), timeout);
    struct sleep sleep;

    sleep.queue = queue;
    for (;;) {
        uint64_t duration = longest_sleep(queue, deadline);

        sleep.bed = choose_bed(queue, duration);
        if (sleep.bed == BED_NONE)
            duration = time_min(duration, NAP);
        int error = sleep_unlocked(&sleep, scan->room, duration);
        if (queue_is_closed(queue))
            return EBADF;

        queue->clogged = false;
        skq_scan(queue, scan, sleep.look, sleep.bed == BED_READ_SET ? &sleep.batch : NULL);
        if (scan->count > 0 || scan->faulted)
            return 0;
        if (error != 0 || (deadline != NEVER && queue_now(queue) >= deadline))
            return error;
    }
}

/*
 * Looking before sleeping is cheaper when it finds something, and a wasted call when it does not.
 * So each miss sends a growing number of calls straight to sleep.
 */
static bool should_look_first(struct queue *queue)
{
    if (!list_empty(&queue->ready) || !list_empty(&queue->held) ||
        alarms_need_arming(&queue->alarms))
        return true;
    if (UNLIKELY(should_count_unlocked(queue)) && choose_bed(queue, NEVER) == BED_READ_SET)
        return false;
    if (queue->sleeps_due == 0)
        return true;
    queue->sleeps_due--;
    return false;
}

static void record_miss(struct queue *queue)
{
    if (queue->sleeps_step < MOST_SLEEPS_DUE)
        queue->sleeps_step = queue->sleeps_step * 2 + 8;
    queue->sleeps_due = queue->sleeps_step;
}

/* A silent entry reports a hang-up once, and a stray one for ever. Either keeps the root readable.
 */
static bool needs_sweeping(const struct set *set)
{
    return set->armed == 0 && (set->entries > 0 || set->suspect);
}

NOINLINE static void sweep_write_set(struct queue *queue, struct scan *scan)
{
    skq_scan(queue, scan, LOOK_WRITE, NULL);
}

int skq_wait(struct queue *queue, struct scan *scan, uint64_t timeout)
{
    if (timeout == 0 || should_look_first(queue)) {
        skq_scan(queue, scan, sets_in_use(queue), NULL);
        if (scan->count > 0 || scan->faulted) {
            if (queue->sleeps_due == 0)
                queue->sleeps_step = 0;
            return 0;
        }
        if (timeout == 0) {
            if (needs_sweeping(&queue->sets[SET_WRITE]))
                sweep_write_set(queue, scan);
            return 0;
        }
        record_miss(queue);
    }
    return sleep_and_scan(queue, scan, timeout);
}

static void rouse(struct queue *queue, const atomic_int *sleepers)
{
    for (int tries = 0; tries<ROUSING_TRIES && * sleepers> 0; tries++) {
        skq_bell_strike(queue);
        sys_nap();
    }
}

void skq_wait_renumber(struct queue *queue)
{
    queue->renumbering++;
    rouse(queue, &queue->poll_sleepers);
    queue->renumbering--;
}

void skq_waits_leave_epoll(void)
{
    for (struct queue *queue = skq_pool_hold_first(); queue != NULL; queue = pool_hold_next(queue))
        rouse(queue, &queue->set_sleepers);
}
