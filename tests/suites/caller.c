/* On BSD kevent() is a system call, so it asks nothing of its caller and leaves no trace. */
#include "support/support.h"

#include <sys/epoll.h>

SUITE(caller);

static void wait_to_be_killed(void)
{
    pause();
}

Test(caller, every_filter_works_with_no_descriptors_allowed)
{
    for (int limit = 0; limit < 3; limit++) {
        struct pair sockets = unix_pair();
        struct pair full = unix_pair();
        pid_t child = start_child(wait_to_be_killed);
        int file = make_file("file", 0);
        int inner = must(kqueue());

        kq = must(kqueue());
        fill(full.ours);
        signal(SIGHUP, SIG_IGN);
        add(SIGHUP, EVFILT_SIGNAL, 0);
        add(inner, EVFILT_READ, EV_ONESHOT);
        add(full.ours, EVFILT_WRITE, EV_ONESHOT);
        change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_WRITE, 0);
        change(child, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
        change(1, EVFILT_TIMER, EV_ADD | EV_ONESHOT | EV_DISABLE, 0, 1);
        limit_descriptors(limit);

        expect_quiet_for(3);
        change(1, EVFILT_TIMER, EV_ADD | EV_ENABLE, 0, 5);
        await_event(1, EVFILT_TIMER, EV_ONESHOT | EV_CLEAR, 0, 1);
        drain(full.theirs);
        await_event(full.ours, EVFILT_WRITE, EV_ONESHOT, 0, POSITIVE_DATA);
        raise(SIGHUP);
        await_event(SIGHUP, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
        put(file, 1);
        await_event(file, EVFILT_VNODE, EV_CLEAR, NOTE_WRITE | NOTE_EXTEND, 0);
        kill(child, SIGKILL);
        await_event(child, EVFILT_PROC, EV_EOF | EV_ONESHOT | EV_CLEAR, NOTE_EXIT, SIGKILL);
        change_on(inner, full.ours, EVFILT_WRITE, EV_ADD, 0, 0);
        await_event(inner, EVFILT_READ, EV_ONESHOT, 0, 1);

        change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 2);
        put(sockets.theirs, 3);
        await_event(sockets.ours, EVFILT_READ, 0, 0, 3);
        await_event(sockets.ours, EVFILT_READ, 0, 0, 3);
        take(sockets.ours, 3);
        expect_quiet();
        close(sockets.theirs);
        await_event(sockets.ours, EVFILT_READ, EV_EOF, 0, 0);
        await_event(sockets.ours, EVFILT_READ, EV_EOF, 0, 0);
        limit_descriptors(256);
        wait_status(child);
    }
}

Test(caller, an_epoll_that_is_no_longer_registered_can_watch_the_kqueue)
{
    struct epoll_event readable = {.events = EPOLLIN};
    int deleted = must(epoll_create1(0));
    int fired = must(epoll_create1(0));

    add(deleted, EVFILT_READ, 0);
    change(deleted, EVFILT_READ, EV_DELETE, 0, 0);
    must(epoll_ctl(deleted, EPOLL_CTL_ADD, kq, &readable));

    struct pair pipe = pipe_pair();
    put(pipe.theirs, 1);
    must(epoll_ctl(fired, EPOLL_CTL_ADD, pipe.ours, &readable));
    add(fired, EVFILT_READ, EV_ONESHOT);
    expect_event(fired, EVFILT_READ, EV_ONESHOT, 0, 1);
    must(epoll_ctl(fired, EPOLL_CTL_ADD, kq, &readable));
}
