/* A busy machine makes everything late, so these check only that nothing is early or miscounted. */
#include "support/support.h"

#include <sched.h>

SUITE(timer);

enum { ONCE = EV_ONESHOT | EV_CLEAR, HOUR = 3600 * 1000 };

#define set_timer(flags, fflags, data) change(1, EVFILT_TIMER, EV_ADD | (flags), fflags, data)
#define await_timer(flags, data)       await_event(1, EVFILT_TIMER, flags, 0, data)

static int64_t wall_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 * MS + now.tv_nsec;
}

Test(timer, each_unit_is_understood_and_never_early)
{
    const struct {
        unsigned int unit;
        int64_t data, length;
    } cases[] = {{0, 20, 20 * MS},
                 {NOTE_MSECONDS, 20, 20 * MS},
                 {NOTE_USECONDS, 20500, 20500000},
                 {NOTE_NSECONDS, 20000001, 20000001},
                 {NOTE_MACHTIME, 20000001, 20000001},
                 {NOTE_MACH_CONTINUOUS_TIME | NOTE_NONE, 20, 20 * MS},
                 {NOTE_SECONDS, 1, 1000 * MS}};

    for (int i = 0; i < COUNT_OF(cases); i++) {
        int64_t start = uptime();
        set_timer(EV_ONESHOT, cases[i].unit, cases[i].data);
        await_timer(ONCE, 1);
        cr_assert_geq(uptime() - start, cases[i].length);
    }
}

Test(timer, bad_values_fail_with_einval)
{
    expect_failure(try_change(1, EVFILT_TIMER, EV_ADD, 0, -1), EINVAL);
    expect_failure(try_change(1, EVFILT_TIMER, EV_ADD, NOTE_SECONDS | NOTE_USECONDS, 1), EINVAL);
    expect_failure(try_change(1, EVFILT_TIMER, EV_ADD, 0x20, 1), EINVAL);
}

Test(timer, it_repeats_and_counts_every_expiry_without_drift)
{
    const int64_t period = 3 * MS;
    int64_t total = 0;
    int64_t before_add = uptime();

    set_timer(0, NOTE_NSECONDS, period);
    int64_t after_add = uptime();
    for (int i = 0; i < 20; i++) {
        sleep_until(uptime() + 2 * MS * (i % 4));
        int64_t before_call = uptime();
        total += await_timer(EV_CLEAR, POSITIVE_DATA).data;
        cr_assert_geq(total, (before_call - after_add) / period);
        cr_assert_leq(total, (uptime() - before_add) / period);
    }
}

Test(timer, oneshot_counts_1_however_late_it_is_collected)
{
    set_timer(EV_ONESHOT, 0, 1);
    sleep_until(uptime() + 10 * MS);
    await_timer(ONCE, 1);
    expect_unregistered(1, EVFILT_TIMER);
}

Test(timer, data_0_is_one_unit_or_at_once_under_oneshot)
{
    int64_t start = uptime();

    set_timer(EV_ONESHOT, NOTE_SECONDS, 0);
    expect_event(1, EVFILT_TIMER, ONCE, 0, 1);
    set_timer(0, 0, 0);
    int64_t count = await_timer(EV_CLEAR, POSITIVE_DATA).data;
    cr_assert_leq(count, (uptime() - start) / MS);
}

Test(timer, an_absolute_time_expires_once_and_a_past_one_at_once)
{
    int64_t deadline = wall_clock() + 20 * MS;

    set_timer(EV_ONESHOT, NOTE_ABSTIME | NOTE_NSECONDS, deadline);
    await_timer(EV_ONESHOT, 1);
    cr_assert_geq(wall_clock(), deadline);
    set_timer(EV_ONESHOT, NOTE_ABSTIME | NOTE_SECONDS, 0);
    expect_event(1, EVFILT_TIMER, EV_ONESHOT, 0, 1);
}

Test(timer, an_absolute_timer_is_level_unless_told_otherwise)
{
    set_timer(0, NOTE_ABSTIME, 1);
    expect_event(1, EVFILT_TIMER, 0, 0, 1);
    expect_event(1, EVFILT_TIMER, 0, 0, 1);
    change(1, EVFILT_TIMER, EV_DELETE, 0, 0);

    set_timer(EV_CLEAR, NOTE_ABSTIME, 1);
    expect_event(1, EVFILT_TIMER, EV_CLEAR, 0, 1);
    change(1, EVFILT_TIMER, EV_ENABLE, 0, 0);
    expect_quiet_for(5);
    change(1, EVFILT_TIMER, EV_DELETE, 0, 0);
}

Test(timer, a_huge_period_never_fires_early)
{
    const unsigned int units[] = {NOTE_SECONDS, NOTE_MSECONDS, NOTE_USECONDS, NOTE_NSECONDS};

    for (int i = 0; i < COUNT_OF(units); i++) {
        change(i, EVFILT_TIMER, EV_ADD, units[i], INT64_MAX);
        change(10 + i, EVFILT_TIMER, EV_ADD, units[i] | NOTE_ABSTIME, INT64_MAX);
    }
    change(20, EVFILT_TIMER, EV_ADD, NOTE_SECONDS, INT64_C(1) << 31);
    expect_quiet_for(10);
}

Test(timer, a_second_add_restarts_it_and_discards_expiries)
{
    for (int flags = 0; flags <= EV_ONESHOT; flags += EV_ONESHOT) {
        kq = must(kqueue());
        set_timer(flags, 0, 1);
        await_poll(kq, POLLIN);
        set_timer(flags, 0, HOUR);
        expect_quiet_for(5);
        set_timer(flags, 0, 1);
        await_timer(flags | EV_CLEAR, POSITIVE_DATA);
    }
}

Test(timer, a_bad_second_add_fails_and_leaves_the_timer_as_it_was)
{
    set_timer(EV_ONESHOT, 0, 5);
    expect_failure(try_change(1, EVFILT_TIMER, EV_ADD | EV_DISABLE, 0, -1), EINVAL);
    await_timer(ONCE, 1);
}

Test(timer, a_change_without_add_leaves_the_schedule_alone)
{
    set_timer(EV_ONESHOT, 0, 5);
    change(1, EVFILT_TIMER, EV_ENABLE, 0xff, HOUR);
    await_timer(ONCE, 1);
    set_timer(0, 0, HOUR);
    change(1, EVFILT_TIMER, 0, 0, 1);
    expect_quiet_for(10);
}

Test(timer, a_disabled_timer_keeps_counting_in_silence)
{
    set_timer(EV_DISABLE | EV_DISPATCH, 0, 4);
    expect_quiet_for(14);
    cr_assert_not(is_readable(kq));
    change(1, EVFILT_TIMER, EV_ENABLE, 0, 0);
    cr_assert_geq(expect_event(1, EVFILT_TIMER, EV_DISPATCH | EV_CLEAR, 0, POSITIVE_DATA).data, 3);
    expect_quiet_for(9);
    change(1, EVFILT_TIMER, EV_ENABLE, 0, 0);
    cr_assert_geq(expect_event(1, EVFILT_TIMER, EV_DISPATCH | EV_CLEAR, 0, POSITIVE_DATA).data, 2);
}

Test(timer, many_timers_take_no_descriptor_and_expire_in_order)
{
    enum { COUNT = 10000, STRIDE = 7919 };
    static struct kevent list[COUNT];
    int before = count_descriptors();

    /* Within one call they share a starting time. The stride shuffles them. */
    for (int i = 0; i < COUNT; i++) {
        int rank = i * STRIDE % COUNT;
        list[i] = make_change((uintptr_t)rank, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS,
                              1 + 2 * rank);
    }
    must(kevent(kq, list, COUNT, NULL, 0, NULL));
    cr_assert_eq(count_descriptors(), before);
    for (int rank = 0; rank < COUNT; rank += 3)
        change(rank, EVFILT_TIMER, EV_DELETE, 0, 0);
    for (int rank = 0; rank < COUNT; rank++) {
        if (rank % 3 != 0)
            cr_assert(kevent(kq, NULL, 0, list, 1, &patience) == 1 && (int)list->ident == rank);
    }
    expect_quiet();
}

Test(timer, it_wakes_poll_an_outer_kqueue_and_a_thread_already_asleep)
{
    int outer = must(kqueue());
    struct waiter waiter;

    change(2, EVFILT_TIMER, EV_ADD, 0, HOUR);
    set_timer(EV_ONESHOT, 0, 2);
    await_poll(kq, POLLIN);
    expect_event(1, EVFILT_TIMER, ONCE, 0, 1);

    waiter_start(&waiter, kq);
    set_timer(EV_ONESHOT, 0, 2);
    cr_assert_eq(waiter_join(&waiter), 1);

    change_on(outer, kq, EVFILT_READ, EV_ADD, 0, 0);
    set_timer(EV_ONESHOT, 0, 2);
    expect_within(outer, &patience, kq, EVFILT_READ, 0, 0, 1);
}

Test(timer, note_absolute_is_one_shot_and_the_coalescing_hints_are_accepted)
{
    set_timer(0, NOTE_ABSOLUTE | NOTE_USECONDS, (wall_clock() + 2 * MS) / 1000);
    await_timer(EV_ONESHOT, 1);
    set_timer(EV_ONESHOT, NOTE_LEEWAY | NOTE_CRITICAL | NOTE_BACKGROUND, 1);
    await_timer(ONCE, 1);
}

Test(timer, the_first_needs_no_descriptor_and_makes_the_kqueue_readable)
{
    limit_descriptors(1);
    set_timer(EV_ONESHOT, 0, 2);
    await_poll(kq, POLLIN);
    expect_event(1, EVFILT_TIMER, ONCE, 0, 1);
}

Test(timer, an_absolute_machtime_is_an_uptime)
{
    int64_t deadline = uptime() + 20 * MS;

    set_timer(0, NOTE_ABSOLUTE | NOTE_MACHTIME, deadline);
    await_timer(EV_ONESHOT, 1);
    cr_assert_geq(uptime(), deadline);
}

enum { NOT_PERMITTED = 77, NEW_TIME_NAMESPACE = 0x80 };

/* Moves CLOCK_BOOTTIME ahead and leaves CLOCK_MONOTONIC, as a suspend does. */
static void seem_suspended_for(int seconds)
{
    if (unshare(CLONE_NEWUSER | NEW_TIME_NAMESPACE) < 0 ||
        dprintf(open("/proc/self/timens_offsets", O_WRONLY), "%d %d 0", CLOCK_BOOTTIME, seconds) <
            0 ||
        setns(open("/proc/self/ns/time_for_children", O_RDONLY), 0) < 0)
        _exit(NOT_PERMITTED);
}

static void add_timer(uintptr_t ident, unsigned int fflags, int64_t data)
{
    require(try_change(ident, EVFILT_TIMER, EV_ADD, fflags, data) == 0);
}

static int64_t count_of_next_event(uintptr_t ident)
{
    struct kevent event;

    require(kevent(kq, NULL, 0, &event, 1, &patience) == 1 && event.ident == ident);
    return event.data;
}

/* A namespace does not move the kernel's timers, so a short one stands in for the resume. */
static void run_timers_across_a_suspend(void)
{
    struct kevent event;

    kq = kqueue();
    add_timer(1, 0, HOUR);
    add_timer(2, NOTE_MACH_CONTINUOUS_TIME, HOUR);
    seem_suspended_for(3 * 3600);
    int64_t start = uptime();
    add_timer(3, 0, 50);
    require(count_of_next_event(2) == 3);
    require(count_of_next_event(3) >= 1 && uptime() - start >= 50 * MS);
    require(try_change(3, EVFILT_TIMER, EV_DELETE, 0, 0) == 0);
    require(collect(kq, &event, 1) == 0);
}

Test(timer, only_a_continuous_timer_counts_a_suspend)
{
    int status = wait_status(start_child(run_timers_across_a_suspend));

    needs(status != NOT_PERMITTED << 8, "time namespaces are not permitted");
    cr_assert_eq(status, 0);
}
