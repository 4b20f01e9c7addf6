/* The table of descriptor numbers. */
#include "fd/slot.h"

#include "base/process.h"

#include <sys/mman.h>

/* Block 0 has the first 1024 numbers, and each later block is as large as all before it. */
enum { FIRST_BLOCK_BITS = 10, SLOT_BLOCKS = 32 - FIRST_BLOCK_BITS };

/*
 * A block's slots are followed by one of these for each SLOTS_PER_GROUP of them, so that a walk can
 * skip what a past peak has left empty. A walk races with a slot coming into use. It reads `uses`
 * before the slots, and a user counts itself afterwards, so the two are then left unequal.
 */
enum { SLOTS_PER_GROUP = 128 };
struct slot_group {
    _Atomic(uint64_t) uses;
    _Atomic(uint64_t) uses_when_empty;
};

static _Atomic(struct slot *) slot_blocks[SLOT_BLOCKS];
static atomic_int highest_slot = -1;

static unsigned int block_of(int fd)
{
    unsigned int high = (unsigned int)fd >> FIRST_BLOCK_BITS;
    return high == 0 ? 0 : 32 - (unsigned int)__builtin_clz(high);
}

static int block_start(unsigned int block)
{
    return block == 0 ? 0 : 1 << (block + FIRST_BLOCK_BITS - 1);
}

static size_t block_size(unsigned int block)
{
    return (size_t)block_start(block == 0 ? 1 : block);
}

struct slot *skq_slot_find(int fd)
{
    struct slot *slots = fd < 0 ? NULL : slot_blocks[block_of(fd)];
    return slots == NULL ? NULL : &slots[fd - block_start(block_of(fd))];
}

struct slot *skq_slot_in_use(int fd)
{
    struct slot *slot = skq_slot_find(fd);

    if (slot != NULL && slot->subscribers.live == 0 && slot->handle == NULL &&
        slot->private_fd == NULL)
        return NULL;
    return slot;
}

COLD static void map_block(unsigned int block)
{
    size_t size = block_size(block) * sizeof(struct slot) +
                  block_size(block) / SLOTS_PER_GROUP * sizeof(struct slot_group);
    struct slot *none = NULL;
    void *slots = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (slots != MAP_FAILED && !atomic_compare_exchange_strong(&slot_blocks[block], &none, slots))
        munmap(slots, size);
}

struct slot *skq_slot_make(int fd)
{
    if (skq_slot_find(fd) == NULL)
        map_block(block_of(fd));

    int highest = highest_slot;
    while (highest < fd && !atomic_compare_exchange_weak(&highest_slot, &highest, fd))
        continue;
    return skq_slot_find(fd);
}

/* NULL if its block has not been mapped. */
static struct slot_group *slot_group_of(int fd)
{
    unsigned int block = block_of(fd);
    struct slot *slots = slot_blocks[block];

    if (slots == NULL)
        return NULL;
    return (struct slot_group *)(void *)(slots + block_size(block)) +
           (fd - block_start(block)) / SLOTS_PER_GROUP;
}

void skq_slot_mark_used(int fd)
{
    slot_group_of(fd)->uses++;
}

void skq_slot_notify(struct slot *slot)
{
    int saved_errno = errno;
    sigset_t mask;

    skq_mask_all(&mask);
    skq_subscribers_notify(&slot->subscribers);
    skq_mask_restore(&mask);
    errno = saved_errno;
}

/* The first number in use from `fd` to the end of its group, or -1. */
static int next_in_group(int fd)
{
    struct slot_group *group = slot_group_of(fd);
    uint64_t uses = group == NULL ? 0 : group->uses;

    if (group == NULL || uses == group->uses_when_empty)
        return -1;
    for (int offset = 0; offset < SLOTS_PER_GROUP - fd % SLOTS_PER_GROUP; offset++) {
        if (skq_slot_in_use(fd + offset) != NULL)
            return fd + offset;
    }
    if (fd % SLOTS_PER_GROUP == 0)
        group->uses_when_empty = uses;
    return -1;
}

int skq_slot_next(unsigned int first, unsigned int last)
{
    for (unsigned int fd = first; fd <= last && (int64_t)fd <= highest_slot;
         fd += SLOTS_PER_GROUP - fd % SLOTS_PER_GROUP) {
        int next = next_in_group((int)fd);
        if (next >= 0)
            return (unsigned int)next <= last ? next : -1;
    }
    return -1;
}

void skq_slots_find_empty(void)
{
    for (int64_t fd = 0; fd <= highest_slot; fd += SLOTS_PER_GROUP)
        next_in_group((int)fd);
}
