#include "filter/kind.h"

#include "number.h"
#include "procfs.h"

#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    PIPE_FILE_SYSTEM = 0x50495045,
    FUSE_FILE_SYSTEM = 0x65735546,
    OVERLAY_FILE_SYSTEM = 0x794c7630
};

static bool is_on(int fd, unsigned long file_system)
{
    struct statfs status;
    return fstatfs(fd, &status) == 0 && (unsigned long)status.f_type == file_system;
}

bool skq_is_anonymous_pipe(int fd)
{
    return is_on(fd, PIPE_FILE_SYSTEM);
}

bool skq_is_memfd(int fd, const struct stat *status)
{
    char target[sizeof("/memfd:")];

    if (status->st_nlink != 0)
        return false;
    skq_procfs_fd_target(fd, target, sizeof(target));
    return strcmp(target, "/memfd:") == 0;
}

bool skq_is_deleted_from_overlay(int fd)
{
    char target[PATH_MAX];

    if (!is_on(fd, OVERLAY_FILE_SYSTEM))
        return false;
    skq_procfs_fd_target(fd, target, sizeof(target));
    const char *suffix = strrchr(target, ' ');
    return suffix != NULL && strcmp(suffix, " (deleted)") == 0;
}

static enum kind kind_of_anonymous_inode(int fd)
{
    char target[32];

    if (skq_number_queue_id(fd) != 0)
        return KIND_KQUEUE;
    skq_procfs_fd_target(fd, target, sizeof(target));
    return strcmp(target, "anon_inode:[eventfd]") == 0 ? KIND_EVENTFD : KIND_OTHER;
}

enum kind skq_kind_of(int fd)
{
    struct stat status;

    if (fstat(fd, &status) < 0)
        return KIND_UNKNOWN;
    switch (status.st_mode & S_IFMT) {
    case S_IFSOCK:
        return KIND_SOCKET;
    case S_IFIFO:
        return skq_is_anonymous_pipe(fd) ? KIND_PIPE : KIND_FIFO;
    case S_IFCHR:
        /* A terminal that has hung up answers EIO. */
        return isatty(fd) || errno == EIO ? KIND_TERMINAL : KIND_OTHER;
    case S_IFREG:
        return is_on(fd, FUSE_FILE_SYSTEM) ? KIND_FUSE_FILE : kind_of_anonymous_inode(fd);
    default:
        return kind_of_anonymous_inode(fd);
    }
}

uint64_t skq_eventfd_counter(int fd, uint64_t fallback)
{
    uint64_t counter;
    return skq_procfs_fd_field(fd, "eventfd-count:", 16, &counter) == 0 ? counter : fallback;
}
