/*
 * What the library knows about each descriptor number of the process. Slots live in blocks
 * that double in size, are mapped on first use and never move, so everything here is
 * async-signal-safe and only the pages of numbers in use take memory.
 */
#ifndef SKQ_SLOT_H
#define SKQ_SLOT_H

#include "tie.h"

struct private_fd;

struct slot {
    _Atomic(struct queue *) queue;           /* the number is this kqueue */
    _Atomic(struct private_fd *) private_fd; /* the number is one of ours */
    struct tie_list ties;                    /* knotes watch the number */
};

enum { FIRST_BLOCK_BITS = 10, SLOT_BLOCKS = 32 - FIRST_BLOCK_BITS };

extern _Atomic(struct slot *) skq_slot_blocks[SLOT_BLOCKS];
extern atomic_int skq_highest_slot;

/* Block 0 has the first 1024 numbers, and each later block is as large as all before it. */
static inline unsigned int slot_block(int fd)
{
    unsigned int high = (unsigned int)fd >> FIRST_BLOCK_BITS;
    return high == 0 ? 0 : 32 - (unsigned int)__builtin_clz(high);
}

static inline int slot_block_start(unsigned int block)
{
    return block == 0 ? 0 : 1 << (block + FIRST_BLOCK_BITS - 1);
}

static inline struct slot *slot_find(int fd)
{
    if (fd < 0)
        return NULL;
    unsigned int block = slot_block(fd);
    struct slot *slots = skq_slot_blocks[block];
    return slots == NULL ? NULL : &slots[fd - slot_block_start(block)];
}

/* The slot of a number that means something to us, or NULL: all that most close() calls cost. */
static inline struct slot *slot_in_use(int fd)
{
    struct slot *slot = slot_find(fd);
    if (slot == NULL || (slot->ties.live == 0 && slot->queue == NULL && slot->private_fd == NULL))
        return NULL;
    return slot;
}

/* NULL when out of memory. `fd` must be open, so that memory follows real descriptors. */
struct slot *skq_slot_make(int fd);

#endif
