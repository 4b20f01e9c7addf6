#include "support/support.h"

#include <setjmp.h>
#include <sys/epoll.h>

SUITE(call);

static struct kevent user(uintptr_t ident, int flags)
{
    return make_change(ident, EVFILT_USER, flags, 0, 0);
}

static void add_ready(uintptr_t ident)
{
    change(ident, EVFILT_USER, EV_ADD | EV_CLEAR, NOTE_TRIGGER, 0);
}

Test(call, a_descriptor_that_is_no_kqueue_gives_ebadf)
{
    const int others[] = {-1, 900, INT32_MAX, pipe_pair().ours, must(epoll_create1(0))};
    struct kevent event;

    for (int i = 0; i < COUNT_OF(others); i++)
        expect_failure(kevent(others[i], NULL, 0, &event, 1, &at_once), EBADF);
}

Test(call, changes_apply_in_order_before_events_are_collected)
{
    struct pair pipe = pipe_pair();
    struct kevent changes[] = {make_change((uintptr_t)pipe.ours, EVFILT_READ, EV_ADD, 0, 0),
                               make_change((uintptr_t)pipe.ours, EVFILT_READ, EV_DELETE, 0, 0)};
    struct kevent event;

    put(pipe.theirs, 3);
    cr_assert_eq(kevent(kq, changes, 2, &event, 1, &at_once), 0);
    cr_assert_eq(kevent(kq, changes, 1, &event, 1, NULL), 1);
    cr_assert_eq(event.data, 3);
}

Test(call, a_failed_change_takes_a_slot_and_later_ones_still_apply)
{
    struct kevent changes[] = {user(1, EV_DELETE), user(2, EV_ADD)};
    struct kevent events[2];

    changes[0].udata = &kq;
    changes[0].ext[3] = 9;
    cr_assert_eq(kevent(kq, changes, 2, events, 2, NULL), 1);
    cr_assert(events[0].flags == EV_ERROR && events[0].data == ENOENT);
    cr_assert(events[0].ident == 1 && events[0].filter == EVFILT_USER);
    cr_assert(events[0].udata == &kq && events[0].ext[3] == 9);
    change(2, EVFILT_USER, EV_DELETE, 0, 0);
}

Test(call, an_error_entry_returns_at_once_and_leaves_events_pending)
{
    struct kevent list[4] = {make_change((uintptr_t)-1, EVFILT_READ, EV_ADD, 0, 0)};

    add_ready(1);
    cr_assert_eq(kevent(kq, list, 1, list, 4, NULL), 1);
    cr_assert(list[0].flags == EV_ERROR && list[0].data == EBADF && (int)list[0].ident == -1);
    expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
}

Test(call, a_failure_with_no_room_ends_the_call)
{
    struct kevent changes[] = {user(1, EV_ADD), user(8, EV_DELETE), user(9, EV_DELETE),
                               user(2, EV_ADD)};
    struct kevent event;

    for (int room = 0; room <= 1; room++) {
        expect_failure(kevent(kq, changes, 4, &event, room, NULL), ENOENT);
        change(1, EVFILT_USER, EV_DELETE, 0, 0);
        expect_unregistered(2, EVFILT_USER);
    }
}

Test(call, a_receipt_has_only_ev_error_and_data_0)
{
    struct kevent list[] = {user(1, EV_ADD | EV_RECEIPT), user(2, EV_ADD),
                            user(3, EV_DELETE | EV_RECEIPT)};

    cr_assert_eq(kevent(kq, list, 3, list, 3, NULL), 2);
    cr_assert(list[0].ident == 1 && list[0].flags == EV_ERROR && list[0].data == 0);
    cr_assert(list[1].ident == 3 && list[1].flags == EV_ERROR && list[1].data == ENOENT);
}

Test(call, a_receipt_with_no_room_is_applied_and_ends_the_call_with_0)
{
    struct kevent changes[4];
    struct kevent events[2];

    for (int i = 0; i < 4; i++)
        changes[i] = user((uintptr_t)i, EV_ADD | EV_RECEIPT);
    cr_assert_eq(kevent(kq, changes, 2, NULL, 0, NULL), 0);
    expect_unregistered(1, EVFILT_USER);
    cr_assert_eq(kevent(kq, changes, 4, events, 2, NULL), 0);
    cr_assert_eq(events[1].ident, 1);
    change(2, EVFILT_USER, EV_DELETE, 0, 0);
    expect_unregistered(3, EVFILT_USER);
}

Test(call, an_entrys_fflags_are_0_once_a_registration_was_created)
{
    struct kevent list[] = {
        make_change(1, EVFILT_USER, EV_ADD | EV_RECEIPT, 0x5, 0),
        make_change(1, EVFILT_USER, EV_RECEIPT, NOTE_FFOR | 0x6, 0),
        make_change(1, EVFILT_TIMER, EV_ADD, NOTE_SECONDS, -1),
        make_change(2, EVFILT_USER, EV_ENABLE, NOTE_FFOR | 0x7, 0),
        make_change(900, EVFILT_READ, EV_ADD, NOTE_LOWAT, 0),
    };
    const unsigned int expected[] = {0, 0x6, 0, NOTE_FFOR | 0x7, NOTE_LOWAT};

    cr_assert_eq(kevent(kq, list, 5, list, 5, NULL), 5);
    for (int i = 0; i < 5; i++)
        cr_expect_eq(list[i].fflags, expected[i], "entry %d", i);
}

Test(call, with_no_room_it_returns_without_waiting)
{
    cr_assert_eq(kevent(kq, NULL, 0, NULL, 0, NULL), 0);
    cr_assert_eq(kevent(kq, NULL, 0, NULL, 0, &(struct timespec){1000, 0}), 0);
}

Test(call, a_negative_count_gives_einval_with_nothing_applied)
{
    struct kevent entry = user(1, EV_ADD);

    expect_failure(kevent(kq, &entry, -1, NULL, 0, NULL), EINVAL);
    expect_failure(kevent(kq, &entry, 1, &entry, -1, NULL), EINVAL);
    expect_unregistered(1, EVFILT_USER);
}

Test(call, a_bad_timeout_gives_einval_after_the_changes)
{
    const struct timespec bad[] = {{-1, 0}, {0, -1}, {0, 1000000000}};
    struct kevent event;

    add_ready(9);
    for (int i = 0; i < COUNT_OF(bad); i++) {
        struct kevent entry = user(1, EV_ADD);
        expect_failure(kevent(kq, &entry, 1, &event, 1, &bad[i]), EINVAL);
        change(1, EVFILT_USER, EV_DELETE, 0, 0);
        cr_assert_eq(kevent(kq, NULL, 0, NULL, 0, &bad[i]), 0);
    }
    expect_event(9, EVFILT_USER, EV_CLEAR, 0, 0);
}

Test(call, a_timeout_is_never_short_down_to_the_nanosecond)
{
    const long lengths[] = {1, 999, 250000, 1000000, 1999999, 20500000};
    struct kevent event;

    for (int i = 0; i < COUNT_OF(lengths); i++) {
        struct timespec timeout = {0, lengths[i]};
        int64_t start = uptime();
        cr_assert_eq(kevent(kq, NULL, 0, &event, 1, &timeout), 0);
        cr_assert_geq(uptime() - start, lengths[i]);
        cr_assert_eq(timeout.tv_nsec, lengths[i]);
    }
}

Test(call, a_huge_timeout_waits_without_limit)
{
    const struct timespec huge[] = {{INT32_MAX, 999999999}, {(time_t)(~0UL >> 1), 999999999}};

    for (int i = 0; i < COUNT_OF(huge); i++) {
        change(1, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0, 5);
        expect_within(kq, &huge[i], 1, EVFILT_TIMER, EV_ONESHOT | EV_CLEAR, 0, 1);
    }
}

Test(call, a_wake_up_without_an_event_goes_back_to_waiting)
{
    change(1, EVFILT_TIMER, EV_ADD, 0, 10);
    change(1, EVFILT_TIMER, EV_DELETE, 0, 0);
    expect_quiet_for(40);
}

static void do_nothing(int number)
{
    (void)number;
}

static void remove_itself(int number)
{
    signal(number, SIG_DFL);
}

static void expect_interruption_by(void (*handler)(int), int flags)
{
    struct waiter waiter;

    must(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL));
    waiter_start(&waiter, kq);
    pthread_kill(waiter.thread, SIGUSR1);
    expect_failure(waiter_join(&waiter), EINTR);
}

Test(call, a_handler_ends_the_sleep_with_eintr_even_under_sa_restart)
{
    expect_interruption_by(do_nothing, 0);
    expect_interruption_by(do_nothing, SA_RESTART);
    expect_interruption_by(do_nothing, (int)SA_RESETHAND);
    expect_interruption_by(remove_itself, 0);
    add(pipe_pair().ours, EVFILT_WRITE, 0);
    expect_interruption_by(do_nothing, SA_RESTART);
}

static struct pair wake_up;

static void wait_with_no_handlers(void)
{
    struct kevent event = make_change((uintptr_t)wake_up.ours, EVFILT_READ, EV_ADD, 0, 0);

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    require(kevent(kqueue(), &event, 1, &event, 1, NULL) == 1);
}

Test(call, being_stopped_and_continued_does_not_end_the_sleep)
{
    int status;

    wake_up = pipe_pair();
    pid_t child = start_child(wait_with_no_handlers);
    await_asleep(child);
    must(kill(child, SIGSTOP));
    must(waitpid(child, &status, WUNTRACED));
    must(kill(child, SIGCONT));
    await_asleep(child);
    put(wake_up.theirs, 1);
    cr_assert_eq(wait_status(child), 0);
}

Test(call, one_array_serves_as_both_lists)
{
    struct kevent list[40];

    for (int i = 0; i < 40; i++)
        list[i] = user((uintptr_t)i, EV_ADD | EV_RECEIPT);
    cr_assert_eq(kevent(kq, list, 40, list, 40, NULL), 40);
    for (int i = 0; i < 40; i++)
        cr_assert(list[i].ident == (uintptr_t)i && list[i].data == 0);
}

Test(call, a_null_list_gives_efault_and_loses_no_event)
{
    struct kevent bad = user(5, EV_DELETE);
    struct pair pipe = pipe_pair();

    expect_failure(kevent(kq, NULL, 1, NULL, 0, NULL), EFAULT);
    expect_failure(kevent(kq, &bad, 1, NULL, 1, NULL), EFAULT);
    cr_assert_eq(kevent(kq, NULL, 0, NULL, 1, &at_once), 0);
    add(pipe.ours, EVFILT_READ, EV_ONESHOT);
    put(pipe.theirs, 2);
    expect_failure(kevent(kq, NULL, 0, NULL, 1, NULL), EFAULT);
    expect_event(pipe.ours, EVFILT_READ, EV_ONESHOT, 0, 2);
}

Test(call, a_change_with_filter_0_is_skipped)
{
    struct kevent entry = make_change(1, 0, EV_ADD | EV_RECEIPT, 0, 0);
    cr_assert_eq(kevent(kq, &entry, 1, &entry, 1, &at_once), 0);
}

static void *call_with_cancellation_pending(void *reached)
{
    struct kevent event;

    pthread_cancel(pthread_self());
    submit(kq, make_change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0));
    *(int *)reached = 1;
    kevent(kq, NULL, 0, &event, 1, &at_once);
    *(int *)reached = 2;
    return NULL;
}

Test(call, is_a_cancellation_point_only_with_room_for_events)
{
    pthread_t thread;
    void *result;
    int reached = 0;

    cr_assert_eq(pthread_create(&thread, NULL, call_with_cancellation_pending, &reached), 0);
    pthread_join(thread, &result);
    cr_assert(result == PTHREAD_CANCELED && reached == 1);
    expect_event(1, EVFILT_USER, 0, 0, 0);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void *interrupt_when_asleep(void *sleeper)
{
    await_asleep(getpid());
    pthread_kill(*(pthread_t *)sleeper, SIGUSR1);
    return NULL;
}

/* The fixture checks that the abandoned call has let go of the kqueue. */
Test(call, a_handler_may_leave_a_sleeping_call_by_longjmp)
{
    static pthread_t self;
    static pthread_t other;
    struct kevent event;

    needs(ON_GLIBC, "only glibc's longjmp() runs clean-up handlers");
    self = pthread_self();
    signal(SIGUSR1, jump_out);
    if (sigsetjmp(escape, 1) == 0) {
        cr_assert_eq(pthread_create(&other, NULL, interrupt_when_asleep, &self), 0);
        kevent(kq, NULL, 0, &event, 1, NULL);
        cr_assert_fail("the call returned");
    }
    pthread_join(other, NULL);
    add_ready(1);
    expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
}

Test(call, success_leaves_errno_and_unused_slots_alone)
{
    struct pair pipe = pipe_pair();
    struct kevent events[3] = {[1] = {.ident = 77}, [2] = {.ident = 77}};

    put(pipe.theirs, 1);
    add(pipe.ours, EVFILT_READ, 0);
    errno = EXDEV;
    int count = kevent(kq, NULL, 0, events, 3, NULL);
    cr_assert(errno == EXDEV && count == 1);
    cr_assert(events[1].ident == 77 && events[2].ident == 77);
}

Test(call, kevent64_shares_registrations_with_kevent)
{
    const uint64_t udata = UINT64_C(0x1122334455667788);
    struct kevent64_s list[2];

    EV_SET64(&list[0], 7, EVFILT_USER, EV_ADD, NOTE_TRIGGER | NOTE_FFCOPY | 3, 4, udata, 5, 6);
    EV_SET64(&list[1], 8, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0, 0, 0, 0);
    cr_assert_eq(kevent64(kq, list, 2, list, 2, 0, NULL), 2);
    cr_assert(list[0].ident == 7 && list[0].filter == EVFILT_USER && list[0].flags == 0);
    cr_assert(list[0].fflags == 3 && list[0].data == 4 && list[0].udata == udata);
    cr_assert(list[0].ext[0] == 5 && list[0].ext[1] == 6 && list[1].ident == 8);

    change(8, EVFILT_USER, EV_DELETE, 0, 0);
    struct kevent event = expect_event(7, EVFILT_USER, 0, 3, 4);
    cr_assert(event.ext[1] == 6 && event.ext[2] == 0 && event.ext[3] == 0);
}

Test(call, kevent64_flags_poll_or_return_only_errors)
{
    struct kevent64_s entry;

    cr_assert_eq(kevent64(kq, NULL, 0, &entry, 1, KEVENT_FLAG_IMMEDIATE, NULL), 0);
    add_ready(1);
    cr_assert_eq(kevent64(kq, NULL, 0, &entry, 1, KEVENT_FLAG_ERROR_EVENTS, NULL), 0);
    EV_SET64(&entry, 2, EVFILT_USER, EV_DELETE, 0, 0, 0, 0, 0);
    cr_assert_eq(kevent64(kq, &entry, 1, &entry, 1, KEVENT_FLAG_ERROR_EVENTS, NULL), 1);
    cr_assert(entry.flags == EV_ERROR && entry.data == ENOENT);
    expect_failure(kevent64(kq, NULL, 0, &entry, 1, 0x4, NULL), EINVAL);
    expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
}
