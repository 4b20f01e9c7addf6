#include "support/support.h"

#include <spawn.h>

SUITE(fork);

static struct pair watched;
static int file;
static int descriptors_without_kqueue;

static void register_a_little_of_everything(void)
{
    file = make_file("file", 0);

    watched = pipe_pair();
    descriptors_without_kqueue = count_descriptors() - 5;
    signal(SIGUSR1, SIG_IGN);
    add(watched.ours, EVFILT_READ, 0);
    add(SIGUSR1, EVFILT_SIGNAL, 0);
    change(1, EVFILT_TIMER, EV_ADD, NOTE_SECONDS, 1000);
    change(file, EVFILT_VNODE, EV_ADD, NOTE_DELETE, 0);
    change(getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
}

static void expect_parent_intact(void)
{
    expect_quiet();
    put(watched.theirs, 1);
    expect_event(watched.ours, EVFILT_READ, 0, 0, 1);
    drain(watched.ours);
    raise(SIGUSR1);
    expect_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
    must(unlink("file"));
    expect_event(file, EVFILT_VNODE, 0, NOTE_DELETE, 0);
}

static void use_a_kqueue_of_its_own(void)
{
    struct kevent event = make_change(1, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS, 10);
    int own = kqueue();

    require(kevent(own, &event, 1, &event, 1, NULL) == 1 && event.flags != EV_ERROR);
    event = make_change((uintptr_t)watched.theirs, EVFILT_WRITE, EV_ADD, 0, 0);
    require(kevent(own, &event, 1, &event, 1, NULL) == 1 && event.flags == 0);
    require(close(watched.ours) == 0 && close(own) == 0);
}

static void find_the_kqueue_closed(void)
{
    require(count_descriptors() == descriptors_without_kqueue);
    require(try_change(1, EVFILT_TIMER, EV_DELETE, 0, 0) < 0 && errno == EBADF);
    require(fcntl(kq, F_GETFD) < 0 && errno == EBADF && close(kq) < 0);
    require(raise(SIGUSR1) == 0);
    require(dup(STDERR_FILENO) == kq);
    use_a_kqueue_of_its_own();
}

Test(fork, the_child_has_no_kqueue_and_nothing_it_does_touches_the_parents)
{
    register_a_little_of_everything();
    expect_child_to_pass(find_the_kqueue_closed);
    expect_parent_intact();
}

static void wait_to_be_killed(void)
{
    pause();
}

Test(fork, a_close_in_the_parent_is_silent_while_the_child_keeps_the_file)
{
    watched = pipe_pair();
    add(watched.ours, EVFILT_READ, 0);
    pid_t child = start_child(wait_to_be_killed);

    close(watched.ours);
    put(watched.theirs, 1);
    expect_quiet_for(5);
    must(kill(child, SIGKILL));
}

static atomic_bool stop;

static void *keep_busy(void *unused)
{
    struct kevent event;

    while (!stop) {
        int own = kqueue();
        submit(own, make_change(SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0));
        try_change(7, EVFILT_USER, EV_ADD | EV_ONESHOT, NOTE_TRIGGER, 0);
        kevent(kq, NULL, 0, &event, 1, &at_once);
        close(own);
    }
    return unused;
}

static void live_on(void)
{
    require(try_change(1, EVFILT_TIMER, EV_DELETE, 0, 0) < 0 && errno == EBADF);
    require(signal(SIGUSR1, SIG_IGN) == SIG_IGN);
    use_a_kqueue_of_its_own();
}

Test(fork, the_child_lives_on_though_other_threads_were_inside_kevent)
{
    struct waiter sleeper;
    pthread_t busy;
    int idle = must(kqueue());

    register_a_little_of_everything();
    waiter_start(&sleeper, idle);
    cr_assert_eq(pthread_create(&busy, NULL, keep_busy, NULL), 0);
    for (int i = 0; i < 100; i++)
        expect_child_to_pass(live_on);
    stop = true;
    pthread_join(busy, NULL);
    change_on(idle, 1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    cr_assert_eq(waiter_join(&sleeper), 1);
    expect_parent_intact();
}

Test(fork, a_child_made_without_fork_handlers_can_make_its_own_kqueue)
{
    register_a_little_of_everything();
    pid_t child = must(_Fork());
    if (child == 0) {
        use_a_kqueue_of_its_own();
        _exit(0);
    }
    cr_assert_eq(wait_status(child), 0);
    expect_parent_intact();
}

// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,cert-env33-c)
Test(fork, a_vfork_child_may_close_dup_and_set_signals_without_harm_to_the_parent)
{
    register_a_little_of_everything();
    pid_t child = vfork();
    if (child == 0) {
        kill(getpid(), SIGUSR1);
        bool saw_ignore = signal(SIGUSR1, SIG_DFL) == SIG_IGN || !linkage().sees_sigaction;
        dup2(kq, watched.ours);
        close(dup(kq));
        close(kq);
        closefrom(3);
        _exit(!saw_ignore);
    }
    cr_assert_eq(wait_status(child), 0);
    expect_parent_intact();
}

Test(fork, posix_spawn_system_and_popen_leave_the_parent_intact)
{
    char *const arguments[] = {"true", NULL};
    posix_spawn_file_actions_t actions;
    pid_t child;

    register_a_little_of_everything();
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, watched.ours);
    posix_spawn_file_actions_addclose(&actions, kq);
    cr_assert_eq(posix_spawnp(&child, "true", &actions, NULL, arguments, environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    cr_assert_eq(wait_status(child), 0);
    cr_assert_eq(system("true"), 0);
    cr_assert_eq(pclose(popen("true", "r")), 0);
    expect_parent_intact();
}

static int count_descriptors_after_exec(void)
{
    FILE *listing = popen("ls /proc/self/fd", "r");
    int lines = 0;

    cr_assert_not_null(listing);
    for (int next; (next = fgetc(listing)) != EOF;)
        lines += next == '\n';
    pclose(listing);
    return lines;
}

Test(fork, neither_a_kqueue_nor_a_private_descriptor_survives_exec)
{
    int before = count_descriptors_after_exec();

    kq = must(kqueue());
    register_a_little_of_everything();
    add(tcp_pair().ours, EVFILT_EXCEPT, 0);
    cr_assert_eq(count_descriptors_after_exec(), before);
}

static void exec_something_that_signals_itself(void)
{
    execl("/bin/sh", "sh", "-c", "kill -USR1 $$", (char *)NULL);
}

Test(fork, a_watched_signal_stays_ignored_after_fork_and_exec_but_not_after_a_spawn)
{
    register_a_little_of_everything();
    expect_child_to_pass(exec_something_that_signals_itself);
    cr_assert_eq(system("kill -USR1 $$"), SIGUSR1);
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork,cert-env33-c)
