#include "procfs.h"

#include "sys.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Not /proc/self, which has no descriptors once the main thread has exited. */
static struct fd_path path_in(const char *directory, int fd, const char *suffix)
{
    struct fd_path path;
    snprintf(path.text, sizeof(path.text), "/proc/thread-self/%s/%d%s", directory, fd, suffix);
    return path;
}

struct fd_path skq_procfs_fd_path(int fd, const char *suffix)
{
    return path_in("fd", fd, suffix);
}

void skq_procfs_fd_target(int fd, char *target, size_t size)
{
    struct fd_path path = skq_procfs_fd_path(fd, "");
    ssize_t length = readlink(path.text, target, size - 1);
    target[length < 0 ? 0 : length] = '\0';
}

int skq_procfs_read(const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = sys_open_for_reading(path);
    if (fd < 0)
        return errno;

    ssize_t length = sys_read(fd, text, size - 1);
    int error = length < 0 ? errno : 0;
    sys_close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return error;
}

int skq_procfs_field(const char *path, const char *name, int base, uint64_t *value)
{
    char text[512];
    int error = skq_procfs_read(path, text, sizeof(text));
    if (error != 0)
        return error;

    for (const char *at = strstr(text, name); at != NULL; at = strstr(at + 1, name)) {
        if (at == text || at[-1] == '\n') {
            *value = strtoull(at + strlen(name), NULL, base);
            return 0;
        }
    }
    return ENODATA;
}

int skq_procfs_fd_field(int fd, const char *name, int base, uint64_t *value)
{
    struct fd_path path = path_in("fdinfo", fd, "");
    return skq_procfs_field(path.text, name, base, value);
}
