/* Each filter's add, modify, collect and delete, with every call failing in turn. */
#include "stress/trial.h"

#include <sys/eventfd.h>
#include <sys/syscall.h>

SUITE(fault_filters);

SCENARIO(fault_filters, read_in_each_mode)
{
    const int modes[] = {0, EV_CLEAR, EV_DISPATCH, EV_ONESHOT};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct pair pair = i % 2 ? pipe_pair() : unix_pair();

        insist_on_add(pair.ours, EVFILT_READ, modes[i] | EV_DISABLE, 0, 0);
        put(pair.theirs, 3);
        insist_on_change(pair.ours, EVFILT_READ, EV_ENABLE, 0, 0);
        require(require_event(pair.ours, EVFILT_READ).data == 3);
        if (modes[i] != EV_ONESHOT)
            insist_on_delete(pair.ours, EVFILT_READ);

        insist_on_add(pair.ours, EVFILT_READ, EV_ONESHOT, 0, 0);
        require(require_event(pair.ours, EVFILT_READ).data == 3);
    }
}

SCENARIO(fault_filters, read_to_a_mark_and_to_the_end)
{
    struct pair sockets = unix_pair();

    insist_on_add(sockets.ours, EVFILT_READ, EV_CLEAR, NOTE_LOWAT, 10);
    put(sockets.theirs, 9);
    require_quiet();
    put(sockets.theirs, 1);
    require(require_event(sockets.ours, EVFILT_READ).data == 10);
    insist_on_change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 20);
    require_quiet();
    close(sockets.theirs);
    require(require_event(sockets.ours, EVFILT_READ).flags & EV_EOF);
}

SCENARIO(fault_filters, read_what_is_counted_elsewhere)
{
    int counter = eventfd(5, EFD_CLOEXEC);
    int client = socket(AF_UNIX, SOCK_STREAM, 0);

    insist_on_add(counter, EVFILT_READ, EV_CLEAR, 0, 0);
    int64_t count = require_event(counter, EVFILT_READ).data;
    require(count == 5 || (count == 1 && has_met_fault()));

    unlink("listener");
    int listener = unix_listener("listener");
    insist_on_add(listener, EVFILT_READ, EV_DISPATCH, 0, 0);
    connect_unix(client, "listener");
    require(require_event(listener, EVFILT_READ).data == 1);
}

SCENARIO(fault_filters, read_a_nested_kqueue)
{
    int inner;
    int result;

    insist(inner, kqueue());
    insist_on_add(inner, EVFILT_READ, EV_DISPATCH, 0, 0);
    insist(result, submit(inner, make_change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0)));
    require(require_event(inner, EVFILT_READ).data == 1);
    insist_on_change(inner, EVFILT_READ, EV_ENABLE, 0, 0);
    require_event(inner, EVFILT_READ);
    insist_on_delete(inner, EVFILT_READ);
    close(inner);
}

SCENARIO(fault_filters, read_a_growing_file)
{
    int file = make_file("file", 2);

    insist_on_add(file, EVFILT_READ, EV_CLEAR, 0, 0);
    require(require_event(file, EVFILT_READ).data == 2);
    take(file, 2);
    insist_on_change(file, EVFILT_READ, EV_ADD, 0, 0);
    require(pwrite(file, "abc", 3, 2) == 3);
    require(require_event(file, EVFILT_READ).data == 3);
    insist_on_delete(file, EVFILT_READ);
}

SCENARIO(fault_filters, write_when_room_comes)
{
    struct pair sockets = unix_pair();
    int file = make_file("file", 0);

    fill(sockets.ours);
    insist_on_add(sockets.ours, EVFILT_WRITE, EV_DISPATCH, 0, 0);
    require_quiet();
    /* Linux gives no edge for this mark, so the library needs its timer. */
    insist_on_change(sockets.ours, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 4096);
    require_quiet();
    drain(sockets.theirs);
    require(require_event(sockets.ours, EVFILT_WRITE).data >= 4096);
    insist_on_delete(sockets.ours, EVFILT_WRITE);

    insist_on_add(file, EVFILT_WRITE, EV_ONESHOT, 0, 0);
    require_event(file, EVFILT_WRITE);
}

SCENARIO(fault_filters, except)
{
    struct pair sockets = tcp_pair();

    insist_on_add(sockets.ours, EVFILT_EXCEPT, EV_DISPATCH, NOTE_OOB, 0);
    require(send(sockets.theirs, "!", 1, MSG_OOB) == 1);
    require(require_event(sockets.ours, EVFILT_EXCEPT).fflags == NOTE_OOB);
    insist_on_change(sockets.ours, EVFILT_EXCEPT, EV_ENABLE, NOTE_OOB, 0);
    require(require_event(sockets.ours, EVFILT_EXCEPT).fflags == NOTE_OOB);
    insist_on_delete(sockets.ours, EVFILT_EXCEPT);
    reset(sockets.theirs);
}

SCENARIO(fault_filters, timer)
{
    insist_on_add(1, EVFILT_TIMER, EV_ONESHOT, 0, AN_HOUR);
    insist_on_add(2, EVFILT_TIMER, EV_DISPATCH, 0, 1);
    require(require_event(2, EVFILT_TIMER).data > 0);
    insist_on_delete(2, EVFILT_TIMER);
    insist_on_change(1, EVFILT_TIMER, EV_ADD, 0, 1);
    require(require_event(1, EVFILT_TIMER).data == 1);
}

SCENARIO(fault_filters, timers_that_outgrow_their_tables)
{
    enum { TIMERS = 130 };

    for (int ident = 0; ident < TIMERS; ident++)
        insist_on_add(ident, EVFILT_TIMER, EV_ONESHOT, 0, AN_HOUR + ident);
    for (int ident = 1; ident < TIMERS; ident++)
        insist_on_delete(ident, EVFILT_TIMER);
    insist_on_change(0, EVFILT_TIMER, EV_ADD, 0, 0);
    require_event(0, EVFILT_TIMER);
}

SCENARIO(fault_filters, user)
{
    insist_on_add(1, EVFILT_USER, EV_CLEAR, NOTE_FFCOPY | 1, 0);
    insist_on_change(1, EVFILT_USER, 0, NOTE_TRIGGER | NOTE_FFOR | 2, 0);
    require(require_event(1, EVFILT_USER).fflags == 3);
    insist_on_delete(1, EVFILT_USER);
}

SCENARIO(fault_filters, signals_ignored_and_blocked)
{
    struct sigaction action;
    sigset_t blocked;

    signal(SIGUSR1, SIG_IGN);
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);

    insist_on_add(SIGUSR1, EVFILT_SIGNAL, 0, 0, 0);
    kill(getpid(), SIGUSR1);
    insist_on_add(SIGUSR2, EVFILT_SIGNAL, 0, 0, 0);
    insist_on_change(SIGUSR1, EVFILT_SIGNAL, EV_ENABLE, 0, 0);
    require(require_event(SIGUSR1, EVFILT_SIGNAL).data == 1);
    insist_on_delete(SIGUSR1, EVFILT_SIGNAL);
    kill(getpid(), SIGUSR2);
    require(require_event(SIGUSR2, EVFILT_SIGNAL).data == 1);
    require(sigaction(SIGUSR1, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
}

SCENARIO(fault_filters, vnode_of_a_file)
{
    int file = make_file("file", 0);

    insist_on_add(file, EVFILT_VNODE, EV_CLEAR, NOTE_WRITE, 0);
    put(file, 1);
    require(require_event(file, EVFILT_VNODE).fflags == (NOTE_WRITE | NOTE_EXTEND));
    while (was_refused(try_change(file, EVFILT_VNODE, EV_ADD, NOTE_DELETE | NOTE_RENAME, 0))) {
        /* A change that fails leaves the old mask at work. */
        put(file, 1);
        require(require_event(file, EVFILT_VNODE).fflags & NOTE_WRITE);
    }
    require(unlink("file") == 0);
    require(require_event(file, EVFILT_VNODE).fflags == NOTE_DELETE);
    insist_on_delete(file, EVFILT_VNODE);
}

SCENARIO(fault_filters, vnode_of_a_directory)
{
    require(mkdir("directory", 0700) == 0 || errno == EEXIST);
    int directory = open("directory", O_RDONLY | O_CLOEXEC);

    insist_on_add(directory, EVFILT_VNODE, EV_CLEAR, NOTE_DELETE | NOTE_RENAME, 0);
    require(rename("directory", "renamed") == 0);
    require(require_event(directory, EVFILT_VNODE).fflags == NOTE_RENAME);
    require(rmdir("renamed") == 0);
    require(require_event(directory, EVFILT_VNODE).fflags == NOTE_DELETE);
}

SCENARIO(fault_filters, fs)
{
    /* Disabled, because the machine's mounts are not ours to keep still. */
    insist_on_add(0, EVFILT_FS, EV_DISABLE, 0, 0);
    insist_on_change(0, EVFILT_FS, EV_ADD, VQ_MOUNT, 0);
    require_quiet();
    insist_on_delete(0, EVFILT_FS);
}

static void wait_to_be_killed(void)
{
    pause();
}

static void watch_until_killed(pid_t child, uintptr_t ident, int filter, unsigned int notes)
{
    insist_on_add(ident, filter, 0, NOTE_EXIT, 0);
    insist_on_delete(ident, filter);
    insist_on_add(ident, filter, 0, 0, 0);
    insist_on_change(ident, filter, EV_ADD, notes, 0);
    kill(child, SIGKILL);

    struct kevent event = require_event(ident, filter);
    require(event.fflags == NOTE_EXIT && event.data == SIGKILL);
    require(wait_status(child) == SIGKILL);
}

SCENARIO(fault_filters, proc)
{
    pid_t child = start_child(wait_to_be_killed);
    watch_until_killed(child, child, EVFILT_PROC, NOTE_EXIT);
}

SCENARIO(fault_filters, procdesc)
{
    pid_t child = start_child(wait_to_be_killed);
    watch_until_killed(child, syscall(SYS_pidfd_open, child, 0), EVFILT_PROCDESC, NOTE_EXIT);
}

static void fork_and_exit(void)
{
    insist_on_add(getpid(), EVFILT_PROC, 0, NOTE_FORK, 0);
    pid_t child = start_child(wait_to_be_killed);
    require(require_event(getpid(), EVFILT_PROC).fflags == NOTE_FORK);
    watch_until_killed(child, child, EVFILT_PROC, NOTE_EXIT | NOTE_EXEC);
    insist_on_delete(getpid(), EVFILT_PROC);
}

Test(fault_filters, proc_through_the_connector)
{
    needs(try_change(getpid(), EVFILT_PROC, EV_ADD, NOTE_FORK, 0) == 0, "no process connector");
    change(getpid(), EVFILT_PROC, EV_DELETE, 0, 0);
    fail_each_call_of(fork_and_exit);
}
