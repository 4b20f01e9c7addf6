/*
 * The system calls and allocations of each workload of the benchmark, once it is warm. They are
 * exact, so that both a new call and a saved one show.
 */
#include "stress/interposer.h"
#include "stress/stress.h"

SUITE(counts);

enum { BATCH = 64, IDLE = 100, WARM_UPS = 3, ROUNDS = 10 };

static struct pair pairs[BATCH];

static void expect_calls(void (*round)(void), const char *with_overrides, const char *without)
{
    const char *expected = linkage().sees_close ? with_overrides : without;

    needs(expected != NULL, "the count is not fixed");
    for (int i = 0; i < WARM_UPS; i++)
        round();
    calls_forget();
    for (int i = 0; i < ROUNDS; i++)
        round();

    const char *made = calls_per_round(ROUNDS);
    cr_expect(strcmp(made, expected) == 0, "%s made \"%s\"; expected \"%s\"",
              criterion_current_test->name, made, expected);
}

/* Registers `count` sockets that have a byte to read, among idle ones. */
static void add_readable_sockets(int count, int flags)
{
    for (int i = 0; i < IDLE; i++)
        add(unix_pair().ours, EVFILT_READ, 0);
    for (int i = 0; i < count; i++) {
        pairs[i] = tcp_pair();
        put(pairs[i].theirs, 1);
        await_poll(pairs[i].ours, POLLIN);
        add(pairs[i].ours, EVFILT_READ, flags);
    }
}

static void add_pending_timers(void)
{
    for (int i = 0; i < IDLE; i++)
        change(BATCH + i, EVFILT_TIMER, EV_ADD, 0, AN_HOUR);
}

static void apply_and_collect(const struct kevent *changes, int change_count, int ready)
{
    struct kevent events[4 * BATCH];
    const struct timespec *timeout = ready > 0 ? NULL : &at_once;

    cr_assert_eq(kevent(kq, changes, change_count, events, COUNT_OF(events), timeout), ready);
}

#define WORKLOAD(name, setup, with_overrides, without)                                             \
    static void name(void);                                                                        \
    Test(counts, name)                                                                             \
    {                                                                                              \
        setup;                                                                                     \
        expect_calls(name, with_overrides, without);                                               \
    }                                                                                              \
    static void name(void)

/* Descriptors */

WORKLOAD(wait_with_nothing_ready, add_readable_sockets(0, 0), "epoll_wait 1",
         "epoll_wait 1, fcntl 1")
{
    apply_and_collect(NULL, 0, 0);
}

WORKLOAD(wait_with_1_ready, add_readable_sockets(1, 0), "epoll_wait 1, ioctl 1",
         "epoll_ctl 1, epoll_wait 1, fcntl 1, ioctl 1")
{
    apply_and_collect(NULL, 0, 1);
}

WORKLOAD(wait_with_64_ready, add_readable_sockets(BATCH, 0), "epoll_wait 1, ioctl 64",
         "epoll_ctl 64, epoll_wait 1, fcntl 1, ioctl 64")
{
    apply_and_collect(NULL, 0, BATCH);
}

static void add_sockets_without_counts(void)
{
    kq = must(kqueuex(KQUEUE_NOCOUNT));
    add_readable_sockets(BATCH, 0);
}

WORKLOAD(wait_with_64_ready_and_no_counts, add_sockets_without_counts(), "epoll_wait 1",
         "epoll_ctl 64, epoll_wait 1, fcntl 1")
{
    apply_and_collect(NULL, 0, BATCH);
}

static void add_sockets_both_ways(void)
{
    add_readable_sockets(BATCH, 0);
    for (int i = 0; i < BATCH; i++)
        add(pairs[i].ours, EVFILT_WRITE, 0);
}

WORKLOAD(wait_with_64_ready_both_ways, add_sockets_both_ways(),
         "epoll_wait 2, getsockopt 64, ioctl 64",
         "epoll_ctl 128, epoll_wait 2, fcntl 1, getsockopt 64, ioctl 64")
{
    apply_and_collect(NULL, 0, 2 * BATCH);
}

Test(counts, the_first_read_edge_of_a_tcp_sender_asks_only_for_its_low_water_mark)
{
    struct pair sockets = tcp_pair();

    add(sockets.ours, EVFILT_READ, EV_CLEAR);
    add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
    apply_and_collect(NULL, 0, 1);
    change(sockets.ours, EVFILT_WRITE, EV_DELETE, 0, 0);
    put(sockets.theirs, 1);
    await_poll(sockets.ours, POLLIN);
    calls_forget();
    apply_and_collect(NULL, 0, 1);
    cr_assert_eq(calls_to("getsockopt"), 1);
}

static int outer;

static void nest_a_readable_socket(void)
{
    add_readable_sockets(1, 0);
    outer = must(kqueue());
    change_on(outer, kq, EVFILT_READ, EV_ADD, 0, 0);
}

WORKLOAD(wait_on_a_nested_kqueue, nest_a_readable_socket(), "epoll_ctl 1, epoll_wait 4, ioctl 1",
         "epoll_ctl 5, epoll_wait 4, fcntl 3, ioctl 1")
{
    struct kevent event;

    cr_assert_eq(kevent(outer, NULL, 0, &event, 1, &at_once), 1);
    apply_and_collect(NULL, 0, 1);
}

static void change_all_and_collect(int flags)
{
    struct kevent changes[BATCH];

    for (int i = 0; i < BATCH; i++)
        changes[i] = make_change(pairs[i].ours, EVFILT_READ, flags, 0, 0);
    apply_and_collect(changes, BATCH, BATCH);
}

WORKLOAD(enable_and_collect_64_dispatched, add_readable_sockets(BATCH, EV_DISPATCH),
         "epoll_ctl 64, epoll_wait 1, ioctl 64", "epoll_ctl 128, epoll_wait 1, fcntl 1, ioctl 64")
{
    change_all_and_collect(EV_ENABLE);
}

WORKLOAD(add_and_collect_64_one_shots, add_readable_sockets(BATCH, EV_ONESHOT),
         "epoll_ctl 64, epoll_wait 1, ioctl 64",
         "epoll_ctl 128, epoll_wait 1, fcntl 1, getsockopt 64, ioctl 64")
{
    change_all_and_collect(EV_ADD | EV_ONESHOT);
}

WORKLOAD(add_and_delete_read, pairs[0] = tcp_pair(), "epoll_ctl 2", "epoll_ctl 2, fcntl 2")
{
    add(pairs[0].ours, EVFILT_READ, 0);
    change(pairs[0].ours, EVFILT_READ, EV_DELETE, 0, 0);
}

WORKLOAD(add_and_delete_write_beside_read, add_readable_sockets(1, 0), "epoll_ctl 2",
         "epoll_ctl 2, fcntl 2")
{
    add(pairs[0].ours, EVFILT_WRITE, 0);
    change(pairs[0].ours, EVFILT_WRITE, EV_DELETE, 0, 0);
}

WORKLOAD(disable_and_enable, add_readable_sockets(1, 0), "epoll_ctl 2", "epoll_ctl 2, fcntl 2")
{
    change(pairs[0].ours, EVFILT_READ, EV_DISABLE, 0, 0);
    change(pairs[0].ours, EVFILT_READ, EV_ENABLE, 0, 0);
}

/* With the overrides, the program's own close() calls pass through the library and are counted. */
WORKLOAD(short_connection, add_readable_sockets(0, 0),
         "close 2, epoll_ctl 3, epoll_wait 1, getpid 1, getsockopt 1, ioctl 1, malloc 1",
         "epoll_ctl 5, epoll_wait 1, fcntl 3, getsockopt 1, ioctl 1, malloc 1")
{
    struct pair sockets = unix_pair();

    add(sockets.ours, EVFILT_READ, 0);
    put(sockets.theirs, 1);
    apply_and_collect(NULL, 0, 1);
    take(sockets.ours, 1);
    change(sockets.ours, EVFILT_READ, EV_DELETE, 0, 0);
    close(sockets.ours);
    close(sockets.theirs);
}

WORKLOAD(close_what_is_not_watched, add_readable_sockets(1, 0), "close 1", "none")
{
    must(close(must(open("/dev/null", O_RDONLY | O_CLOEXEC))));
}

/* Without the overrides it depends on the other kqueues; see growth.c. */
WORKLOAD(open_and_close_a_kqueue, (void)0,
         "close 5, epoll_create1 3, epoll_ctl 3, eventfd 1, fcntl 8, getpid 2, timerfd_create 1",
         NULL)
{
    must(close(must(kqueue())));
}

/* Timers */

WORKLOAD(add_and_delete_a_timer, add_pending_timers(), "malloc 1", "fcntl 2, malloc 1")
{
    change(0, EVFILT_TIMER, EV_ADD, 0, AN_HOUR / 2);
    change(0, EVFILT_TIMER, EV_DELETE, 0, 0);
}

WORKLOAD(restart_a_timer, add_pending_timers(), "none", "fcntl 1")
{
    change(0, EVFILT_TIMER, EV_ADD, 0, AN_HOUR / 2);
}

static int64_t earliest = AN_HOUR;

WORKLOAD(restart_a_timer_as_the_earliest_yet, add_pending_timers(), "timerfd_settime 1",
         "fcntl 1, timerfd_settime 1")
{
    earliest -= AN_HOUR / 20;
    change(0, EVFILT_TIMER, EV_ADD, 0, earliest);
}

/* They are due at once, as the benchmark's would be only on a machine that is slow enough. */
WORKLOAD(add_and_collect_64_timers, add_pending_timers(), "epoll_wait 1, malloc 64",
         "epoll_wait 1, fcntl 1, malloc 64")
{
    struct kevent changes[BATCH];

    for (int i = 0; i < BATCH; i++)
        changes[i] = make_change(i, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS, 0);
    apply_and_collect(changes, BATCH, BATCH);
}

/* User events */

static void add_user_events(void)
{
    for (int i = 0; i < BATCH; i++)
        add(i, EVFILT_USER, EV_CLEAR);
}

WORKLOAD(add_and_delete_a_user_event, add_user_events(), "malloc 1", "fcntl 2, malloc 1")
{
    add(BATCH, EVFILT_USER, 0);
    change(BATCH, EVFILT_USER, EV_DELETE, 0, 0);
}

WORKLOAD(trigger_and_collect, add_user_events(), "epoll_wait 1, write 1",
         "epoll_wait 1, fcntl 2, write 1")
{
    trigger(0);
    apply_and_collect(NULL, 0, 1);
}

WORKLOAD(trigger_64_and_collect, add_user_events(), "epoll_wait 1, write 1",
         "epoll_wait 1, fcntl 65, write 1")
{
    for (int i = 0; i < BATCH; i++)
        trigger(i);
    apply_and_collect(NULL, 0, BATCH);
}

WORKLOAD(trigger_again_before_delivery, add_user_events(), "none", "fcntl 1")
{
    trigger(0);
}

Test(counts, a_trigger_wakes_a_waiter_with_one_call)
{
    struct waiter waiter;

    add_user_events();
    for (int round = 0; round < ROUNDS; round++) {
        waiter_start(&waiter, kq);
        calls_forget();
        trigger(0);
        cr_expect_str_eq(calls_per_round(1), linkage().sees_close ? "write 1" : "fcntl 1, write 1");
        cr_assert_eq(waiter_join(&waiter), 1);
    }
}

enum { ROUND_TRIPS = 2000 };

static void *answer(void *argument)
{
    struct kevent event;

    for (int i = 0; i < ROUND_TRIPS; i++) {
        require(kevent(*(int *)argument, NULL, 0, &event, 1, NULL) == 1);
        require(try_change(0, EVFILT_USER, 0, NOTE_TRIGGER, 0) == 0);
    }
    return NULL;
}

/* Whether a wait sleeps depends on which thread is faster, so this is a bound. */
Test(counts, user_event_to_another_thread_and_back)
{
    int other = must(kqueue());

    add(0, EVFILT_USER, EV_CLEAR);
    change_on(other, 0, EVFILT_USER, EV_ADD | EV_CLEAR, 0, 0);
    pthread_t thread = start_thread(answer, &other);
    calls_forget();
    for (int i = 0; i < ROUND_TRIPS; i++) {
        change_on(other, 0, EVFILT_USER, 0, NOTE_TRIGGER, 0);
        apply_and_collect(NULL, 0, 1);
    }
    cr_log_info("each side of a round trip: %s", calls_per_round(ROUND_TRIPS));
    cr_expect(calls_to("write") <= ROUND_TRIPS && calls_to("malloc") == 0);
    /* At most: trigger, look, block, sleep, cancellation point, unblock, and read a late wakeup. */
    cr_expect_leq(system_calls(), (linkage().sees_close ? 7L : 10L) * ROUND_TRIPS);
    join_thread(thread);
}

/* Signals and files */

static void add_ignored_signal(void)
{
    signal(SIGUSR1, SIG_IGN);
    add(SIGUSR1, EVFILT_SIGNAL, 0);
}

WORKLOAD(kill_and_collect, add_ignored_signal(),
         "epoll_wait 1, fcntl 1, getpid 1, sigprocmask 3, write 1",
         "epoll_wait 1, fcntl 2, getpid 1, sigaction 2, sigprocmask 2, write 1")
{
    must(kill(getpid(), SIGUSR1));
    apply_and_collect(NULL, 0, 1);
}

/* No override sees sigqueue(), so this is the cost of a signal from another process. */
WORKLOAD(catch_and_collect, add_ignored_signal(),
         "epoll_wait 1, fcntl 1, getpid 1, sigprocmask 2, write 1",
         "epoll_wait 1, fcntl 2, getpid 1, sigaction 2, sigprocmask 2, write 1")
{
    must(sigqueue(getpid(), SIGUSR1, (union sigval){0}));
    apply_and_collect(NULL, 0, 1);
}

static int file;

static void open_file(void)
{
    file = make_file("file", 0);
}

WORKLOAD(add_and_delete_a_vnode_watch, open_file(),
         "fstat 1, inotify_add_watch 1, inotify_rm_watch 1, malloc 3, read 1, statx 1",
         "epoll_ctl 1, fcntl 2, fstat 2, inotify_add_watch 1, inotify_rm_watch 1, ioctl 2, malloc "
         "3, read 1, statx 1")
{
    change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_WRITE, 0);
    change(file, EVFILT_VNODE, EV_DELETE, 0, 0);
}
