/*
 * What the descriptor overrides tell the core. Everything here is async-signal-safe, takes no
 * queue's lock, keeps errno, and does nothing in a vfork child.
 */
#ifndef SKQ_CLOSING_H
#define SKQ_CLOSING_H

#include "slot.h"

bool skq_closing(struct slot *slot, int fd);
void skq_closed(struct slot *slot, int fd);

/* Drops what the library has on `fd`. False if it is a private descriptor, which must stay open. */
static inline bool before_close(int fd)
{
    struct slot *slot = slot_in_use(fd);
    return slot == NULL || skq_closing(slot, fd);
}

/* Catches a registration that another thread made between before_close() and the close. */
static inline void after_close(int fd)
{
    struct slot *slot = slot_in_use(fd);
    if (UNLIKELY(slot != NULL))
        skq_closed(slot, fd);
}

/*
 * The same for a range. The first closes what lies below the last private descriptor in it, and
 * returns the number from which the rest can be closed in one go.
 */
unsigned int skq_closing_range(unsigned int first, unsigned int last);
void skq_closed_range(unsigned int first, unsigned int last);

/* Before `to` is replaced by a dup of `from`. Does nothing if that is going to fail. */
int skq_replacing(int from, int to);

/*
 * Around a dup of `from`. If that is a kqueue, the first returns it, and the second makes `copy`
 * name it too. `copy` is the result of the dup, -1 included, and comes back as the final result.
 */
struct queue *skq_duplicating(int from);
int skq_duplicated(struct queue *queue, int copy);

#endif
