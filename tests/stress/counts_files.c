/* What a change to one file costs in system calls, beside many idle watches of each sort. */
#include "stress/interposer.h"
#include "stress/stress.h"
#include "support/namespaces.h"

#include <sys/mount.h>

SUITE(counts_files);

enum { IDLE = 200, TREE_NOTES = NOTE_DELETE | NOTE_WRITE | NOTE_RENAME };

static int watch_directory(int number)
{
    char name[16];

    snprintf(name, sizeof(name), "%d", number);
    require(mkdir(name, 0700) == 0);
    int fd = open(name, O_RDONLY);
    require(try_change(fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, TREE_NOTES, 0) == 0);
    return fd;
}

static void watch_siblings(void)
{
    for (int i = 0; i < IDLE; i++)
        watch_directory(i);
    require(is_quiet());
    calls_forget();
}

static void expect_made(const char *with_overrides, const char *without)
{
    cr_expect_str_eq(calls_per_round(1), linkage().sees_close ? with_overrides : without);
    calls_forget();
}

Test(counts_files, removing_a_directory_looks_at_none_of_its_siblings)
{
    watch_siblings();
    must(rmdir("7"));
    cr_assert(has_event(EVFILT_VNODE, EV_CLEAR, NOTE_DELETE, &at_once));
    expect_made("epoll_wait 1, fstat 1, read 1", "epoll_wait 1, fcntl 1, fstat 2, ioctl 2, read 1");
}

Test(counts_files, a_busy_parent_costs_one_read)
{
    watch_siblings();
    must(mkdir("other", 0700));
    must(rmdir("other"));
    make_file("file", 1);
    must(unlink("file"));
    expect_quiet();
    expect_made("epoll_wait 2, read 1", "epoll_wait 2, fcntl 1, read 1");
}

Test(counts_files, adding_and_deleting_a_directory_beside_its_siblings)
{
    watch_siblings();
    change(watch_directory(IDLE), EVFILT_VNODE, EV_DELETE, 0, 0);
    expect_made("fstat 2, inotify_add_watch 2, inotify_rm_watch 1, malloc 4, read 2, "
                "readlink 2, statx 1",
                "epoll_ctl 1, fcntl 2, fstat 3, inotify_add_watch 2, inotify_rm_watch 1, ioctl 3, "
                "malloc 4, "
                "read 2, readlink 2, statx 1");
}

Test(counts_files, a_write_looks_only_at_the_watchers_that_want_it)
{
    int fd = make_file("file", 0);

    for (int i = 0; i < IDLE; i++)
        change(must(dup(fd)), EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_DELETE, 0);
    change(fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_WRITE, 0);
    calls_forget();
    put(fd, 1);
    expect_event(fd, EVFILT_VNODE, EV_CLEAR, NOTE_WRITE | NOTE_EXTEND, 0);
    expect_made("epoll_wait 1, fstat 1, read 1", "epoll_wait 1, fcntl 1, fstat 2, ioctl 2, read 1");
}

Test(counts_files, a_call_looks_at_the_offsets_of_only_a_few_idle_files)
{
    make_file("file", 0);
    for (int i = 0; i < IDLE; i++)
        add(must(open("file", O_RDONLY)), EVFILT_READ, 0);
    calls_forget();
    expect_quiet();
    expect_made("epoll_wait 1, lseek 8", "epoll_wait 1, fcntl 1, lseek 8");
}

static void call_beside_a_polled_file(void)
{
    enum { CALLS = 1000 };

    enter_namespaces(0);
    require(chroot(".") == 0);
    watch_directory(0);
    int64_t start = uptime();
    calls_forget();
    for (int i = 0; i < CALLS; i++)
        require(is_quiet());
    /* The first deadlines are close together, and the rest a quarter of a second apart. */
    require(calls_to("readlink") <= 6 + (uptime() - start) / (128 * MS));
    require(calls_to("inotify_add_watch") == calls_to("readlink"));
}

Test(counts_files, a_polled_file_is_not_looked_at_by_every_call)
{
    run_if_permitted(call_beside_a_polled_file);
}

static void unmount_beside_watches(void)
{
    enter_namespaces(0);
    mount_one();
    watch_siblings();
    require(umount("mount") == 0 && is_quiet());
    /* The reads depend on the length of the mount table. */
    require(calls_to("read") > 0);
    require(system_calls() - calls_to("read") == (linkage().sees_close ? 4 : 5));
}

Test(counts_files, an_unmount_looks_at_no_file_on_another_mount)
{
    run_if_permitted(unmount_beside_watches);
}
