/* What needs a namespace of its own: mounts, limits, and having less privilege. */
#include "support/support.h"

#include <sched.h>
#include <sys/mount.h>

SUITE(namespace);

enum { NOT_PERMITTED = 77 };

static void write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);

    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        _exit(NOT_PERMITTED);
    close(fd);
}

/* Makes the child root of new user and mount namespaces, with a new kqueue in `kq`. */
static void enter_namespaces(int more)
{
    char users[32];
    char groups[32];

    snprintf(users, sizeof(users), "0 %u 1", geteuid());
    snprintf(groups, sizeof(groups), "0 %u 1", getegid());
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS | more) < 0)
        _exit(NOT_PERMITTED);
    write_text("/proc/self/setgroups", "deny");
    write_text("/proc/self/uid_map", users);
    write_text("/proc/self/gid_map", groups);
    require(mkdir("mount", 0700) == 0);
    kq = kqueue();
}

static void run_if_permitted(void (*body)(void))
{
    int status = wait_status(start_child(body));

    needs(status != NOT_PERMITTED << 8, "user namespaces are not permitted");
    cr_assert_eq(status, 0);
}

static void mount_one(void)
{
    require(mount("none", "mount", "tmpfs", 0, NULL) == 0);
}

static bool has_event(int filter, int flags, unsigned int fflags, const struct timespec *timeout)
{
    struct kevent events[2];

    return kevent(kq, NULL, 0, events, 2, timeout) == 1 && events[0].filter == filter &&
           events[0].flags == flags && events[0].fflags == fflags;
}

static bool is_quiet(void)
{
    struct kevent event;
    return kevent(kq, NULL, 0, &event, 1, &at_once) == 0;
}

static void watch_mounts(void)
{
    enter_namespaces(0);
    require(try_change(0, EVFILT_FS, EV_ADD, 0, 0) == 0);
    struct pollfd entry = {.fd = kq, .events = POLLIN};
    require(poll(&entry, 1, 0) == 0 && is_quiet());
    mount_one();
    require(poll(&entry, 1, 0) == 1 && has_event(EVFILT_FS, EV_CLEAR, VQ_MOUNT, &at_once));
    require(umount("mount") == 0);
    require(has_event(EVFILT_FS, EV_CLEAR, VQ_UNMOUNT, &at_once) && is_quiet());

    mount_one();
    require(umount("mount") == 0);
    require(has_event(EVFILT_FS, EV_CLEAR, VQ_MOUNT | VQ_UNMOUNT, &at_once));

    require(try_change(0, EVFILT_FS, EV_ADD, VQ_UNMOUNT, 0) == 0);
    mount_one();
    require(is_quiet());
}

Test(namespace, fs_reports_mounts_and_unmounts)
{
    run_if_permitted(watch_mounts);
}

static void unmount_under_a_watch(void)
{
    enter_namespaces(0);
    require(try_change(open(".", O_RDONLY), EVFILT_VNODE, EV_ADD, NOTE_REVOKE, 0) == 0);
    for (unsigned int mask = 0; mask <= NOTE_REVOKE; mask += NOTE_REVOKE) {
        mount_one();
        int fd = open("mount/file", O_RDWR | O_CREAT, 0600);
        require(try_change(fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, mask, 0) == 0);
        require(try_change(fd, EVFILT_READ, EV_ADD, 0, 0) == 0);
        require(umount2("mount", MNT_DETACH) == 0);
        require(has_event(EVFILT_VNODE, EV_CLEAR | EV_EOF, mask, &at_once) && is_quiet());
    }
}

Test(namespace, VNODE_20_detaching_the_file_system_is_eof_for_vnode_and_nothing_for_read)
{
    run_if_permitted(unmount_under_a_watch);
}

static void delete_from_a_lower_layer(void)
{
    enter_namespaces(0);
    mount_one();
    require(chdir("mount") == 0 && mkdir("low", 0700) == 0 && mkdir("high", 0700) == 0);
    require(mkdir("work", 0700) == 0 && mkdir("both", 0700) == 0 &&
            mkdir("low/directory", 0700) == 0);
    require(close(creat("low/file", 0600)) == 0);
    if (mount("none", "both", "overlay", 0, "lowerdir=low,upperdir=high,workdir=work") < 0)
        _exit(NOT_PERMITTED);
    for (int i = 0; i < 2; i++) {
        const char *path = i == 0 ? "both/file" : "both/directory";
        require(try_change(open(path, O_RDONLY), EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_DELETE, 0) ==
                0);
        require(is_quiet() && remove(path) == 0);
        require(has_event(EVFILT_VNODE, EV_CLEAR, NOTE_DELETE, &at_once) && is_quiet());
    }
}

Test(namespace, VNODE_12_VNODE_13_deleting_from_a_lower_layer_of_an_overlay_is_delete)
{
    run_if_permitted(delete_from_a_lower_layer);
}

Test(namespace, adding_fs_while_another_thread_waits_reports_no_mount)
{
    for (int i = 0; i < 30; i++) {
        struct waiter waiter;

        kq = must(kqueue());
        waiter_start(&waiter, kq);
        add(0, EVFILT_FS, 0);
        change(1, EVFILT_TIMER, EV_ADD | EV_ONESHOT, 0, 1);
        cr_assert(waiter_join(&waiter) == 1 && waiter.event.filter == EVFILT_TIMER);
    }
}

static void run_out_of_watches(void)
{
    enter_namespaces(0);
    int first = open("first", O_RDWR | O_CREAT, 0600);
    int second = open("second", O_RDWR | O_CREAT, 0600);

    write_text("/proc/sys/user/max_inotify_watches", "1");
    write_text("/proc/sys/user/max_inotify_instances", "1");
    require(try_change(first, EVFILT_VNODE, EV_ADD | EV_CLEAR, NOTE_ATTRIB, 0) == 0);
    require(try_change(second, EVFILT_VNODE, EV_ADD, NOTE_ATTRIB, 0) < 0 && errno == ENOSPC);
    require(submit(kqueue(), make_change((uintptr_t)first, EVFILT_VNODE, EV_ADD, 0, 0)) < 0 &&
            errno == EMFILE);
    require(fchmod(first, 0644) == 0 && has_event(EVFILT_VNODE, EV_CLEAR, NOTE_ATTRIB, &at_once));

    /* With no watch left for its parent, a directory's removal is found by looking again. */
    require(try_change(first, EVFILT_VNODE, EV_DELETE, 0, 0) == 0);
    require(try_change(open("mount", O_RDONLY), EVFILT_VNODE, EV_ADD, NOTE_DELETE, 0) == 0);
    require(is_quiet() && rmdir("mount") == 0);
    require(has_event(EVFILT_VNODE, 0, NOTE_DELETE, &patience));
}

Test(namespace, running_out_of_inotify_watches_or_instances_gives_a_clear_errno)
{
    run_if_permitted(run_out_of_watches);
}

static void ask_for_forks(void)
{
    const unsigned int notes[] = {NOTE_FORK, NOTE_EXEC, NOTE_TRACK};

    enter_namespaces(0);
    for (int i = 0; i < COUNT_OF(notes); i++) {
        require(try_change(getpid(), EVFILT_PROC, EV_ADD, notes[i], 0) < 0 && errno == EACCES);
        require(try_change(getpid(), EVFILT_PROC, EV_DELETE, 0, 0) < 0 && errno == ENOENT);
    }
    require(try_change(getpid(), EVFILT_PROC, EV_ADD, NOTE_EXIT, 0) == 0);
    require(try_change(getpid(), EVFILT_PROC, EV_ADD, NOTE_FORK, 0) < 0 && errno == EACCES);
}

Test(namespace, fork_exec_and_track_fail_with_eacces_without_the_process_connector)
{
    run_if_permitted(ask_for_forks);
}

static void watch_sigterm_as_init(void)
{
    kq = kqueue();
    require(getpid() == 1 && try_change(SIGTERM, EVFILT_SIGNAL, EV_ADD, 0, 0) == 0);
    require(kill(1, SIGTERM) == 0 && has_event(EVFILT_SIGNAL, EV_CLEAR, 0, &at_once));
}

static void become_init(void)
{
    enter_namespaces(CLONE_NEWPID);
    require(wait_status(start_child(watch_sigterm_as_init)) == 0);
}

Test(namespace, the_first_process_of_a_container_gets_signals_left_at_their_default)
{
    run_if_permitted(become_init);
}
