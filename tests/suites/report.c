/* epoll consumes edge and one-shot reports, so each one that a call takes has to come out. */
#include "support/support.h"

#include <sys/syscall.h>

SUITE(report);

Test(report, a_null_list_loses_none_in_any_mode)
{
    const int modes[] = {0, EV_CLEAR, EV_ONESHOT, EV_DISPATCH};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct kevent events[8];

        kq = must(kqueue());
        for (int each = 0; each < 3; each++) {
            struct pair sockets = unix_pair();
            put(sockets.theirs, 1);
            add(sockets.ours, EVFILT_READ, modes[i]);
            add(sockets.ours, EVFILT_WRITE, modes[i]);
        }
        for (int call = 0; call < 3; call++)
            expect_failure(kevent(kq, NULL, 0, NULL, COUNT_OF(events), &at_once), EFAULT);
        cr_assert_eq(collect(kq, events, COUNT_OF(events)), 6, "mode %#x", modes[i]);
    }
}

enum { SOCKETS = 300, ROUNDS = 60 };

static struct pair sockets[SOCKETS];
static atomic_int pieces_sent;

static void *send_two_pieces(void *unused)
{
    for (int piece = 0; piece < 2; piece++) {
        for (int i = 0; i < SOCKETS; i++)
            require(write(sockets[i].theirs, "x", 1) == 1);
        pieces_sent++;
    }
    return unused;
}

Test(report, bytes_that_arrive_during_a_long_call_are_reported)
{
    for (int i = 0; i < SOCKETS; i++) {
        sockets[i] = unix_pair();
        add(sockets[i].ours, EVFILT_READ, EV_CLEAR);
    }
    for (int round = 0; round < ROUNDS; round++) {
        static struct kevent events[2 * SOCKETS];
        pthread_t sender;

        pieces_sent = 0;
        cr_assert_eq(pthread_create(&sender, NULL, send_two_pieces, NULL), 0);
        while (pieces_sent == 0)
            sched_yield();
        for (int64_t left = (int64_t)2 * SOCKETS; left > 0;) {
            int count = must(kevent(kq, NULL, 0, events, COUNT_OF(events), &patience));
            cr_assert(count > 0, "round %d: %ld bytes were never reported", round, (long)left);
            for (int i = 0; i < count; i++) {
                take((int)events[i].ident, (size_t)events[i].data);
                left -= events[i].data;
            }
        }
        pthread_join(sender, NULL);
    }
}

/* Its epoll entry cannot be removed while the copy lives, so the next call rebuilds the set. */
static void leave_a_stale_entry(int filter)
{
    struct pair pair = unix_pair();
    int copy = must(dup(pair.ours));

    if (filter == EVFILT_WRITE)
        fill(pair.ours);
    add(copy, filter, 0);
    must(syscall(SYS_close, copy));
    expect_failure(try_change(copy, filter, EV_ENABLE, 0, 0), EBADF);
    if (filter == EVFILT_WRITE)
        drain(pair.theirs);
    else
        put(pair.theirs, 1);
}

Test(report, a_sleeper_hears_of_what_is_added_after_its_set_was_rebuilt)
{
    signal(SIGHUP, SIG_IGN);
    add(SIGHUP, EVFILT_SIGNAL, 0);
    for (int round = 0; round < 40; round++) {
        int filter = round % 2 ? EVFILT_WRITE : EVFILT_READ;
        struct waiter waiter;

        waiter_start(&waiter, kq);
        for (int rebuilds = 0; rebuilds <= round % 3; rebuilds++) {
            leave_a_stale_entry(filter);
            expect_quiet();
        }
        await_asleep(waiter.tid);
        struct pair pair = unix_pair();
        put(pair.theirs, 1);
        add(pair.ours, filter, EV_ONESHOT);
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.filter == filter);
    }
}

Test(report, a_set_is_rebuilt_under_a_limit_that_is_below_its_own_number)
{
    enum { SPARE = 80 };
    int spare[SPARE];

    for (int i = 0; i < SPARE; i++)
        spare[i] = must(dup(STDERR_FILENO));
    kq = must(kqueue());
    for (int i = 0; i < SPARE; i++)
        close(spare[i]);
    limit_descriptors(spare[SPARE - 1]);

    leave_a_stale_entry(EVFILT_READ);
    expect_quiet();
    cr_assert(!is_readable(kq));
    struct pair pair = unix_pair();
    add(pair.ours, EVFILT_READ, 0);
    put(pair.theirs, 1);
    cr_assert(is_readable(kq));
    expect_event(pair.ours, EVFILT_READ, 0, 0, 1);
}

/* A queue's count of scans starts just below 2^32. */
Test(report, a_new_registration_fires_after_any_number_of_calls)
{
    struct pair pair = unix_pair();

    put(pair.theirs, 1);
    for (int calls = 0; calls < 16; calls++) {
        for (int filter = 0; filter < 2; filter++) {
            kq = must(kqueue());
            for (int i = 0; i < calls; i++)
                expect_quiet();
            if (filter == 0) {
                add(pair.ours, EVFILT_READ, EV_ONESHOT);
                expect_event(pair.ours, EVFILT_READ, EV_ONESHOT, 0, 1);
            } else {
                change(1, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0);
                expect_event(1, EVFILT_USER, EV_ONESHOT, 0, 0);
            }
            close(kq);
        }
    }
}

/* In tests/linkage/checked.sh an entry's token comes round again after eight changes. */
Test(report, a_stale_entry_never_speaks_for_the_next_file_with_its_number)
{
    for (int changes = 0; changes < 20; changes++) {
        struct pair old = unix_pair();
        struct pair new = unix_pair();
        int fd = must(dup(old.ours));

        add(fd, EVFILT_READ, 0);
        must(syscall(SYS_dup3, new.ours, fd, 0));
        for (int i = 0; i <= changes; i++)
            add(fd, EVFILT_READ, 0);
        close(old.theirs);
        expect_quiet_for(1);
        expect_quiet();
        cr_assert(!is_readable(kq), "after %d changes", changes);
        put(new.theirs, 1);
        expect_event(fd, EVFILT_READ, 0, 0, 1);
        close(fd);
    }
}
