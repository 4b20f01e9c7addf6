/* A program that reads `data` bytes for each event, and stops at EV_EOF, has had everything. */
#include "support/support.h"

SUITE(read_end);

static const int modes[] = {0, EV_CLEAR, EV_ONESHOT, EV_DISPATCH};

Test(read_end, a_pty_master_gives_all_output)
{
    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct pair terminal = terminal_pair();
        size_t written = fill(terminal.ours);

        close(terminal.ours);
        cr_assert_gt(written, 4096);
        cr_assert_eq(read_to_eof(terminal.theirs, modes[i]), written);
    }
}

Test(read_end, a_datagram_socket_gives_every_message)
{
    const size_t sizes[] = {0, 3, 3, 0, 5};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        int ends[2];

        must(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends));
        for (int message = 0; message < COUNT_OF(sizes); message++)
            put(ends[1], sizes[message]);
        must(shutdown(ends[0], SHUT_RD));
        cr_assert_eq(read_to_eof(ends[0], modes[i]), 11);
    }
}

Test(read_end, a_seqpacket_sockets_count_covers_every_message)
{
    int ends[2];

    must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
    put(ends[1], 3);
    put(ends[1], 5);
    close(ends[1]);
    add(ends[0], EVFILT_READ, 0);
    expect_event(ends[0], EVFILT_READ, EV_EOF, 0, 8);
}

static int socket_with_urgent_byte_amid(size_t after)
{
    struct pair sockets = tcp_pair();

    cr_assert_eq(send(sockets.theirs, "abc!", 4, MSG_OOB), 4);
    put(sockets.theirs, after);
    close(sockets.theirs);
    await_poll(sockets.ours, POLLRDHUP);
    return sockets.ours;
}

Test(read_end, a_socket_gives_what_follows_an_urgent_byte)
{
    for (int i = 0; i < COUNT_OF(modes); i++) {
        cr_assert_eq(read_to_eof(socket_with_urgent_byte_amid(5), modes[i]), 3 + 5);
        cr_assert_eq(read_to_eof(socket_with_urgent_byte_amid(9000), modes[i]), 3 + 9000);
    }
}

Test(read_end, an_urgent_mark_is_remembered_once_its_byte_is_fetched)
{
    int fd = socket_with_urgent_byte_amid(5);
    struct kevent event;
    char byte;

    add(fd, EVFILT_READ, 0);
    cr_assert_eq(collect(kq, &event, 1), 1);
    cr_assert_eq(recv(fd, &byte, 1, MSG_OOB), 1);
    cr_assert_eq(read_to_eof(fd, 0), 3 + 5);
}
