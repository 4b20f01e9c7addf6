/* One thread hears of a blocked signal from kevent(), and another thread wants the signal. */
#include "suites/signal.h"

#include <sys/select.h>

SUITE(signal_threads);

enum { ROUNDS = 300 };

#define NEEDS_OVERRIDES() needs(linkage().sees_close, "the other thread's call is not seen")

static void in_another_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, body, argument) == 0 && pthread_join(thread, NULL) == 0);
}

static void *fetch_sigusr1(void *value)
{
    require(is_pending(SIGUSR1));
    *(int *)value = fetch_value(SIGUSR1);
    return NULL;
}

static void *collect_sigusr1(void *unused)
{
    struct kevent event;

    require(kevent(kq, NULL, 0, &event, 1, &patience) == 1 && event.data == 1);
    return unused;
}

Test(signal_threads, any_thread_can_fetch_it_and_only_once)
{
    int value;

    NEEDS_OVERRIDES();
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    for (int round = 0; round < 3; round++) {
        send_unseen(SIGUSR1, round);
        expect_signal(SIGUSR1, 1);
        in_another_thread(fetch_sigusr1, &value);
        cr_assert_eq(value, round);
    }
    cr_assert_not(is_pending(SIGUSR1));
    set_blocked(SIGUSR1, false);
    expect_quiet();
}

Test(signal_threads, it_outlives_the_threads_that_collected_its_events)
{
    NEEDS_OVERRIDES();
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    for (int value = 0; value < 3; value++) {
        send_unseen(SIGUSR1, value);
        in_another_thread(collect_sigusr1, NULL);
    }
    cr_assert_eq(fetch_value(SIGUSR1), 0);
    cr_assert_eq(fetch_value(SIGUSR1), -1);
}

enum way { BY_SIGPROCMASK, BY_SIGSUSPEND, BY_PSELECT, BY_PPOLL, BY_FORTIFIED_PPOLL, WAYS };

#ifdef __GLIBC__
int fortified_ppoll(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
                    const sigset_t *mask, size_t size) __asm__("__ppoll_chk");
#else
#define fortified_ppoll(entries, count, timeout, mask, size) ppoll(entries, count, timeout, mask)
#endif

static void *unblock_sigusr1(void *argument)
{
    enum way way = *(enum way *)argument;
    sigset_t none;

    sigemptyset(&none);
    if (way == BY_SIGPROCMASK)
        require(sigprocmask(SIG_SETMASK, &none, NULL) == 0);
    else if (way == BY_SIGSUSPEND)
        sigsuspend(&none);
    else if (way == BY_PSELECT)
        pselect(0, NULL, NULL, NULL, &patience, &none);
    else if (way == BY_PPOLL)
        ppoll(NULL, 0, &patience, &none);
    else
        fortified_ppoll(NULL, 0, &at_once, &none, 0);
    return NULL;
}

static void die_in_another_thread(void)
{
    kq = kqueue();
    signal(SIGUSR1, SIG_DFL);
    require(try_change(SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    send_unseen(SIGUSR1, 0);
    collect_sigusr1(NULL);
    in_another_thread(unblock_sigusr1, &(enum way){BY_SIGPROCMASK});
}

Test(signal_threads, it_is_delivered_once_to_the_thread_that_unblocks_it)
{
    NEEDS_OVERRIDES();
    needs(!UNDER_TSAN, "TSan defers handlers, and allows no thread after a fork");
    signal(SIGUSR1, count_it);
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    for (enum way way = 0; way < WAYS; way++) {
        send_unseen(SIGUSR1, 0);
        expect_signal(SIGUSR1, 1);
        in_another_thread(unblock_sigusr1, &way);
        cr_assert_eq(handled, (int)way + 1, "way %d", way);
        unblock_unseen(&at_once);
        cr_assert_eq(handled, (int)way + 1, "way %d", way);
        expect_quiet();
    }
    cr_assert_eq(wait_status(start_child(die_in_another_thread)), SIGUSR1);
}

static int gate[2];

static void wait_at_gate(void)
{
    char byte;

    require(write(gate[0], "", 1) == 1 && read(gate[0], &byte, 1) == 1);
}

/* Returns once `body` is at the gate. */
static pthread_t start_bystander(void *(*body)(void *))
{
    pthread_t thread;
    char byte;

    must(socketpair(AF_UNIX, SOCK_STREAM, 0, gate));
    cr_assert_eq(pthread_create(&thread, NULL, body, NULL), 0);
    must(read(gate[1], &byte, 1));
    return thread;
}

static void finish_bystander(pthread_t thread)
{
    put(gate[1], 1);
    pthread_join(thread, NULL);
}

static void wait_in_handler(int number)
{
    (void)number;
    wait_at_gate();
}

static void *pass_through_another_handler(void *unused)
{
    raise(SIGUSR2);
    wait_at_gate();
    return unused;
}

static void *kill_process(void *number)
{
    require(kill(getpid(), *(int *)number) == 0);
    return NULL;
}

enum sending { AFTER_THE_ADD, BEFORE_THE_ADD, FROM_A_THIRD_THREAD };

/* `flags` are those of the watch. */
static void send_during_another_handler(int flags, enum sending sending)
{
    struct sigaction action = {.sa_handler = wait_in_handler, .sa_flags = SA_RESTART};
    char byte;

    handled = 0;
    action.sa_mask = set_of(SIGUSR1);
    must(sigaction(SIGUSR2, &action, NULL));
    signal(SIGUSR1, count_it);
    if (sending != BEFORE_THE_ADD)
        add(SIGUSR1, EVFILT_SIGNAL, flags);
    set_blocked(SIGUSR1, false);
    pthread_t thread = start_bystander(pass_through_another_handler);
    set_blocked(SIGUSR1, true);

    int64_t sent = uptime();
    if (sending == FROM_A_THIRD_THREAD)
        in_another_thread(kill_process, &(int){SIGUSR1});
    else
        send_unseen(SIGUSR1, 0);
    if (sending == BEFORE_THE_ADD)
        add(SIGUSR1, EVFILT_SIGNAL, flags);
    else if (flags != EV_DISABLE)
        expect_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR | flags, 0, 1);
    expect_quiet_for(10);
    put(gate[1], 1);
    must(read(gate[1], &byte, 1));
    bool is_in_time = uptime() - sent < 1000 * MS;
    while (handled == 0 && is_in_time) {
        cr_assert_lt(uptime() - sent, patience.tv_sec * 1000 * MS, "the handler has not run");
        expect_quiet_for(1);
    }
    finish_bystander(thread);
    unblock_unseen(&at_once);
    cr_assert_eq(handled, 1);
    expect_quiet();
    change(SIGUSR1, EVFILT_SIGNAL, EV_DELETE, 0, 0);
}

Test(signal_threads, it_is_delivered_to_a_thread_that_blocked_it_only_inside_another_handler)
{
    needs(!UNDER_TSAN, "TSan defers handlers");
    send_during_another_handler(0, AFTER_THE_ADD);
    send_during_another_handler(EV_DISPATCH, AFTER_THE_ADD);
    send_during_another_handler(EV_DISABLE, AFTER_THE_ADD);
    send_during_another_handler(0, BEFORE_THE_ADD);
    send_during_another_handler(0, FROM_A_THIRD_THREAD);
}

static void *sleep_with_nothing_blocked(void *unused)
{
    sigset_t none;

    sigemptyset(&none);
    require(pselect(0, NULL, NULL, NULL, &at_once, &none) == 0);
    wait_at_gate();
    return unused;
}

static void expect_each_send(int number)
{
    for (int sends = 0; sends < 3; sends++) {
        send_unseen(number, 0);
        await_event(number, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
    }
}

Test(signal_threads, each_send_of_an_ignored_one_is_reported_though_a_thread_once_let_it_in)
{
    set_blocked(SIGWINCH, true);
    watch(SIGWINCH);
    pthread_t thread = start_bystander(sleep_with_nothing_blocked);
    expect_each_send(SIGWINCH);
    finish_bystander(thread);
}

Test(signal_threads, each_send_is_reported_after_one_at_the_descriptor_limit)
{
    signal(SIGUSR1, count_it);
    set_blocked(SIGUSR1, true);
    pthread_t thread = start_bystander(sleep_with_nothing_blocked);
    watch(SIGUSR1);
    limit_descriptors(STDERR_FILENO + 1);
    send_unseen(SIGUSR1, 0);
    await_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
    limit_descriptors(256);
    expect_each_send(SIGUSR1);
    finish_bystander(thread);
}

static void *block_as_libc_does(void *unused)
{
    const uint64_t all = UINT64_MAX;
    uint64_t old;

    require(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(all)) == 0);
    wait_at_gate();
    require(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &old, NULL, sizeof(old)) == 0);
    return unused;
}

Test(signal_threads, each_send_is_reported_beside_a_thread_whose_mask_stays_hidden)
{
    signal(SIGUSR1, count_it);
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    pthread_t thread = start_bystander(block_as_libc_does);
    expect_each_send(SIGUSR1);
    finish_bystander(thread);
}

Test(signal_threads, a_sigpipe_that_is_sent_to_the_process_is_any_threads)
{
    sigset_t set = set_of(SIGPIPE);

    NEEDS_OVERRIDES();
    signal(SIGPIPE, SIG_DFL);
    set_blocked(SIGPIPE, true);
    watch(SIGPIPE);
    in_another_thread(kill_process, &(int){SIGPIPE});
    expect_signal(SIGPIPE, 1);
    cr_assert_eq(sigtimedwait(&set, NULL, &at_once), SIGPIPE);
}

static void unblock_sigpipe_in_another_thread(void)
{
    struct pair pipe = pipe_pair();
    struct kevent event;

    kq = kqueue();
    signal(SIGPIPE, SIG_DFL);
    set_blocked(SIGPIPE, true);
    require(try_change(SIGPIPE, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    close(pipe.ours);
    require(write(pipe.theirs, "", 1) < 0);
    require(kevent(kq, NULL, 0, &event, 1, &patience) == 1);
    in_another_thread(unblock_sigusr1, &(enum way){BY_SIGPROCMASK});
    require(is_pending(SIGPIPE));
}

Test(signal_threads, the_sigpipe_of_a_write_stays_with_its_thread)
{
    needs(!UNDER_TSAN, "TSan allows no thread after a fork");
    expect_child_to_pass(unblock_sigpipe_in_another_thread);
}

static _Atomic(pid_t) receiver;
static atomic_int received;
static atomic_llong reported;

static void *sit_in_sigwait(void *unused)
{
    sigset_t set = set_of(SIGUSR1);
    int number;

    receiver = gettid();
    while (received < ROUNDS) {
        require(sigwait(&set, &number) == 0);
        received++;
    }
    return unused;
}

static void *sit_in_kevent(void *unused)
{
    int queue = kqueue();
    struct kevent event;

    require(submit(queue, make_change(SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0)) == 0);
    set_blocked(SIGUSR1, false);
    receiver = gettid();
    while (received < ROUNDS) {
        kevent(queue, NULL, 0, &event, 1, &patience);
        received = handled;
    }
    return unused;
}

/* This thread sends, and so is running and usually gets to the signal before the receiver does. */
static void race_with(void *(*receive)(void *))
{
    struct kevent event;
    pthread_t thread;

    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    cr_assert_eq(pthread_create(&thread, NULL, receive, NULL), 0);
    while (receiver == 0)
        sched_yield();
    for (int sent = 1; sent <= ROUNDS; sent++) {
        int64_t deadline = uptime() + patience.tv_sec * 1000 * MS;

        await_asleep(receiver);
        send_unseen(SIGUSR1, 0);
        do {
            cr_assert_lt(uptime(), deadline, "send %d did not arrive", sent);
            reported += collect(kq, &event, 1) == 1 ? event.data : 0;
            sched_yield();
        } while (received < sent);
    }
    pthread_join(thread, NULL);
    reported += collect(kq, &event, 1) == 1 ? event.data : 0;
}

Test(signal_threads, a_thread_in_sigwait_is_not_robbed)
{
    needs(!UNDER_TSAN || GOES_THROUGH_TSAN, "TSan is blind to atomics inside its sigwait()");
    race_with(sit_in_sigwait);
    cr_assert(linkage().sees_close ? reported == ROUNDS : reported <= ROUNDS);
}

Test(signal_threads, a_thread_that_does_not_block_it_is_not_robbed_of_its_handler)
{
    needs(!UNDER_TSAN, "TSan defers handlers");
    signal(SIGUSR1, count_it);
    race_with(sit_in_kevent);
    cr_assert(reported == ROUNDS && handled == ROUNDS);
}

static void *wait_for_ever(void *unused)
{
    sigset_t set = set_of(SIGUSR1);

    receiver = gettid();
    sigwaitinfo(&set, NULL);
    return unused;
}

Test(signal_threads, a_thread_that_was_cancelled_in_sigwait_no_longer_gets_it)
{
    pthread_t thread;

    needs(!UNDER_TSAN, "TSan loses track of a thread that is cancelled there");
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    cr_assert_eq(pthread_create(&thread, NULL, wait_for_ever, NULL), 0);
    while (receiver == 0)
        sched_yield();
    await_asleep(receiver);
    cr_assert(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
    for (int i = 0; i < 2; i++) {
        send_unseen(SIGUSR1, 0);
        expect_signal(SIGUSR1, 1);
    }
}

static void *fetch_when_told(void *barrier)
{
    sigset_t set = set_of(SIGUSR1);
    siginfo_t info;

    pthread_barrier_wait(barrier);
    require(sigtimedwait(&set, &info, &at_once) == SIGUSR1 && info.si_pid == getpid());
    require(info.si_code == SI_USER || info.si_code == SI_TKILL);
    return NULL;
}

Test(signal_threads, one_aimed_at_a_thread_that_blocks_it_is_reported_and_stays_that_threads)
{
    pthread_barrier_t barrier;
    pthread_t thread;

    needs(linkage().sees_close, "this pthread_kill() or sigtimedwait() is not seen");
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    pthread_barrier_init(&barrier, NULL, 2);
    cr_assert_eq(pthread_create(&thread, NULL, fetch_when_told, &barrier), 0);
    for (int i = 0; i < 2; i++) {
        cr_assert_eq(pthread_kill(thread, SIGUSR1), 0);
        expect_signal(SIGUSR1, 1);
    }
    cr_assert_not(is_pending(SIGUSR1));
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    expect_quiet();
}

Test(signal_threads, one_for_a_thread_and_one_for_the_process_are_both_fetched)
{
    pthread_barrier_t barrier;
    pthread_t thread;

    NEEDS_OVERRIDES();
    set_blocked(SIGUSR1, true);
    watch(SIGUSR1);
    pthread_barrier_init(&barrier, NULL, 2);
    cr_assert_eq(pthread_create(&thread, NULL, fetch_when_told, &barrier), 0);
    send_unseen(SIGUSR1, 7);
    expect_signal(SIGUSR1, 1);
    cr_assert_eq(pthread_kill(thread, SIGUSR1), 0);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    cr_assert_eq(fetch_value(SIGUSR1), 7);
}
