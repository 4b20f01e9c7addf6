/* What closing and copying descriptors does to registrations and to kqueues. */
#include "support/support.h"

#include <dirent.h>
#include <mntent.h>
#include <mqueue.h>
#include <sys/syscall.h>

SUITE(life);

#define NEEDS_CLOSE_OVERRIDE() needs(linkage().sees_close, "this close() is not seen")

/* A registered descriptor with an event pending, whose file a dup keeps open. */
static int watched_and_kept_open(int flags)
{
    struct pair sockets = unix_pair();

    must(dup(sockets.ours));
    put(sockets.theirs, 1);
    add(sockets.ours, EVFILT_READ, flags);
    add(sockets.ours, EVFILT_WRITE, flags);
    return sockets.ours;
}

static void by_close(int fd)
{
    must(close(fd));
}

static void by_close_range(int fd)
{
    must(close_range((unsigned int)fd, (unsigned int)fd, 0));
}

static void by_dup2(int fd)
{
    must(dup2(pipe_pair().ours, fd));
}

static void by_dup3(int fd)
{
    must(dup3(pipe_pair().ours, fd, O_CLOEXEC));
}

static void by_fclose(int fd)
{
    must(fclose(fdopen(fd, "r")));
}

static void by_endmntent(int fd)
{
    endmntent(fdopen(fd, "r"));
}

static void by_freopen(int fd)
{
    static FILE *stream;
    stream = freopen("/dev/zero", "r", fdopen(fd, "r"));
    cr_assert_not_null(stream);
}

static void by_mq_close(int fd)
{
    must(mq_close(fd));
}

Test(life, every_way_of_closing_drops_registrations_though_a_dup_lives)
{
    void (*const ways[])(int) = {by_close,  by_close_range, by_dup2,    by_dup3,
                                 by_fclose, by_endmntent,   by_freopen, by_mq_close};
    int other = must(kqueue());

    for (int i = 0; i < COUNT_OF(ways); i++) {
        for (int flags = 0; flags <= EV_CLEAR; flags += EV_CLEAR) {
            int fd = watched_and_kept_open(flags);
            change_on(other, fd, EVFILT_READ, EV_ADD, 0, 0);
            ways[i](fd);
            if (linkage().sees_close)
                cr_assert_not(is_readable(kq) || is_readable(other), "way %d", i);
            expect_quiet();
            expect_quiet_on(other);
        }
    }
    expect_quiet_for(5);
    cr_assert_not(is_readable(kq));
}

Test(life, closefrom_pclose_and_closedir_drop_them_too)
{
    int high = must(fcntl(unix_pair().ours, F_DUPFD, 200));
    add(high, EVFILT_WRITE, 0);
    closefrom(200);
    expect_quiet();

    FILE *child = popen("echo", "r"); // NOLINT(cert-env33-c)
    await_poll(must(dup(fileno(child))), POLLIN);
    add(fileno(child), EVFILT_READ, 0);
    pclose(child);
    expect_quiet();

    DIR *directory = opendir(".");
    cr_assert_not_null(directory);
    change(dirfd(directory), EVFILT_VNODE, EV_ADD, NOTE_WRITE, 0);
    add(dirfd(directory), EVFILT_WRITE, 0);
    must(mkdir("new", 0700));
    closedir(directory);
    expect_quiet();
}

Test(life, marking_a_range_close_on_exec_closes_nothing)
{
    struct pair pipe = pipe_pair();

    add(pipe.theirs, EVFILT_WRITE, 0);
    int result = close_range((unsigned int)kq, ~0U, CLOSE_RANGE_CLOEXEC);
    cr_assert(result == 0 || errno == EINVAL);
    expect_failure(close_range((unsigned int)pipe.theirs, 0, 0), EINVAL);
    expect_event(pipe.theirs, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(life, closing_a_descriptor_wakes_no_waiter)
{
    struct pair pipe = pipe_pair();
    struct waiter waiter;

    add(pipe.ours, EVFILT_READ, 0);
    add(1, EVFILT_USER, 0);
    must(dup(pipe.ours));
    waiter_start(&waiter, kq);
    close(pipe.ours);
    put(pipe.theirs, 1);
    await_asleep(waiter.tid);
    trigger(1);
    cr_assert(waiter_join(&waiter) == 1 && waiter.event.filter == EVFILT_USER);
}

Test(life, closing_another_dup_leaves_the_registration)
{
    struct pair pipe = pipe_pair();

    add(pipe.theirs, EVFILT_WRITE, 0);
    close(must(dup(pipe.theirs)));
    expect_event(pipe.theirs, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(life, a_reused_number_is_silent_until_added_and_then_starts_fresh)
{
    int fd = watched_and_kept_open(EV_CLEAR);

    close(fd);
    expect_failure(try_change(fd, EVFILT_WRITE, EV_DELETE, 0, 0), EBADF);
    expect_failure(try_change(fd, EVFILT_WRITE, EV_ADD, 0, 0), EBADF);
    struct pair pipe = pipe_pair();
    cr_assert_eq(pipe.ours, fd);
    put(pipe.theirs, 3);
    add(fd, EVFILT_READ, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 3);

    close(fd);
    cr_assert_eq(make_file("file", 4), fd);
    expect_unregistered(fd, EVFILT_READ);
    add(fd, EVFILT_READ, EV_DISPATCH);
    expect_event(fd, EVFILT_READ, EV_DISPATCH, 0, 4);

    close(fd);
    cr_assert_eq(make_file("other", 5), fd);
    expect_quiet();
    add(fd, EVFILT_READ, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 5);
}

Test(life, a_number_closed_by_a_raw_system_call_can_be_added_again)
{
    const int flags[] = {0, EV_CLEAR, EV_DISABLE, EV_DELETE};

    for (int i = 0; i < COUNT_OF(flags); i++) {
        int fd = watched_and_kept_open(flags[i]);
        if (flags[i] == EV_DELETE)
            change(fd, EVFILT_READ, EV_DELETE, 0, 0);
        change(fd, EVFILT_WRITE, EV_DELETE, 0, 0);
        must(syscall(SYS_close, fd));
        struct pair pipe = pipe_pair();
        cr_assert_eq(pipe.ours, fd);
        add(fd, EVFILT_READ, EV_ONESHOT);
        expect_quiet_for(2);
        put(pipe.theirs, 3);
        expect_event(fd, EVFILT_READ, EV_ONESHOT, 0, 3);
    }
}

Test(life, so_can_the_number_of_a_kqueue_or_a_file)
{
    int other = must(kqueue());
    int file = make_file("file", 0);

    add(file, EVFILT_WRITE, 0);
    must(syscall(SYS_close, other));
    must(syscall(SYS_close, file));
    cr_assert_eq(unix_pair().ours, other);
    add(other, EVFILT_WRITE, 0);
    expect_event(other, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(life, shedding_an_entry_that_was_closed_unseen_neither_loses_nor_repeats_an_edge)
{
    struct pair reported = pipe_pair();
    struct pair pending = pipe_pair();
    struct pair later = pipe_pair();

    add(reported.ours, EVFILT_READ, EV_CLEAR);
    add(pending.ours, EVFILT_READ, EV_CLEAR);
    add(later.ours, EVFILT_READ, EV_ONESHOT);
    add(1, EVFILT_USER, EV_CLEAR);
    put(reported.theirs, 1);
    expect_event(reported.ours, EVFILT_READ, EV_CLEAR, 0, 1);

    must(syscall(SYS_close, watched_and_kept_open(0)));
    expect_quiet();
    put(pending.theirs, 2);
    expect_event(pending.ours, EVFILT_READ, EV_CLEAR, 0, 2);
    /* A look at an unread pipe may fall due in between. The stale entry would never go. */
    for (int tries = 0; tries == 0 || is_readable(kq); tries++) {
        cr_assert_lt(tries, 20);
        expect_quiet_for(5);
    }

    put(later.theirs, 3);
    cr_assert(is_readable(kq));
    expect_event(later.ours, EVFILT_READ, EV_ONESHOT, 0, 3);
    trigger(1);
    cr_assert(is_readable(kq));
}

static atomic_int stage;

static void do_nothing(int number)
{
    (void)number;
}

static void *block_every_signal(void *argument)
{
    const uint64_t all = UINT64_MAX;

    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof(all));
    for (stage = 1; stage == 1;)
        usleep(1000);
    return argument;
}

Test(life, shedding_such_an_entry_keeps_the_timers_that_it_starts)
{
    struct pair stale = unix_pair();
    struct kevent event;
    pthread_t thread;
    sigset_t set;

    /* A thread that blocks even libc's signals puts off the count of a blocked one, on a timer. */
    needs(!UNDER_TSAN, "the sanitizer needs its signals");
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    signal(SIGUSR1, do_nothing);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    add(SIGUSR1, EVFILT_SIGNAL, 0);
    pthread_create(&thread, NULL, block_every_signal, NULL);
    while (stage == 0)
        usleep(1000);

    add(stale.ours, EVFILT_READ, 0);
    must(dup(stale.ours));
    put(stale.theirs, 1);
    syscall(SYS_close, stale.ours);
    try_change(stale.ours, EVFILT_READ, EV_DELETE, 0, 0);
    syscall(SYS_kill, getpid(), SIGUSR1);
    int count = collect(kq, &event, 1);
    stage = 2;
    pthread_join(thread, NULL);

    if (count == 0)
        await_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
    change(1, EVFILT_TIMER, EV_ADD, 0, 10);
    await_event(1, EVFILT_TIMER, EV_CLEAR, 0, POSITIVE_DATA);
}

Test(life, a_number_that_goes_back_to_an_earlier_file_is_not_taken_for_the_one_between)
{
    struct pair sockets = unix_pair();
    const int files[] = {sockets.ours, pipe_pair().ours};

    for (int i = 0; i < COUNT_OF(files); i++) {
        int fd = must(dup(files[i]));

        add(fd, EVFILT_READ, 0);
        change(fd, EVFILT_READ, EV_DELETE, 0, 0);
        close(fd);
    }
    int fd = must(dup(sockets.ours));
    add(fd, EVFILT_READ, 0);
    shutdown(sockets.theirs, SHUT_WR);
    expect_event(fd, EVFILT_READ, EV_EOF, 0, 0);
}

Test(life, a_closed_number_is_refused_though_the_add_itself_opens_it)
{
    const int filters[] = {EVFILT_EXCEPT, EVFILT_EMPTY};

    for (int i = 0; i < COUNT_OF(filters); i++) {
        int fd = must(dup(STDERR_FILENO));

        close(fd);
        expect_failure(try_change(fd, filters[i], EV_ADD, i == 0 ? NOTE_OOB : 0, 0), EBADF);
    }
}

Test(life, a_registration_keeps_no_file_open)
{
    struct pair sockets = unix_pair();
    char byte;

    add(sockets.ours, EVFILT_READ, 0);
    add(sockets.ours, EVFILT_WRITE, 0);
    close(sockets.ours);
    cr_assert_eq(read(sockets.theirs, &byte, 1), 0);
}

Test(life, each_number_of_one_file_has_its_own_registration)
{
    struct pair pipe = pipe_pair();
    struct kevent events[3];

    add(pipe.theirs, EVFILT_WRITE, 0);
    int copy = must(dup(pipe.theirs));
    expect_unregistered(copy, EVFILT_WRITE);
    add(copy, EVFILT_WRITE, 0);
    cr_assert_eq(collect(kq, events, 3), 2);
    close(pipe.theirs);
    expect_event(copy, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(life, dup2_onto_itself_or_from_nowhere_removes_nothing)
{
    int fd = pipe_pair().theirs;

    add(fd, EVFILT_WRITE, 0);
    cr_assert_eq(dup2(fd, fd), fd);
    expect_failure(dup2(900, fd), EBADF);
    expect_failure(dup3(fd, fd, 0), EINVAL);
    /* musl's own may ignore the flag. */
    if (ON_GLIBC || linkage().sees_close)
        expect_failure(dup3(STDERR_FILENO, fd, O_APPEND), EINVAL);
    must(dup2(fd, 100));
    expect_event(fd, EVFILT_WRITE, 0, 0, POSITIVE_DATA);
}

Test(life, dup2_of_the_same_file_removes_the_targets_registrations)
{
    int fd = pipe_pair().theirs;

    NEEDS_CLOSE_OVERRIDE();
    add(fd, EVFILT_WRITE, 0);
    must(dup2(must(dup(fd)), fd));
    expect_quiet();
    expect_unregistered(fd, EVFILT_WRITE);
}

Test(life, a_dup_of_a_kqueue_is_the_same_queue_until_the_last_closes)
{
    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    for (int way = 0; way < 5; way++) {
        int old = kq;
        kq = must(way == 0   ? dup(old)
                  : way == 1 ? fcntl(old, F_DUPFD, 50)
                  : way == 2 ? fcntl(old, F_DUPFD_CLOEXEC, 0)
                  : way == 3 ? dup2(old, 60)
                             : dup3(old, 70, O_CLOEXEC));
        close(old);
        close(must(kqueue()));
        expect_event(1, EVFILT_USER, 0, 0, 0);
        expect_failure(submit(old, make_change(1, EVFILT_USER, 0, 0, 0)), EBADF);
    }
    int copy = must(syscall(SYS_dup, kq));
    expect_event_on(copy, 1, EVFILT_USER, 0, 0, 0);
    expect_failure(try_change(copy, EVFILT_READ, EV_ADD, 0, 0), EINVAL);
}

Test(life, the_last_close_discards_everything_but_the_watched_descriptors)
{
    struct pair pipe = pipe_pair();
    int number = kq;

    add(pipe.theirs, EVFILT_WRITE, 0);
    change(1, EVFILT_TIMER, EV_ADD, 0, 1);
    close(kq);
    cr_assert_eq(kqueue(), number);
    expect_quiet_for(5);
    expect_unregistered(pipe.theirs, EVFILT_WRITE);
    put(pipe.theirs, 1);
}

Test(life, a_closed_kqueue_gives_back_every_kind_of_private_descriptor)
{
    int file = make_file("file", 0);
    int socket = tcp_pair().ours;
    int before = count_descriptors();

    kq = must(kqueue());
    add(1, EVFILT_TIMER, 0);
    add(SIGCHLD, EVFILT_SIGNAL, 0);
    add(file, EVFILT_VNODE, 0);
    add(socket, EVFILT_EXCEPT, 0);
    change(getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0);
    close(kq);
    /* Where the close is not seen, the next call that names the number finds out. */
    if (!linkage().sees_close)
        expect_failure(try_change(1, EVFILT_USER, EV_ADD, 0, 0), EBADF);
    cr_assert_eq(count_descriptors(), before);
}

Test(life, ten_thousand_kqueues_come_and_go_under_a_limit_of_64)
{
    int fd = pipe_pair().ours;
    size_t used = 0;

    limit_descriptors(64);
    for (int i = 0; i < 10000; i++) {
        int queue = kqueue();
        if (queue < 0 || (i % 16 == 0 &&
                          submit(queue, make_change((uintptr_t)fd, EVFILT_READ, EV_ADD, 0, 0)) < 0))
            cr_assert_fail("cycle %d: %s", i, strerror(errno));
        close(queue);
        if (i == 1000)
            used = heap_in_use();
    }
    cr_assert_leq(heap_in_use(), used + 16384);
}

Test(life, a_kqueue_can_be_passed_over_a_socket_within_its_process)
{
    struct pair sockets = unix_pair();
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(char[1]){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof(control)};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    int received;

    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &kq, sizeof(kq));
    must(sendmsg(sockets.ours, &message, 0));
    must(recvmsg(sockets.theirs, &message, 0));
    memcpy(&received, CMSG_DATA(rights), sizeof(received));
    change(1, EVFILT_USER, EV_ADD, NOTE_TRIGGER, 0);
    expect_event_on(received, 1, EVFILT_USER, 0, 0, 0);
}

Test(life, closing_a_kqueue_wakes_all_its_waiters_with_ebadf)
{
    for (int with_writes = 0; with_writes <= 1; with_writes++) {
        struct waiter waiters[3];
        int fd = pipe_pair().ours;
        int before = count_descriptors();

        kq = must(kqueue());
        if (with_writes)
            add(fd, EVFILT_WRITE, 0);
        for (int i = 0; i < COUNT_OF(waiters); i++)
            waiter_start(&waiters[i], kq);
        close(kq);
        for (int i = 0; i < COUNT_OF(waiters); i++)
            expect_failure(waiter_join(&waiters[i]), EBADF);
        cr_assert_eq(count_descriptors(), before);
    }
}

Test(life, a_waiter_sleeps_on_while_a_dup_of_its_kqueue_is_open)
{
    struct waiter waiter;
    int old = kq;

    add(1, EVFILT_USER, 0);
    add(pipe_pair().ours, EVFILT_WRITE, 0);
    waiter_start(&waiter, old);
    kq = must(dup(old));
    close(old);
    trigger(1);
    cr_assert_eq(waiter_join(&waiter), 1);
}
