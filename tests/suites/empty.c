#include "support/support.h"

#include <sys/eventfd.h>

SUITE(empty);

Test(empty, it_fires_when_all_that_was_sent_has_been_taken)
{
    const int modes[] = {0, EV_CLEAR, EV_ONESHOT, EV_DISPATCH};

    for (int i = 0; i < 2 * COUNT_OF(modes); i++) {
        struct pair sockets = i % 2 ? tcp_pair() : unix_pair();
        int mode = modes[i / 2];
        size_t left = fill(sockets.ours);

        kq = must(kqueue());
        add(sockets.ours, EVFILT_EMPTY, mode);
        expect_quiet_for(5);
        for (; left > 0; left -= drain(sockets.theirs))
            await_poll(sockets.theirs, POLLIN);
        await_event(sockets.ours, EVFILT_EMPTY, mode, 0, 0);
        if (mode == 0)
            expect_event(sockets.ours, EVFILT_EMPTY, mode, 0, 0);
        else
            expect_quiet();
    }
}

Test(empty, under_clear_it_fires_again_after_each_write)
{
    for (int i = 0; i < 2; i++) {
        struct pair sockets = i ? tcp_pair() : unix_pair();

        add(sockets.ours, EVFILT_EMPTY, EV_CLEAR);
        for (int round = 0; round < 3; round++) {
            await_event(sockets.ours, EVFILT_EMPTY, EV_CLEAR, 0, 0);
            expect_quiet();
            put(sockets.ours, 1);
            await_poll(sockets.theirs, POLLIN);
            take(sockets.theirs, 1);
        }
        close(sockets.ours);
    }
}

Test(empty, a_writable_socket_with_a_byte_unread_is_silent)
{
    struct pair sockets = unix_pair();

    add(sockets.ours, EVFILT_EMPTY, 0);
    expect_event(sockets.ours, EVFILT_EMPTY, 0, 0, 0);
    put(sockets.ours, 1);
    expect_quiet_for(5);
    cr_assert_not(is_readable(kq));
    close(sockets.theirs);
    expect_event(sockets.ours, EVFILT_EMPTY, 0, 0, 0);
}

Test(empty, a_reset_empties_the_buffer)
{
    struct pair sockets = tcp_pair();

    fill(sockets.ours);
    add(sockets.ours, EVFILT_EMPTY, 0);
    reset(sockets.theirs);
    await_event(sockets.ours, EVFILT_EMPTY, 0, 0, 0);
}

Test(empty, a_listener_always_fires)
{
    struct sockaddr_in address;
    int listener = tcp_listener(&address);

    add(listener, EVFILT_EMPTY, 0);
    expect_event(listener, EVFILT_EMPTY, 0, 0, 0);
    expect_event(listener, EVFILT_EMPTY, 0, 0, 0);
}

Test(empty, only_a_socket_takes_it)
{
    const int fds[] = {pipe_pair().theirs, make_file("file", 0), terminal_pair().ours,
                       must(eventfd(0, 0))};

    for (int i = 0; i < COUNT_OF(fds); i++)
        expect_failure(try_change(fds[i], EVFILT_EMPTY, EV_ADD, 0, 0), EINVAL);
    close(fds[0]);
    expect_failure(try_change(fds[0], EVFILT_EMPTY, EV_ADD, 0, 0), EBADF);
}
