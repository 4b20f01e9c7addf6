/* EVFILT_READ on regular files and directories. */
#include "support/support.h"

#include <sys/mman.h>

SUITE(file);

static int appender(void)
{
    return must(open("file", O_WRONLY | O_APPEND));
}

Test(file, READ_18_data_is_the_size_less_the_offset)
{
    int fd = make_file("file", 10);

    add(fd, EVFILT_READ, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 10);
    must(lseek(fd, 15, SEEK_SET));
    expect_event(fd, EVFILT_READ, 0, 0, -5);
    must(ftruncate(fd, INT64_C(1) << 33));
    expect_event(fd, EVFILT_READ, 0, 0, (INT64_C(1) << 33) - 15);
}

Test(file, READ_19_at_the_end_it_sleeps_until_the_file_grows_or_shrinks)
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

Test(file, READ_20_note_file_poll_and_note_eof_fire_at_the_end_too)
{
    int fd = make_file("file", 0);

    change(fd, EVFILT_READ, EV_ADD, NOTE_FILE_POLL, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 0);
    change(fd, EVFILT_READ, EV_ADD, NOTE_EOF, 0);
    expect_event(fd, EVFILT_READ, 0, NOTE_EOF, 0);
    put(appender(), 2);
    expect_event(fd, EVFILT_READ, 0, 0, 2);
}

Test(file, READ_21_seeking_back_is_seen_only_after_a_modification)
{
    int fd = make_file("file", 4);

    add(fd, EVFILT_READ, 0);
    drain(fd);
    expect_quiet();
    must(lseek(fd, 0, SEEK_SET));
    expect_quiet();
    change(fd, EVFILT_READ, EV_ENABLE, 0, 0);
    expect_event(fd, EVFILT_READ, 0, 0, 4);
}

Test(file, READ_22_directories_and_write_only_descriptors_are_accepted)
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

Test(file, READ_19_a_memfd_that_grows_is_found_by_looking_again)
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
