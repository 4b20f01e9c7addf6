/* What needs a namespace of its own: mounts, limits, and having less privilege. */
#include "support/namespaces.h"

#include <sched.h>
#include <sys/mount.h>

SUITE(namespace);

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

/* Polling the kqueue polls the mount table, which tells of each change only once. */
static void mount_and_poll_before_a_watch(void)
{
    enter_namespaces(0);
    require(try_change(open(".", O_RDONLY), EVFILT_VNODE, EV_ADD, NOTE_REVOKE, 0) == 0);
    mount_one();
    require(poll(&(struct pollfd){.fd = kq, .events = POLLIN}, 1, 0) >= 0);
    require(try_change(open("mount", O_RDONLY), EVFILT_VNODE, EV_ADD, NOTE_REVOKE, 0) == 0);
    require(umount2("mount", MNT_DETACH) == 0);
    require(has_event(EVFILT_VNODE, EV_EOF, NOTE_REVOKE, &at_once));
}

Test(namespace, a_poll_of_the_kqueue_hides_no_mount)
{
    run_if_permitted(mount_and_poll_before_a_watch);
}

Test(namespace, detaching_the_file_system_is_eof_for_vnode_and_nothing_for_read)
{
    run_if_permitted(unmount_under_a_watch);
}

static void mount_an_overlay(void)
{
    enter_namespaces(0);
    mount_one();
    require(chdir("mount") == 0 && mkdir("low", 0700) == 0 && mkdir("high", 0700) == 0);
    require(mkdir("work", 0700) == 0 && mkdir("both", 0700) == 0 &&
            mkdir("low/directory", 0700) == 0);
    require(close(creat("low/file", 0600)) == 0);
    require(close(creat("low/linked", 0600)) == 0 && link("low/linked", "low/other") == 0);
    if (mount("none", "both", "overlay", 0, "lowerdir=low,upperdir=high,workdir=work") < 0)
        _exit(NOT_PERMITTED);
}

static void delete_from_a_lower_layer(void)
{
    mount_an_overlay();
    for (int i = 0; i < 2; i++) {
        const char *path = i == 0 ? "both/file" : "both/directory";
        require(try_change(open(path, O_RDONLY), EVFILT_VNODE, EV_ADD | EV_CLEAR,
                           NOTE_DELETE | NOTE_LINK, 0) == 0);
        require(is_quiet() && remove(path) == 0);
        require(has_event(EVFILT_VNODE, EV_CLEAR, NOTE_DELETE, &at_once) && is_quiet());
    }
}

Test(namespace, deleting_from_a_lower_layer_of_an_overlay_is_delete)
{
    run_if_permitted(delete_from_a_lower_layer);
}

static void copy_up_a_linked_file(void)
{
    const unsigned int mask = NOTE_WRITE | NOTE_ATTRIB | NOTE_DELETE;

    mount_an_overlay();
    int fd = open("both/linked", O_RDONLY);
    require(try_change(fd, EVFILT_VNODE, EV_ADD | EV_CLEAR, mask, 0) == 0);
    require(try_change(open("both/linked", O_RDONLY), EVFILT_READ, EV_ADD, 0, 0) == 0);
    require(chmod("both/linked", 0644) == 0);
    require(has_event(EVFILT_VNODE, EV_CLEAR, NOTE_ATTRIB, &at_once));
    require(try_change(fd, EVFILT_VNODE, EV_DELETE, 0, 0) == 0);
    require(write(open("both/linked", O_WRONLY), "x", 1) == 1);
    require(has_event(EVFILT_READ, 0, 0, &at_once));
}

Test(namespace, a_file_with_two_links_stays_registered_when_an_overlay_copies_it_up)
{
    run_if_permitted(copy_up_a_linked_file);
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
