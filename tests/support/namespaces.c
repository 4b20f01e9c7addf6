#include "support/namespaces.h"

#include <sched.h>
#include <sys/mount.h>

void write_text(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);

    if (fd < 0 || write(fd, text, strlen(text)) < 0)
        _exit(NOT_PERMITTED);
    close(fd);
}

void enter_namespaces(int more)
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

void run_if_permitted(void (*body)(void))
{
    int status = wait_status(start_child(body));

    needs(status != NOT_PERMITTED << 8, "a user namespace, or a mount in it, is not permitted");
    cr_assert_eq(status, 0);
}

void mount_one(void)
{
    require(mount("none", "mount", "tmpfs", 0, NULL) == 0);
}

bool has_event(int filter, int flags, unsigned int fflags, const struct timespec *timeout)
{
    struct kevent events[2];

    return kevent(kq, NULL, 0, events, 2, timeout) == 1 && events[0].filter == filter &&
           events[0].flags == flags && events[0].fflags == fflags;
}

bool is_quiet(void)
{
    struct kevent event;
    return kevent(kq, NULL, 0, &event, 1, &at_once) == 0;
}
