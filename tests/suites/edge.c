/* The edges that BSD has under EV_CLEAR, and epoll lacks. */
#include "support/support.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>

SUITE(edge);

/* Longer than the library goes on looking by itself. */
enum { LONG_PAUSE = 600 };

static void await_room(int fd)
{
    await_event(fd, EVFILT_WRITE, EV_CLEAR, 0, POSITIVE_DATA);
}

Test(edge, a_pipe_fires_after_each_read_that_leaves_bytes)
{
    struct pair pipe = pipe_pair();

    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    put(pipe.theirs, 5);
    expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 5);
    expect_quiet();
    take(pipe.ours, 2);
    expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 3);
    expect_quiet_for(LONG_PAUSE);
    take(pipe.ours, 1);
    await_poll(kq, POLLIN);
    expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 2);
    take(pipe.ours, 2);
    expect_quiet();
}

Test(edge, a_pipes_end_fires_until_a_read_has_found_nothing)
{
    struct pair pipe = pipe_pair();

    put(pipe.theirs, 2);
    close(pipe.theirs);
    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    for (int left = 2; left >= 0; left--) {
        expect_event(pipe.ours, EVFILT_READ, EV_CLEAR | EV_EOF, 0, left);
        expect_quiet();
        cr_assert_eq(read(pipe.ours, &(char){0}, 1), left > 0);
    }
    expect_quiet_for(10);
}

static int blocking_end;

static void write_all_at_once(void)
{
    static const char bytes[1 << 20];

    require(write(blocking_end, bytes, sizeof(bytes)) > 0);
}

static void await_full(int fd)
{
    int64_t deadline = uptime() + patience.tv_sec * 1000 * MS;

    for (int count = 0; count != must(fcntl(fd, F_GETPIPE_SZ)); sched_yield()) {
        cr_assert_lt(uptime(), deadline);
        must(ioctl(fd, FIONREAD, &count));
    }
}

static void read_pages_from_a_blocked_writer(bool is_exact)
{
    struct pair pipe = pipe_pair();

    blocking_end = pipe.theirs;
    must(fcntl(blocking_end, F_SETFL, 0));
    pid_t writer = start_child(write_all_at_once);
    await_full(pipe.ours);
    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    for (int i = 0; i < 4; i++) {
        await_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, POSITIVE_DATA);
        if (is_exact)
            expect_quiet_for(30);
        for (long taken = 0; taken < sysconf(_SC_PAGESIZE); taken += 4096)
            take(pipe.ours, 4096);
        await_full(pipe.ours);
    }
    kill(writer, SIGKILL);
    wait_status(writer);
}

Test(edge, a_read_is_seen_though_a_blocked_writer_refills_the_pipe)
{
    read_pages_from_a_blocked_writer(true);
}

Test(edge, without_inotify_a_full_pipe_repeats_its_event)
{
    needs(refuse_system_call(SYS_inotify_add_watch, EACCES), "no seccomp");
    read_pages_from_a_blocked_writer(false);
}

Test(edge, a_pipes_writer_hears_of_each_write_and_read)
{
    struct pair pipe = pipe_pair();

    add(pipe.theirs, EVFILT_WRITE, EV_CLEAR);
    await_room(pipe.theirs);
    expect_quiet();
    put(pipe.theirs, 1);
    take(pipe.ours, 1);
    await_room(pipe.theirs);
    expect_quiet_for(10);
    fill(pipe.theirs);
    expect_quiet();
    drain(pipe.ours);
    await_room(pipe.theirs);
    expect_quiet();
}

Test(edge, a_fifos_writer_hears_of_a_new_reader)
{
    must(mkfifo("fifo", 0600));
    int reader = must(open("fifo", O_RDONLY | O_NONBLOCK));
    int writer = must(open("fifo", O_WRONLY));

    add(writer, EVFILT_WRITE, EV_CLEAR);
    for (int i = 0; i < 2; i++) {
        await_room(writer);
        close(reader);
        expect_event(writer, EVFILT_WRITE, EV_CLEAR | EV_EOF, 0, 0);
        expect_quiet_for(10);
        reader = must(open("fifo", O_RDONLY | O_NONBLOCK));
    }
}

static void send_block(struct pair sockets)
{
    put(sockets.ours, 100);
    await_poll(sockets.theirs, POLLIN);
    take(sockets.theirs, 100);
}

Test(edge, a_tcp_sender_gets_an_event_for_each_write)
{
    struct pair sockets = tcp_pair();

    send_block(sockets);
    add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
    for (int i = 0; i < 20; i++) {
        await_room(sockets.ours);
        if (i % 2 == 0)
            expect_quiet();
        send_block(sockets);
    }
}

Test(edge, a_tcp_sender_that_also_receives_does_too)
{
    struct pair sockets = tcp_pair();

    add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
    for (int i = 0; i < 20; i++) {
        await_room(sockets.ours);
        send_block(sockets);
        send_block((struct pair){sockets.theirs, sockets.ours});
    }
}

Test(edge, a_tcp_sender_may_take_its_time_and_is_silent_meanwhile)
{
    struct pair sockets = tcp_pair();

    needs(has_whole_tcp_info(), "TCP_INFO has no counters");
    add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
    await_room(sockets.ours);
    expect_quiet_for(LONG_PAUSE);
    send_block(sockets);
    await_room(sockets.ours);

    expect_quiet_for(LONG_PAUSE);
    for (int call = 0; call < 100; call++)
        expect_quiet();
    send_block(sockets);
    await_room(sockets.ours);
}

Test(edge, a_late_tcp_sender_is_found_in_a_crowd)
{
    struct pair sockets = tcp_pair();

    for (int i = 0; i < 100; i++)
        add(tcp_pair().ours, EVFILT_WRITE, EV_DISABLE);
    add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
    for (int i = 0; i < 4; i++) {
        await_room(sockets.ours);
        expect_quiet();
        send_block(sockets);
    }
}

Test(edge, a_deleted_or_disabled_registration_hears_nothing)
{
    const int actions[] = {EV_DELETE, EV_DISABLE};

    for (int i = 0; i < COUNT_OF(actions); i++) {
        struct pair pipe = pipe_pair();
        struct pair sockets = tcp_pair();

        add(pipe.theirs, EVFILT_WRITE, EV_CLEAR);
        await_room(pipe.theirs);
        add(sockets.ours, EVFILT_WRITE, EV_CLEAR);
        await_room(sockets.ours);
        change(pipe.theirs, EVFILT_WRITE, actions[i], 0, 0);
        change(sockets.ours, EVFILT_WRITE, actions[i], 0, 0);
        expect_quiet_for(10);
        put(pipe.theirs, 1);
        send_block(sockets);
        cr_assert_not(is_readable(kq));
        expect_quiet_for(10);
    }
}

Test(edge, a_unix_listener_reports_the_connections_that_its_first_event_left_out)
{
    int listener = unix_listener("socket");

    add(listener, EVFILT_READ, EV_CLEAR);
    for (int i = 0; i < 3; i++)
        connect_unix(must(socket(AF_UNIX, SOCK_STREAM, 0)), "socket");
    for (int64_t waiting = 3; waiting > 0;) {
        int64_t count = await_event(listener, EVFILT_READ, EV_CLEAR, 0, POSITIVE_DATA).data;
        for (waiting -= count; count > 0; count--)
            must(accept(listener, NULL, NULL));
    }
    expect_quiet_for(30);
}

static void expect_each_datagram(int fd, int sender)
{
    const char *const messages[] = {"one", "two", "", "three", "same", "same", "same"};
    char buffer[8];

    for (int i = 0; i < COUNT_OF(messages); i++)
        must(send(sender, messages[i], strlen(messages[i]), 0));
    add(fd, EVFILT_READ, EV_CLEAR);
    for (int i = 0; i < COUNT_OF(messages); i++) {
        ssize_t size = (ssize_t)strlen(messages[i]);
        await_event(fd, EVFILT_READ, EV_CLEAR, 0, size);
        cr_assert_eq(recv(fd, buffer, sizeof(buffer), 0), size);
    }
    expect_quiet_for(30);
}

Test(edge, a_datagram_socket_reports_the_messages_that_its_count_left_out)
{
    struct sockaddr_in address;
    int fd = bound_socket(SOCK_DGRAM, &address);
    int ends[2];

    expect_each_datagram(fd, connecting_socket(SOCK_DGRAM, &address));
    must(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    expect_each_datagram(ends[0], ends[1]);
}

Test(edge, tcp_fires_for_each_arrival_at_a_mark_below_its_own)
{
    struct pair sockets = tcp_pair();

    must(setsockopt(sockets.ours, SOL_SOCKET, SO_RCVLOWAT, &(int){100}, sizeof(int)));
    change(sockets.ours, EVFILT_READ, EV_ADD | EV_CLEAR, NOTE_LOWAT, 5);
    for (int arrivals = 0; arrivals < 3; arrivals++) {
        put(sockets.theirs, 10);
        await_event(sockets.ours, EVFILT_READ, EV_CLEAR, 0, 10);
        if (has_whole_tcp_info())
            expect_quiet_for(5);
        take(sockets.ours, 10);
    }
}

Test(edge, a_unix_socket_that_was_filled_fires_at_its_mark)
{
    struct pair sockets = unix_pair();

    change(sockets.ours, EVFILT_WRITE, EV_ADD | EV_CLEAR, NOTE_LOWAT, 4096);
    await_room(sockets.ours);
    for (int round = 0; round < 2; round++) {
        size_t filled = 0;

        for (char block[1024] = {0}; write(sockets.ours, block, sizeof(block)) > 0;)
            filled += sizeof(block);
        expect_quiet();
        /* Linux itself wakes a writer only when a quarter is left. */
        for (size_t taken = 0; taken < filled / 2; taken += 1024)
            take(sockets.theirs, 1024);
        await_room(sockets.ours);
        expect_quiet_for(5);
    }
}
