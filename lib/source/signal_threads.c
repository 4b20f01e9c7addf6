/* Reading signal masks from the status files in /proc. */
#include "source/signal_threads.h"

#include "base/cancel.h"
#include "base/process.h"
#include "base/procfs.h"
#include "base/sys.h"

#include <stdlib.h>
#include <string.h>

#define TASKS "/proc/self/task/"

struct kernel_dirent {
    uint64_t inode;
    int64_t offset;
    unsigned short size;
    unsigned char type;
    char name[];
};

int skq_threads_shared_pending(uint64_t *signals)
{
    return skq_procfs_field("/proc/thread-self/status", "ShdPnd:", 16, signals);
}

static int examine_thread(const char *name, int number)
{
    /* A program cannot block these two. libc does, with all others, while it starts a child. */
    const uint64_t reserved = signal_bit(32) | signal_bit(33);
    char path[sizeof(TASKS "4294967295/status")];
    uint64_t blocked;
    uint64_t descriptors;

    stpcpy(stpcpy(stpcpy(path, TASKS), name), "/status");
    int error = skq_procfs_field(path, "SigBlk:", 16, &blocked);
    if (error != 0)
        return error == ENOENT ? ESRCH : error;

    bool is_hidden = (blocked & reserved) == reserved;
    if (!is_hidden && signals_have(blocked, number))
        return ESRCH;
    /* A main thread that has exited stays listed, without a descriptor table. */
    if (skq_procfs_field(path, "FDSize:", 10, &descriptors) != 0 || descriptors == 0)
        return ESRCH;
    return is_hidden ? EAGAIN : 0;
}

int skq_threads_find_receiver(int number, pid_t *thread)
{
    _Alignas(struct kernel_dirent) char entries[256];
    int result = ESRCH;
    long size;

    /* The first, from glibc 2.32 on, answers in a chroot too. */
    if (process_never_had_threads() || skq_process_is_single_threaded())
        return ESRCH;
    int directory = sys_open_for_reading(TASKS);
    if (directory < 0)
        return errno;
    while (result != 0 &&
           (size = syscall(SYS_getdents64, directory, entries, sizeof(entries))) > 0) {
        for (long at = 0; result != 0 && at < size;) {
            const struct kernel_dirent *entry = (const void *)(entries + at);

            at += entry->size;
            int error = entry->name[0] == '.' ? ESRCH : examine_thread(entry->name, number);
            if (error != ESRCH) {
                result = error;
                *thread = (pid_t)strtol(entry->name, NULL, 10);
            }
        }
    }
    sys_close(directory);
    return result;
}
