/* Reading small files in /proc. */
#include "base/procfs.h"

#include "base/sys.h"

#include <stdlib.h>
#include <string.h>

/*
 * Not /proc/self, which has no descriptors once the main thread has exited. snprintf() would take
 * a third of the stack that kevent() may use.
 */
static struct fd_path path_in(const char *directory, int fd, const char *suffix)
{
    struct fd_path path;
    char *end = stpcpy(stpcpy(path.text, "/proc/thread-self/"), directory);
    int power = 1;

    while (fd / power >= 10)
        power *= 10;
    for (; power > 0; power /= 10)
        *end++ = (char)('0' + fd / power % 10);
    memcpy(end, suffix, strlen(suffix) + 1);
    return path;
}

struct fd_path skq_procfs_fd_path(int fd, const char *suffix)
{
    return path_in("fd/", fd, suffix);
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
    char line[48]; /* the start of one, which is all that a number needs */
    size_t length = 0;
    int error = ENODATA;
    ssize_t size;

    int fd = sys_open_for_reading(path);
    if (fd < 0)
        return errno;
    while (error == ENODATA && (size = sys_read(fd, text, sizeof(text))) != 0) {
        if (size < 0)
            error = errno;
        for (ssize_t i = 0; error == ENODATA && i < size; i++) {
            if (text[i] != '\n') {
                line[length] = text[i];
                length += length < sizeof(line) - 1;
                continue;
            }
            line[length] = '\0';
            length = 0;
            if (strncmp(line, name, strlen(name)) == 0) {
                *value = strtoull(line + strlen(name), NULL, base);
                error = 0;
            }
        }
    }
    sys_close(fd);
    return error;
}

int skq_procfs_fd_field(int fd, const char *name, int base, uint64_t *value)
{
    struct fd_path path = path_in("fdinfo/", fd, "");
    return skq_procfs_field(path.text, name, base, value);
}
