/* Files where /proc, the mount table or inotify is not to be had. */
#include "support/namespaces.h"

#include <sys/mount.h>

SUITE(unwatchable);

enum { CHANGES = NOTE_DELETE | NOTE_WRITE | NOTE_EXTEND | NOTE_ATTRIB | NOTE_LINK | NOTE_RENAME };

static int create(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_APPEND, 0600);

    require(fd >= 0);
    return fd;
}

static int watch(int fd, unsigned int mask)
{
    await_next_tick();
    require(try_change(fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, mask, 0) == 0 && is_quiet());
    return fd;
}

static bool gets(unsigned int notes)
{
    return has_event(EVFILT_VNODE, EV_CLEAR, notes, &patience) && is_quiet();
}

static void change_a_file(int fd, unsigned int notes_of_rename)
{
    require(write(fd, "ab", 2) == 2 && gets(NOTE_WRITE | NOTE_EXTEND));
    require(fchmod(fd, 0644) == 0 && gets(NOTE_ATTRIB));
    require(ftruncate(fd, 0) == 0 && gets(NOTE_ATTRIB));
    require(link("file", "other") == 0 && gets(NOTE_LINK));
    require(unlink("other") == 0 && gets(NOTE_DELETE));
    require(rename("file", "moved") == 0 && gets(notes_of_rename));
    require(unlink("moved") == 0 && gets(NOTE_DELETE));
    close(fd);
}

static void change_a_directory(void)
{
    require(mkdir("spool", 0700) == 0);
    int fd = watch(open("spool", O_RDONLY), NOTE_WRITE | NOTE_DELETE);

    for (int i = 0; i < 5; i++) {
        require(close(create("spool/job")) == 0 && gets(NOTE_WRITE));
        require(unlink("spool/job") == 0 && gets(NOTE_WRITE));
    }
    require(try_change(fd, EVFILT_VNODE, EV_ADD, NOTE_DELETE, 0) == 0);
    require(rmdir("spool") == 0 && gets(NOTE_DELETE));
    close(fd);
}

/* Under EV_CLEAR, where only a change gives an event. */
static void read_and_write_a_file(void)
{
    int writer = create("log");
    int reader = open("log", O_RDONLY);
    char byte;

    require(try_change(reader, EVFILT_READ, EV_ADD | EV_CLEAR, 0, 0) == 0 && is_quiet());
    require(write(writer, "ab", 2) == 2);
    for (int i = 0; i < 2; i++) {
        require(has_event(EVFILT_READ, EV_CLEAR, 0, &patience) && is_quiet());
        require(read(reader, &byte, 1) == 1);
    }
    require(is_quiet() && close(reader) == 0);

    require(try_change(writer, EVFILT_WRITE, EV_ADD | EV_CLEAR, 0, 0) == 0);
    for (int i = 0; i < 3; i++) {
        require(has_event(EVFILT_WRITE, EV_CLEAR, 0, &patience) && is_quiet());
        require(write(writer, "x", 1) == 1);
    }
    close(writer);
}

/* `error` is for the notes that only inotify can give. */
static void do_without_inotify(int error, unsigned int notes_of_rename)
{
    int fd = create("file");

    require(try_change(fd, EVFILT_VNODE, EV_ADD, NOTE_OPEN, 0) < 0 && errno == error);
    change_a_file(watch(fd, CHANGES), notes_of_rename);
    change_a_directory();
    read_and_write_a_file();
}

static void watch_after_chroot(void)
{
    enter_namespaces(0);
    require(chroot(".") == 0);
    do_without_inotify(EOPNOTSUPP, NOTE_RENAME | NOTE_ATTRIB);
    require(try_change(0, EVFILT_FS, EV_ADD, 0, 0) < 0 && errno == EOPNOTSUPP);
}

Test(unwatchable, files_can_be_watched_after_chroot)
{
    run_if_permitted(watch_after_chroot);
}

static void append_without_pause(void)
{
    int fd = create("log");

    for (int i = 0; i < 50000; i++)
        require(write(fd, "x", 1) == 1);
    await_next_tick();
    require(rename("log", "log.0") == 0);
}

/* A write that is under way must not pass for the rename that ends them. */
static void follow_a_busy_log(void)
{
    struct kevent event;

    enter_namespaces(0);
    require(chroot(".") == 0);
    watch(create("log"), NOTE_WRITE | NOTE_RENAME);
    pid_t writer = start_child(append_without_pause);
    do
        require(kevent(kq, NULL, 0, &event, 1, &patience) == 1);
    while (!(event.fflags & NOTE_RENAME));
    require(access("log.0", F_OK) == 0 && wait_status(writer) == 0);
}

Test(unwatchable, a_busy_log_is_followed_to_its_rotation_after_chroot)
{
    run_if_permitted(follow_a_busy_log);
}

static int count_open_directories(void)
{
    struct stat status;
    int count = 0;

    for (int fd = 0; fd < 256; fd++)
        count += fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    return count;
}

static void watch_before_chroot(void)
{
    int directories = count_open_directories();

    enter_namespaces(0);
    int file = watch(create("file"), CHANGES | NOTE_READ);
    int mail = watch(create("mail"), CHANGES);
    watch(open("mount", O_RDONLY), NOTE_DELETE);
    require(chroot(".") == 0 && count_open_directories() == directories + 1);

    change_a_file(watch(file, CHANGES), NOTE_RENAME);
    require(link("mail", "inbox") == 0 && unlink("mail") == 0 && gets(NOTE_RENAME | NOTE_ATTRIB));
    close(mail);
    require(mkdir("elsewhere", 0700) == 0 && rename("mount", "elsewhere/mount") == 0 && is_quiet());
    require(rmdir("elsewhere/mount") == 0 && gets(NOTE_DELETE));
}

Test(unwatchable, watches_from_before_chroot_go_on_and_keep_no_way_out)
{
    run_if_permitted(watch_before_chroot);
}

static void close_kqueues_in_a_chroot(void)
{
    enter_namespaces(0);
    require(chroot(".") == 0);
    /* Only a look at the whole table finds this copy. */
    int copy = fcntl(kq, F_DUPFD, 700);
    require(copy >= 0 && close(kq) == 0);
    limit_descriptors(64);
    for (int i = 0; i < 200; i++)
        require(close(kqueue()) == 0);
    require(submit(copy, make_change(1, EVFILT_USER, EV_ADD, 0, 0)) == 0);
}

Test(unwatchable, closed_kqueues_are_given_back_after_chroot)
{
    run_if_permitted(close_kqueues_in_a_chroot);
}

static void run_out_of_watches(void)
{
    enter_namespaces(0);
    write_text("/proc/sys/user/max_inotify_watches", "0");
    do_without_inotify(ENOSPC, NOTE_RENAME);

    int mail = watch(create("mail"), NOTE_DELETE);
    require(link("mail", "inbox") == 0 && unlink("mail") == 0 && gets(NOTE_DELETE));
    close(mail);

    /* One watch has come free, and none is left for the parent. */
    watch(open("mount", O_RDONLY), NOTE_DELETE | NOTE_ATTRIB);
    write_text("/proc/sys/user/max_inotify_watches", "1");
    require(chmod("mount", 0755) == 0 && gets(NOTE_ATTRIB));
    require(try_change(create("file"), EVFILT_VNODE, EV_ADD, NOTE_OPEN, 0) < 0 && errno == ENOSPC);
    require(rmdir("mount") == 0 && gets(NOTE_DELETE));
}

Test(unwatchable, files_can_be_watched_beyond_the_limit_on_watches)
{
    run_if_permitted(run_out_of_watches);
}

static void run_out_of_instances(void)
{
    enter_namespaces(0);
    write_text("/proc/sys/user/max_inotify_instances", "0");
    do_without_inotify(EMFILE, NOTE_RENAME);
}

Test(unwatchable, files_can_be_watched_beyond_the_limit_on_instances)
{
    run_if_permitted(run_out_of_instances);
}

static void watch_without_permission(void)
{
    int fd = create("file");

    kq = kqueue();
    require(fchmod(fd, 0) == 0);
    if (geteuid() == 0 && setuid(65534) < 0)
        _exit(NOT_PERMITTED);
    require(try_change(fd, EVFILT_VNODE, EV_ADD, NOTE_OPEN, 0) < 0 && errno == EACCES);
    require(write(watch(fd, CHANGES), "x", 1) == 1 && gets(NOTE_WRITE | NOTE_EXTEND));
}

Test(unwatchable, a_file_that_the_caller_may_no_longer_open_can_be_watched)
{
    run_if_permitted(watch_without_permission);
}

/* A regular file is what epoll refuses, as gVisor's does the real table. */
static void replace_the_mount_table(void)
{
    enter_namespaces(0);
    close(create("empty"));
    if (mount("empty", "/proc/thread-self/mountinfo", NULL, MS_BIND, NULL) < 0)
        _exit(NOT_PERMITTED);
    require(try_change(0, EVFILT_FS, EV_ADD, 0, 0) < 0 && errno == EOPNOTSUPP);
    change_a_file(watch(create("file"), CHANGES | NOTE_OPEN), NOTE_RENAME);
}

Test(unwatchable, files_can_be_watched_where_the_mount_table_cannot)
{
    run_if_permitted(replace_the_mount_table);
}
