#include "support/support.h"

SUITE(thread);

static int count_done(const struct waiter *waiters, int count)
{
    int done = 0;
    for (int i = 0; i < count; i++)
        done += waiters[i].done;
    return done;
}

static void await_done(const struct waiter *waiters, int count, int done)
{
    while (count_done(waiters, count) < done)
        sched_yield();
}

Test(thread, a_waiter_wakes_when_another_thread_adds_or_enables_what_is_ready)
{
    const int filters[] = {EVFILT_READ, EVFILT_WRITE};
    struct pair sockets = unix_pair();
    struct waiter waiter;

    put(sockets.theirs, 1);
    for (int i = 0; i < COUNT_OF(filters); i++) {
        for (int action = EV_ADD; action <= EV_ENABLE; action += EV_ENABLE - EV_ADD) {
            waiter_start(&waiter, kq);
            change(sockets.ours, filters[i], action | EV_DISPATCH, 0, 0);
            cr_assert(waiter_join(&waiter) == 1 && waiter.event.filter == filters[i]);
        }
    }
}

Test(thread, waiters_that_slept_before_any_write_was_added_all_get_write_events)
{
    struct waiter waiters[3];
    struct pair pipes[3];

    for (int i = 0; i < 3; i++)
        waiter_start(&waiters[i], kq);
    for (int i = 0; i < 3; i++) {
        pipes[i] = pipe_pair();
        fill(pipes[i].theirs);
        add(pipes[i].theirs, EVFILT_WRITE, EV_ONESHOT);
        expect_quiet();
    }
    for (int i = 0; i < 3; i++) {
        drain(pipes[i].ours);
        await_done(waiters, 3, i + 1);
    }
    for (int i = 0; i < 3; i++)
        cr_assert_eq(waiter_join(&waiters[i]), 1);
}

Test(thread, one_occurrence_goes_to_one_waiter_and_a_level_one_to_all)
{
    const int modes[] = {EV_CLEAR, EV_ONESHOT, EV_DISPATCH};

    for (int i = 0; i < 2 * COUNT_OF(modes); i++) {
        struct pair pipe = pipe_pair();
        struct waiter waiters[3];

        kq = must(kqueue());
        add(pipe.ours, EVFILT_READ, modes[i / 2]);
        add(1, EVFILT_USER, modes[i / 2]);
        for (int w = 0; w < 3; w++)
            waiter_start(&waiters[w], kq);
        if (i % 2)
            trigger(1);
        else
            put(pipe.theirs, 1);
        await_done(waiters, 3, 1);

        if (i % 2)
            add(pipe.theirs, EVFILT_WRITE, 0);
        else
            change(2, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
        int occurrences = 0;
        for (int w = 0; w < 3; w++) {
            cr_assert_eq(waiter_join(&waiters[w]), 1);
            occurrences += waiters[w].event.flags != 0;
        }
        cr_assert_eq(occurrences, 1);
    }
}

Test(thread, after_delete_disable_or_close_another_thread_gets_nothing)
{
    for (int way = 0; way < 3; way++) {
        struct pair pipe = pipe_pair();
        struct waiter waiter;

        must(dup(pipe.theirs));
        add(pipe.theirs, EVFILT_WRITE, 0);
        add(1, EVFILT_USER, EV_ONESHOT);
        if (way == 2)
            close(pipe.theirs);
        else
            change(pipe.theirs, EVFILT_WRITE, way ? EV_DELETE : EV_DISABLE, 0, 0);
        waiter_start(&waiter, kq);
        trigger(1);
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.filter == EVFILT_USER);
    }
}

/* The fixture checks that the cancelled calls have let go of the kqueue. */
Test(thread, cancelling_a_waiter_loses_no_event_and_leaves_no_lock_held)
{
    struct pair pipe = pipe_pair();

    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    for (int i = 0; i < 100; i++) {
        struct waiter waiter;
        struct kevent event;

        if (i == 50)
            add(pipe.ours, EVFILT_WRITE, 0);
        waiter_start(&waiter, kq);
        put(pipe.theirs, 1);
        pthread_cancel(waiter.thread);
        waiter_join(&waiter);
        cr_assert_eq(waiter.result + collect(kq, &event, 1), 1, "round %d", i);
        drain(pipe.ours);
    }
}

Test(thread, no_filter_starts_a_thread)
{
    int before = count_threads();

    kq = must(kqueue());
    add(1, EVFILT_TIMER, 0);
    add(SIGCHLD, EVFILT_SIGNAL, 0);
    add(make_file("file", 0), EVFILT_VNODE, 0);
    change(getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
    await_event(1, EVFILT_TIMER, EV_CLEAR, 0, POSITIVE_DATA);
    cr_assert_eq(count_threads(), before);
}
