/*
 * Which descriptor numbers name which queue.
 *
 * With the overrides, slots are the truth and a queue ends with the last of its numbers. Without
 * them, slots are a cache that the kernel has to confirm, and a queue ends when we find that no
 * descriptor of the process names it; see census.h.
 */
#ifndef SKQ_NUMBER_H
#define SKQ_NUMBER_H

#include "process.h"
#include "queue.h"
#include "slot.h"

struct queue *skq_number_search(int fd);

/* The queue that the slot names, held; or NULL. */
static inline struct queue *slot_hold_queue(struct slot *slot)
{
    struct queue *queue = slot == NULL ? NULL : slot->queue;

    if (queue == NULL || !queue_try_hold(queue))
        return NULL;
    /* Its memory may have become another queue since we read the slot. */
    if (UNLIKELY(slot->queue != queue)) {
        queue_release(queue);
        return NULL;
    }
    return queue;
}

/* The queue that `fd` names, held; or NULL. */
static inline struct queue *number_hold_queue(int fd)
{
    struct queue *queue = overrides_in_effect() ? slot_hold_queue(slot_find(fd)) : NULL;
    return queue != NULL ? queue : skq_number_search(fd);
}

/* The id of the queue that the kernel says `fd` names, or 0. */
uint64_t skq_number_queue_id(int fd);

/* We have just opened `fd`: drops what is left of its past. Its slot, or NULL without memory. */
struct slot *skq_number_opened(int fd);

/* The rest is async-signal-safe. */

/* `fd` has become another name of a held queue. */
int skq_number_bind(struct queue *queue, int fd);
/* The slot's number no longer names a queue. */
void skq_number_unbind(struct slot *slot);
/* The same, unless the kernel says that it still does. */
void skq_number_verify(struct slot *slot, int fd);

/* Counts one more number, before it exists, so that the queue cannot end meanwhile. */
bool skq_number_reserve(struct queue *queue);
void skq_number_drop(struct queue *queue);

void skq_numbers_close_inherited(void);

#endif
