/* EVFILT_READ on regular files and directories. */
#include "support/support.h"

#include <sys/mman.h>

SUITE(file);

static int appender(void)
{
    return must(open("file", O_WRONLY | O_APPEND));
}

Test(file, data_is_the_size_less_the_offset)
{
    int fd = make_file("file", 10);

    add(fd, EVFILT_READ, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 10);
    must(lseek(fd, 15, SEEK_SET));
    expect_event(fd, EVFILT_READ, 0, 0, -5);
    must(ftruncate(fd, INT64_C(1) << 33));
    expect_event(fd, EVFILT_READ, 0, 0, (INT64_C(1) << 33) - 15);
}

Test(file, at_the_end_it_sleeps_until_the_file_grows_or_shrinks)
{
    int fd = make_file("file", 10);
    struct waiter waiter;

    drain(fd);
    add(fd, EVFILT_READ, 0);
    expect_quiet_for(5);
    waiter_start(&waiter, kq);
    put(appender(), 3);
    cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == 3 && waiter.event.flags == 0);
    drain(fd);
    expect_quiet();
    must(truncate("file", 1));
    expect_event(fd, EVFILT_READ, 0, 0, -12);
}

Test(file, note_file_poll_and_note_eof_fire_at_the_end_too)
{
    int fd = make_file("file", 0);

    change(fd, EVFILT_READ, EV_ADD, NOTE_FILE_POLL, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 0);
    change(fd, EVFILT_READ, EV_ADD, NOTE_EOF, 0);
    expect_event(fd, EVFILT_READ, 0, NOTE_EOF, 0);
    put(appender(), 2);
    expect_event(fd, EVFILT_READ, 0, 0, 2);
}

Test(file, seeking_back_is_seen_by_the_next_call_even_through_a_copy)
{
    for (int flags = 0; flags <= EV_CLEAR; flags += EV_CLEAR) {
        int fd = make_file("file", 4);
        int copy = must(dup(fd));

        add(fd, EVFILT_READ, flags);
        for (int offset = 0; offset < 2; offset++) {
            drain(fd);
            expect_quiet_for(2);
            must(lseek(copy, offset, SEEK_SET));
            expect_event(fd, EVFILT_READ, flags, 0, 4 - offset);
        }
        change(fd, EVFILT_READ, EV_DELETE, 0, 0);
    }
}

Test(file, among_many_files_each_gets_its_turn_to_show_a_new_offset)
{
    enum { COUNT = 40, TURNS = COUNT / 8 };
    struct kevent event;
    int fds[COUNT];

    for (int i = 0; i < COUNT; i++) {
        fds[i] = make_file("file", 4);
        must(unlink("file"));
        drain(fds[i]);
        add(fds[i], EVFILT_READ, 0);
    }
    for (int i = COUNT - 1; i >= 0; i--) {
        must(lseek(must(dup(fds[i])), 0, SEEK_SET));
        for (int calls = 1; collect(kq, &event, 1) == 0; calls++)
            cr_assert_lt(calls, TURNS);
        cr_assert(event.ident == (uintptr_t)fds[i] && event.data == 4);
        drain(fds[i]);
    }
}

enum { WAYS_TO_SEEK = 8 };

static void go_to_start(FILE *stream, int way)
{
    static const fpos_t start;
    int fd = fileno(stream);

    switch (way) {
    case 0:
        must(lseek(fd, 0, SEEK_SET));
        break;
    case 1:
        must(fseek(stream, 0, SEEK_SET));
        break;
    case 2:
        must(fseeko(stream, 0, SEEK_SET));
        break;
    case 3:
        must(fsetpos(stream, &start));
        break;
#ifdef __GLIBC__
    case 4:
        must(lseek64(fd, 0, SEEK_SET));
        break;
    case 5:
        must(fseeko64(stream, 0, SEEK_SET));
        break;
    case 6:
        must(fsetpos64(stream, &(fpos64_t){0}));
        break;
#endif
    default:
        rewind(stream);
    }
}

Test(file, any_way_of_seeking_back_wakes_a_waiter_however_many_files_are_idle)
{
    needs(linkage().sees_close, "the overrides are not in effect");
    for (int way = 0; way < WAYS_TO_SEEK; way++) {
        FILE *stream = fdopen(make_file("file", 4), "r");
        struct waiter waiter;

        cr_assert(stream != NULL && setvbuf(stream, NULL, _IONBF, 0) == 0);
        drain(fileno(stream));
        for (int i = 0; i < 30; i++)
            add(must(open(".", O_RDONLY)), EVFILT_READ, EV_DISABLE);
        add(fileno(stream), EVFILT_READ, EV_CLEAR);
        waiter_start(&waiter, kq);
        go_to_start(stream, way);
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == 4);
        cr_assert_eq(lseek(fileno(stream), 0, SEEK_CUR), 0);
        expect_quiet();
        fclose(stream);
    }
}

Test(file, under_clear_a_read_that_leaves_bytes_behind_fires_again)
{
    int fd = make_file("file", 3);

    for (int i = 0; i < 40; i++)
        add(must(open(".", O_RDONLY)), EVFILT_READ, EV_DISABLE);
    add(fd, EVFILT_READ, EV_CLEAR);
    for (int left = 3; left > 0; left--) {
        expect_event(fd, EVFILT_READ, EV_CLEAR, 0, left);
        expect_quiet();
        take(fd, 1);
    }
    expect_quiet();
}

Test(file, directories_and_write_only_descriptors_are_accepted)
{
    struct stat status;

    make_file("file", 6);
    int directory = must(open(".", O_RDONLY));
    int write_only = must(open("file", O_WRONLY));

    must(fstat(directory, &status));
    change(directory, EVFILT_READ, EV_ADD | EV_ONESHOT, NOTE_FILE_POLL, 0);
    expect_event(directory, EVFILT_READ, EV_ONESHOT, 0, status.st_size);
    add(write_only, EVFILT_READ, 0);
    expect_event(write_only, EVFILT_READ, 0, 0, 6);
}

Test(file, read_and_vnode_share_a_watch_that_outlasts_either)
{
    int fd = make_file("file", 0);

    add(fd, EVFILT_READ, EV_CLEAR);
    change(fd, EVFILT_VNODE, EV_ADD, NOTE_DELETE, 0);
    change(fd, EVFILT_VNODE, EV_DELETE, 0, 0);
    put(appender(), 2);
    expect_event(fd, EVFILT_READ, EV_CLEAR, 0, 2);
}

Test(file, under_clear_a_write_merges_into_the_event_that_is_already_queued)
{
    int fd = make_file("file", 1);
    struct pair pipe = pipe_pair();
    struct kevent event;

    /* A full eventlist makes the next call begin with what is queued. */
    put(pipe.theirs, 1);
    add(pipe.ours, EVFILT_READ, EV_ONESHOT);
    cr_assert_eq(collect(kq, &event, 1), 1);
    add(fd, EVFILT_READ, EV_CLEAR);
    put(appender(), 1);
    cr_assert(collect(kq, &event, 1) == 1 && event.data == 2);
    expect_quiet();
}

Test(file, a_new_file_with_the_same_inode_and_descriptor_numbers_is_not_the_old_one)
{
    int fd = make_file("file", 0);

    must(unlink("file"));
    add(fd, EVFILT_WRITE, 0);
    close(fd);
    cr_assert_eq(make_file("other", 0), fd);
    expect_quiet();
}

Test(file, a_memfd_that_grows_is_found_by_looking_again)
{
    for (int flags = 0; flags <= EV_CLEAR; flags += EV_CLEAR) {
        int fd = must(memfd_create("file", 0));
        struct waiter waiter;

        expect_failure(try_change(fd, EVFILT_VNODE, EV_ADD, NOTE_WRITE, 0), EINVAL);
        add(fd, EVFILT_READ, flags);
        for (int round = 0; round < 2; round++) {
            waiter_start(&waiter, kq);
            must(pwrite(fd, "x", 1, round));
            cr_assert(waiter_join(&waiter) == 1 && waiter.event.data == (flags ? round + 1 : 1));
            if (flags == 0)
                drain(fd);
            expect_quiet();
        }
    }
}

Test(file, a_dup2_that_replaces_nothing_repeats_no_event)
{
    int fd = make_file("file", 10);

    add(fd, EVFILT_READ, EV_CLEAR);
    expect_event(fd, EVFILT_READ, EV_CLEAR, 0, 10);
    must(dup2(fd, fd));
    expect_failure(dup2(-1, fd), EBADF);
    expect_quiet();
}
