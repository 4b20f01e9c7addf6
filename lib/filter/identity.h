/* Tells one file from another, for descriptors that epoll cannot vouch for. */
#ifndef SKQ_IDENTITY_H
#define SKQ_IDENTITY_H

#include "base/base.h"

#include <sys/stat.h>

struct identity {
    dev_t device;
    ino_t inode;
    long generation; /* a new file can get the inode number of one just deleted */
};

/* fstat(), which also learns the identity. */
int skq_identity_learn(struct identity *identity, int fd, struct stat *status);

/* fstat(); ESTALE if the descriptor no longer names that file. */
int skq_identity_stat(struct identity *identity, int fd, struct stat *status);

static inline bool identity_holds(struct identity *identity, int fd)
{
    struct stat status;
    return skq_identity_stat(identity, fd, &status) != ESTALE;
}

#endif
