/*
 * What the library knows about each descriptor number of the process. Slots live in blocks
 * that double in size, are mapped on first use and never move, so everything here is
 * async-signal-safe and only the pages of numbers in use take memory.
 */
#ifndef SKQ_SLOT_H
#define SKQ_SLOT_H

#include "fd/subscription.h"

struct slot {
    _Atomic(struct handle *) handle;         /* the number is this kqueue */
    _Atomic(struct private_fd *) private_fd; /* the number is one of ours */
    struct subscribers subscribers;          /* knotes watch the number */
    atomic_bool was_shut; /* a full socket with this number, perhaps closed since, had SHUT_WR */
};

/* NULL if its block has not been mapped. */
struct slot *skq_slot_find(int fd);

/* The slot of a number that means something to us, or NULL: all that most close() calls cost. */
struct slot *skq_slot_in_use(int fd);

/* NULL when out of memory. `fd` must be open, so that memory follows real descriptors. */
struct slot *skq_slot_make(int fd);

/* Call this after putting anything into a slot, or walks may pass it by. */
void skq_slot_mark_used(int fd);

/* Has the knotes on its number look at it again at once. Keeps errno. */
void skq_slot_notify(struct slot *slot);

/* The lowest number in the range whose slot is in use, or -1. */
int skq_slot_next(unsigned int first, unsigned int last);

#define FOR_EACH_NUMBER_IN_USE(fd, first, last)                                                    \
    for (int fd = skq_slot_next(first, last); fd >= 0;                                             \
         fd = skq_slot_next((unsigned int)fd + 1, last))

/* Walks learn what they can skip. Before a fork, this spares every child from learning it anew. */
void skq_slots_find_empty(void);

#endif
