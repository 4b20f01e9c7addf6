#include "slot.h"

#include <sys/mman.h>

_Atomic(struct slot *) skq_slot_blocks[SLOT_BLOCKS];
atomic_int skq_highest_slot = -1;

static void map_block(unsigned int block)
{
    size_t size = (size_t)slot_block_start(block == 0 ? 1 : block) * sizeof(struct slot);
    struct slot *none = NULL;
    void *slots = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    if (slots == MAP_FAILED)
        return;
    if (!atomic_compare_exchange_strong(&skq_slot_blocks[block], &none, slots))
        munmap(slots, size);
}

struct slot *skq_slot_make(int fd)
{
    if (slot_find(fd) == NULL)
        map_block(slot_block(fd));

    int highest = skq_highest_slot;
    while (highest < fd && !atomic_compare_exchange_weak(&skq_highest_slot, &highest, fd))
        continue;
    return slot_find(fd);
}
