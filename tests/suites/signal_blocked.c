/* Watching a signal that the program blocks takes nothing away. */
#include "suites/signal.h"

#include <sys/mman.h>

SUITE(signal_blocked);

static const struct {
    int number;
    void (*disposition)(int);
} cases[] = {{SIGTERM, SIG_DFL}, {SIGWINCH, SIG_DFL}, {SIGUSR1, count_it}, {SIGUSR2, SIG_IGN}};

static int block_case(int index)
{
    signal(cases[index].number, cases[index].disposition);
    set_blocked(cases[index].number, true);
    return cases[index].number;
}

Test(signal_blocked, it_stays_pending_with_its_siginfo_after_its_event)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int number = block_case(i);

        watch(number);
        for (int value = 0; value < 4; value++) {
            send_unseen(number, value);
            cr_assert(is_readable(kq));
            expect_signal(number, 1);
            cr_assert(is_pending(number));
            cr_assert_eq(fetch_value(number), value);
            cr_assert_not(is_pending(number));
            if (value % 2)
                expect_quiet();
        }
    }
    cr_assert_eq(handled, 0);
}

Test(signal_blocked, each_raise_is_reported_to_a_program_that_fetches_it)
{
    sigset_t set = set_of(SIGTERM);
    int number;

    set_blocked(SIGTERM, true);
    watch(SIGTERM);
    for (int round = 0; round < 6; round++) {
        raise(SIGTERM);
        expect_signal(SIGTERM, 1);
        for (int i = 0; i < round; i++)
            expect_quiet();
        cr_assert(sigwait(&set, &number) == 0 && number == SIGTERM);
    }
}

Test(signal_blocked, one_that_is_pending_at_the_add_or_the_delete_stays_so)
{
    for (int i = 0; i < COUNT_OF(cases); i++) {
        int number = block_case(i);

        send_unseen(number, 1);
        watch(number);
        expect_quiet();
        cr_assert_eq(fetch_value(number), 1);
        for (int is_collected = 0; is_collected <= 1; is_collected++) {
            watch(number);
            send_unseen(number, 2);
            if (is_collected)
                expect_signal(number, 1);
            change(number, EVFILT_SIGNAL, EV_DELETE, 0, 0);
            cr_assert_eq(fetch_value(number), 2);
            cr_assert_eq(fetch_value(number), -1);
        }
    }
}

Test(signal_blocked, each_later_send_is_reported_though_the_first_is_never_fetched)
{
    int other = must(kqueue());

    for (int i = 0; i < COUNT_OF(cases); i++) {
        int number = block_case(i);

        send_unseen(number, 100);
        watch(number);
        change_on(other, number, EVFILT_SIGNAL, EV_ADD, 0, 0);
        for (int value = 0; value < 4; value++) {
            send_unseen(number, value);
            expect_event_on(value % 2 ? kq : other, number, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
            expect_event_on(value % 2 ? other : kq, number, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
        }
        /* The two kqueues do not keep each other awake. */
        expect_quiet();
        expect_quiet_on(other);
        cr_assert(goes_unreadable(kq) && goes_unreadable(other) && goes_unreadable(kq));
        cr_assert_eq(fetch_value(number), 100);
        cr_assert_eq(fetch_value(number), -1);
    }
}

Test(signal_blocked, later_sends_are_reported_where_proc_cannot_be_opened)
{
    set_blocked(SIGTERM, true);
    watch(SIGTERM);
    limit_descriptors(STDERR_FILENO + 1);
    for (int value = 0; value < 4; value++) {
        send_unseen(SIGTERM, value);
        await_event(SIGTERM, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
        expect_quiet_for(5);
    }
    cr_assert_eq(fetch_value(SIGTERM), 0);
}

static void never_fetch_it_at_the_descriptor_limit(void)
{
    struct kevent event;

    kq = kqueue();
    require(try_change(SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    limit_descriptors(0);
    for (int value = 0; value < 4; value++) {
        send_unseen(SIGUSR1, value);
        require(kevent(kq, NULL, 0, &event, 1, &patience) == 1 && event.data == 1);
    }
}

Test(signal_blocked, so_they_are_for_a_signal_with_a_handler_in_a_process_of_one_thread)
{
    needs(!UNDER_TSAN, "TSan has a thread of its own");
    signal(SIGUSR1, count_it);
    set_blocked(SIGUSR1, true);
    expect_child_to_pass(never_fetch_it_at_the_descriptor_limit);
}

enum { BURSTS = 2000 };

static struct {
    atomic_int sent;
    atomic_int seen;
} * progress;

/* The second send of a burst falls at every point of the library's handling of the first. */
static void send_bursts(void)
{
    for (int burst = 0; burst < BURSTS; burst++) {
        for (int i = 0; i < 2; i++) {
            for (int64_t until = uptime() + INT64_C(100) * i * (burst % 500); uptime() < until;)
                continue;
            progress->sent++;
            require(kill(getppid(), SIGHUP) == 0);
        }
        while (progress->seen < progress->sent)
            sleep_until(uptime() + MS / 50);
    }
}

Test(signal_blocked, an_event_follows_the_last_send_however_it_is_timed)
{
    struct kevent event;
    int64_t reported = 0;

    progress = mmap(NULL, sizeof(*progress), PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    set_blocked(SIGHUP, true);
    watch(SIGHUP);
    pid_t sender = start_child(send_bursts);
    while (progress->seen < 2 * BURSTS) {
        cr_assert_eq(kevent(kq, NULL, 0, &event, 1, &patience), 1, "after %d", progress->seen);
        reported += event.data;
        progress->seen = progress->sent;
    }
    cr_assert(wait_status(sender) == 0 && reported <= progress->sent);
}

Test(signal_blocked, sends_by_the_program_itself_are_all_counted_though_they_merge)
{
    needs(linkage().sees_close, "this kill() is not seen");
    signal(SIGUSR1, count_it);
    watch(SIGUSR1);
    set_blocked(SIGUSR1, true);
    for (int i = 0; i < 3; i++)
        must(kill(getpid(), SIGUSR1));
    expect_signal(SIGUSR1, 3);
    set_blocked(SIGUSR1, false);
    set_blocked(SIGUSR1, true);
    for (int i = 0; i < 3; i++) {
        must(raise(SIGUSR1));
        expect_signal(SIGUSR1, 1);
    }
    set_blocked(SIGUSR1, false);
    cr_assert_eq(handled, 2);
    expect_quiet();
}

Test(signal_blocked, real_time_signals_are_all_counted_and_stay_in_order)
{
    int sent = 0;

    set_blocked(SIGRTMIN, true);
    watch(SIGRTMIN);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 100; i++)
            send_unseen(SIGRTMIN, sent++);
        expect_signal(SIGRTMIN, 100);
        cr_assert_eq(fetch_value(SIGRTMIN), round);
    }
    for (int value = 3; value < sent; value++)
        cr_assert_eq(fetch_value(SIGRTMIN), value);
    cr_assert_eq(fetch_value(SIGRTMIN), -1);
    expect_quiet();
}

Test(signal_blocked, real_time_kills_that_are_never_fetched_do_not_pile_up)
{
    sigset_t set = set_of(SIGRTMIN);
    int pending = 0;

    set_blocked(SIGRTMIN, true);
    watch(SIGRTMIN);
    for (int i = 0; i < 200; i++)
        must(kill(getpid(), SIGRTMIN));
    expect_signal(SIGRTMIN, 200);
    while (sigtimedwait(&set, NULL, &at_once) == SIGRTMIN)
        pending++;
    cr_assert_eq(pending, 128);
}

static siginfo_t seen_info;

static void record_it(int number, siginfo_t *info, void *context)
{
    (void)context;
    seen_info = *info;
    count_it(number);
}

Test(signal_blocked, its_handler_runs_once_when_it_is_unblocked_in_any_way)
{
    sigset_t none;

    NEEDS_PROMPT_HANDLERS();
    sigemptyset(&none);
    must(sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = record_it, .sa_flags = SA_SIGINFO},
                   NULL));
    watch(SIGUSR1);
    for (int way = 0; way < 3; way++) {
        set_blocked(SIGUSR1, true);
        send_unseen(SIGUSR1, way);
        expect_signal(SIGUSR1, 1);
        if (way == 0)
            set_blocked(SIGUSR1, false);
        else
            expect_failure(way == 1 ? sigsuspend(&none) : unblock_unseen(&patience), EINTR);
        cr_assert(handled == way + 1 && seen_info.si_value.sival_int == way);
        cr_assert(seen_info.si_errno == 0 && !is_pending(SIGUSR1));
        expect_quiet();
    }
}

static void start_up_with_sigterm_pending(void)
{
    set_blocked(SIGTERM, true);
    require(kill(getpid(), SIGTERM) == 0);
    kq = kqueue();
    require(try_change(SIGTERM, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    set_blocked(SIGTERM, false);
}

Test(signal_blocked, its_default_action_is_taken_when_it_is_unblocked)
{
    cr_assert_eq(wait_status(start_child(start_up_with_sigterm_pending)), SIGTERM);
}

static void find_nothing_pending(void)
{
    require(!is_pending(SIGTERM) && fetch_value(SIGTERM) == -1);
    set_blocked(SIGTERM, false);
}

Test(signal_blocked, a_forked_child_does_not_inherit_it)
{
    set_blocked(SIGTERM, true);
    watch(SIGTERM);
    send_unseen(SIGTERM, 1);
    expect_signal(SIGTERM, 1);
    expect_child_to_pass(find_nothing_pending);
    cr_assert_eq(fetch_value(SIGTERM), 1);
}

Test(signal_blocked, ignoring_it_discards_it_and_so_does_ceasing_to)
{
    needs(linkage().sees_sigaction, "this signal() is not seen");
    watch(SIGTERM);
    set_blocked(SIGTERM, true);
    for (int i = 0; i < 2; i++) {
        send_unseen(SIGTERM, 0);
        signal(SIGTERM, i == 0 ? SIG_IGN : SIG_DFL);
        cr_assert_not(is_pending(SIGTERM));
        expect_signal(SIGTERM, 1);
    }
}
