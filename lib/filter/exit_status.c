/* The three places where Linux may reveal a wait status. */
#include "filter/exit_status.h"

#include "base/procfs.h"
#include "base/sys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

static bool status_of_child(int pidfd, int *status)
{
    const int core_dumped = 0x80;
    siginfo_t info = {0};

    if (sys_peek_child(pidfd, &info) < 0 || info.si_pid == 0)
        return false;
    if (info.si_code == CLD_EXITED)
        *status = (info.si_status & 0xff) << 8;
    else
        *status = info.si_status | (info.si_code == CLD_DUMPED ? core_dumped : 0);
    return true;
}

/* A zombie's links lead nowhere, but Linux says so only to those who may trace it. */
static bool may_trace_zombie(long pid)
{
    char path[32];
    char target;

    snprintf(path, sizeof(path), "/proc/%ld/cwd", pid);
    return readlink(path, &target, 1) < 0 && errno == ENOENT;
}

/* It is a field of /proc/pid/stat, which reads as 0 unless we may trace the process. */
static bool status_of_zombie(int pidfd, int *status)
{
    enum { FIELD_AFTER_NAME = 3, FIELD_EXIT_CODE = 52 };
    char path[32];
    char text[1280];
    uint64_t pid;

    /* As /proc knows it, which may be of another pid namespace than ours. */
    if (skq_procfs_fd_field(pidfd, "Pid:", 10, &pid) != 0)
        return false;
    snprintf(path, sizeof(path), "/proc/%ld/stat", (long)pid);
    if (skq_procfs_read(path, text, sizeof(text)) != 0)
        return false;

    const char *at = strrchr(text, ')');
    for (int field = FIELD_AFTER_NAME; field <= FIELD_EXIT_CODE && at != NULL; field++)
        at = strchr(at + 1, ' ');
    if (at == NULL)
        return false;
    int shown = (int)strtol(at, NULL, 10);
    /* Its parent may reap it at any moment and the pid be reused, so that is asked last. */
    if ((shown == 0 && !may_trace_zombie((long)pid)) || pidfd_is_reaped(pidfd))
        return false;
    *status = shown;
    return true;
}

/* PIDFD_GET_INFO with PIDFD_INFO_EXIT, from Linux 6.15. */
static bool status_of_reaped(int pidfd, int *status)
{
    const uint64_t exit_info = 1 << 3;
    struct process_info {
        uint64_t mask;
        uint32_t skipped[13];
        int32_t status;
    } info = {.mask = exit_info};

    if (sys_ioctl(pidfd, _IOWR(0xff, 11, struct process_info), &info) < 0 ||
        !(info.mask & exit_info))
        return false;
    *status = info.status;
    return true;
}

int skq_exit_status(int pidfd)
{
    int status = STATUS_UNKNOWN;

    if (!status_of_child(pidfd, &status) && !status_of_zombie(pidfd, &status))
        status_of_reaped(pidfd, &status);
    return status;
}
