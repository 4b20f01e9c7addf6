/* One entry of a changelist, and what each EV_ flag in it does. */
#ifndef SKQ_CHANGE_H
#define SKQ_CHANGE_H

#include "base.h"

struct queue;

/* Wide enough for a struct kevent and a struct kevent64_s alike. */
struct change {
    uint64_t ident;
    int16_t filter;
    uint16_t flags;
    uint32_t fflags;
    int64_t data;
    uint64_t udata;
    uint64_t ext[4];
};

/* With the queue locked. Leaves in change->fflags what an error or receipt entry shows. */
int skq_change_apply(struct queue *queue, struct change *change);

#endif
