/*
 * Taking reports out of the epoll sets. Under a scan they go straight to the caller's list, and
 * no more are taken than fit. Otherwise they activate their knotes. All under the queue's lock.
 */
#ifndef SKQ_HARVEST_H
#define SKQ_HARVEST_H

#include "deliver.h"

#include <sys/epoll.h>

enum { BATCH_SIZE = 256 };

struct batch {
    int asked;
    int count;
    const int *unread; /* see skq_batch_count_unread(); or NULL */
    struct epoll_event reports[BATCH_SIZE];
};

static inline int batch_size_for(int room)
{
    return room < BATCH_SIZE ? room : BATCH_SIZE;
}

/*
 * Alone here in needing no lock. Fetching `data` is most of an event's cost, so threads that share
 * a queue do it for a batch of the read set before they take the lock.
 */
void skq_batch_count_unread(struct batch *batch, int unread[BATCH_SIZE]);

/* Delivers from the ready list, while there is room. */
void skq_harvest_ready(struct queue *queue, struct scan *scan);

/* Delivers from a set while there is room, beginning with `slept`, if a sleep took a batch. */
void skq_harvest_set(struct queue *queue, struct scan *scan, int set, struct batch *slept);

/* Activates the knotes of a batch of the read set that will not be delivered. */
void skq_harvest_salvage(struct queue *queue, const struct batch *batch);

/* Moves all that the sets have to report to the ready list. */
void skq_harvest_all(struct queue *queue);

/* The same for one epoll that has, or is to have, the entries of `set`. */
enum harvest_edges { HARVEST_KEEP_EDGES, HARVEST_DROP_EDGES };
void skq_harvest_epoll(struct queue *queue, int set, int epoll, enum harvest_edges edges);

#endif
