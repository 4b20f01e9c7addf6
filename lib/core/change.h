/* One entry of a changelist, and what each EV_ action in it does. */
#ifndef SKQ_CHANGE_H
#define SKQ_CHANGE_H

#include "core/filter.h"

/* Wide enough for a struct kevent and a struct kevent64_s alike. Events take this form too. */
struct change {
    uint64_t ident;
    int16_t filter;
    uint16_t flags;
    uint32_t fflags;
    int64_t data;
    uint64_t udata;
    uint64_t ext[4];
};

/* Whether a signal handler may make it, if the user event exists. Applying it allocates nothing. */
bool skq_change_is_trigger(const struct change *change);

/*
 * Under the queue's lock. `filter` is NULL if there is no such one. Leaves in change->fflags what
 * an error or receipt entry shows.
 */
int skq_change_apply(struct queue *queue, const struct filter *filter, struct change *change);

#endif
