#include "number.h"

#include "census.h"
#include "pool.h"
#include "set.h"
#include "sys.h"

bool skq_number_reserve(struct queue *queue)
{
    int numbers = queue->numbers;

    do {
        if (numbers == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&queue->numbers, &numbers, numbers + 1));
    return true;
}

void skq_number_drop(struct queue *queue)
{
    if (atomic_fetch_sub(&queue->numbers, 1) == 1)
        skq_queue_close(queue);
}

int skq_number_bind(struct queue *queue, int fd)
{
    struct slot *slot = skq_slot_make(fd);
    struct queue *none = NULL;

    if (slot == NULL)
        return ENOMEM;
    if (!overrides_in_effect())
        slot->queue = queue;
    else if (skq_number_reserve(queue) &&
             !atomic_compare_exchange_strong(&slot->queue, &none, queue))
        skq_number_drop(queue);
    return 0;
}

static void choose_another_root(struct queue *queue)
{
    for (int fd = 0; fd <= skq_highest_slot; fd++) {
        struct slot *slot = slot_find(fd);
        if (slot != NULL && slot->queue == queue) {
            queue->root = fd;
            return;
        }
    }
}

static void unbind_held(struct slot *slot, struct queue *queue)
{
    struct queue *expected = queue;

    if (!atomic_compare_exchange_strong(&slot->queue, &expected, NULL))
        return;
    if (!overrides_in_effect()) {
        skq_census_check(queue);
        return;
    }
    skq_number_drop(queue);
    if (!queue_is_closed(queue) && slot_find(queue->root) == slot)
        choose_another_root(queue);
}

void skq_number_unbind(struct slot *slot)
{
    struct queue *queue = slot_hold_queue(slot);

    if (queue == NULL)
        return;
    unbind_held(slot, queue);
    queue_release(queue);
}

/* The slot's queue, held, if the kernel agrees. If not, the slot is put right. */
static struct queue *hold_verified(struct slot *slot, int fd)
{
    struct queue *queue = slot_hold_queue(slot);

    if (queue == NULL || skq_set_probe_root(queue, fd) == 0)
        return queue;
    unbind_held(slot, queue);
    queue_release(queue);
    return NULL;
}

void skq_number_verify(struct slot *slot, int fd)
{
    struct queue *queue = hold_verified(slot, fd);
    if (queue != NULL)
        queue_release(queue);
}

/* This also finds a dup that was made unseen. */
struct queue *skq_number_search(int fd)
{
    struct queue *queue = hold_verified(slot_find(fd), fd);
    if (queue != NULL)
        return queue;

    for (queue = skq_pool_hold_first(); queue != NULL; queue = pool_hold_next(queue)) {
        int error = skq_set_probe_root(queue, fd);
        if (error == 0) {
            skq_number_bind(queue, fd);
            return queue;
        }
        /* It is no epoll at all, so there is no point in asking the other queues. */
        if (error == EINVAL || (error == EBADF && !fd_is_open(fd))) {
            queue_release(queue);
            break;
        }
    }
    return NULL;
}

uint64_t skq_number_queue_id(int fd)
{
    struct queue *queue = skq_number_search(fd);
    if (queue == NULL)
        return 0;

    uint64_t id = queue->id;
    queue_release(queue);
    return id;
}

struct slot *skq_number_opened(int fd)
{
    struct slot *slot = skq_slot_make(fd);

    if (slot == NULL || slot_in_use(fd) == NULL)
        return slot;
    if (slot->private_fd != NULL)
        skq_private_disown(slot);
    skq_ties_cut(&slot->ties, -1);
    skq_number_unbind(slot);
    slot->queue = NULL;
    return slot;
}

void skq_numbers_close_inherited(void)
{
    for (int fd = 0; fd <= skq_highest_slot; fd++) {
        struct slot *slot = slot_in_use(fd);
        struct queue *queue = slot == NULL ? NULL : atomic_exchange(&slot->queue, NULL);

        if (queue != NULL && !queue_is_closed(queue) && skq_set_probe_root(queue, fd) == 0)
            sys_close(fd);
    }
}
