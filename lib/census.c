#include "census.h"

#include "number.h"
#include "pool.h"
#include "procfs.h"
#include "set.h"
#include "sys.h"

enum { CHECKS_PER_CALL = 16 };

static bool has_root(struct queue *queue)
{
    return skq_set_probe_root(queue, queue->root) == 0;
}

static void find_roots(uint64_t table_size)
{
    for (int fd = 0; (uint64_t)fd < table_size; fd++) {
        struct slot *slot = slot_find(fd);
        if ((slot != NULL && slot->private_fd != NULL) || !fd_is_open(fd))
            continue;

        struct queue *queue = skq_number_search(fd);
        if (queue != NULL) {
            queue->root = fd;
            queue_release(queue);
        }
    }
}

/* A queue has to be missing beforehand too, or a dup made meanwhile could slip past. */
static void take_census(void)
{
    uint64_t table_size;
    struct queue *queue;

    for (queue = skq_pool_hold_first(); queue != NULL; queue = pool_hold_next(queue))
        queue->is_missing = !has_root(queue);
    if (skq_procfs_field("/proc/thread-self/status", "FDSize:", 10, &table_size) != 0)
        return;
    find_roots(table_size);
    for (queue = skq_pool_hold_first(); queue != NULL; queue = pool_hold_next(queue)) {
        if (queue->is_missing && !has_root(queue))
            skq_queue_close(queue);
    }
}

void skq_census_check(struct queue *queue)
{
    /* A pid rather than a flag, so that a fork in the middle leaves nothing taken in the child. */
    static _Atomic(pid_t) taker;

    if (queue_is_closed(queue) || has_root(queue))
        return;
    pid_t self = getpid();
    if (atomic_exchange(&taker, self) == self)
        return;
    take_census();
    taker = 0;
}

void skq_census_check_some(void)
{
    static _Atomic(struct queue *) resume_at;
    struct queue *queue = skq_pool_hold_from(resume_at);

    if (queue == NULL)
        queue = skq_pool_hold_first();
    for (int checks = 0; queue != NULL && checks < CHECKS_PER_CALL; checks++) {
        skq_census_check(queue);
        queue = pool_hold_next(queue);
    }
    resume_at = queue;
    if (queue != NULL)
        queue_release(queue);
}
