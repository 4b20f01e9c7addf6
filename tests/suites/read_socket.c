#include "support/support.h"

SUITE(read_socket);

static struct pair (*const streams[])(void) = {tcp_pair, unix_pair};
#define FOR_EACH_STREAM(i) for (int i = 0; i < COUNT_OF(streams) && (kq = must(kqueue())); i++)

static void set_receive_mark(int fd, int mark)
{
    must(setsockopt(fd, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark)));
}

Test(read_socket, data_is_the_unread_byte_count)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        add(sockets.ours, EVFILT_READ, 0);
        expect_quiet();
        put(sockets.theirs, 7);
        await_event(sockets.ours, EVFILT_READ, 0, 0, 7);
        take(sockets.ours, 3);
        expect_event(sockets.ours, EVFILT_READ, 0, 0, 4);
    }
}

Test(read_socket, it_waits_for_so_rcvlowat)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        add(sockets.ours, EVFILT_READ, 0);
        set_receive_mark(sockets.ours, 10);
        put(sockets.theirs, 9);
        expect_quiet_for(10);
        put(sockets.theirs, 1);
        await_event(sockets.ours, EVFILT_READ, 0, 0, 10);
        expect_event(sockets.ours, EVFILT_READ, 0, 0, 10);
    }
}

Test(read_socket, a_unix_sockets_mark_raised_after_an_event_needs_another_add)
{
    struct pair sockets = unix_pair();

    add(sockets.ours, EVFILT_READ, 0);
    put(sockets.theirs, 1);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 1);
    set_receive_mark(sockets.ours, 10);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 1);
    add(sockets.ours, EVFILT_READ, 0);
    expect_quiet();
}

Test(read_socket, a_unix_sockets_raised_mark_is_found_without_another_add_in_time)
{
    struct pair sockets = unix_pair();
    struct kevent event;
    int early = 0;

    add(sockets.ours, EVFILT_READ, 0);
    put(sockets.theirs, 1);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 1);
    set_receive_mark(sockets.ours, 10);
    while (collect(kq, &event, 1) == 1)
        cr_assert_lt(++early, 256);
    put(sockets.theirs, 9);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 10);
}

Test(read_socket, note_lowat_is_a_threshold_for_this_registration_only)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        int mark;

        change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 10);
        put(sockets.theirs, 9);
        await_poll(sockets.ours, POLLIN);
        expect_quiet_for(5);
        cr_assert_not(is_readable(kq));
        put(sockets.theirs, 1);
        await_event(sockets.ours, EVFILT_READ, 0, 0, 10);
        expect_event(sockets.ours, EVFILT_READ, 0, 0, 10);
        take(sockets.ours, 1);
        expect_quiet();
        must(getsockopt(sockets.ours, SOL_SOCKET, SO_RCVLOWAT, &mark, &(socklen_t){sizeof(mark)}));
        cr_assert_eq(mark, 1);
    }
}

Test(read_socket, note_lowat_may_be_below_so_rcvlowat_or_0)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        set_receive_mark(sockets.ours, 100);
        change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 5);
        expect_quiet();
        put(sockets.theirs, 5);
        await_event(sockets.ours, EVFILT_READ, 0, 0, 5);
        drain(sockets.ours);
        change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 0);
        expect_event(sockets.ours, EVFILT_READ, 0, 0, 0);
    }
}

Test(read_socket, note_lowat_works_in_every_mode)
{
    const int modes[] = {EV_CLEAR, EV_ONESHOT, EV_DISPATCH};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct pair sockets = unix_pair();
        put(sockets.theirs, 2);
        change(sockets.ours, EVFILT_READ, EV_ADD | modes[i], NOTE_LOWAT, 3);
        expect_quiet();
        put(sockets.theirs, 1);
        expect_event(sockets.ours, EVFILT_READ, modes[i], 0, 3);
        expect_quiet();
        change(sockets.ours, EVFILT_READ, EV_ADD | EV_ENABLE | modes[i], NOTE_LOWAT, 3);
        expect_event(sockets.ours, EVFILT_READ, modes[i], 0, 3);
        expect_quiet();
    }
}

Test(read_socket, the_end_fires_whatever_the_threshold_or_the_unread_bytes)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 1 << 30);
        put(sockets.theirs, 5);
        expect_quiet_for(5);
        must(shutdown(sockets.theirs, SHUT_WR));
        await_event(sockets.ours, EVFILT_READ, EV_EOF, 0, 5);
    }
}

Test(read_socket, a_local_shutdown_of_reading_is_an_end)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        add(sockets.ours, EVFILT_READ, 0);
        must(shutdown(sockets.ours, SHUT_RD));
        expect_event(sockets.ours, EVFILT_READ, EV_EOF, 0, 0);
    }
}

Test(read_socket, the_end_is_permanent)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        add(sockets.ours, EVFILT_READ, 0);
        close(sockets.theirs);
        for (int call = 0; call < 3; call++)
            await_event(sockets.ours, EVFILT_READ, EV_EOF, 0, 0);
        change(sockets.ours, EVFILT_READ, EV_DELETE, 0, 0);
    }
}

static void expect_error_until_fetched(int fd, int filter, int error)
{
    unsigned int inferred = has_whole_tcp_info() ? (unsigned int)error : ECONNRESET;

    kq = must(kqueue());
    add(fd, filter, 0);
    await_event(fd, filter, EV_EOF, inferred, ANY_DATA);
    expect_event(fd, filter, EV_EOF, inferred, ANY_DATA);
    cr_assert_eq(pending_error(fd), error);
    expect_event(fd, filter, EV_EOF, 0, ANY_DATA);
}

Test(read_socket, the_error_is_reported_and_not_consumed)
{
    for (int filter = EVFILT_WRITE; filter <= EVFILT_READ; filter++) {
        struct pair accepted = tcp_pair();
        struct pair connected = tcp_pair();

        reset(accepted.theirs);
        await_poll(accepted.ours, POLLERR);
        expect_error_until_fetched(accepted.ours, filter, ECONNRESET);
        reset(connected.ours);
        await_poll(connected.theirs, POLLERR);
        expect_error_until_fetched(connected.theirs, filter, ECONNRESET);
        expect_error_until_fetched(refused_socket(), filter, ECONNREFUSED);
    }
}

Test(read_socket, a_unix_peer_that_leaves_bytes_unread_is_a_plain_close)
{
    struct pair sockets = unix_pair();

    put(sockets.ours, 1);
    close(sockets.theirs);
    add(sockets.ours, EVFILT_READ, 0);
    expect_event(sockets.ours, EVFILT_READ, EV_EOF, 0, 0);
    cr_assert_eq(pending_error(sockets.ours), ECONNRESET, "as Linux has it");
}

Test(read_socket, a_refused_datagram_fires_without_eof_until_fetched)
{
    struct sockaddr_in address;
    int deaf = bound_socket(SOCK_DGRAM, &address);
    int fd = connecting_socket(SOCK_DGRAM, &address);

    close(deaf);
    put(fd, 1);
    add(fd, EVFILT_READ, 0);
    await_event(fd, EVFILT_READ, 0, 0, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 0);

    int writer = must(kqueue());
    change_on(writer, fd, EVFILT_WRITE, EV_ADD, 0, 0);
    expect_event_on(writer, fd, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
    cr_assert_eq(pending_error(fd), ECONNREFUSED);
    expect_quiet();
}

Test(read_socket, a_socket_is_silent_until_it_is_connected_and_has_data)
{
    struct sockaddr_in address;
    int listener = tcp_listener(&address);
    int fd = must(socket(AF_INET, SOCK_STREAM, 0));

    add(fd, EVFILT_READ, 0);
    add(must(socket(AF_UNIX, SOCK_STREAM, 0)), EVFILT_READ, 0);
    expect_quiet_for(10);
    must(connect(fd, (struct sockaddr *)&address, sizeof(address)));
    expect_quiet();
    await_poll(listener, POLLIN);
    put(must(accept(listener, NULL, NULL)), 2);
    await_event(fd, EVFILT_READ, 0, 0, 2);
    expect_event(fd, EVFILT_READ, 0, 0, 2);
}

static void expect_backlog_to_count_down(int listener)
{
    bool is_counted = has_whole_tcp_info();
    struct kevent event = {0};

    while (is_counted && event.data < 3)
        event = await_event(listener, EVFILT_READ, 0, 0, POSITIVE_DATA);
    for (int waiting = 3; waiting > 0; waiting--) {
        await_event(listener, EVFILT_READ, 0, 0, is_counted ? waiting : 1);
        must(accept(listener, NULL, NULL));
    }
    expect_quiet();
}

Test(read_socket, a_listeners_data_is_the_connections_waiting)
{
    struct sockaddr_in address;
    int listener = bound_socket(SOCK_STREAM, &address);

    change(listener, EVFILT_READ, EV_ADD, NOTE_LOWAT, 100);
    expect_quiet();
    must(listen(listener, 50));
    expect_quiet();
    for (int i = 0; i < 3; i++)
        connecting_socket(SOCK_STREAM, &address);
    expect_backlog_to_count_down(listener);
}

Test(read_socket, a_unix_listener_reports_one_connection_at_a_time)
{
    int listener = unix_listener("socket");

    add(listener, EVFILT_READ, 0);
    for (int i = 0; i < 3; i++)
        connect_unix(must(socket(AF_UNIX, SOCK_STREAM, 0)), "socket");
    for (int i = 0; i < 3; i++) {
        expect_event(listener, EVFILT_READ, 0, 0, 1);
        must(accept(listener, NULL, NULL));
    }
    expect_quiet();
}

Test(read_socket, note_lowat_holds_no_datagram_back)
{
    struct sockaddr_in address;
    int fd = bound_socket(SOCK_DGRAM, &address);
    int sender = connecting_socket(SOCK_DGRAM, &address);

    change(fd, EVFILT_READ, EV_ADD, NOTE_LOWAT, 10);
    expect_quiet();
    for (int i = 0; i < 4; i++)
        put(sender, 3);
    await_event(fd, EVFILT_READ, 0, 0, 3);
}

Test(read_socket, note_lowat_does_not_wait_behind_an_urgent_mark)
{
    struct pair sockets = tcp_pair();

    change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 10);
    cr_assert_eq(send(sockets.theirs, "abc!", 4, MSG_OOB), 4);
    put(sockets.theirs, 20);
    await_poll(sockets.ours, POLLPRI);
    expect_event(sockets.ours, EVFILT_READ, EV_OOBAND, 0, 3);
}

Test(read_socket, a_datagram_sockets_data_is_the_size_of_the_first)
{
    struct sockaddr_in address;
    int fd = bound_socket(SOCK_DGRAM, &address);
    int sender = connecting_socket(SOCK_DGRAM, &address);
    const size_t sizes[] = {3, 5, 0};
    char buffer[8];

    add(fd, EVFILT_READ, 0);
    for (int i = 0; i < COUNT_OF(sizes); i++)
        put(sender, sizes[i]);
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        await_event(fd, EVFILT_READ, 0, 0, (int64_t)sizes[i]);
        cr_assert_eq(recv(fd, buffer, sizeof(buffer), 0), (ssize_t)sizes[i]);
    }
    expect_quiet();
}

Test(read_socket, under_clear_each_arrival_and_the_end_report_once)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        add(sockets.ours, EVFILT_READ, EV_CLEAR);
        put(sockets.theirs, 5);
        await_event(sockets.ours, EVFILT_READ, EV_CLEAR, 0, 5);
        take(sockets.ours, 2);
        expect_quiet();
        close(sockets.theirs);
        await_event(sockets.ours, EVFILT_READ, EV_CLEAR | EV_EOF, 0, 3);
        expect_quiet();
    }
}

Test(read_socket, a_read_edge_raises_no_write_edge)
{
    FOR_EACH_STREAM (i) {
        struct pair sockets = streams[i]();
        add(sockets.ours, EVFILT_READ, EV_CLEAR);
        add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
        expect_event(sockets.ours, EVFILT_WRITE, EV_CLEAR, 0, POSITIVE_DATA);
        put(sockets.theirs, 1);
        await_event(sockets.ours, EVFILT_READ, EV_CLEAR, 0, 1);
        expect_quiet();
    }
}

Test(read_socket, an_urgent_byte_does_not_hide_the_data_behind_it)
{
    struct pair sockets = tcp_pair();

    cr_assert_eq(send(sockets.theirs, "!", 1, MSG_OOB), 1);
    put(sockets.theirs, 5);
    must(shutdown(sockets.theirs, SHUT_WR));
    await_poll(sockets.ours, POLLRDHUP);
    add(sockets.ours, EVFILT_READ, 0);
    expect_event(sockets.ours, EVFILT_READ, EV_EOF | EV_OOBAND, 0, 5);
    take(sockets.ours, 5);
}

Test(read_socket, urgent_data_alone_fires_only_with_ev_ooband)
{
    struct pair sockets = tcp_pair();
    int plain = must(kqueue());
    char byte;

    change_on(plain, sockets.ours, EVFILT_READ, EV_ADD, 0, 0);
    add(sockets.ours, EVFILT_READ, EV_OOBAND);
    expect_quiet();
    cr_assert_eq(send(sockets.theirs, "!", 1, MSG_OOB), 1);
    await_event(sockets.ours, EVFILT_READ, EV_OOBAND, 0, 0);
    expect_quiet_on(plain);
    cr_assert_not(is_readable(plain));
    cr_assert_eq(recv(sockets.ours, &byte, 1, MSG_OOB), 1);
    expect_quiet();
    put(sockets.theirs, 2);
    await_event(sockets.ours, EVFILT_READ, 0, 0, 2);
    expect_event_on(plain, sockets.ours, EVFILT_READ, 0, 0, 2);
}

Test(read_socket, except_reports_urgent_data_apart_from_reading)
{
    struct pair sockets = tcp_pair();
    char byte;

    change(sockets.ours, EVFILT_EXCEPT, EV_ADD, NOTE_OOB, 0);
    put(sockets.theirs, 2);
    await_poll(sockets.ours, POLLIN);
    expect_quiet();
    cr_assert_eq(send(sockets.theirs, "!", 1, MSG_OOB), 1);
    await_poll(kq, POLLIN);
    for (int call = 0; call < 2; call++)
        expect_event(sockets.ours, EVFILT_EXCEPT, 0, NOTE_OOB, 2);
    cr_assert_eq(recv(sockets.ours, &byte, 1, MSG_OOB), 1);
    expect_quiet();

    reset(sockets.theirs);
    expect_quiet_for(10);
    cr_assert_not(is_readable(kq));
    expect_failure(try_change(make_file("file", 0), EVFILT_EXCEPT, EV_ADD, NOTE_OOB, 0), EINVAL);
}

Test(read_socket, except_works_in_every_mode)
{
    const int modes[] = {EV_CLEAR, EV_ONESHOT, EV_DISPATCH};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct pair sockets = tcp_pair();
        change(sockets.ours, EVFILT_EXCEPT, EV_ADD | modes[i], NOTE_OOB, 0);
        cr_assert_eq(send(sockets.theirs, "!", 1, MSG_OOB), 1);
        await_event(sockets.ours, EVFILT_EXCEPT, modes[i], NOTE_OOB, 0);
        expect_quiet();
    }
}

Test(read_socket, an_add_after_a_delete_sees_a_mark_that_was_raised_between)
{
    struct pair sockets = unix_pair();
    const int mark = 100;

    add(sockets.ours, EVFILT_READ, 0);
    change(sockets.ours, EVFILT_READ, EV_DELETE, 0, 0);
    must(setsockopt(sockets.ours, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark)));
    add(sockets.ours, EVFILT_READ, 0);
    put(sockets.theirs, 1);
    expect_quiet();
    put(sockets.theirs, 99);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 100);
}

Test(read_socket, a_one_shot_reader_comes_to_see_a_raised_mark)
{
    struct pair sockets = unix_pair();
    struct kevent event;
    int events = 0;

    put(sockets.theirs, 10);
    do {
        cr_assert_leq(events, 257);
        if (events++ == 1)
            set_receive_mark(sockets.ours, 100);
        add(sockets.ours, EVFILT_READ, EV_ONESHOT);
    } while (collect(kq, &event, 1) == 1);
    put(sockets.theirs, 90);
    expect_event(sockets.ours, EVFILT_READ, EV_ONESHOT, 0, 100);
}
