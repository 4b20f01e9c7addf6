/* What a signal handler may do beside kevent(), and what it does to a sleeping call. */
#include "support/support.h"

#include <sys/time.h>

SUITE(handler);

/* The linter knows only ISO C's short list of what a handler may call. */
// NOLINTBEGIN(bugprone-signal-handler, cert-sig30-c)

enum { WAKE_UP = 1 };

static atomic_int handled;
static atomic_int refused;
static int flags_of_trigger;

static void trigger_from_handler(int number)
{
    int saved_errno = errno;

    (void)number;
    refused += try_change(WAKE_UP, EVFILT_USER, flags_of_trigger, NOTE_TRIGGER, 0) < 0;
    handled++;
    errno = saved_errno;
}

static void start_triggering(int flags)
{
    add(WAKE_UP, EVFILT_USER, EV_CLEAR);
    flags_of_trigger = flags;
    start_interrupting(trigger_from_handler, 150);
}

/* In sizes that pass by the allocator's per-thread cache, and so take its lock. */
static void allocate_and_free(void)
{
    static void *volatile blocks[64];

    for (int i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = malloc(1100 + 53 * (size_t)i);
    for (int i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

Test(handler, a_trigger_frees_nothing_that_closed_descriptors_left_behind)
{
    int file = pipe_pair().ours;

    start_triggering(0);
    while (handled < 2000) {
        int copies[16];

        for (int i = 0; i < COUNT_OF(copies); i++)
            add(copies[i] = must(dup(file)), EVFILT_READ, 0);
        for (int i = 0; i < COUNT_OF(copies); i++)
            close(copies[i]);
        for (int i = 0; i < 8; i++)
            allocate_and_free();
    }
    stop_interrupting();
    cr_assert_eq(refused, 0);
    expect_event(WAKE_UP, EVFILT_USER, EV_CLEAR, 0, 0);
}

static atomic_bool is_over;
static int inner;

/* It frees knotes that another thread allocated, some of them inside a nested kqueue. */
static void *collect_until_over(void *queue)
{
    const struct timespec briefly = {0, MS};
    struct kevent events[64];

    while (!is_over)
        require(kevent(*(int *)queue, NULL, 0, events, COUNT_OF(events), &briefly) >= 0);
    return NULL;
}

Test(handler, a_trigger_never_waits_for_a_thread_that_waits_for_the_allocator)
{
    pthread_t threads[2];
    sigset_t only;

    inner = must(kqueue());
    add(inner, EVFILT_READ, 0);
    sigemptyset(&only);
    sigaddset(&only, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
    cr_assert_eq(pthread_create(&threads[0], NULL, collect_until_over, &kq), 0);
    cr_assert_eq(pthread_create(&threads[1], NULL, collect_until_over, &inner), 0);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);

    start_triggering(EV_ADD);
    for (uintptr_t ident = 0; handled < 3000; ident++) {
        change_on(ident % 2 ? inner : kq, ident, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0, 1);
        allocate_and_free();
    }
    stop_interrupting();
    is_over = true;
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    cr_assert_eq(refused, 0);
}

enum { MANY = 24 };

static void trigger_many_from_handler(int number)
{
    int saved_errno = errno;

    (void)number;
    for (int bit = 0; bit < MANY; bit++) {
        unsigned int operation = bit == 0 ? NOTE_FFCOPY : NOTE_FFOR;
        refused += try_change(WAKE_UP, EVFILT_USER, 0, NOTE_TRIGGER | operation | 1U << bit, 0) < 0;
    }
    handled++;
    errno = saved_errno;
}

Test(handler, any_number_of_triggers_that_interrupt_a_call_apply_in_order)
{
    static struct kevent changes[1000];

    for (int i = 0; i < COUNT_OF(changes); i++)
        changes[i] = make_change(1, EVFILT_TIMER, EV_ADD | EV_DISABLE, 0, 1);
    add(WAKE_UP, EVFILT_USER, EV_CLEAR);
    signal(SIGALRM, trigger_many_from_handler);
    for (int round = 1; round <= 20; round++) {
        must(setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 200}}, NULL));
        while (handled < round)
            must(kevent(kq, changes, COUNT_OF(changes), NULL, 0, NULL));
        cr_assert_eq(refused, 0);
        expect_event(WAKE_UP, EVFILT_USER, EV_CLEAR, NOTE_FFLAGSMASK, 0);
    }
}

static void count_it(int number)
{
    (void)number;
    handled++;
}

static void expect_eintr_from_sigalrm(void)
{
    for (int round = 0; round < 20; round++) {
        struct waiter waiter;

        waiter_start(&waiter, kq);
        pthread_kill(waiter.thread, SIGALRM);
        expect_failure(waiter_join(&waiter), EINTR);
        cr_assert_eq(handled, round + 1);
    }
}

Test(handler, it_ends_the_sleep_though_its_signal_also_gives_a_wake_up_without_an_event)
{
    signal(SIGALRM, count_it);
    add(SIGALRM, EVFILT_SIGNAL, EV_DISABLE);
    expect_eintr_from_sigalrm();
}

static atomic_long wake_ups;
static struct pair below_mark;

static void *wake_without_events(void *unused)
{
    char byte;

    while (!is_over) {
        require(write(below_mark.theirs, "x", 1) == 1 && write(below_mark.theirs, "x", 1) == 1);
        require(read(below_mark.ours, &byte, 1) == 1 && read(below_mark.ours, &byte, 1) == 1);
        wake_ups++;
    }
    return unused;
}

Test(handler, it_ends_the_sleep_amid_wake_ups_without_an_event)
{
    pthread_t thread;

    below_mark = unix_pair();
    signal(SIGALRM, count_it);
    change(below_mark.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 100);
    for (int round = 0; round < 20; round++) {
        struct waiter waiter;

        waiter_start(&waiter, kq);
        is_over = false;
        wake_ups = 0;
        cr_assert_eq(pthread_create(&thread, NULL, wake_without_events, NULL), 0);
        while (wake_ups < 100)
            sched_yield();
        pthread_kill(waiter.thread, SIGALRM);
        expect_failure(waiter_join(&waiter), EINTR);
        is_over = true;
        pthread_join(thread, NULL);
    }
}

static void remove_itself(int number)
{
    signal(number, SIG_IGN);
}

Test(handler, one_that_removes_itself_ends_the_sleep)
{
    struct waiter waiter;

    signal(SIGALRM, remove_itself);
    waiter_start(&waiter, kq);
    pthread_kill(waiter.thread, SIGALRM);
    expect_failure(waiter_join(&waiter), EINTR);
}

/* The waiter blocks the signals that a sanitizer handles, and so has no handler to run. */
Test(handler, setuid_in_another_thread_does_not_end_the_sleep)
{
    struct waiter waiter;
    sigset_t others;

    sigfillset(&others);
    sigdelset(&others, SIGHUP);
    sigdelset(&others, SIGUSR1);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    signal(SIGHUP, SIG_IGN);
    add(SIGHUP, EVFILT_SIGNAL, 0);
    add(WAKE_UP, EVFILT_USER, 0);
    waiter_start(&waiter, kq);
    must(setuid(getuid()));
    trigger(WAKE_UP);
    cr_assert_eq(waiter_join(&waiter), 1);
}

Test(handler, a_call_that_has_slept_leaves_the_mask_as_it_was)
{
    sigset_t mask;

    sigemptyset(&mask);
    sigaddset(&mask, SIGUSR2);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    expect_quiet_for(2);
    pthread_sigmask(SIG_SETMASK, NULL, &mask);
    for (int number = 1; number <= SIGRTMAX; number++)
        cr_assert_eq(sigismember(&mask, number), number == SIGUSR2);
}

static int ignored_signal;
static int handled_signal;

static void sleep_beside_an_ignored_signal(void)
{
    struct kevent event;

    kq = kqueue();
    signal(ignored_signal, SIG_IGN);
    signal(handled_signal, count_it);
    require(try_change(ignored_signal, EVFILT_SIGNAL, EV_ADD | EV_DISABLE, 0, 0) == 0);
    require(kevent(kq, NULL, 0, &event, 1, &patience) < 0 && errno == EINTR && handled == 1);
}

/* Both are pending when the child continues, and Linux delivers the lower number first. */
Test(handler, it_ends_the_sleep_though_an_ignored_signal_comes_at_the_same_moment)
{
    for (int order = 0; order < 2; order++) {
        int status;

        ignored_signal = order ? SIGUSR1 : SIGUSR2;
        handled_signal = order ? SIGUSR2 : SIGUSR1;
        pid_t child = start_child(sleep_beside_an_ignored_signal);
        await_asleep(child);
        kill(child, SIGSTOP);
        must(waitpid(child, &status, WUNTRACED));
        kill(child, ignored_signal);
        kill(child, handled_signal);
        kill(child, SIGCONT);
        cr_assert_eq(wait_status(child), 0);
    }
}

static int other_queue;
static int self_pipe;

static void write_to_self(int number)
{
    handled += write(self_pipe, &number, 1) == 1;
}

static atomic_bool has_started;

static void *scan_for_ever(void *argument)
{
    struct kevent event;

    has_started = true;
    while (kevent(kq, NULL, 0, &event, 1, &at_once) >= 0)
        continue;
    return argument;
}

/* The fixture checks that the cancelled calls have let go of the kqueue. */
Test(handler, its_cancellation_point_does_not_end_a_thread_that_holds_a_lock)
{
    needs(!UNDER_TSAN, "the sanitizer holds handlers back");
    self_pipe = pipe_pair().theirs;
    signal(SIGUSR1, write_to_self);
    add(1, EVFILT_USER, EV_CLEAR);
    for (int round = 0; round < 50; round++) {
        pthread_t thread;

        has_started = false;
        pthread_create(&thread, NULL, scan_for_ever, NULL);
        /* A thread that is still starting may hold a lock of ASan's allocator. */
        do
            usleep(300);
        while (!has_started);
        pthread_kill(thread, SIGUSR1);
        pthread_cancel(thread);
        pthread_join(thread, NULL);
        change(1, EVFILT_USER, 0, NOTE_TRIGGER, 0);
        expect_event(1, EVFILT_USER, EV_CLEAR, 0, 0);
    }
}

static void sleep_on_other_queue(int number)
{
    struct kevent event;

    (void)number;
    handled += kevent(other_queue, NULL, 0, &event, 1, &(struct timespec){0, 2000000}) == 0;
}

Test(handler, one_that_sleeps_on_another_kqueue_leaves_the_first_in_order)
{
    struct waiter waiter;

    other_queue = must(kqueue());
    signal(SIGUSR1, sleep_on_other_queue);
    waiter_start(&waiter, kq);
    pthread_kill(waiter.thread, SIGUSR1);
    cr_assert(waiter_join(&waiter) == -1 && handled == 1);
    /* This has every sleeper start over, and the kqueue is readable until the last has. */
    add(SIGUSR2, EVFILT_SIGNAL, 0);
    expect_quiet();
    cr_assert_not(is_readable(kq));
}

static atomic_bool may_return;

static void stay(int number)
{
    handled += number != 0;
    while (!may_return)
        usleep(1000);
}

Test(handler, a_waiter_that_is_held_in_one_keeps_no_event_from_another)
{
    struct pair pipe = pipe_pair();

    signal(SIGUSR1, stay);
    fill(pipe.theirs);
    for (int held = 0; held < 2; held++) {
        struct waiter waiters[2];

        may_return = false;
        waiter_start(&waiters[0], kq);
        waiter_start(&waiters[1], kq);
        add(pipe.theirs, EVFILT_WRITE, EV_ONESHOT);
        usleep(50000);
        pthread_kill(waiters[held].thread, SIGUSR1);
        while (handled == held)
            usleep(1000);
        drain(pipe.ours);
        cr_assert_eq(waiter_join(&waiters[!held]), 1);
        may_return = true;
        waiter_join(&waiters[held]);
        fill(pipe.theirs);
    }
}

// NOLINTEND(bugprone-signal-handler, cert-sig30-c)
