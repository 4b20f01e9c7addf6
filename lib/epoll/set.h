/*
 * A queue's epoll sets. kqueue's unit is (ident, filter) and epoll's is the descriptor, so each
 * filter has a set of its own, and each knote an entry there. All under the queue's lock.
 */
#ifndef SKQ_SET_H
#define SKQ_SET_H

#include "core/queue.h"

#include <sys/epoll.h>

enum { BATCH_SIZE = 256 };

struct sets {
    struct queue queue;
    struct {
        int8_t filter; /* whose knotes have entries in it */
        size_t armed;  /* entries that can report readiness */
    } of[SET_COUNT];
    unsigned int used;            /* a bit for each set that has ever had a knote's entry */
    unsigned int first_turn;      /* where the next scan begins */
    uint64_t generation;          /* numbers the tokens; see entry.h */
    uint64_t pass;                /* numbers the passes over a set */
    uint64_t arrivals_counted;    /* see skq_scan_count() */
    unsigned int unchecked_calls; /* see check.c */
    bool has_stale_entry;         /* that could not be shed, and keeps a set ready for no event */
    bool wants_drain;             /* a change has made the read set ready for no event */
    struct epoll_event batch[BATCH_SIZE];
};

static inline struct sets *sets_of(struct queue *queue)
{
    return (struct sets *)queue;
}

/* Makes a queue behind the epoll descriptor `root`, and takes a reference to it. */
int skq_sets_open(int root, bool nocount, struct queue **opened);

#endif
