/* Finding out whether a file's name has changed or gone. */
#include "filter/name.h"

#include "base/procfs.h"
#include "source/inotify.h"

#include <fcntl.h>
#include <string.h>

/* /proc marks a name that has gone with a suffix, but a file can also be called that. */
static bool is_marked_deleted(const char *path, const struct stat *status)
{
    const char *suffix = strrchr(path, ' ');
    struct stat named;

    return suffix != NULL && strcmp(suffix, " (deleted)") == 0 &&
           (fstatat(AT_FDCWD, path, &named, AT_SYMLINK_NOFOLLOW) < 0 ||
            named.st_ino != status->st_ino);
}

struct file_name skq_name_of(struct queue *queue, int fd, const struct stat *status)
{
    char *path = queue->buffer;

    skq_procfs_fd_target(fd, path, sizeof(queue->buffer));
    return (struct file_name){hash_text(path, strlen(path)), path[0] != '\0',
                              is_marked_deleted(path, status)};
}

/* unlink() lowers the link count and tells inotify first, and takes the name away last. */
struct file_name skq_name_settled(struct queue *queue, int fd, const struct stat *status)
{
    struct file_name name = skq_name_of(queue, fd, status);
    const char *slash = strrchr(queue->buffer, '/');

    if (slash == NULL || name.is_gone)
        return name;
    skq_inotify_await_directory(queue, AT_FDCWD, (size_t)(slash + 1 - queue->buffer));
    return skq_name_of(queue, fd, status);
}
