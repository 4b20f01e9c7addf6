#include "support/support.h"

#include <sys/eventfd.h>

SUITE(write);

static int send_buffer_size(int fd)
{
    int size;
    must(getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &(socklen_t){sizeof(size)}));
    return size;
}

/* TCP frees space for a while after the writer is first refused. */
static void fill_for_good(int fd)
{
    struct pollfd entry = {.fd = fd, .events = POLLOUT};

    must(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){32768}, sizeof(int)));
    do
        fill(fd);
    while (poll(&entry, 1, 100) == 1);
}

Test(write, data_is_the_free_send_space)
{
    struct pair sockets = unix_pair();
    int size = send_buffer_size(sockets.ours);

    add(sockets.ours, EVFILT_WRITE, 0);
    expect_event(sockets.ours, EVFILT_WRITE, 0, 0, size);
    put(sockets.ours, 10000);
    cr_assert_leq(expect_event(sockets.ours, EVFILT_WRITE, 0, 0, POSITIVE_DATA).data, size - 10000);
    fill(sockets.ours);
    expect_quiet();
    drain(sockets.theirs);
    expect_event(sockets.ours, EVFILT_WRITE, 0, 0, size);
}

Test(write, a_full_tcp_socket_fires_once_the_peer_reads)
{
    struct pair sockets = tcp_pair();

    add(sockets.ours, EVFILT_WRITE, 0);
    expect_event(sockets.ours, EVFILT_WRITE, 0, 0, send_buffer_size(sockets.ours));
    fill_for_good(sockets.ours);
    expect_quiet();
    drain(sockets.theirs);
    await_event(sockets.ours, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(write, without_note_lowat_the_threshold_is_linuxs)
{
    struct pair sockets = unix_pair();

    while (poll(&(struct pollfd){.fd = sockets.ours, .events = POLLOUT}, 1, 0) == 1)
        put(sockets.ours, 4096);
    add(sockets.ours, EVFILT_WRITE, 0);
    expect_quiet();
    change(sockets.ours, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 2048);
    cr_assert_geq(expect_event(sockets.ours, EVFILT_WRITE, 0, 0, POSITIVE_DATA).data, 2048);
}

Test(write, note_lowat_holds_the_event_back_until_there_is_that_much_space)
{
    const int modes[] = {0, EV_CLEAR, EV_ONESHOT};

    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct pair sockets = unix_pair();
        int size = send_buffer_size(sockets.ours);

        kq = must(kqueue());
        put(sockets.ours, 1000);
        change(sockets.ours, EVFILT_WRITE, EV_ADD | modes[i], NOTE_LOWAT, size);
        expect_quiet_for(10);
        drain(sockets.theirs);
        expect_event(sockets.ours, EVFILT_WRITE, modes[i], 0, size);
        if (modes[i] != 0)
            expect_quiet();
    }
}

Test(write, space_that_grows_without_a_word_from_linux_wakes_a_waiter)
{
    struct pair sockets = tcp_pair();
    struct waiter waiter;

    must(setsockopt(sockets.ours, SOL_SOCKET, SO_SNDBUF, &(int){8192}, sizeof(int)));
    change(sockets.ours, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 60000);
    waiter_start(&waiter, kq);
    must(setsockopt(sockets.ours, SOL_SOCKET, SO_SNDBUF, &(int){65536}, sizeof(int)));
    cr_assert_eq(waiter_join(&waiter), 1);
    cr_assert_geq(waiter.event.data, 60000);
}

Test(write, a_stream_fires_only_once_connected_and_a_datagram_socket_at_once)
{
    struct sockaddr_in address;
    int tcp = must(socket(AF_INET, SOCK_STREAM, 0));
    int local = must(socket(AF_UNIX, SOCK_STREAM, 0));
    int udp = must(socket(AF_INET, SOCK_DGRAM, 0));

    tcp_listener(&address);
    unix_listener("socket");
    add(tcp, EVFILT_WRITE, EV_ONESHOT);
    add(local, EVFILT_WRITE, EV_DISPATCH);
    expect_quiet_for(10);
    must(connect(tcp, (struct sockaddr *)&address, sizeof(address)));
    expect_event(tcp, EVFILT_WRITE, EV_ONESHOT, 0, POSITIVE_DATA);
    connect_unix(local, "socket");
    expect_event(local, EVFILT_WRITE, EV_DISPATCH, 0, POSITIVE_DATA);
    add(udp, EVFILT_WRITE, 0);
    expect_event(udp, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(write, a_unix_socket_connecting_makes_the_kqueue_readable)
{
    int local = must(socket(AF_UNIX, SOCK_STREAM, 0));

    unix_listener("socket");
    add(local, EVFILT_WRITE, EV_CLEAR);
    expect_quiet_for(5);
    connect_unix(local, "socket");
    await_poll(kq, POLLIN);
    expect_event(local, EVFILT_WRITE, EV_CLEAR, 0, POSITIVE_DATA);
    expect_quiet();
}

Test(write, a_reset_fires_with_eof_regardless_of_space)
{
    struct pair sockets = tcp_pair();

    fill_for_good(sockets.ours);
    add(sockets.ours, EVFILT_WRITE, 0);
    reset(sockets.theirs);
    await_event(sockets.ours, EVFILT_WRITE, EV_EOF, ECONNRESET, ANY_DATA);
}

Test(write, a_local_shutdown_of_writing_looks_writable)
{
    const int fds[] = {tcp_pair().ours, unix_pair().ours};

    for (int i = 0; i < COUNT_OF(fds); i++) {
        must(shutdown(fds[i], SHUT_WR));
        add(fds[i], EVFILT_WRITE, EV_ONESHOT);
        expect_event(fds[i], EVFILT_WRITE, EV_ONESHOT, 0, POSITIVE_DATA);
    }
}

Test(write, a_local_shutdown_is_eof_where_there_is_no_room)
{
    int full = tcp_pair().ours;
    int local = unix_pair().ours;

    fill_for_good(full);
    add(full, EVFILT_WRITE, EV_ONESHOT);
    must(shutdown(full, SHUT_WR));
    expect_event(full, EVFILT_WRITE, EV_ONESHOT | EV_EOF, 0, ANY_DATA);

    change(local, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 1 << 30);
    expect_quiet();
    must(shutdown(local, SHUT_WR));
    await_event(local, EVFILT_WRITE, EV_EOF, 0, ANY_DATA);
}

Test(write, a_local_shutdown_is_eof_on_a_full_unix_socket)
{
    int fd = unix_pair().ours;
    struct waiter waiter;

    needs(linkage().sees_close, "only an override sees it");
    fill(fd);
    add(fd, EVFILT_WRITE, 0);
    waiter_start(&waiter, kq);
    must(shutdown(fd, SHUT_WR));
    cr_assert_eq(waiter_join(&waiter), 1);
    cr_assert_eq(waiter.event.flags, EV_EOF);
    expect_event(fd, EVFILT_WRITE, EV_EOF, 0, ANY_DATA);

    kq = must(kqueue());
    add(fd, EVFILT_WRITE, EV_CLEAR);
    expect_event(fd, EVFILT_WRITE, EV_CLEAR | EV_EOF, 0, ANY_DATA);
    expect_quiet();

    /* The next socket with that number starts afresh. */
    int next = unix_pair().ours;
    fill(next);
    must(dup2(next, fd));
    add(fd, EVFILT_WRITE, 0);
    expect_quiet();
}

Test(write, a_peers_close_is_eof_on_a_unix_socket_but_not_on_tcp)
{
    struct pair tcp = tcp_pair();
    struct pair local = unix_pair();

    close(tcp.theirs);
    await_poll(tcp.ours, POLLRDHUP);
    add(tcp.ours, EVFILT_WRITE, EV_ONESHOT);
    expect_event(tcp.ours, EVFILT_WRITE, EV_ONESHOT, 0, POSITIVE_DATA);

    fill(local.ours);
    add(local.ours, EVFILT_WRITE, 0);
    close(local.theirs);
    expect_event(local.ours, EVFILT_WRITE, EV_EOF, 0, ANY_DATA);
}

Test(write, a_listener_never_fires)
{
    struct sockaddr_in address;

    add(tcp_listener(&address), EVFILT_WRITE, 0);
    change(unix_listener("socket"), EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 1);
    connecting_socket(SOCK_STREAM, &address);
    expect_quiet_for(10);
}

Test(write, a_pipe_reports_the_free_part_of_linuxs_buffer)
{
    struct pair pipe = pipe_pair();
    int size = must(fcntl(pipe.theirs, F_GETPIPE_SZ));

    add(pipe.theirs, EVFILT_WRITE, 0);
    expect_event(pipe.theirs, EVFILT_WRITE, 0, 0, size);
    put(pipe.theirs, 100);
    expect_event(pipe.theirs, EVFILT_WRITE, 0, 0, size - 100);
    change(pipe.theirs, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 1 << 30);
    expect_event(pipe.theirs, EVFILT_WRITE, 0, 0, size - 100);
    fill(pipe.theirs);
    expect_quiet();
    drain(pipe.ours);
    expect_event(pipe.theirs, EVFILT_WRITE, 0, 0, size);
}

Test(write, a_pipe_without_a_reader_has_a_lasting_eof)
{
    struct pair pipe = pipe_pair();

    add(pipe.theirs, EVFILT_WRITE, 0);
    close(pipe.ours);
    expect_event(pipe.theirs, EVFILT_WRITE, EV_EOF, 0, 0);
    change(pipe.theirs, EVFILT_WRITE, EV_DELETE, 0, 0);
    add(pipe.theirs, EVFILT_WRITE, 0);
    expect_event(pipe.theirs, EVFILT_WRITE, EV_EOF, 0, 0);
}

Test(write, a_fifo_has_eof_only_while_it_has_no_reader)
{
    must(mkfifo("fifo", 0600));
    int reader = must(open("fifo", O_RDONLY | O_NONBLOCK));
    int writer = must(open("fifo", O_WRONLY));

    close(reader);
    add(writer, EVFILT_WRITE, 0);
    expect_event(writer, EVFILT_WRITE, EV_EOF, 0, 0);
    must(open("fifo", O_RDONLY | O_NONBLOCK));
    expect_event(writer, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(write, a_read_end_is_not_writable)
{
    struct pair pipe = pipe_pair();

    must(mkfifo("fifo", 0600));
    add(must(open("fifo", O_RDONLY | O_NONBLOCK)), EVFILT_WRITE, 0);
    close(must(open("fifo", O_WRONLY)));
    add(pipe.ours, EVFILT_WRITE, 0);
    expect_quiet_for(5);
    close(pipe.theirs);
    expect_event(pipe.ours, EVFILT_WRITE, EV_EOF, 0, 0);
}

Test(write, a_terminal_fires_with_room_and_ends_with_its_other_side)
{
    for (int side = 0; side < 2; side++) {
        struct pair terminal = terminal_pair();
        int fd = side ? terminal.ours : terminal.theirs;

        kq = must(kqueue());
        add(fd, EVFILT_WRITE, 0);
        expect_event(fd, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
        close(side ? terminal.theirs : terminal.ours);
        await_poll(fd, POLLHUP);
        expect_event(fd, EVFILT_WRITE, EV_EOF, 0, 0);
    }
}

Test(write, an_eventfd_reports_the_room_in_its_counter)
{
    int fd = must(eventfd(0, 0));

    add(fd, EVFILT_WRITE, 0);
    expect_event(fd, EVFILT_WRITE, 0, 0, -2);
    must(eventfd_write(fd, UINT64_MAX - 6));
    expect_event(fd, EVFILT_WRITE, 0, 0, 5);
    must(eventfd_write(fd, 5));
    expect_quiet();
}

Test(write, files_directories_and_simple_devices_always_fire)
{
    const char *const paths[] = {"file", ".", "/dev/null", "/dev/zero"};

    make_file("file", 3);
    for (int i = 0; i < COUNT_OF(paths); i++) {
        int fd = must(open(paths[i], O_RDONLY));
        add(fd, EVFILT_WRITE, 0);
        expect_event(fd, EVFILT_WRITE, 0, 0, 0);
        expect_event(fd, EVFILT_WRITE, 0, 0, 0);
        change(fd, EVFILT_WRITE, EV_DELETE, 0, 0);
    }
}

Test(write, under_clear_a_file_fires_again_after_each_write)
{
    int fd = make_file("file", 0);

    add(fd, EVFILT_WRITE, EV_CLEAR);
    for (int i = 0; i < 2; i++) {
        expect_event(fd, EVFILT_WRITE, EV_CLEAR, 0, 0);
        expect_quiet();
        put(fd, 1);
    }
}
