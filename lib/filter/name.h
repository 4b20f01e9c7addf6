/* The name by which a file was opened, which /proc follows through renames. */
#ifndef SKQ_NAME_H
#define SKQ_NAME_H

#include "core/queue.h"

#include <sys/stat.h>

struct file_name {
    uint64_t hash; /* of the whole path */
    bool is_known; /* false without /proc */
    bool is_gone;  /* unlinked, or replaced by a rename */
};

/* Both use the queue's buffer. `status` is that of `fd`. */
struct file_name skq_name_of(struct queue *queue, int fd, const struct stat *status);

/* The same, once an unlink() of that name that is under way has finished. */
struct file_name skq_name_settled(struct queue *queue, int fd, const struct stat *status);

#endif
