/* Telling the kinds of descriptor apart. */
#include "filter/kind.h"

#include "base/procfs.h"
#include "fd/number.h"

#include <fcntl.h>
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

bool skq_is_on_fuse(int fd)
{
    /* A server need not answer statfs(). */
    errno = 0;
    return is_on(fd, FUSE_FILE_SYSTEM) || errno == ENOSYS;
}

bool skq_is_memfd(int fd, const struct stat *status)
{
    char target[sizeof("/memfd:")];

    if (status->st_nlink != 0)
        return false;
    skq_procfs_fd_target(fd, target, sizeof(target));
    return strcmp(target, "/memfd:") == 0;
}

bool skq_is_on_overlay(int fd)
{
    return is_on(fd, OVERLAY_FILE_SYSTEM);
}

static enum kind kind_of_anonymous_inode(int fd)
{
    char target[32];

    if (skq_number_handle_id(fd) != 0)
        return KIND_KQUEUE;
    skq_procfs_fd_target(fd, target, sizeof(target));
    return strcmp(target, "anon_inode:[eventfd]") == 0 ? KIND_EVENTFD : KIND_OTHER;
}

enum kind skq_kind_of(int fd)
{
    struct stat status;

    /* A thread sanitizer would take fstat() beside another thread's close() for a race. */
    if (fstatat(fd, "", &status, AT_EMPTY_PATH) < 0)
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
        return skq_is_on_fuse(fd) ? KIND_FUSE_FILE : kind_of_anonymous_inode(fd);
    default:
        return kind_of_anonymous_inode(fd);
    }
}

bool skq_eventfd_counter(int fd, uint64_t *counter)
{
    return skq_procfs_fd_field(fd, "eventfd-count:", 16, counter) == 0;
}
