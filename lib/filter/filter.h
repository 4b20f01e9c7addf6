/*
 * What the core asks of a filter. The core owns every EV_ flag; a filter knows only its source.
 * All operations run under the queue's lock.
 */
#ifndef SKQ_FILTER_H
#define SKQ_FILTER_H

#include "queue.h"

struct knote;

/* A filter's part of an event. */
struct report {
    int64_t data;
    uint32_t fflags;
    uint16_t flags; /* EV_EOF; EV_ONESHOT for a last event */
};

/* For a source that has no edges of its own: a value whose changing stands in for one. */
struct edge {
    uint64_t seen;   /* at the last evaluation */
    uint64_t passed; /* at the last event under EV_CLEAR; EDGE_NONE after a change */
};

#define EDGE_NONE UINT64_MAX

enum verdict {
    VERDICT_QUIET, /* the source will activate the knote when that changes */
    VERDICT_LATER, /* quiet, but the source will not; see held.h */
    VERDICT_READY,
    VERDICT_GONE, /* the knote has come to an end, without an event */
};

struct filter {
    size_t size; /* of the structure that begins with the knote */
    uint16_t implied_flags;

    /* The first add. Activates the knote if it is ready. After a failure, detach() is called. */
    int (*attach)(struct queue *queue, struct knote *knote);

    /*
     * A later change, whose fflags and data the knote has by now. Activates the knote if it is
     * ready. A failure changes nothing; ESTALE says that its descriptor was closed unseen.
     */
    int (*modify)(struct queue *queue, struct knote *knote, const struct change *change);

    /* Whether there is an event now. Consumes nothing. `report` starts as zeroes. */
    enum verdict (*evaluate)(struct queue *queue, struct knote *knote, struct report *report);

    /* The rest may be NULL. */

    /* The event has been returned, and the knote stays. `clears` asks to forget what it held. */
    void (*delivered)(struct queue *queue, struct knote *knote, bool clears);

    /* The knote has been deleted. True keeps it, for a later attach() to revive. */
    bool (*park)(struct queue *queue, struct knote *knote);

    /* The knote is about to be freed. The queue's descriptors may be closed already. */
    void (*detach)(struct queue *queue, struct knote *knote);

    /* Set if the ident is a descriptor: asks the kernel whether it still names the same file. */
    bool (*is_current)(struct queue *queue, struct knote *knote);

    /* Takes over when attach() fails with EPERM, as epoll does for files. */
    const struct filter *unpollable;
};

extern const struct filter *const skq_filters[KNOTE_TABLES];

extern const struct filter skq_read_filter, skq_write_filter, skq_except_filter, skq_file_filter,
    skq_vnode_filter, skq_proc_filter, skq_procdesc_filter, skq_signal_filter, skq_timer_filter,
    skq_fs_filter, skq_user_filter;

/* Most events are reads, and a direct call can be inlined; see hot_path.c. */
enum verdict skq_read_evaluate(struct queue *queue, struct knote *knote, struct report *report);

static inline const struct filter *filter_find(int id)
{
    return id < 0 && id > -KNOTE_TABLES ? skq_filters[-id] : NULL;
}

/* modify() for a filter that keeps nothing of a change. */
int skq_filter_only_review(struct queue *queue, struct knote *knote, const struct change *change);

/* A filter's private source has something to say. */
void skq_filter_hear(struct queue *queue, enum source source, uint32_t key);

void skq_signalfd_heard(struct queue *queue);
void skq_pidfd_heard(struct queue *queue, int id, uint32_t ident);

#endif
