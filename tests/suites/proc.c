#include "support/support.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

SUITE(proc);

enum { ENDED = EV_EOF | EV_ONESHOT | EV_CLEAR, STATUS = 0x0700, NOBODY = 65534 };

/* The child takes one step for each letter that the test sends, and answers when it has. */
static struct pair channel;

static void take_steps(void)
{
    char step;

    fcntl(channel.theirs, F_SETFL, 0);
    close(channel.ours);
    while (read(channel.theirs, &step, 1) == 1 && step != 'x') {
        pid_t pid = step == 'f' || step == 'g' ? fork() : getpid();
        if (pid == 0 && step == 'f')
            _exit(3);
        if (pid == 0)
            continue;
        if (step == 'f')
            waitpid(pid, NULL, 0);
        if (step == 'e')
            execl("/bin/sh", "sh", "-c", "exit 7", (char *)NULL);
        if (step == 'E')
            execl("/nonexistent", "", (char *)NULL);
        require(write(channel.theirs, &pid, sizeof(pid)) == sizeof(pid));
        while (step == 'g')
            pause();
    }
    _exit(7);
}

static pid_t start_stepper(void)
{
    channel = unix_pair();
    pid_t child = start_child(take_steps);
    close(channel.theirs);
    return child;
}

/* 'f' forks and reaps, 'g' hands over to a grandchild, 'E' fails to exec. Returns the new pid. */
static pid_t step(char letter)
{
    pid_t pid;

    cr_assert_eq(write(channel.ours, &letter, 1), 1);
    await_poll(channel.ours, POLLIN);
    cr_assert_eq(read(channel.ours, &pid, sizeof(pid)), sizeof(pid));
    return pid;
}

/* 'x' exits and 'e' execs something that does, both with 7. Returns once it is a zombie. */
static void finish(pid_t child, char letter)
{
    siginfo_t info;

    cr_assert_eq(write(channel.ours, &letter, 1), 1);
    must(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT));
}

#define watch(pid, notes) change(pid, EVFILT_PROC, EV_ADD, notes, 0)

static void watch_through_connector(pid_t pid, unsigned int notes)
{
    int result = try_change(pid, EVFILT_PROC, EV_ADD, notes, 0);

    needs(result == 0 || errno != EACCES, "the process connector is not permitted");
    must(result);
}

static bool kernel_keeps_exit_status(void)
{
    struct utsname system;
    char *end;

    must(uname(&system));
    long major = strtol(system.release, &end, 10);
    return major > 6 || (major == 6 && strtol(end + 1, NULL, 10) >= 15);
}

Test(proc, any_live_process_is_accepted_and_no_other_number)
{
    pid_t child = start_stepper();

    watch(getpid(), NOTE_EXIT);
    watch(getppid(), NOTE_EXIT);
    expect_quiet();
    finish(child, 'x');
    wait_status(child);
    expect_failure(try_change(child, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0), ESRCH);
    expect_failure(try_change(0, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0), ESRCH);
    expect_failure(try_change(UINTPTR_MAX, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0), ESRCH);
}

Test(proc, an_exit_gives_the_wait_status_once_and_does_not_reap)
{
    pid_t child = start_stepper();
    int before = count_descriptors();

    watch(child, NOTE_EXIT);
    finish(child, 'x');
    cr_assert(is_readable(kq));
    expect_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, STATUS);
    expect_unregistered(child, EVFILT_PROC);
    cr_assert_eq(count_descriptors(), before);
    cr_assert_eq(wait_status(child), STATUS);

    child = start_stepper();
    watch(child, NOTE_EXIT | NOTE_EXITSTATUS);
    must(kill(child, SIGKILL));
    await_event(child, EVFILT_PROC, ENDED, NOTE_EXIT | NOTE_EXITSTATUS, SIGKILL);
}

Test(proc, a_process_that_is_not_our_child_gives_its_status_too)
{
    start_stepper();
    pid_t grandchild = step('g');

    watch(grandchild, NOTE_EXIT);
    cr_assert_eq(write(channel.ours, "x", 1), 1);
    await_event(grandchild, EVFILT_PROC, ENDED, NOTE_EXIT, STATUS);
}

Test(proc, reaping_first_loses_neither_the_event_nor_its_status)
{
    pid_t child = start_stepper();

    watch(child, NOTE_EXIT);
    finish(child, 'x');
    wait_status(child);
    expect_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, kernel_keeps_exit_status() ? STATUS : -1);
}

Test(proc, on_an_older_kernel_reaping_first_leaves_status_minus_1)
{
    needs(refuse_system_call(SYS_ioctl, ENOTTY), "seccomp is not available");
    for (int reaps = 0; reaps <= 1; reaps++) {
        pid_t child = start_stepper();
        watch(child, NOTE_EXIT);
        finish(child, 'x');
        if (reaps)
            wait_status(child);
        expect_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, reaps ? -1 : STATUS);
    }
}

static void exit_with_7(void)
{
    _exit(7);
}

static pid_t start_zombie(void (*body)(void))
{
    pid_t child = start_child(body);
    siginfo_t info;

    must(waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT));
    return child;
}

static pid_t sibling;
static int expected_status;

static void read_status_of_sibling(void)
{
    struct kevent event = make_change((uintptr_t)sibling, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);

    require(kevent(kqueue(), &event, 1, &event, 1, &at_once) == 1);
    require(event.fflags == NOTE_EXIT && event.data == expected_status);
}

/* Dumpable, or Linux 5.10 would hide our own descriptors from us too. */
static void read_status_as_another_user(void)
{
    require(setgid(NOBODY) == 0 && setuid(NOBODY) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0);
    read_status_of_sibling();
}

Test(proc, the_status_of_another_users_zombie_is_minus_1)
{
    needs(geteuid() == 0, "only root can be two users");
    sibling = start_zombie(exit_with_7);
    expected_status = -1;
    expect_child_to_pass(read_status_as_another_user);
}

Test(proc, a_true_status_of_0_is_reported_for_a_zombie_that_is_not_our_child)
{
    sibling = start_zombie(leave_child);
    expect_child_to_pass(read_status_of_sibling);
}

Test(proc, note_exitstatus_alone_asks_for_the_exit)
{
    pid_t child = start_stepper();

    watch(child, NOTE_EXITSTATUS);
    finish(child, 'x');
    expect_event(child, EVFILT_PROC, ENDED, NOTE_EXITSTATUS, STATUS);
    watch(child, NOTE_EXITSTATUS);
    expect_event(child, EVFILT_PROC, ENDED, NOTE_EXITSTATUS, STATUS);
}

Test(proc, a_zombie_reports_at_once_or_is_refused_without_note_exit)
{
    pid_t child = start_stepper();

    finish(child, 'x');
    expect_failure(try_change(child, EVFILT_PROC, EV_ADD, 0, 0), ESRCH);
    watch(child, NOTE_EXIT);
    expect_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, STATUS);
}

Test(proc, without_note_exit_the_exit_ends_the_registration_in_silence)
{
    pid_t child = start_stepper();

    watch(child, 0);
    finish(child, 'x');
    expect_quiet();
    expect_unregistered(child, EVFILT_PROC);

    child = start_stepper();
    watch_through_connector(child, NOTE_FORK);
    step('f');
    finish(child, 'x');
    expect_event(child, EVFILT_PROC, ENDED, NOTE_FORK, 0);
}

Test(proc, fork_is_reported_and_a_failed_exec_is_not)
{
    pid_t child = start_stepper();
    int before = count_descriptors();

    watch_through_connector(child, NOTE_FORK | NOTE_EXEC);
    step('E');
    expect_quiet();
    for (int i = 0; i < 2; i++) {
        step('f');
        expect_event(child, EVFILT_PROC, EV_CLEAR, NOTE_FORK, 0);
    }
    watch(child, NOTE_EXIT);
    cr_assert_eq(count_descriptors(), before + 1, "the connector is closed when not needed");
}

Test(proc, notes_merge_and_only_those_asked_for_appear)
{
    const unsigned int masks[] = {NOTE_FORK | NOTE_EXEC | NOTE_EXIT, NOTE_EXEC | NOTE_EXIT};

    for (int i = 0; i < COUNT_OF(masks); i++) {
        pid_t child = start_stepper();
        watch_through_connector(child, masks[i]);
        step('f');
        finish(child, 'e');
        expect_event(child, EVFILT_PROC, ENDED, masks[i], STATUS);
    }
}

static struct kevent next_event(void)
{
    struct kevent event;
    cr_assert_eq(kevent(kq, NULL, 0, &event, 1, &patience), 1);
    return event;
}

Test(proc, note_track_announces_each_child_and_then_follows_it)
{
    pid_t child = start_stepper();
    struct kevent entry =
        make_change((uintptr_t)child, EVFILT_PROC, 0, NOTE_TRACK | NOTE_FORK | NOTE_EXIT, 0);

    watch_through_connector(child, entry.fflags);
    entry.udata = &entry;
    must(submit(kq, entry));
    pid_t grandchild = step('g');
    struct kevent event = next_event();
    cr_assert(event.ident == (uintptr_t)grandchild && event.flags == (EV_ONESHOT | EV_CLEAR));
    cr_assert(event.fflags == NOTE_CHILD && event.data == child && event.udata == &entry);
    expect_event(child, EVFILT_PROC, EV_CLEAR, NOTE_FORK, 0);

    /* This one is born, exits and is reaped before we look. */
    pid_t descendant = step('f');
    event = next_event();
    cr_assert(event.ident == (uintptr_t)descendant && event.fflags == NOTE_CHILD);
    cr_assert_eq(event.data, grandchild);
    for (int i = 0; i < 2; i++) {
        event = next_event();
        if (event.ident == (uintptr_t)grandchild)
            cr_assert_eq(event.fflags, NOTE_FORK);
        else
            cr_assert(event.fflags == NOTE_EXIT && event.data == 0x0300 && event.udata == &entry);
    }
}

/* Collects until the kqueue is quiet, and returns all the notes that `pid` got. */
static unsigned int notes_of(pid_t pid)
{
    unsigned int notes = 0;
    struct kevent event;

    while (collect(kq, &event, 1) == 1)
        notes |= event.ident == (uintptr_t)pid ? event.fflags : 0;
    return notes;
}

Test(proc, a_change_finds_the_children_that_were_forked_before_it)
{
    pid_t child = start_stepper();

    watch_through_connector(child, NOTE_TRACK | NOTE_EXIT);
    pid_t grandchild = step('g');
    change(grandchild, EVFILT_PROC, EV_DELETE, 0, 0);
    watch(grandchild, NOTE_TRACK | NOTE_EXIT);
    pid_t descendant = step('f');
    change(grandchild, EVFILT_PROC, EV_DELETE, 0, 0);
    cr_assert_eq(next_event().ident, (uintptr_t)grandchild);
    cr_assert_eq(next_event().ident, (uintptr_t)descendant);
    await_event(descendant, EVFILT_PROC, ENDED, NOTE_EXIT, 0x0300);
}

static void daemonize(void)
{
    require(setsid() > 0);
    if (fork() != 0)
        _exit(0);
    take_steps();
}

/* Older kernels have another errno for a pid that lives on as the name of a session. */
Test(proc, note_track_follows_a_daemon_whose_parent_is_gone)
{
    needs(!UNDER_TSAN, "TSan has threads of its own in a forked child");
    watch_through_connector(getpid(), NOTE_TRACK | NOTE_EXIT);
    channel = unix_pair();
    pid_t child = start_child(daemonize);
    cr_assert_eq(wait_status(child), 0);
    cr_assert_eq(notes_of(getpid()), 0);
    change(step('E'), EVFILT_PROC, EV_DELETE, 0, 0);
}

static void *do_nothing(void *unused)
{
    return unused;
}

Test(proc, a_child_whose_exit_is_lost_in_an_overflow_is_not_followed_for_ever)
{
    const int small = 20000;

    watch_through_connector(getpid(), NOTE_TRACK | NOTE_EXIT);
    /* The connector is the newest socket. At its own size, it would take 10,000 threads. */
    int connector = kq + 16;
    while (setsockopt(connector, SOL_SOCKET, SO_RCVBUF, &small, sizeof(small)) < 0)
        cr_assert_gt(--connector, kq);
    pid_t child = start_stepper();
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        cr_assert(pthread_create(&thread, NULL, do_nothing, NULL) == 0 &&
                  pthread_join(thread, NULL) == 0);
    }
    finish(child, 'x');
    wait_status(child);
    cr_assert_eq(notes_of(getpid()), NOTE_TRACKERR);
    expect_unregistered(child, EVFILT_PROC);
}

static pthread_t first_thread;

static void *exit_after_first_thread(void *unused)
{
    pthread_join(first_thread, &unused);
    take_steps();
    return NULL;
}

static void leave_first_thread_first(void)
{
    pthread_t other;

    first_thread = pthread_self();
    require(pthread_create(&other, NULL, exit_after_first_thread, NULL) == 0);
    pthread_exit(NULL);
}

Test(proc, a_followed_childs_status_is_not_that_of_its_first_thread)
{
    needs(!UNDER_TSAN, "TSan cannot join the first thread");
    needs(ON_GLIBC, "musl hangs in joining the first thread of a forked child");
    watch_through_connector(getpid(), NOTE_TRACK | NOTE_EXIT);
    channel = unix_pair();
    pid_t child = start_child(leave_first_thread_first);
    finish(child, 'x');
    cr_assert_eq(wait_status(child), STATUS);
    cr_assert_eq(next_event().fflags, NOTE_CHILD);
    await_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, STATUS);

    /* As if it had been reaped, and the connector's message about its last thread were late. */
    needs(refuse_system_call(SYS_pidfd_open, ESRCH), "seccomp is not available");
    child = start_child(leave_first_thread_first);
    step('E');
    cr_assert_eq(next_event().fflags, NOTE_CHILD);
    expect_quiet_for(20);
    finish(child, 'x');
    await_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, STATUS);
}

Test(proc, a_child_that_cannot_be_followed_gives_note_trackerr)
{
    pid_t child = start_stepper();
    struct kevent events[3];

    watch_through_connector(child, NOTE_TRACK);
    step('g');
    limit_descriptors(3);
    cr_assert_eq(collect(kq, events, 3), 2);
    cr_assert(events[1].ident == (uintptr_t)child && events[1].fflags == NOTE_TRACKERR);
}

Test(proc, by_the_time_of_note_exit_its_descriptors_are_closed)
{
    pid_t child = start_stepper();
    char byte;

    watch(child, NOTE_EXIT);
    cr_assert_eq(write(channel.ours, "x", 1), 1);
    await_event(child, EVFILT_PROC, ENDED, NOTE_EXIT, STATUS);
    cr_assert_eq(read(channel.ours, &byte, 1), 0);
}

Test(proc, an_exit_while_disabled_is_kept_and_wakes_a_waiter_when_enabled)
{
    pid_t child = start_stepper();
    struct waiter waiter;

    change(child, EVFILT_PROC, EV_ADD | EV_DISABLE | EV_DISPATCH, NOTE_EXIT, 0);
    finish(child, 'x');
    expect_quiet();
    wait_status(child);
    waiter_start(&waiter, kq);
    change(child, EVFILT_PROC, EV_ENABLE, NOTE_EXIT, 0);
    cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == STATUS);
}

Test(proc, procdesc_reports_the_exit_on_a_pidfd_until_that_is_closed)
{
    pid_t child = start_stepper();
    int pidfd = must(syscall(SYS_pidfd_open, child, 0));
    int closed = must(dup(pidfd));

    expect_failure(try_change(channel.ours, EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0), EINVAL);
    expect_failure(try_change(pidfd, EVFILT_PROCDESC, EV_ADD, NOTE_FORK, 0), EINVAL);
    change(pidfd, EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0);
    change(pidfd, EVFILT_PROCDESC, EV_ENABLE, NOTE_EXIT, 0);
    change(closed, EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0);
    close(closed);
    expect_quiet();
    finish(child, 'x');
    for (int i = 0; i < 3; i++) {
        expect_event(pidfd, EVFILT_PROCDESC, EV_EOF | EV_ONESHOT, NOTE_EXIT, STATUS);
        change(pidfd, EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0);
    }
    cr_assert_eq(wait_status(child), STATUS);
}

Test(proc, procdesc_leaves_the_pidfd_as_it_was_and_needs_nothing_from_proc)
{
    pid_t child = start_stepper();
    int pidfd = must(syscall(SYS_pidfd_open, child, 0));

    must(fcntl(pidfd, F_SETSIG, SIGUSR1));
    change(pidfd, EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0);
    cr_assert_eq(fcntl(pidfd, F_GETSIG), SIGUSR1);
    change(pidfd, EVFILT_PROCDESC, EV_DELETE, 0, 0);

    /* No file can be opened from here on. */
    limit_descriptors(1);
    change(pidfd, EVFILT_PROCDESC, EV_ADD, NOTE_EXITSTATUS, 0);
    finish(child, 'x');
    cr_assert(is_readable(kq));
    expect_event(pidfd, EVFILT_PROCDESC, EV_EOF | EV_ONESHOT, NOTE_EXITSTATUS, STATUS);
    cr_assert_not(is_readable(kq));
}

Test(proc, procdesc_shares_a_pidfd_with_read_and_wakes_a_waiter)
{
    pid_t child = start_stepper();
    int pidfd = must(syscall(SYS_pidfd_open, child, 0));
    struct waiter waiter;

    add(pidfd, EVFILT_READ, EV_DISABLE);
    waiter_start(&waiter, kq);
    change(pidfd, EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0);
    finish(child, 'x');
    cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == STATUS);
    change(pidfd, EVFILT_READ, EV_ENABLE, 0, 0);
    expect_event(pidfd, EVFILT_READ, 0, 0, ANY_DATA);
}

Test(proc, procdesc_without_note_exit_ends_in_silence)
{
    pid_t child = start_stepper();
    int pidfd = must(syscall(SYS_pidfd_open, child, 0));

    expect_failure(
        try_change(must(open("/proc/self", O_RDONLY)), EVFILT_PROCDESC, EV_ADD, NOTE_EXIT, 0),
        EINVAL);
    add(pidfd, EVFILT_PROCDESC, 0);
    finish(child, 'x');
    expect_quiet();
    cr_assert_not(is_readable(kq));
    expect_unregistered(pidfd, EVFILT_PROCDESC);
    expect_failure(try_change(pidfd, EVFILT_PROCDESC, EV_ADD, 0, 0), ESRCH);
}
