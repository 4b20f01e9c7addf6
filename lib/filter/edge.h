/*
 * The edges that BSD has under EV_CLEAR and Linux lacks: a pipe being read or written, a FIFO's new
 * reader, and the rest of what an event could not count. After such an event the knote is evaluated
 * again, and is ready only if something has happened since. All under the queue's lock.
 */
#ifndef SKQ_EDGE_H
#define SKQ_EDGE_H

#include "filter/sender.h"
#include "source/inotify.h"

struct descriptor;
struct evaluation;

/* How READ's `data` relates to what is there. */
enum accuracy {
    COUNT_EXACT,
    COUNT_SO_FAR, /* it changes with each read, but more may lie behind it */
    COUNT_GUESSED /* not too high, and it may be the same after a read */
};

struct edge {
    struct report found;    /* by the last evaluation that had an event */
    enum accuracy accuracy; /* of that; COUNT_EXACT once it is delivered */
    uint32_t digest;        /* of that */
    bool is_awaited;        /* by comparing with `found` */
    bool is_unwatchable;    /* inotify has refused the pipe */
    uint64_t repeat_time;   /* when the event comes again in case we missed the edge; 0 for never */
    struct watcher watcher;
    struct sender sender;
};

/* An event has been delivered, and the knote is enabled. */
void skq_edge_await(struct queue *queue, struct descriptor *descriptor);
void skq_edge_forget(struct queue *queue, struct edge *edge);

/* Before an evaluation. False if there is no need for one. */
bool skq_edge_is_possible(struct queue *queue, struct descriptor *descriptor);
/* After one that found the descriptor ready. */
enum verdict skq_edge_judge(const struct evaluation *evaluation);

#endif
