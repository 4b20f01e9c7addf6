#include "support/support.h"

SUITE(change);

static struct pair ready_pipe(size_t bytes)
{
    struct pair pipe = pipe_pair();
    put(pipe.theirs, bytes);
    return pipe;
}

static void change_udata(int fd, int flags, void *udata)
{
    struct kevent entry = make_change((uintptr_t)fd, EVFILT_READ, flags, 0, 0);
    entry.udata = udata;
    must(submit(kq, entry));
}

Test(change, checks_come_in_order)
{
    const int closed = 900;

    expect_failure(try_change(closed, EVFILT_READ, EV_ENABLE | EV_DISABLE, 0, 0), EINVAL);
    expect_failure(try_change(closed, 1, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(closed, -14, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(closed, -17, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(closed, INT16_MIN, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(closed, EVFILT_READ, EV_ADD | EV_KEEPUDATA, 0, 0), EINVAL);
    expect_failure(try_change(closed, EVFILT_READ, EV_ADD, 0, 0), EBADF);
    expect_failure(try_change(closed, EVFILT_VNODE, EV_ADD, 0, 0), EBADF);
    expect_failure(try_change(closed, EVFILT_WRITE, EV_DELETE, 0, 0), EBADF);
    expect_failure(try_change(INT32_MAX, EVFILT_READ, EV_ADD, 0, 0), EBADF);
    expect_failure(try_change((uintptr_t)INT32_MAX + 1, EVFILT_READ, EV_ADD, 0, 0), EBADF);
    expect_failure(try_change(kq, EVFILT_READ, EV_DELETE, 0, 0), EINVAL);
    expect_failure(try_change(kq, EVFILT_READ, EV_ADD, 0, 0), EINVAL);
    expect_failure(try_change(STDERR_FILENO, EVFILT_READ, EV_ENABLE, 0, 0), ENOENT);
    expect_failure(try_change(1, EVFILT_TIMER, 0, 0, -1), ENOENT);
}

Test(change, aio_lio_sendfile_and_empty_are_refused)
{
    const int refused[] = {EVFILT_AIO, EVFILT_LIO, EVFILT_SENDFILE};
    int fd = tcp_pair().ours;

    for (int i = 0; i < COUNT_OF(refused); i++)
        expect_failure(try_change(fd, refused[i], EV_ADD, 0, 0), EINVAL);
}

Test(change, the_key_is_ident_and_filter)
{
    struct pair sockets = unix_pair();
    struct kevent events[4];

    put(sockets.theirs, 1);
    change_udata(sockets.ours, EV_ADD, &kq);
    change_udata(sockets.ours, EV_ADD, &sockets);
    add(sockets.ours, EVFILT_WRITE, 0);
    cr_assert_eq(collect(kq, events, 4), 2);
    change(sockets.ours, EVFILT_WRITE, EV_DELETE, 0, 0);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 1);

    change(UINTPTR_MAX, EVFILT_TIMER, EV_ADD, 0, 100000);
    expect_unregistered(UINTPTR_MAX, EVFILT_USER);
    add(UINTPTR_MAX, EVFILT_USER, 0);
    change(UINTPTR_MAX, EVFILT_TIMER, EV_DELETE, 0, 0);
    change(UINTPTR_MAX, EVFILT_USER, EV_DELETE, 0, 0);
}

Test(change, a_failed_first_add_leaves_nothing)
{
    int fd = pipe_pair().ours;

    expect_failure(try_change(1, EVFILT_TIMER, EV_ADD, 0, -1), EINVAL);
    expect_unregistered(1, EVFILT_TIMER);
    expect_failure(try_change(fd, EVFILT_VNODE, EV_ADD, NOTE_WRITE, 0), EINVAL);
    expect_unregistered(fd, EVFILT_VNODE);
}

Test(change, a_first_add_reports_what_already_holds_unless_disabled)
{
    struct pair pipe = ready_pipe(2);

    add(ready_pipe(1).ours, EVFILT_READ, EV_DISABLE);
    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 2);
}

Test(change, delete_removes_the_undelivered_event)
{
    struct pair pipe = ready_pipe(1);

    add(pipe.ours, EVFILT_READ, 0);
    change(pipe.ours, EVFILT_READ, EV_DELETE, 0, 0);
    cr_assert_not(is_readable(kq));
    expect_quiet();
    expect_unregistered(pipe.ours, EVFILT_READ);
    expect_failure(try_change(pipe.ours, EVFILT_READ, EV_ENABLE, 0, 0), ENOENT);

    add(pipe.ours, EVFILT_READ, EV_DISPATCH);
    expect_event(pipe.ours, EVFILT_READ, EV_DISPATCH, 0, 1);
}

Test(change, add_with_delete_deletes_what_exists_and_creates_what_does_not)
{
    struct pair pipe = ready_pipe(1);

    add(pipe.ours, EVFILT_READ, EV_DELETE);
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 1);
    add(pipe.ours, EVFILT_READ, EV_DELETE);
    expect_unregistered(pipe.ours, EVFILT_READ);
}

Test(change, every_modification_replaces_udata_unless_told_to_keep_it)
{
    const int flags[] = {EV_ADD, EV_ENABLE, 0, EV_DISABLE};
    struct pair pipe = ready_pipe(1);
    char marks[4];

    add(pipe.ours, EVFILT_READ, 0);
    for (int i = 0; i < COUNT_OF(flags); i++) {
        change_udata(pipe.ours, flags[i], &marks[i]);
        change_udata(pipe.ours, EV_ENABLE | EV_KEEPUDATA, NULL);
        cr_assert_eq(expect_event(pipe.ours, EVFILT_READ, 0, 0, 1).udata, &marks[i]);
    }
}

Test(change, every_modification_replaces_fflags_and_data)
{
    struct pair sockets = unix_pair();
    int file = make_file("file", 0);

    change(file, EVFILT_VNODE, EV_ADD, NOTE_WRITE, 0);
    change(file, EVFILT_VNODE, EV_ENABLE, 0, 0);
    put(file, 1);
    change(sockets.ours, EVFILT_READ, EV_ADD, NOTE_LOWAT, 10);
    put(sockets.theirs, 1);
    expect_quiet();
    change(sockets.ours, EVFILT_READ, EV_ENABLE | EV_KEEPUDATA, 0, 0);
    expect_event(sockets.ours, EVFILT_READ, 0, 0, 1);
}

Test(change, a_modification_keeps_the_modes_of_the_first_add)
{
    struct pair pipe = ready_pipe(1);

    add(pipe.ours, EVFILT_READ, 0);
    add(pipe.ours, EVFILT_READ, EV_ONESHOT | EV_CLEAR | EV_DISPATCH);
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 1);
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 1);

    change(pipe.ours, EVFILT_READ, EV_DELETE, 0, 0);
    add(pipe.ours, EVFILT_READ, EV_CLEAR);
    add(pipe.ours, EVFILT_READ, 0);
    expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 1);
    expect_quiet();
}

Test(change, a_second_add_does_not_enable)
{
    struct pair pipe = ready_pipe(1);

    add(pipe.ours, EVFILT_READ, EV_DISPATCH);
    expect_event(pipe.ours, EVFILT_READ, EV_DISPATCH, 0, 1);
    add(pipe.ours, EVFILT_READ, EV_DISPATCH);
    expect_quiet();
    add(pipe.ours, EVFILT_READ, EV_ENABLE);
    expect_event(pipe.ours, EVFILT_READ, EV_DISPATCH, 0, 1);
}

Test(change, a_modification_reports_unread_data_once_more_under_ev_clear)
{
    const int flags[] = {EV_ADD | EV_CLEAR, EV_ADD, EV_ENABLE, 0};
    struct pair pipe = ready_pipe(4);

    for (int i = 0; i < COUNT_OF(flags); i++) {
        change(pipe.ours, EVFILT_READ, flags[i], 0, 0);
        expect_event(pipe.ours, EVFILT_READ, EV_CLEAR, 0, 4);
        expect_quiet();
    }
}

Test(change, a_modification_keeps_what_has_accumulated)
{
    int file = make_file("file", 0);

    change(file, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_ATTRIB, 0);
    must(fchmod(file, 0640));
    change(file, EVFILT_VNODE, EV_ADD, NOTE_RENAME, 0);
    expect_event(file, EVFILT_VNODE, EV_CLEAR, NOTE_ATTRIB, 0);

    signal(SIGUSR1, SIG_IGN);
    add(SIGUSR1, EVFILT_SIGNAL, 0);
    raise(SIGUSR1);
    add(SIGUSR1, EVFILT_SIGNAL, 0);
    expect_event(SIGUSR1, EVFILT_SIGNAL, EV_CLEAR, 0, 1);
}

Test(change, the_ext_words_of_the_first_add_come_back)
{
    const uint64_t words[4] = {1, 2, 3, UINT64_MAX};
    struct pair pipe = ready_pipe(1);
    struct kevent entry = make_change((uintptr_t)pipe.ours, EVFILT_READ, EV_ADD, 0, 0);

    memcpy(entry.ext, words, sizeof(words));
    must(submit(kq, entry));
    add(pipe.ours, EVFILT_READ, 0);
    struct kevent event = expect_event(pipe.ours, EVFILT_READ, 0, 0, 1);
    cr_assert_arr_eq(event.ext, words, sizeof(words));
}

Test(change, system_flags_and_unknown_fflags_are_accepted)
{
    struct pair pipe = ready_pipe(1);

    change(pipe.ours, EVFILT_READ, EV_ADD | EV_SYSFLAGS, 0x00f00000, 0);
    expect_event(pipe.ours, EVFILT_READ, 0, 0, 1);
    close(pipe.theirs);
    must(submit(kq, expect_event(pipe.ours, EVFILT_READ, EV_EOF, 0, 1)));
}

Test(change, a_descriptor_with_a_high_number_works)
{
    struct pair pipe = ready_pipe(1);
    int high = fcntl(pipe.ours, F_DUPFD, 5000);

    needs(high >= 0, "the descriptor limit is too low");
    add(high, EVFILT_READ, 0);
    expect_event(high, EVFILT_READ, 0, 0, 1);
}
