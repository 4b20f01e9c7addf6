/* Kqueues inside kqueues. */
#include "support/support.h"

#include <sys/syscall.h>

SUITE(nested);

enum { DEEPEST = 4, MOST_COUNTED = 32 };

Test(nested, a_kqueue_takes_no_other_filter_and_no_cycle)
{
    int inner = must(kqueue());

    expect_failure(try_change(must(dup(inner)), EVFILT_WRITE, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(must(dup(kq)), EVFILT_READ, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(inner, EVFILT_VNODE, EV_ADD, 0, 0), EINVAL);
    add(inner, EVFILT_READ, 0);
    expect_failure(submit(inner, make_change((uintptr_t)kq, EVFILT_READ, EV_ADD, 0, 0)), ELOOP);
    change(inner, EVFILT_READ, EV_DELETE, 0, 0);
    change_on(inner, kq, EVFILT_READ, EV_ADD, 0, 0);
}

/* Leaves the outermost in `kq`. */
static void make_chain(int queues[DEEPEST], int flags, bool from_outside)
{
    for (int i = 0; i < DEEPEST; i++)
        queues[i] = must(kqueue());
    for (int step = 1; step < DEEPEST; step++) {
        int i = from_outside ? DEEPEST - step : step;
        change_on(queues[i], queues[i - 1], EVFILT_READ, EV_ADD | flags, 0, 0);
    }
    kq = queues[DEEPEST - 1];
}

Test(nested, four_deep_every_set_of_the_innermost_wakes_the_outermost)
{
    const int filters[] = {EVFILT_READ, EVFILT_WRITE, EVFILT_EXCEPT, EVFILT_TIMER, EVFILT_USER};

    for (int way = 0; way < 4; way++) {
        struct pair sockets = tcp_pair();
        int queues[DEEPEST];

        make_chain(queues, way & 1 ? EV_CLEAR : 0, way & 2);
        must(send(sockets.theirs, "ab", 2, MSG_OOB));
        for (int i = 0; i < COUNT_OF(filters); i++) {
            unsigned int notes = filters[i] == EVFILT_USER     ? NOTE_TRIGGER
                                 : filters[i] == EVFILT_EXCEPT ? NOTE_OOB
                                                               : 0;
            struct kevent event;
            struct waiter waiter;

            waiter_start(&waiter, kq);
            change_on(queues[0], sockets.ours, filters[i], EV_ADD | EV_ONESHOT, notes, 1);
            cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == 1);
            cr_assert(collect(queues[0], &event, 1) == 1 && event.filter == filters[i]);
            expect_quiet();
        }
    }
}

Test(nested, five_deep_is_refused)
{
    int queues[DEEPEST];

    make_chain(queues, 0, false);
    expect_failure(submit(must(kqueue()), make_change((uintptr_t)kq, EVFILT_READ, EV_ADD, 0, 0)),
                   ELOOP);
    expect_failure(
        submit(queues[0], make_change((uintptr_t)must(kqueue()), EVFILT_READ, EV_ADD, 0, 0)),
        ELOOP);
}

Test(nested, counting_stops_at_its_bound_and_starves_nothing)
{
    enum { READY = 2 * MOST_COUNTED };
    int inner = must(kqueue());
    bool was_returned[READY] = {false};
    struct kevent events[MOST_COUNTED];
    int first = -1;

    add(inner, EVFILT_READ, 0);
    for (int i = 0; i < READY; i++) {
        struct pair own = pipe_pair();
        int copy = must(fcntl(own.ours, F_DUPFD, 300));

        put(own.theirs, 1);
        first = i == 0 ? copy : first;
        change_on(inner, copy, EVFILT_READ, EV_ADD, 0, 0);
        expect_event(inner, EVFILT_READ, 0, 0, i < MOST_COUNTED ? i + 1 : MOST_COUNTED);
    }
    for (int call = 0; call < 6; call++) {
        expect_event(inner, EVFILT_READ, 0, 0, MOST_COUNTED);
        cr_assert_eq(collect(inner, events, MOST_COUNTED), MOST_COUNTED);
        for (int i = 0; i < MOST_COUNTED; i++)
            was_returned[(int)events[i].ident - first] = true;
    }
    for (int i = 0; i < READY; i++)
        cr_assert(was_returned[i], "registration %d starved", i);
}

Test(nested, under_clear_an_arrival_beyond_the_bound_is_reported)
{
    int inner = must(kqueue());

    add(inner, EVFILT_READ, EV_CLEAR);
    for (int i = 0; i < 2 * MOST_COUNTED; i++) {
        struct pair pipe = pipe_pair();
        struct kevent event;

        change_on(inner, pipe.ours, EVFILT_READ, EV_ADD, 0, 0);
        for (int calls = 0; collect(kq, &event, 1) == 1; calls++)
            cr_assert(calls < 2, "it repeats with no arrival");
        put(pipe.theirs, 1);
        expect_event(inner, EVFILT_READ, EV_CLEAR, 0, POSITIVE_DATA);
    }
}

Test(nested, a_copy_that_was_made_unseen_is_counted_too)
{
    int inner = must(kqueue());
    int copy = must(syscall(SYS_dup, inner));

    add(copy, EVFILT_READ, 0);
    for (int i = 0; i < 3; i++)
        change_on(inner, i, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    await_event(copy, EVFILT_READ, 0, 0, 3);
}

Test(nested, one_that_was_closed_unseen_leaves_the_outer_quiet)
{
    int inner = must(kqueue());
    int copy = must(dup(inner));

    add(copy, EVFILT_READ, 0);
    must(syscall(SYS_close, copy));
    change_on(inner, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    expect_quiet();
    expect_quiet();
    cr_assert(!is_readable(kq));
}

Test(nested, the_count_has_a_file_that_was_rewound_through_a_dup)
{
    int inner = must(kqueue());
    int fd = make_file("file", 10);

    must(lseek(fd, 0, SEEK_END));
    change_on(inner, fd, EVFILT_READ, EV_ADD, 0, 0);
    change_on(inner, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    add(inner, EVFILT_READ, 0);
    expect_event(inner, EVFILT_READ, 0, 0, 1);
    must(lseek(must(dup(fd)), 0, SEEK_SET));
    expect_event(inner, EVFILT_READ, 0, 0, 2);
}

Test(nested, a_delete_leaves_nothing_behind_though_a_stale_entry_was_shed_meanwhile)
{
    int inner = must(kqueue());
    struct pair stale = unix_pair();

    add(inner, EVFILT_READ, 0);
    add(stale.ours, EVFILT_READ, 0);
    must(dup(stale.ours));
    put(stale.theirs, 1);
    syscall(SYS_close, stale.ours);
    try_change(stale.ours, EVFILT_READ, EV_DELETE, 0, 0);
    expect_quiet();
    change(inner, EVFILT_READ, EV_DELETE, 0, 0);
    change_on(inner, kq, EVFILT_READ, EV_ADD, 0, 0);
}

static atomic_bool is_over;

static void *scan_until_over(void *argument)
{
    struct kevent event;

    while (!is_over)
        kevent(kq, NULL, 0, &event, 1, &at_once);
    return argument;
}

Test(nested, the_inner_may_come_to_watch_the_outer_while_that_is_counting_it)
{
    const struct kevent watch_outer = make_change((uintptr_t)kq, EVFILT_READ, EV_ADD, 0, 0);
    const int64_t end = uptime() + 1000 * MS;
    int inner = must(kqueue());
    pthread_t scanner;

    needs(linkage().sees_close, "the entry would stay, and close a cycle");
    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    change_on(inner, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    pthread_create(&scanner, NULL, scan_until_over, NULL);
    for (int round = 0; round < 2000 && uptime() < end; round++) {
        struct kevent events[2];
        int copy = must(dup(inner));

        add(copy, EVFILT_READ, 0);
        usleep(30);
        close(copy);
        cr_assert_geq(kevent(inner, &watch_outer, 1, events, 2, &at_once), 1);
        change_on(inner, kq, EVFILT_READ, EV_DELETE, 0, 0);
    }
    is_over = true;
    pthread_join(scanner, NULL);
}
