/* Sleeping threads: that they are woken, and that they can be cancelled. */
#include "stress/stress.h"

#include <semaphore.h>

LONG_SUITE(race_wake);

enum { THREADS = 4 };

static struct pair pipes[THREADS];

/* Causes one event, by a way of its own choosing. Each pipe holds a byte throughout. */
static void cause_event(int index)
{
    const struct kevent ways[] = {
        make_change(index, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0),
        make_change(index, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS, random_below(20)),
        make_change(pipes[index].ours, EVFILT_READ, EV_ADD | EV_ONESHOT, 0, 0),
        make_change(pipes[index].theirs, EVFILT_WRITE, EV_ADD | EV_ONESHOT, 0, 0),
    };

    must(submit(kq, ways[random_below(COUNT_OF(ways))]));
}

static void open_pipes(void)
{
    for (int i = 0; i < THREADS; i++) {
        pipes[i] = pipe_pair();
        put(pipes[i].theirs, 1);
    }
}

static sem_t received;
static pthread_barrier_t round_over;
static atomic_bool is_last_round;

static void *take_one_event_each_round(void *argument)
{
    struct kevent event;

    for (bool is_last = false; !is_last;) {
        require(kevent(kq, NULL, 0, &event, 1, NULL) == 1);
        is_last = is_last_round;
        sem_post(&received);
        pthread_barrier_wait(&round_over);
    }
    return argument;
}

static void await_receipt(void)
{
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += patience.tv_sec;
    cr_assert(sem_timedwait(&received, &deadline) == 0, "a waiter slept through its event");
}

/* A thread that has had its event stays away, so it cannot make up for one that was not woken. */
Test(race_wake, as_many_waiters_wake_as_there_are_events)
{
    enum { ROUNDS = 5000 };
    pthread_t threads[THREADS];

    open_pipes();
    sem_init(&received, 0, 0);
    pthread_barrier_init(&round_over, NULL, THREADS);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(take_one_event_each_round, NULL);

    for (long round = 1; !is_last_round; round++) {
        bool is_one_by_one = random_below(2);

        is_last_round = round >= ROUNDS && !has_time_left();
        for (int i = 0; i < THREADS; i++) {
            cause_event(i);
            if (is_one_by_one)
                await_receipt();
        }
        for (int i = 0; i < THREADS && !is_one_by_one; i++)
            await_receipt();
    }
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    expect_quiet();
}

static atomic_long taken;

static void *take_events_until_cancelled(void *argument)
{
    struct kevent event;

    while (kevent(kq, NULL, 0, &event, 1, NULL) == 1)
        taken++;
    return argument;
}

Test(race_wake, cancelling_waiters_loses_no_event_and_leaves_nothing_held)
{
    enum { ROUNDS = 1000 };
    struct kevent events[2 * THREADS];

    needs(!UNDER_TSAN, "the sanitizer does not see the locks that a cancelled thread takes");

    open_pipes();
    reclaim();
    int descriptors = count_descriptors();
    kq = must(kqueue());

    for (long round = 0; round < ROUNDS || has_time_left(); round++) {
        pthread_t threads[THREADS];

        taken = 0;
        for (int i = 0; i < THREADS; i++)
            threads[i] = start_thread(take_events_until_cancelled, NULL);
        for (int yields = random_below(2 * THREADS); yields > 0; yields--)
            sched_yield();
        for (int i = 0; i < THREADS; i++) {
            cause_event(i);
            pthread_cancel(threads[i]);
        }
        for (int i = 0; i < THREADS; i++)
            cr_assert_eq(join_thread(threads[i]), PTHREAD_CANCELED);

        while (taken < THREADS) {
            int count = must(kevent(kq, NULL, 0, events, COUNT_OF(events), &patience));
            cr_assert(count > 0, "round %ld lost an event", round);
            taken += count;
        }
        cr_assert(taken == THREADS, "round %ld doubled an event", round);
    }

    /* A hold that a cancelled thread kept would keep the kqueue's descriptors open. */
    close(kq);
    reclaim();
    cr_assert_eq(count_descriptors(), descriptors);
}
