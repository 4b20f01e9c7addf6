/* EVFILT_READ on pipes, FIFOs, terminals and the other things that are not sockets or files. */
#include "support/support.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

SUITE(read_other);

static int open_fifo(int mode)
{
    mkfifo("fifo", 0600);
    return must(open("fifo", mode | O_NONBLOCK));
}

Test(read_other, a_pipe_fires_with_its_byte_count_and_ignores_note_lowat)
{
    struct pair pipe = pipe_pair();

    change(pipe.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 100);
    expect_quiet();
    put(pipe.theirs, 3);
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 3);
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 3);
}

Test(read_other, the_last_writers_close_is_a_lasting_eof)
{
    struct pair pipe = pipe_pair();
    int second_writer = must(dup(pipe.theirs));

    put(pipe.theirs, 4);
    close(pipe.theirs);
    add(pipe.ours, EVFILT_READ, EV_ONESHOT);
    expect_event(pipe.ours, EVFILT_READ, EV_ONESHOT, 0, 4);
    close(second_writer);
    add(pipe.ours, EVFILT_READ, 0);
    expect_event(pipe.ours, EVFILT_READ, EV_EOF, 0, 4);
    drain(pipe.ours);
    expect_event(pipe.ours, EVFILT_READ, EV_EOF, 0, 0);
}

Test(read_other, a_write_end_is_silent_until_the_reader_closes)
{
    struct pair pipe = pipe_pair();

    add(pipe.theirs, EVFILT_READ, 0);
    put(pipe.theirs, 1);
    expect_quiet();
    close(pipe.ours);
    expect_event(pipe.theirs, EVFILT_READ, EV_EOF, 0, 0);
}

Test(read_other, a_fifo_has_eof_only_between_writers)
{
    int reader = open_fifo(O_RDONLY);

    add(reader, EVFILT_READ, 0);
    expect_quiet();
    close(open_fifo(O_WRONLY));
    expect_event(reader, EVFILT_READ, EV_EOF, 0, 0);
    int writer = open_fifo(O_WRONLY);
    expect_quiet();
    put(writer, 2);
    expect_event(reader, EVFILT_READ, 0, 0, 2);
}

Test(read_other, a_fifo_opened_for_writing_never_fires)
{
    int reader = open_fifo(O_RDONLY);
    int writer = open_fifo(O_WRONLY);

    add(writer, EVFILT_READ, 0);
    put(writer, 1);
    expect_quiet();
    close(reader);
    expect_quiet_for(5);
}

Test(read_other, a_terminal_counts_finished_lines_and_reports_hang_up)
{
    struct pair terminal = terminal_pair();

    add(terminal.ours, EVFILT_READ, 0);
    cr_assert_eq(write(terminal.theirs, "ab", 2), 2);
    expect_quiet_for(10);
    cr_assert_eq(write(terminal.theirs, "\n", 1), 1);
    await_event(terminal.ours, EVFILT_READ, 0, 0, 3);
    drain(terminal.ours);
    close(terminal.theirs);
    await_event(terminal.ours, EVFILT_READ, EV_EOF, 0, 0);
}

Test(read_other, a_pty_master_counts_output_and_ends_with_the_slave)
{
    struct pair terminal = terminal_pair();

    add(must(posix_openpt(O_RDWR | O_NOCTTY)), EVFILT_READ, 0);
    add(terminal.theirs, EVFILT_READ, 0);
    expect_quiet();
    put(terminal.ours, 4);
    await_event(terminal.theirs, EVFILT_READ, 0, 0, 4);
    drain(terminal.theirs);
    close(terminal.ours);
    await_event(terminal.theirs, EVFILT_READ, EV_EOF, 0, 0);
}

Test(read_other, an_eventfd_reports_its_counter_and_keeps_it)
{
    int fd = must(eventfd(0, EFD_SEMAPHORE));
    eventfd_t value;

    add(fd, EVFILT_READ, 0);
    expect_quiet();
    must(eventfd_write(fd, 0x1234567890));
    expect_event(fd, EVFILT_READ, 0, 0, 0x1234567890);
    must(eventfd_read(fd, &value));
    expect_event(fd, EVFILT_READ, 0, 0, 0x123456788f);
}

Test(read_other, a_kqueue_reports_how_many_events_wait_and_loses_none)
{
    struct pair sockets = unix_pair();
    struct kevent events[4];
    int inner = must(kqueue());

    add(inner, EVFILT_READ, 0);
    change_on(inner, sockets.ours, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0);
    change_on(inner, must(socket(AF_INET, SOCK_STREAM, 0)), EVFILT_READ, EV_ADD, 0, 0);
    expect_quiet_for(5);
    put(sockets.theirs, 1);
    change_on(inner, sockets.ours, EVFILT_WRITE, EV_ADD | EV_ONESHOT, 0, 0);
    change_on(inner, 1, EVFILT_USER, EV_ADD | EV_CLEAR, NOTE_TRIGGER, 0);
    expect_event(inner, EVFILT_READ, 0, 0, 3);
    expect_event(inner, EVFILT_READ, 0, 0, 3);
    put(sockets.theirs, 1);
    cr_assert_eq(collect(inner, events, 4), 3);
    expect_quiet_on(inner);
    expect_quiet();
}

Test(read_other, under_clear_a_kqueue_reports_each_arrival_once)
{
    struct pair pipe = pipe_pair();
    int inner = must(kqueue());

    add(inner, EVFILT_READ, EV_CLEAR);
    change_on(inner, pipe.ours, EVFILT_READ, EV_ADD, 0, 0);
    for (int round = 0; round < 3; round++) {
        put(pipe.theirs, 1);
        expect_event(inner, EVFILT_READ, EV_CLEAR, 0, 1);
        expect_quiet_for(2);
        expect_event_on(inner, pipe.ours, EVFILT_READ, 0, 0, 1);
        drain(pipe.ours);
        expect_quiet();
    }
    change_on(inner, 1, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0, 2);
    await_event(inner, EVFILT_READ, EV_CLEAR, 0, 1);
}

Test(read_other, under_clear_an_arrival_is_reported_while_older_events_wait)
{
    int inner = must(kqueue());

    signal(SIGUSR1, SIG_IGN);
    change_on(inner, SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0);
    change_on(inner, unix_pair().ours, EVFILT_WRITE, EV_ADD, NOTE_LOWAT, 1 << 30);
    add(inner, EVFILT_READ, EV_CLEAR);
    for (int count = 1; count <= 3; count++) {
        if (count == 3)
            raise(SIGUSR1);
        else
            change_on(inner, count, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
        expect_event(inner, EVFILT_READ, EV_CLEAR, 0, count);
        expect_quiet_for(10);
    }
}

Test(read_other, a_kqueue_fires_for_a_level_event_that_it_has_already_returned)
{
    struct pair sockets = unix_pair();
    int inner = must(kqueue());

    change_on(inner, sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 3);
    put(sockets.theirs, 7);
    expect_event_on(inner, sockets.ours, EVFILT_READ, 0, 0, 7);
    add(inner, EVFILT_READ, 0);
    expect_event(inner, EVFILT_READ, 0, 0, 1);
}

Test(read_other, dev_null_never_fires_and_dev_zero_always_does)
{
    int zero = must(open("/dev/zero", O_RDONLY));

    add(must(open("/dev/null", O_RDONLY)), EVFILT_READ, 0);
    expect_quiet();
    add(zero, EVFILT_READ, 0);
    expect_event(zero, EVFILT_READ, 0, 0, 0);
    expect_event(zero, EVFILT_READ, 0, 0, 0);
}

Test(read_other, dev_null_fires_for_those_who_ask_to_hear_of_the_end_of_a_file)
{
    int null = must(open("/dev/null", O_RDONLY));

    change(null, EVFILT_READ, EV_ADD, NOTE_EOF, 0);
    expect_event(null, EVFILT_READ, 0, NOTE_EOF, 0);
}

Test(read_other, ev_poll_makes_a_file_readable_at_its_end)
{
    int fd = make_file("file", 0);

    add(fd, EVFILT_READ, EV_POLL);
    expect_event(fd, EVFILT_READ, 0, 0, 0);
    change(fd, EVFILT_READ, EV_DELETE, 0, 0);
    add(fd, EVFILT_READ, 0);
    expect_quiet();
}

Test(read_other, other_pollable_descriptors_fire_with_data_1)
{
    const struct itimerspec soon = {.it_value = {0, MS}};
    struct epoll_event entry = {.events = EPOLLOUT};
    int timer = must(timerfd_create(CLOCK_MONOTONIC, 0));
    int epoll = must(epoll_create1(0));

    add(timer, EVFILT_READ, EV_ONESHOT);
    add(epoll, EVFILT_READ, EV_ONESHOT);
    expect_quiet();
    must(timerfd_settime(timer, 0, &soon, NULL));
    await_event(timer, EVFILT_READ, EV_ONESHOT, 0, 1);
    must(epoll_ctl(epoll, EPOLL_CTL_ADD, pipe_pair().theirs, &entry));
    expect_event(epoll, EVFILT_READ, EV_ONESHOT, 0, 1);
}
