#include "closing.h"

#include "number.h"
#include "sys.h"

#include <sys/resource.h>

/* Where only some calls reach us, slots go stale, and acting on them would do harm. */
static bool should_act(void)
{
    return overrides_in_effect() && skq_process_owns_state();
}

static void forget(struct slot *slot, int fd)
{
    if (slot->private_fd != NULL && !skq_number_is_private(fd))
        skq_private_disown(slot);
    skq_ties_cut(&slot->ties, fd);
    skq_number_unbind(slot);
}

bool skq_closing(struct slot *slot, int fd)
{
    int saved_errno = errno;

    if (!should_act())
        return true;
    if (skq_number_is_private(fd))
        return false;
    forget(slot, fd);
    errno = saved_errno;
    return true;
}

/* By now the number may be another thread's, so only the kernel can say what is stale. */
void skq_closed(struct slot *slot, int fd)
{
    int saved_errno = errno;

    if (!should_act())
        return;
    skq_ties_doubt(&slot->ties);
    skq_number_verify(slot, fd);
    errno = saved_errno;
}

/* The part of a range that has slots, or an empty one if there is nothing to do. */
struct range {
    int first;
    int last;
};

static struct range known_part(unsigned int first, unsigned int last)
{
    int highest = skq_highest_slot;

    if (highest < 0 || first > (unsigned int)highest || first > last || !should_act())
        return (struct range){0, -1};
    return (struct range){(int)first, last < (unsigned int)highest ? (int)last : highest};
}

unsigned int skq_closing_range(unsigned int first, unsigned int last)
{
    int saved_errno = errno;
    struct range range = known_part(first, last);
    unsigned int next = first;

    for (int fd = range.first; fd <= range.last; fd++) {
        struct slot *slot = slot_in_use(fd);
        if (slot != NULL)
            forget(slot, fd);
    }
    /* Only now, as the kqueues in the range have taken their private descriptors with them. */
    for (int fd = range.first; fd <= range.last; fd++) {
        if (!skq_number_is_private(fd))
            continue;
        for (; next < (unsigned int)fd; next++)
            sys_close((int)next);
        next++;
    }
    errno = saved_errno;
    return next;
}

void skq_closed_range(unsigned int first, unsigned int last)
{
    struct range range = known_part(first, last);

    for (int fd = range.first; fd <= range.last; fd++)
        after_close(fd);
}

static bool is_within_limit(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) < 0 || (rlim_t)fd < limit.rlim_cur;
}

int skq_replacing(int from, int to)
{
    int saved_errno = errno;
    int error = 0;
    struct slot *slot = slot_in_use(to);

    if (slot != NULL && from != to && should_act() && fd_is_open(from) && is_within_limit(to)) {
        forget(slot, to);
        if (slot->private_fd != NULL)
            error = skq_private_evict(slot, to);
    }
    errno = saved_errno;
    return error;
}

struct queue *skq_duplicating(int from)
{
    struct slot *slot = slot_find(from);

    if (slot == NULL || slot->queue == NULL || !should_act())
        return NULL;

    struct queue *queue = slot_hold_queue(slot);
    if (queue != NULL && !skq_number_reserve(queue)) {
        queue_release(queue);
        return NULL;
    }
    return queue;
}

int skq_duplicated(struct queue *queue, int copy)
{
    if (queue == NULL)
        return copy;

    int error = errno;
    if (copy >= 0 && skq_number_bind(queue, copy) != 0) {
        sys_close(copy);
        copy = -1;
        error = ENOMEM;
    }
    skq_number_drop(queue);
    queue_release(queue);
    errno = error;
    return copy;
}
