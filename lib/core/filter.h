/*
 * What the core asks of a filter. The core owns every EV_ flag; a filter knows only its source.
 * All operations run under the queue's lock.
 */
#ifndef SKQ_FILTER_H
#define SKQ_FILTER_H

#include "base/base.h"

struct change;
struct knote;
struct queue;

/* A filter's part of an event. */
struct report {
    int64_t data;
    uint32_t fflags;
    uint16_t flags; /* EV_EOF; EV_ONESHOT for a last event */
    bool repeats;   /* the filter has seen to it that the next scan evaluates the knote again */
};

enum verdict {
    VERDICT_QUIET,   /* the source will activate the knote when that changes */
    VERDICT_RECHECK, /* quiet, but the source will not; see recheck.h */
    VERDICT_READY,
    VERDICT_GONE, /* the knote has come to an end, without an event */
    /* The descriptor has turned out to be for one of the filter's stand-ins. */
    VERDICT_UNPOLLABLE,
    VERDICT_KQUEUE,
};

struct filter {
    size_t size; /* of the structure that begins with the knote */
    uint16_t implied_flags;
    bool ident_is_descriptor;

    /* The first add. Activates the knote if it is ready. After a failure, detach() is called.
     * ESTALE says that the knote was parked, and its descriptor has since been closed unseen. */
    int (*attach)(struct queue *queue, struct knote *knote);

    /*
     * A later change, whose fflags and data the knote has by now. Activates the knote if it is
     * ready. A failure changes nothing; ESTALE says that its descriptor was closed unseen.
     */
    int (*modify)(struct queue *queue, struct knote *knote, const struct change *change);

    /* Whether there is an event now. Consumes nothing. `report` starts as zeroes. */
    enum verdict (*evaluate)(struct queue *queue, struct knote *knote, struct report *report);

    /* For a descriptor: asks the kernel whether the number still names the same file. */
    bool (*verify)(struct queue *queue, struct knote *knote);

    /* The rest may be NULL. */

    /* A change is about to look for its knote. For a filter whose source makes knotes. */
    void (*before_change)(struct queue *queue);

    /* The event has been returned, and the knote stays. Under EV_CLEAR, forget what it had. */
    void (*delivered)(struct queue *queue, struct knote *knote, const struct report *report);

    /* An override may have moved the offset of its descriptor, or shut it down. */
    void (*moved)(struct queue *queue, struct knote *knote);

    /* The knote has been deleted. True keeps it, for a later attach() to revive. */
    bool (*park)(struct queue *queue, struct knote *knote);

    /* The knote is about to be freed. The queue's descriptors may be closed already. */
    void (*detach)(struct queue *queue, struct knote *knote);

    /* Takes over when attach() fails with EPERM, as epoll does for files. */
    const struct filter *unpollable;
    /* Takes over for a descriptor that is a kqueue. Without one, that is refused. */
    const struct filter *on_kqueue;
};

#endif
