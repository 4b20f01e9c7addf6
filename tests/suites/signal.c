#include "suites/signal.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <termios.h>

SUITE(signal);

/* Where sigaction() is not seen, a new disposition is found by the next call. */
static void let_library_notice(void)
{
    if (!linkage().sees_sigaction)
        must(kevent(kq, NULL, 0, NULL, 0, NULL));
}

/* Past any override. */
static uintptr_t kernels_handler(int number)
{
    uintptr_t action[8] = {0};

    must(syscall(SYS_rt_sigaction, number, NULL, action, 8));
    return action[0];
}

Test(signal, data_counts_the_sends_since_the_last_delivery)
{
    const int numbers[] = {SIGUSR1, SIGRTMAX};

    for (int i = 0; i < COUNT_OF(numbers); i++) {
        signal(numbers[i], SIG_IGN);
        watch(numbers[i]);
        for (int sends = 3; sends > 0; sends--) {
            for (int send = 0; send < sends; send++)
                must(kill(getpid(), numbers[i]));
            expect_signal(numbers[i], sends);
        }
    }
}

static siginfo_t seen_info;
static sigset_t seen_mask;
static bool was_on_alternate_stack;

static void record_it(int number, siginfo_t *info, void *context)
{
    stack_t stack;

    (void)number;
    seen_info = *info;
    pthread_sigmask(SIG_BLOCK, NULL, &seen_mask);
    sigaltstack(NULL, &stack);
    was_on_alternate_stack = stack.ss_flags & SS_ONSTACK;
    handled += context != NULL;
}

Test(signal, the_handler_runs_with_its_own_flags_mask_and_siginfo)
{
    static char stack[1 << 17];
    struct sigaction action = {.sa_sigaction = record_it,
                               .sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK};
    stack_t old_stack;

    needs(!UNDER_TSAN, "TSan runs handlers in its own way");
    must(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof(stack)}, &old_stack));
    sigaddset(&action.sa_mask, SIGHUP);
    must(sigaction(SIGUSR1, &action, NULL));
    watch(SIGUSR1);
    must(sigqueue(getpid(), SIGUSR1, (union sigval){.sival_int = 42}));
    cr_assert(handled == 1 && seen_info.si_value.sival_int == 42 && was_on_alternate_stack);
    cr_assert(sigismember(&seen_mask, SIGHUP) && !sigismember(&seen_mask, SIGUSR1));
    must(kill(getpid(), SIGUSR1));
    cr_assert(seen_info.si_code == SI_USER && seen_info.si_pid == getpid());
    expect_signal(SIGUSR1, 2);
    must(sigaltstack(&old_stack, NULL));
}

Test(signal, sigaction_reports_what_the_program_set)
{
    struct sigaction action = {.sa_handler = count_it, .sa_flags = SA_RESTART | (int)SA_RESETHAND};
    struct sigaction old;

    needs(linkage().sees_sigaction, "this sigaction() is not seen");
    watch(SIGWINCH);
    sigaddset(&action.sa_mask, SIGHUP);
    must(sigaction(SIGWINCH, &action, &old));
    cr_assert_eq(old.sa_handler, SIG_DFL);
    must(sigaction(SIGWINCH, NULL, &old));
    cr_assert(old.sa_handler == count_it && sigismember(&old.sa_mask, SIGHUP));
    cr_assert_eq(old.sa_flags & (SA_RESTART | SA_SIGINFO | (int)SA_RESETHAND), action.sa_flags);
    raise(SIGWINCH);
    cr_assert_eq(signal(SIGWINCH, SIG_IGN), SIG_DFL, "SA_RESETHAND has taken effect");
}

Test(signal, a_one_shot_handler_runs_once_and_counting_goes_on)
{
    must(sigaction(
        SIGURG, &(struct sigaction){.sa_handler = count_it, .sa_flags = (int)SA_RESETHAND}, NULL));
    watch(SIGURG);
    raise(SIGURG);
    raise(SIGURG);
    cr_assert_eq(handled, 1);
    expect_signal(SIGURG, 2);
}

Test(signal, no_mask_changes_and_the_last_delete_or_close_restores_the_disposition)
{
    int other = must(kqueue());
    sigset_t mask;

    signal(SIGUSR1, SIG_IGN);
    watch(SIGUSR1);
    change_on(other, SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0);
    sigemptyset(&mask);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    cr_assert(sigisemptyset(&mask));
    change(SIGUSR1, EVFILT_SIGNAL, EV_DELETE, 0, 0);
    cr_assert_neq(kernels_handler(SIGUSR1), (uintptr_t)SIG_IGN);
    close(other);
    if (!linkage().sees_close)
        must(kqueue());
    cr_assert_eq(kernels_handler(SIGUSR1), (uintptr_t)SIG_IGN);

    watch(SIGUSR1);
    signal(SIGUSR1, count_it);
    change(SIGUSR1, EVFILT_SIGNAL, EV_DELETE, 0, 0);
    raise(SIGUSR1);
    cr_assert_eq(handled, 1);
}

static int doomed_by;

static void watch_and_raise(void)
{
    struct kevent event;

    /* Terminal stops are dropped in a process group with no parent outside it. */
    setpgid(0, 0);
    kq = kqueue();
    require(try_change(doomed_by, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    for (int i = 0; i < 2; i++)
        raise(doomed_by);
    require(kevent(kq, NULL, 0, &event, 1, &at_once) == 1 && event.data == 2);
}

Test(signal, a_default_action_still_kills_or_stops)
{
    int status;

    NEEDS_PROMPT_HANDLERS();
    doomed_by = SIGTERM;
    cr_assert_eq(wait_status(start_child(watch_and_raise)), SIGTERM);

    doomed_by = SIGTSTP;
    signal(SIGTSTP, SIG_DFL);
    pid_t child = start_child(watch_and_raise);
    for (int i = 0; i < 2; i++) {
        must(waitpid(child, &status, WUNTRACED));
        cr_assert(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTSTP);
        must(kill(child, SIGCONT));
    }
    cr_assert_eq(wait_status(child), 0);
}

Test(signal, a_watched_signal_that_is_ignored_interrupts_other_sleeps)
{
    sigset_t none;

    sigemptyset(&none);
    signal(SIGUSR1, SIG_IGN);
    watch(SIGUSR1);
    set_blocked(SIGUSR1, true);
    raise(SIGUSR1);
    expect_failure(ppoll(NULL, 0, &patience, &none), EINTR);
}

Test(signal, it_counts_under_every_disposition_set_before_or_after_the_add)
{
    void (*const dispositions[])(int) = {SIG_IGN, SIG_DFL, count_it};

    for (int before = 0; before < 3; before++) {
        for (int after = -1; after < 3; after++) {
            handled = 0;
            signal(SIGWINCH, dispositions[before]);
            watch(SIGWINCH);
            if (after >= 0)
                signal(SIGWINCH, dispositions[after]);
            let_library_notice();
            raise(SIGWINCH);
            expect_signal(SIGWINCH, 1);
            cr_assert_eq(handled, (after < 0 ? before : after) == 2);
            change(SIGWINCH, EVFILT_SIGNAL, EV_DELETE, 0, 0);
        }
    }
}

static struct sigaction replaced;

static void count_and_chain(int number, siginfo_t *info, void *context)
{
    handled += 10;
    if (replaced.sa_flags & SA_SIGINFO)
        replaced.sa_sigaction(number, info, context);
    else
        replaced.sa_handler(number);
}

static void chain_without_siginfo(int number)
{
    replaced.sa_sigaction(number, NULL, NULL);
}

Test(signal, a_handler_may_call_the_catcher_that_it_replaced_without_a_siginfo)
{
    needs(!linkage().sees_sigaction, "this program never sees the catcher");
    signal(SIGUSR1, count_it);
    watch(SIGUSR1);
    must(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = chain_without_siginfo}, &replaced));
    raise(SIGUSR1);
    cr_assert_eq(handled, 1);
    expect_signal(SIGUSR1, 1);
}

Test(signal, a_handler_may_call_and_later_restore_the_one_it_replaced)
{
    const struct sigaction chaining = {.sa_sigaction = count_and_chain, .sa_flags = SA_SIGINFO};

    signal(SIGUSR1, count_it);
    watch(SIGUSR1);
    for (int round = 0; round < 10; round++) {
        handled = 0;
        must(sigaction(SIGUSR1, &chaining, &replaced));
        let_library_notice();
        for (int i = 0; i < 3; i++) {
            signal(SIGUSR1, SIG_IGN);
            let_library_notice();
            must(sigaction(SIGUSR1, &chaining, NULL));
            let_library_notice();
        }
        raise(SIGUSR1);
        must(sigaction(SIGUSR1, &replaced, NULL));
        raise(SIGUSR1);
        cr_assert_eq(handled, 12);
        expect_signal(SIGUSR1, 2);
    }
}

static void *send_and_collect(void *use_kill)
{
    struct kevent event;

    for (int i = 0; i < 500; i++) {
        require((use_kill ? kill(getpid(), SIGUSR1) : raise(SIGUSR1)) == 0);
        /* Where kill() is not seen, Linux may hand the signal to another thread to count. */
        const struct timespec *timeout = use_kill && !linkage().sees_sigaction ? NULL : &at_once;
        require(kevent(kq, NULL, 0, &event, 1, timeout) == 1 && event.data == 1);
    }
    return NULL;
}

Test(signal, the_event_is_there_when_kill_or_raise_returns_in_any_thread)
{
    pthread_t thread;

    signal(SIGUSR1, count_it);
    watch(SIGUSR1);
    for (int use_kill = 0; use_kill <= 1; use_kill++) {
        cr_assert_eq(pthread_create(&thread, NULL, send_and_collect, use_kill ? &thread : NULL), 0);
        pthread_join(thread, NULL);
    }
    cr_assert_eq(handled, 1000);
}

Test(signal, it_counts_once_when_only_a_thread_that_was_already_running_can_take_it)
{
    struct waiter bystander;
    int idle = must(kqueue());

    NEEDS_CATCHER_IN_SLEEP();
    signal(SIGUSR1, SIG_IGN);
    waiter_start(&bystander, idle);
    watch(SIGUSR1);
    set_blocked(SIGUSR1, true);
    for (int i = 0; i < 200; i++) {
        must(kill(getpid(), SIGUSR1));
        await_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
        await_asleep(bystander.tid);
        expect_quiet();
    }
    change_on(idle, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    cr_assert_eq(waiter_join(&bystander), 1);
}

static void *run_command(void *command)
{
    require(system(command) == 0); // NOLINT(cert-env33-c)
    return NULL;
}

Test(signal, a_watch_added_while_another_thread_is_in_system_works_once_that_returns)
{
    struct waiter waiter;
    pthread_t thread;

    needs(!UNDER_TSAN, "TSan keeps its own record of dispositions, which system() goes past");
    signal(SIGINT, count_it);
    /* The shell may be built on another libc than the library is. */
    unsetenv("LD_PRELOAD");
    must(mkfifo("fifo", 0600));
    cr_assert_eq(pthread_create(&thread, NULL, run_command, "cat fifo"), 0);
    int fifo = must(open("fifo", O_WRONLY));
    watch(SIGINT);
    waiter_start(&waiter, kq);
    close(fifo);
    pthread_join(thread, NULL);

    /* Where system() is not seen, the sleeper notices by itself. */
    for (int64_t end = uptime() + patience.tv_sec * 1000 * MS;
         !linkage().sees_close && kernels_handler(SIGINT) == (uintptr_t)count_it && uptime() < end;)
        sleep_until(uptime() + MS);
    cr_assert_neq(kernels_handler(SIGINT), (uintptr_t)count_it);
    raise(SIGINT);
    cr_assert(handled == 1 && waiter_join(&waiter) == 1 && waiter.event.data == 1);
}

static char *guarded_page;

static void unguard(int number)
{
    (void)number;
    mprotect(guarded_page, 1, PROT_WRITE); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

static void fault_while_ignoring_it(void)
{
    signal(SIGSEGV, SIG_IGN);
    kq = kqueue();
    require(try_change(SIGSEGV, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    *(volatile char *)guarded_page = 1;
}

Test(signal, a_hardware_fault_is_not_counted_and_cannot_be_ignored)
{
    guarded_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    cr_assert_eq(WTERMSIG(wait_status(start_child(fault_while_ignoring_it))), SIGSEGV);

    signal(SIGSEGV, unguard);
    watch(SIGSEGV);
    *(volatile char *)guarded_page = 1;
    expect_quiet();
}

static struct pair terminal;

static void set_terminal_from_the_background(void)
{
    struct termios mode;
    struct kevent event;

    require(setpgid(0, 0) == 0 && signal(SIGTTOU, SIG_IGN) != SIG_ERR);
    kq = kqueue();
    require(try_change(SIGTTOU, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    require(tcgetattr(terminal.ours, &mode) == 0 && tcsetattr(terminal.ours, TCSANOW, &mode) == 0);
    require(kevent(kq, NULL, 0, &event, 1, &at_once) == 0);
    require(raise(SIGTTOU) == 0 && kevent(kq, NULL, 0, &event, 1, &at_once) == 1);
}

static void lead_a_session(void)
{
    require(setsid() > 0 && ioctl(terminal.ours, TIOCSCTTY, 0) == 0);
    require(wait_status(start_child(set_terminal_from_the_background)) == 0);
}

Test(signal, ignoring_a_watched_sigttou_still_lets_a_background_job_use_the_terminal)
{
    NEEDS_PROMPT_HANDLERS();
    terminal = terminal_pair();
    expect_child_to_pass(lead_a_session);
}

Test(signal, each_kqueue_counts_for_itself)
{
    int other = must(kqueue());

    signal(SIGUSR1, SIG_IGN);
    watch(SIGUSR1);
    raise(SIGUSR1);
    change_on(other, SIGUSR1, EVFILT_SIGNAL, EV_ADD | EV_DISABLE, 0, 0);
    change(SIGUSR1, EVFILT_SIGNAL, EV_DELETE, 0, 0);
    raise(SIGUSR1);
    watch(SIGUSR1);
    expect_quiet();
    raise(SIGUSR1);
    expect_signal(SIGUSR1, 1);
    change_on(other, SIGUSR1, EVFILT_SIGNAL, EV_ENABLE, 0, 0);
    expect_event_on(other, SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 2);
}

static void just_exit(void)
{
}

static void stop_itself(void)
{
    raise(SIGSTOP);
}

Test(signal, a_childs_exit_counts_and_the_child_is_not_reaped)
{
    watch(SIGCHLD);
    pid_t child = start_child(just_exit);
    await_event(SIGCHLD, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
    cr_assert_eq(wait_status(child), 0);
}

Test(signal, under_sig_ign_or_sa_nocldwait_children_are_reaped_and_not_counted)
{
    const struct sigaction actions[] = {
        {.sa_handler = SIG_IGN}, {.sa_handler = count_it, .sa_flags = SA_NOCLDWAIT | SA_RESTART}};

    watch(SIGCHLD);
    for (int i = 0; i < COUNT_OF(actions); i++) {
        must(sigaction(SIGCHLD, &actions[i], NULL));
        let_library_notice();
        pid_t child = start_child(just_exit);
        expect_failure(waitpid(child, NULL, 0), ECHILD);
        expect_quiet();
        must(kill(getpid(), SIGCHLD));
        expect_signal(SIGCHLD, 1);
    }
}

Test(signal, a_stop_counts_unless_sa_nocldstop_is_set)
{
    watch(SIGCHLD);
    start_child(stop_itself);
    await_event(SIGCHLD, EVFILT_SIGNAL, EV_CLEAR, 0, 1);

    must(sigaction(SIGCHLD, &(struct sigaction){.sa_flags = SA_NOCLDSTOP}, NULL));
    let_library_notice();
    must(waitpid(start_child(stop_itself), NULL, WUNTRACED));
    expect_quiet();
}

Test(signal, a_number_that_is_no_signal_fails_with_einval)
{
    const uintptr_t numbers[] = {0, 32, 65, 9999, UINTPTR_MAX};

    for (int i = 0; i < COUNT_OF(numbers); i++)
        expect_failure(try_change(numbers[i], EVFILT_SIGNAL, EV_ADD, 0, 0), EINVAL);
    watch(SIGKILL);
    watch(SIGSTOP);
    expect_quiet();
    change(SIGKILL, EVFILT_SIGNAL, EV_DELETE, 0, 0);
}

Test(signal, a_sleeping_call_returns_the_event_rather_than_eintr)
{
    struct waiter waiter;

    NEEDS_CATCHER_IN_SLEEP();
    for (int way = 0; way < 3; way++) {
        signal(SIGUSR1, way == 1 ? count_it : SIG_IGN);
        set_blocked(SIGUSR1, way == 2);
        watch(SIGUSR1);
        waiter_start(&waiter, kq);
        pthread_kill(waiter.thread, SIGUSR1);
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == 1, "way %d", way);
    }
}

Test(signal, an_ignored_signal_does_not_interrupt_a_kqueue_that_does_not_watch_it)
{
    struct waiter waiter;
    int idle = must(kqueue());

    NEEDS_CATCHER_IN_SLEEP();
    signal(SIGUSR1, SIG_IGN);
    watch(SIGUSR1);
    waiter_start(&waiter, idle);
    pthread_kill(waiter.thread, SIGUSR1);
    await_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
    change_on(idle, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    cr_assert_eq(waiter_join(&waiter), 1);
}
