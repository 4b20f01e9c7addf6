/* Events still come where the facts behind `data` are refused, or an emulator leaves them empty. */
#include "support/support.h"

#include <netinet/tcp.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

SUITE(withheld);

static const int modes[] = {0, EV_CLEAR};

static void withhold(int number, int index, unsigned int value, int error)
{
    needs(refuse_system_call_with(number, index, value, error), "no seccomp");
}

static void expect_listener_to_fire(int listener)
{
    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct sockaddr_storage address = {0};
        socklen_t size = sizeof(address);

        must(getsockname(listener, (struct sockaddr *)&address, &size));
        for (int client = 0; client < 3; client++)
            must(connect(must(socket(address.ss_family, SOCK_STREAM, 0)),
                         (struct sockaddr *)&address, size));
        add(listener, EVFILT_READ, modes[i]);
        for (int64_t waiting = 3; waiting > 0;) {
            int64_t count = await_event(listener, EVFILT_READ, modes[i], 0, POSITIVE_DATA).data;
            for (waiting -= count; count > 0; count--)
                must(accept(listener, NULL, NULL));
        }
        expect_quiet();
        change(listener, EVFILT_READ, EV_DELETE, 0, 0);
    }
}

static void expect_all_bytes(struct pair (*make)(void), size_t count)
{
    for (int i = 0; i < COUNT_OF(modes); i++) {
        struct pair pair = make();

        put(pair.theirs, count);
        close(pair.theirs);
        cr_assert_eq(read_to_eof(pair.ours, modes[i]), count);
    }
}

static struct pair master_pair(void)
{
    struct pair terminal = terminal_pair();
    return (struct pair){terminal.theirs, terminal.ours};
}

static void expect_room(int fd, unsigned int fflags)
{
    change(fd, EVFILT_WRITE, EV_ADD | EV_ONESHOT, fflags, 1000);
    int64_t room = expect_event(fd, EVFILT_WRITE, EV_ONESHOT, 0, POSITIVE_DATA).data;
    cr_assert_geq(room, 1000);
    put(fd, room < 30000 ? (size_t)room : 30000);
}

static void expect_event_after_each_write(struct pair pair)
{
    add(pair.theirs, EVFILT_WRITE, EV_CLEAR);
    for (int i = 0; i < 2; i++) {
        await_event(pair.theirs, EVFILT_WRITE, EV_CLEAR, 0, POSITIVE_DATA);
        put(pair.theirs, 1);
        await_poll(pair.ours, POLLIN);
        take(pair.ours, 1);
    }
    close(pair.theirs);
}

static void expect_every_event(void)
{
    struct sockaddr_in address;
    struct kevent event;

    expect_listener_to_fire(tcp_listener(&address));
    expect_listener_to_fire(unix_listener("socket"));
    expect_all_bytes(tcp_pair, 9000);
    expect_all_bytes(unix_pair, 9000);
    expect_all_bytes(pipe_pair, 3);
    expect_all_bytes(master_pair, 3);
    for (unsigned int fflags = 0; fflags <= NOTE_LOWAT; fflags++) {
        expect_room(tcp_pair().ours, fflags);
        expect_room(unix_pair().ours, fflags);
        expect_room(pipe_pair().theirs, fflags);
    }

    add(refused_socket(), EVFILT_WRITE, EV_ONESHOT);
    cr_assert_eq(collect(kq, &event, 1), 1);
    cr_assert((event.flags & EV_EOF) && event.fflags != 0);
    expect_event_after_each_write(pipe_pair());
}

#define WITHOUT(name, ...)                                                                         \
    Test(withheld, name##_is_refused)                                                              \
    {                                                                                              \
        withhold(__VA_ARGS__, EPERM);                                                              \
        expect_every_event();                                                                      \
    }                                                                                              \
    Test(withheld, name##_is_empty)                                                                \
    {                                                                                              \
        withhold(__VA_ARGS__, 0);                                                                  \
        expect_every_event();                                                                      \
    }

WITHOUT(tcp_info, SYS_getsockopt, 2, TCP_INFO)
WITHOUT(so_meminfo, SYS_getsockopt, 2, SO_MEMINFO)
WITHOUT(every_socket_option, SYS_getsockopt, -1, 0)
WITHOUT(fionread, SYS_ioctl, 1, FIONREAD)

Test(withheld, a_sender_goes_on_without_tcp_info)
{
    withhold(SYS_getsockopt, 2, TCP_INFO, 0);
    expect_event_after_each_write(tcp_pair());
}

Test(withheld, inotify_is_refused)
{
    withhold(SYS_inotify_add_watch, -1, 0, EACCES);
    expect_every_event();
}

Test(withheld, sock_diag_is_refused)
{
    withhold(SYS_socket, 0, AF_NETLINK, EPERM);
    expect_every_event();
}

static void watch_eventfd_without_fdinfo(void)
{
    int fd = eventfd(0, 0);
    struct kevent events[2];

    kq = kqueue();
    require(eventfd_write(fd, UINT64_MAX - 6) == 0);
    require(try_change(fd, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0) == 0);
    require(try_change(fd, EVFILT_WRITE, EV_ADD, 0, 0) == 0);
    require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    require(kevent(kq, NULL, 0, events, 2, &at_once) == 2);
    require(events[0].data == 1 && events[1].data == 1);
    require(try_change(fd, EVFILT_WRITE, EV_DELETE, 0, 0) == 0);
    require(kevent(kq, NULL, 0, events, 2, &(struct timespec){0, 50 * MS}) == 0);
}

Test(withheld, an_eventfd_without_fdinfo_claims_the_least_both_ways)
{
    expect_child_to_pass(watch_eventfd_without_fdinfo);
}
