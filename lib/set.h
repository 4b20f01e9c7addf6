/* The epoll sets, and the tokens that their entries report. */
#ifndef SKQ_SET_H
#define SKQ_SET_H

#include "queue.h"

#include <sys/epoll.h>

/*
 * A token is never a pointer, as an entry can outlive its knote. A knote's token is a serial
 * number over its descriptor. A private source's has the top bit, the source, and a key.
 */
#define TOKEN_PRIVATE (UINT64_C(1) << 63)

static inline uint64_t entry_token(uint32_t serial, int fd)
{
    return ((uint64_t)serial << 32 | (uint32_t)fd) & ~TOKEN_PRIVATE;
}

static inline uint64_t source_token(enum source source, uint32_t key)
{
    return TOKEN_PRIVATE | (uint64_t)source << 32 | key;
}

static inline enum source token_source(uint64_t token)
{
    return (enum source)((token & ~TOKEN_PRIVATE) >> 32);
}

static inline uint32_t token_key(uint64_t token)
{
    return (uint32_t)token;
}

static inline int set_filter(int set)
{
    return set == SET_EXCEPT ? EVFILT_EXCEPT : set == SET_WRITE ? EVFILT_WRITE : EVFILT_READ;
}

static inline int set_of_filter(int id)
{
    return id == EVFILT_EXCEPT ? SET_EXCEPT : id == EVFILT_WRITE ? SET_WRITE : SET_READ;
}

static inline bool source_is_open(const struct queue *queue, enum source source)
{
    return private_is_open(&queue->sources[source]);
}

/* Takes over `fd` as skq_private_adopt() does. Shared sources are edge-triggered. */
static inline int source_open(struct queue *queue, enum source source, int fd)
{
    return skq_private_adopt(queue, &queue->sources[source], fd, EPOLLIN | EPOLLET,
                             source_token(source, 0));
}

int skq_set_open_under_root(struct queue *queue, int set);
int skq_set_open_except(struct queue *queue);

/* Async-signal-safe. A private descriptor has moved, and is still open under its old number too. */
void skq_set_follow_move(struct queue *queue, const struct private_fd *moved, int old_number);

/* Async-signal-safe. 0 if `fd` names this queue's root; ENOENT if it names some other epoll. */
int skq_set_probe_root(struct queue *queue, int fd);

/*
 * An entry whose descriptor was closed unseen cannot be removed while a dup keeps the file open.
 * This sheds such entries by moving all the others to a new set.
 */
int skq_set_rebuild(struct queue *queue, int set);

#endif
