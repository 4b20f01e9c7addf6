#include "support/support.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/select.h>

SUITE(open);

Test(open, takes_the_lowest_number_and_is_always_close_on_exec)
{
    int lowest = must(dup(STDERR_FILENO));
    int before = count_descriptors() - 1;

    close(lowest);
    cr_assert_eq(kqueue(), lowest);
    cr_assert_eq(fcntl(lowest, F_GETFD), FD_CLOEXEC);
    cr_assert_eq(count_descriptors(), before + 5, "the root, two sets, an eventfd and a timerfd");
}

Test(open, fails_with_emfile_and_leaves_nothing_open)
{
    int lowest = must(dup(STDERR_FILENO));

    close(lowest);
    for (int spare = 0; spare < 4; spare++) {
        int before = count_descriptors();
        limit_descriptors(lowest + spare);
        expect_failure(kqueue(), EMFILE);
        limit_descriptors(256);
        cr_assert_eq(count_descriptors(), before);
    }
}

Test(open, kqueuex_takes_cloexec_and_refuses_unknown_bits)
{
    cr_assert_eq(fcntl(must(kqueuex(KQUEUE_CLOEXEC)), F_GETFD), FD_CLOEXEC);
    expect_failure(kqueuex(0x2), EINVAL);
    expect_failure(kqueuex(0x80000000), EINVAL);
}

Test(open, kqueue1_takes_cloexec_and_nonblock_only)
{
    kq = must(kqueue1(O_CLOEXEC | O_NONBLOCK));
    cr_assert_eq(fcntl(kq, F_GETFD), FD_CLOEXEC);
    expect_quiet_for(5);
    expect_failure(kqueue1(O_APPEND), EINVAL);
}

Test(open, reading_or_writing_it_fails_as_on_an_epoll)
{
    struct stat status;
    char byte = 0;
    int count;

    expect_failure(read(kq, &byte, 1), EINVAL);
    expect_failure(write(kq, &byte, 1), EINVAL);
    cr_assert_eq(ioctl(kq, FIONREAD, &count), -1);
    must(fstat(kq, &status));
    cr_assert_eq(status.st_size, 0);
}

Test(open, polls_readable_while_something_is_queued_and_never_writable)
{
    struct pair pipe = pipe_pair();
    struct pollfd entry = {.fd = kq, .events = POLLIN | POLLOUT};

    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    cr_assert_eq(poll(&entry, 1, 0), 0);
    put(pipe.theirs, 1);
    for (int i = 0; i < 2; i++)
        cr_assert(poll(&entry, 1, 0) == 1 && entry.revents == POLLIN);
    expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 1);
    cr_assert_not(is_readable(kq));
}

Test(open, select_and_epoll_can_wait_on_it)
{
    struct epoll_event entry = {.events = EPOLLIN};
    struct timeval zero = {0, 0};
    int epoll = must(epoll_create1(0));
    fd_set set;

    must(epoll_ctl(epoll, EPOLL_CTL_ADD, kq, &entry));
    cr_assert_eq(epoll_wait(epoll, &entry, 1, 0), 0);
    add(pipe_pair().theirs, EVFILT_WRITE, 0);
    cr_assert_eq(epoll_wait(epoll, &entry, 1, 0), 1);
    FD_ZERO(&set);
    FD_SET(kq, &set);
    cr_assert_eq(select(kq + 1, &set, NULL, NULL, &zero), 1);
}

Test(open, a_hang_up_of_a_deleted_descriptor_makes_it_readable_once_at_most)
{
    for (int filter = EVFILT_WRITE; filter <= EVFILT_READ; filter++) {
        for (int milliseconds = 0; milliseconds < 3; milliseconds++) {
            struct pair sockets = unix_pair();

            add(sockets.ours, filter, 0);
            change(sockets.ours, filter, EV_DELETE, 0, 0);
            close(sockets.theirs);
            expect_quiet_for(milliseconds);
            cr_assert_not(is_readable(kq));
        }
    }
}

Test(open, so_does_the_hang_up_of_a_disabled_one_that_was_closed_while_a_dup_lives)
{
    struct pair sockets = unix_pair();

    add(sockets.ours, EVFILT_WRITE, EV_DISABLE);
    must(dup(sockets.ours));
    close(sockets.ours);
    expect_failure(try_change(sockets.ours, EVFILT_WRITE, EV_DELETE, 0, 0), EBADF);
    close(sockets.theirs);
    expect_quiet();
    cr_assert_not(is_readable(kq));
}

static void open_with_no_standard_streams(void)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    int queue = kqueue();
    require(queue == STDIN_FILENO);
    require(submit(queue, make_change(1, EVFILT_TIMER, EV_ADD, 0, 1000)) == 0);
    require(open("/dev/null", O_WRONLY) == STDOUT_FILENO);
}

Test(open, private_descriptors_leave_the_standard_streams_free)
{
    expect_child_to_pass(open_with_no_standard_streams);
}

Test(open, nocount_gives_data_1_for_sockets_and_pipes_and_keeps_the_rest_exact)
{
    struct pair sockets = unix_pair();
    struct pair pipe = pipe_pair();
    int refused = refused_socket();
    int file = make_file("file", 7);

    kq = must(kqueuex(KQUEUE_NOCOUNT));
    put(pipe.theirs, 5);
    for (int round = 0; round < 2; round++) {
        add(pipe.ours, EVFILT_READ, EV_ONESHOT);
        expect_event(pipe.ours, EVFILT_READ, EV_ONESHOT, 0, 1);
        add(sockets.ours, EVFILT_WRITE, EV_ONESHOT);
        expect_event(sockets.ours, EVFILT_WRITE, EV_ONESHOT, 0, 1);
    }
    add(refused, EVFILT_WRITE, EV_ONESHOT);
    expect_event(refused, EVFILT_WRITE, EV_ONESHOT | EV_EOF, ECONNREFUSED, 1);
    add(file, EVFILT_READ, EV_ONESHOT);
    expect_event(file, EVFILT_READ, EV_ONESHOT, 0, 7);

    change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 10);
    put(sockets.theirs, 9);
    expect_quiet();
    put(sockets.theirs, 1);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 1);
}
