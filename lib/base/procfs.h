/* Facts that Linux shows only in /proc. */
#ifndef SKQ_PROCFS_H
#define SKQ_PROCFS_H

#include "base/base.h"

struct fd_path {
    char text[48];
};

/* A path to the file behind `fd`, which works after the file is renamed or unlinked. */
struct fd_path skq_procfs_fd_path(int fd, const char *suffix);

/* Where that path leads, such as "anon_inode:[eventfd]"; empty on failure. */
void skq_procfs_fd_target(int fd, char *target, size_t size);

/* Reads the start of a file as a string. */
int skq_procfs_read(const char *path, char *text, size_t size);

/* The number after `name`, which starts a line of the file. */
int skq_procfs_field(const char *path, const char *name, int base, uint64_t *value);
int skq_procfs_fd_field(int fd, const char *name, int base, uint64_t *value);

#endif
