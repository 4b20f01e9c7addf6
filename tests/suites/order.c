#include "support/support.h"

SUITE(order);

/* Makes `count` registrations that are ready, of three filters in turn. udata is the index. */
static void add_mixture(int count, int flags, char *marks)
{
    for (int i = 0; i < count; i++) {
        struct kevent entry =
            make_change((uintptr_t)i, EVFILT_USER, EV_ADD | flags, NOTE_TRIGGER, 0);
        static struct pair sockets;

        if (i % 3 == 0) {
            sockets = unix_pair();
            put(sockets.theirs, 1);
        }
        if (i % 3 < 2)
            entry = make_change((uintptr_t)sockets.ours, i % 3 == 0 ? EVFILT_READ : EVFILT_WRITE,
                                EV_ADD | flags, 0, 0);
        entry.udata = &marks[i];
        must(submit(kq, entry));
    }
}

static int collect_and_mark(struct kevent *events, int room)
{
    int count = collect(kq, events, room);

    for (int i = 0; i < count; i++)
        ++*(char *)events[i].udata;
    return count;
}

Test(order, events_of_one_filter_come_in_the_order_they_were_queued)
{
    const int order[] = {2, 0, 1};
    struct pair pipes[3];
    struct kevent events[3];

    for (int i = 0; i < 3; i++) {
        pipes[i] = pipe_pair();
        add(pipes[i].ours, EVFILT_READ, EV_CLEAR);
        add(i, EVFILT_USER, EV_CLEAR);
    }
    for (int i = 0; i < 3; i++)
        put(pipes[order[i]].theirs, 1);
    cr_assert_eq(collect(kq, events, 3), 3);
    for (int i = 0; i < 3; i++) {
        cr_assert_eq(events[i].ident, (uintptr_t)pipes[order[i]].ours);
        trigger(order[i]);
    }
    trigger(order[0]);
    cr_assert_eq(collect(kq, events, 3), 3);
    for (int i = 0; i < 3; i++)
        cr_assert_eq(events[i].ident, (uintptr_t)order[i]);
}

Test(order, one_call_returns_all_that_is_ready_and_nothing_twice)
{
    enum { COUNT = 900 };
    static struct kevent events[4096];
    static char marks[COUNT];

    add_mixture(COUNT, 0, marks);
    for (int call = 1; call <= 3; call++) {
        cr_assert_eq(collect_and_mark(events, COUNT_OF(events)), COUNT);
        for (int i = 0; i < COUNT; i++)
            cr_assert_eq(marks[i], call);
    }
}

Test(order, events_that_do_not_fit_are_kept_in_every_mode)
{
    const int modes[] = {EV_ONESHOT, EV_CLEAR, EV_DISPATCH};
    struct kevent events[7];

    for (int mode = 0; mode < COUNT_OF(modes); mode++) {
        for (int room = 1; room <= 7; room += 3) {
            char marks[28] = {0};

            kq = must(kqueue());
            add_mixture(COUNT_OF(marks), modes[mode], marks);
            for (int left = COUNT_OF(marks); left > 0; left -= room)
                cr_assert_eq(collect_and_mark(events, room), room);
            expect_quiet();
            for (int i = 0; i < COUNT_OF(marks); i++)
                cr_assert_eq(marks[i], 1);
        }
    }
}

Test(order, a_returned_level_registration_goes_to_the_back)
{
    const int expected[] = {0, 1, 2, 0, 1, 2};
    struct kevent events[2];
    int fds[3];

    for (int i = 0; i < 3; i++) {
        fds[i] = pipe_pair().theirs;
        add(fds[i], EVFILT_WRITE, 0);
    }
    for (int i = 0; i < 6; i += 2) {
        cr_assert_eq(collect(kq, events, 2), 2);
        cr_assert_eq(events[0].ident, (uintptr_t)fds[expected[i]]);
        cr_assert_eq(events[1].ident, (uintptr_t)fds[expected[i + 1]]);
    }
}

Test(order, no_filter_starves_another)
{
    struct kevent events[5];

    for (int room = 1; room <= 5; room++) {
        char marks[30] = {0};

        kq = must(kqueue());
        add_mixture(COUNT_OF(marks), 0, marks);
        for (int taken = 0; taken < 2 * COUNT_OF(marks); taken += room)
            cr_assert_eq(collect_and_mark(events, room), room);
        for (int i = 0; i < COUNT_OF(marks); i++)
            cr_assert_gt(marks[i], 0, "room %d, registration %d", room, i);
    }
}

Test(order, a_timer_is_not_starved_by_events_that_are_always_ready)
{
    int64_t deadline = uptime() + patience.tv_sec * 1000 * MS;
    struct kevent event = {0};
    char marks[9];

    add_mixture(COUNT_OF(marks), 0, marks);
    change(1, EVFILT_TIMER, EV_ADD, 0, 2);
    while (event.filter != EVFILT_TIMER && uptime() < deadline)
        collect(kq, &event, 1);
    cr_assert_eq(event.filter, EVFILT_TIMER);
}

Test(order, stale_and_disabled_entries_use_no_slot)
{
    struct pair pipe = pipe_pair();
    struct kevent event;

    for (int i = 0; i < 20; i++) {
        struct pair below_mark = unix_pair();
        struct pair disabled = unix_pair();

        change(below_mark.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 100);
        put(below_mark.theirs, 1);
        add(disabled.ours, EVFILT_READ, EV_DISABLE);
        close(disabled.theirs);
        add(must(socket(AF_INET, SOCK_STREAM, 0)), EVFILT_READ, 0);
    }
    add(pipe.ours, EVFILT_READ, 0);
    put(pipe.theirs, 1);
    cr_assert_eq(collect(kq, &event, 1), 1);
    cr_assert_eq(event.ident, (uintptr_t)pipe.ours);
}
