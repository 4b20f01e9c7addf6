/* The EV_ modes, each tried on every filter that can be made to fire at will. */
#include "support/support.h"

SUITE(flag);

struct subject {
    uintptr_t ident;
    int filter;
    int implied_flags;
    unsigned int fflags;
    int fd;
};

enum { PIPE, TCP, FILE_READ, VNODE, USER, SIGNAL, SUBJECTS };

static struct subject make_subject(int which, int flags)
{
    struct subject subject = {.filter = EVFILT_READ, .fd = -1};
    struct pair pair;

    kq = must(kqueue());
    if (which == PIPE || which == TCP) {
        pair = which == PIPE ? pipe_pair() : tcp_pair();
    } else if (which == FILE_READ || which == VNODE) {
        pair.theirs = make_file("file", 0);
        pair.ours = must(open("file", O_RDONLY));
        subject.filter = which == VNODE ? EVFILT_VNODE : EVFILT_READ;
        subject.fflags = which == VNODE ? NOTE_WRITE | NOTE_EXTEND : 0;
    } else {
        pair = (struct pair){SIGUSR1, -1};
        signal(SIGUSR1, SIG_IGN);
        subject.filter = which == USER ? EVFILT_USER : EVFILT_SIGNAL;
        subject.implied_flags = which == USER ? 0 : EV_CLEAR;
    }
    subject.ident = (uintptr_t)pair.ours;
    subject.fd = pair.theirs;
    change(subject.ident, subject.filter, EV_ADD | flags, subject.fflags, 0);
    return subject;
}

static void fire(struct subject subject)
{
    if (subject.filter == EVFILT_USER)
        trigger(subject.ident);
    else if (subject.filter == EVFILT_SIGNAL)
        raise(SIGUSR1);
    else
        put(subject.fd, 1);
}

#define modify(subject, flags) change((subject).ident, (subject).filter, flags, (subject).fflags, 0)
#define await_subject(subject, flags)                                                              \
    await_event((subject).ident, (subject).filter, (flags) | (subject).implied_flags,              \
                (subject).fflags, ANY_DATA)
#define FOR_EACH_SUBJECT(which) for (int which = 0; which < SUBJECTS; which++)

Test(flag, an_event_has_the_modes_of_the_first_add_and_no_action)
{
    const int modes = EV_ONESHOT | EV_CLEAR | EV_DISPATCH | EV_RECEIPT;

    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, modes | EV_ENABLE | EV_FORCEONESHOT);
        expect_quiet();
        fire(subject);
        await_subject(subject, modes);
    }
}

Test(flag, a_level_registration_is_returned_by_every_call)
{
    for (int which = 0; which < SIGNAL; which++) {
        struct subject subject = make_subject(which, 0);
        fire(subject);
        for (int i = 0; i < 3; i++) {
            await_subject(subject, 0);
            cr_assert(is_readable(kq));
        }
    }
}

Test(flag, a_condition_that_has_ended_gives_no_event_in_any_mode)
{
    const int modes[] = {0, EV_CLEAR, EV_DISPATCH, EV_ONESHOT};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct subject subject = make_subject(PIPE, modes[i]);
        put(subject.fd, 3);
        drain((int)subject.ident);
        expect_quiet();
        put(subject.fd, 3);
        take((int)subject.ident, 1);
        expect_event(subject.ident, EVFILT_READ, modes[i], 0, 2);
    }
}

Test(flag, oneshot_deletes_at_delivery_whatever_else_is_set)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_ONESHOT | EV_DISPATCH);
        fire(subject);
        modify(subject, EV_ENABLE);
        await_subject(subject, EV_ONESHOT | EV_DISPATCH);
        expect_unregistered(subject.ident, subject.filter);
        expect_failure(try_change(subject.ident, subject.filter, EV_ENABLE, 0, 0), ENOENT);
        expect_quiet();
    }
}

Test(flag, clear_reports_each_occurrence_once)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_CLEAR);
        for (int i = 0; i < 3; i++) {
            fire(subject);
            await_poll(kq, POLLIN);
            await_subject(subject, EV_CLEAR);
            /* A pipe that is left unread is rechecked. */
            cr_assert(which == PIPE ? goes_unreadable(kq) : !is_readable(kq), "subject %d", which);
            expect_quiet();
        }
    }
}

Test(flag, under_clear_data_is_still_the_whole_amount)
{
    struct subject subject = make_subject(PIPE, EV_CLEAR);

    put(subject.fd, 3);
    expect_event(subject.ident, EVFILT_READ, EV_CLEAR, 0, 3);
    put(subject.fd, 2);
    expect_event(subject.ident, EVFILT_READ, EV_CLEAR, 0, 5);
}

Test(flag, dispatch_disables_at_each_delivery)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_DISPATCH);
        fire(subject);
        for (int i = 0; i < 3; i++) {
            await_subject(subject, EV_DISPATCH);
            if (which == SIGNAL)
                fire(subject);
            expect_quiet();
            modify(subject, EV_ENABLE);
        }
    }
}

Test(flag, dispatch_with_clear_also_resets)
{
    struct subject subject = make_subject(VNODE, EV_DISPATCH | EV_CLEAR);

    fire(subject);
    await_subject(subject, EV_DISPATCH | EV_CLEAR);
    modify(subject, EV_ENABLE);
    expect_quiet();
}

Test(flag, what_comes_while_disabled_is_one_event_after_enable)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_CLEAR);
        fire(subject);
        modify(subject, EV_DISABLE);
        expect_quiet();
        fire(subject);
        expect_quiet_for(2);
        modify(subject, EV_ENABLE);
        await_subject(subject, EV_CLEAR);
        expect_quiet();
    }
}

Test(flag, a_disabled_registration_is_silent_even_at_end_of_file)
{
    struct subject subject = make_subject(TCP, EV_DISABLE);

    reset(subject.fd);
    expect_quiet_for(10);
    modify(subject, EV_ENABLE);
    await_event(subject.ident, EVFILT_READ, EV_EOF, ECONNRESET, 0);
}

Test(flag, a_condition_that_came_and_went_while_disabled_gives_nothing)
{
    struct subject subject = make_subject(PIPE, EV_DISABLE);

    fire(subject);
    drain((int)subject.ident);
    modify(subject, EV_ENABLE);
    expect_quiet();
}

Test(flag, forceoneshot_delivers_whatever_the_condition_once_enabled)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_DISABLE);
        modify(subject, EV_FORCEONESHOT);
        expect_quiet();
        modify(subject, EV_ENABLE);
        expect_event(subject.ident, subject.filter, EV_ONESHOT | subject.implied_flags, 0, 0);
        expect_unregistered(subject.ident, subject.filter);
    }
}

Test(flag, each_kqueue_gets_its_own_copy)
{
    FOR_EACH_SUBJECT (which) {
        if (which == USER)
            continue;
        struct subject subject = make_subject(which, EV_CLEAR);
        int other = must(kqueue());

        change_on(other, subject.ident, subject.filter, EV_ADD | EV_CLEAR, subject.fflags, 0);
        fire(subject);
        await_subject(subject, EV_CLEAR);
        expect_event_on(other, subject.ident, subject.filter, EV_CLEAR, subject.fflags, ANY_DATA);
    }
}

Test(flag, every_filter_is_seen_through_an_outer_kqueue)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_CLEAR);
        int outer = must(kqueue());

        change_on(outer, kq, EVFILT_READ, EV_ADD, 0, 0);
        expect_quiet_on(outer);
        fire(subject);
        expect_within(outer, &patience, kq, EVFILT_READ, 0, 0, 1);
        await_subject(subject, EV_CLEAR);
        expect_quiet_on(outer);
    }
}

Test(flag, every_filter_wakes_a_thread_that_is_asleep)
{
    FOR_EACH_SUBJECT (which) {
        struct subject subject = make_subject(which, EV_ONESHOT);
        struct waiter waiter;

        waiter_start(&waiter, kq);
        fire(subject);
        cr_assert_eq(waiter_join(&waiter), 1);
        cr_assert(waiter.event.ident == subject.ident && waiter.event.filter == subject.filter);
    }
}
