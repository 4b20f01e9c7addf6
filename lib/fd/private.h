/*
 * The descriptors that a kqueue opens for itself. On BSD their numbers would be free, so the
 * program cannot close one, and a dup2() onto one moves it out of the way first.
 */
#ifndef SKQ_PRIVATE_H
#define SKQ_PRIVATE_H

#include "base/list.h"

struct handle;
struct slot;

struct private_fd {
    atomic_int fd; /* -1 when not open. It can move, so read it afresh after any unlock. */
    /* Under the kqueue's lock, and constant while it is open */
    struct handle *owner;
    struct list link; /* on owner->privates */
};

static inline void private_init(struct private_fd *private_fd)
{
    atomic_init(&private_fd->fd, -1);
    list_init(&private_fd->link);
}

static inline int private_number(const struct private_fd *private_fd)
{
    return atomic_load(&private_fd->fd);
}

static inline bool private_is_open(const struct private_fd *private_fd)
{
    return private_number(private_fd) >= 0;
}

/* Takes over `fd`, straight from the call that opened it: if that is -1, returns errno. */
int skq_private_open(struct handle *owner, struct private_fd *private_fd, int fd);

/* Gives `private_fd` the file of `from`. True if it has kept its number; if not, the two swap. */
bool skq_private_replace(struct private_fd *private_fd, struct private_fd *from);

/* The rest is async-signal-safe. */

void skq_private_close(struct private_fd *private_fd);
bool skq_is_private(int fd);

/* Frees the slot's number for the program. The file stays open there, for dup2() to replace. */
int skq_private_evict(struct slot *slot, int fd);

/* The number has been reused, so whatever private descriptor had it was closed unseen. */
void skq_private_disown(struct slot *slot);

/* In a child: forgets the parent's private descriptors, and closes them if `closes`. */
void skq_privates_disinherit(bool closes);

#endif
