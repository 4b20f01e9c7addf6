/* Strict ISO C with bare POSIX, large files and fortification, all at once. */
#undef _GNU_SOURCE
#undef _FORTIFY_SOURCE
// NOLINTBEGIN(bugprone-reserved-identifier)
#define _POSIX_C_SOURCE   200809L
#define _FILE_OFFSET_BITS 64
#ifdef __OPTIMIZE__
#define _FORTIFY_SOURCE 2
#endif
// NOLINTEND(bugprone-reserved-identifier)

#include "support/renamed.h"

#include <fcntl.h>
#include <signal.h>

void strict_signal(int number, void (*handler)(int))
{
    signal(number, handler);
}

int renamed_dup(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

FILE *renamed_freopen(const char *path, FILE *stream)
{
    return freopen(path, "w", stream);
}
