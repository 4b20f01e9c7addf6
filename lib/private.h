/*
 * The descriptors that a queue opens for itself. On BSD their numbers would be free, so the
 * program cannot close one, and a dup2() onto one moves it out of the way first.
 */
#ifndef SKQ_PRIVATE_H
#define SKQ_PRIVATE_H

#include "list.h"

struct queue;
struct slot;

struct private_fd {
    atomic_int fd;   /* -1 when not open; read it afresh for each use, as it can move */
    uint32_t events; /* of its entry in the read set; 0 without one */
    uint64_t token;
    struct queue *queue;
    struct list link; /* on queue->privates while open */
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

/*
 * Takes over `fd`, straight from the call that opened it: if that is -1, returns errno. Unless
 * `events` is 0, it joins the read set and reports `token`. On failure it is closed.
 */
int skq_private_adopt(struct queue *queue, struct private_fd *private_fd, int fd, uint32_t events,
                      uint64_t token);

/* Puts the file of `fd` behind the private number too. */
void skq_private_replace(struct private_fd *private_fd, int fd);

/* The rest is async-signal-safe. */
void skq_private_close(struct private_fd *private_fd);
bool skq_number_is_private(int fd);
/* Frees the slot's number for the program. The file stays open there, for dup2() to replace. */
int skq_private_evict(struct slot *slot, int fd);
/* The number has been reused, so whatever private descriptor had it was closed unseen. */
void skq_private_disown(struct slot *slot);
/* In a forked child: closes the parent's descriptor, without touching the parent's queue. */
void skq_private_close_inherited(struct slot *slot, int fd);

#endif
