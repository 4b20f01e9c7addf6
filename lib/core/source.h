/*
 * A source is a private descriptor in the read set, with the state that goes with it: a timerfd,
 * an inotify instance, a pidfd. When epoll reports it, it activates the knotes concerned. Entries
 * are edge-triggered. All under the queue's lock.
 */
#ifndef SKQ_SOURCE_H
#define SKQ_SOURCE_H

#include "base/table.h"
#include "fd/private.h"

struct queue;
struct source;

struct source_ops {
    /* For a source that a queue has one of: of the structure that begins with it. Otherwise 0. */
    size_t size;
    void (*ready)(struct queue *queue, struct source *source);

    /* These may be NULL. */

    /* The kqueue has been closed, and its descriptors with it. This may be a signal handler. */
    void (*release)(struct source *source);
    /* It is about to be freed, after all knotes. */
    void (*destroy)(struct queue *queue, struct source *source);
};

struct source {
    struct table_node node; /* in queue->sources; its key is its token */
    const struct source_ops *ops;
    struct private_fd fd;
    uint64_t pass;    /* the last one over the read set that met it */
    bool raised_edge; /* ready() has raised a new one itself, for the same pass to take */
};

static inline int source_fd(const struct source *source)
{
    return private_number(&source->fd);
}

static inline bool source_is_open(const struct source *source)
{
    return private_is_open(&source->fd);
}

/* For one that is part of something else. */
void skq_source_init(struct source *source, const struct source_ops *ops);

/* The queue's one source of this kind, or NULL. The second makes it if need be, not yet open. */
struct source *skq_source_find(struct queue *queue, const struct source_ops *ops);
struct source *skq_source_get(struct queue *queue, const struct source_ops *ops);

/* Takes over `fd` as skq_private_open() does, and adds it to the read set. */
int skq_source_open(struct queue *queue, struct source *source, int fd);
void skq_source_close(struct queue *queue, struct source *source);
/* The second half of opening, for one whose descriptor was opened earlier. A failure keeps that. */
int skq_source_watch(struct queue *queue, struct source *source);

/* Adds an open one to `epoll`. */
int skq_source_add_to(const struct source *source, int epoll);

void skq_sources_release(struct queue *queue);
void skq_sources_free_all(struct queue *queue);

#endif
