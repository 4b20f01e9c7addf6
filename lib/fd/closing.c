/* What closing, replacing and copying a descriptor do to the slots. */
#include "fd/closing.h"

#include "base/process.h"
#include "base/sys.h"
#include "fd/number.h"
#include "fd/unhooked.h"

#include <sys/resource.h>

/* Acting on a slot that has gone stale would do harm. */
static bool should_act(void)
{
    return !numbers_can_go_stale() && skq_process_owns_state();
}

static void forget_number(struct slot *slot, int fd)
{
    int cancel_state = skq_override_enter();

    if (slot->private_fd != NULL && !skq_is_private(fd))
        skq_private_disown(slot);
    skq_subscribers_close(&slot->subscribers, fd);
    skq_number_unbind(slot);
    skq_override_leave(cancel_state);
}

NOINLINE bool skq_before_close(int fd)
{
    struct slot *slot = skq_slot_in_use(fd);
    int saved_errno = errno;

    if (slot == NULL || !should_act())
        return true;
    if (skq_is_private(fd))
        return false;
    forget_number(slot, fd);
    errno = saved_errno;
    return true;
}

/* By now the number may be another thread's, so only the kernel can say what is stale. */
COLD static void verify_number(struct slot *slot, int fd)
{
    int saved_errno = errno;
    int cancel_state = skq_override_enter();

    skq_subscribers_post(&slot->subscribers);
    if (slot->handle != NULL)
        skq_number_handle_id(fd);
    skq_override_leave(cancel_state);
    errno = saved_errno;
}

void skq_after_close(int fd)
{
    struct slot *slot = skq_slot_in_use(fd);

    if (UNLIKELY(slot != NULL) && should_act())
        verify_number(slot, fd);
}

unsigned int skq_before_close_range(unsigned int first, unsigned int last)
{
    int saved_errno = errno;
    unsigned int next = first;

    if (skq_slot_next(first, last) < 0 || !should_act())
        return first;
    FOR_EACH_NUMBER_IN_USE (fd, first, last)
        forget_number(skq_slot_find(fd), fd);
    /* Only now, as the kqueues in the range have taken their private descriptors with them. */
    FOR_EACH_NUMBER_IN_USE (fd, first, last) {
        if (!skq_is_private(fd))
            continue;
        for (; next < (unsigned int)fd; next++)
            sys_close((int)next);
        next++;
    }
    errno = saved_errno;
    return next;
}

void skq_after_close_range(unsigned int first, unsigned int last)
{
    FOR_EACH_NUMBER_IN_USE (fd, first, last)
        skq_after_close(fd);
}

static bool is_within_limit(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) < 0 || (rlim_t)fd < limit.rlim_cur;
}

int skq_before_replace(int from, int to)
{
    int saved_errno = errno;
    int error = 0;
    struct slot *slot = skq_slot_in_use(to);

    if (slot != NULL && from != to && should_act() && fd_is_open(from) && is_within_limit(to)) {
        forget_number(slot, to);
        if (slot->private_fd != NULL)
            error = skq_private_evict(slot, to);
    }
    errno = saved_errno;
    return error;
}

struct handle *skq_before_dup(int from)
{
    struct slot *slot = skq_slot_find(from);

    if (slot == NULL || slot->handle == NULL || !should_act())
        return NULL;

    struct handle *handle = skq_slot_get_handle(slot);
    if (handle != NULL && !skq_number_reserve(handle)) {
        skq_handle_put(handle);
        return NULL;
    }
    return handle;
}

int skq_after_dup(struct handle *handle, int copy)
{
    if (handle == NULL)
        return copy;

    int error = errno;
    if (copy >= 0 && skq_number_bind(handle, copy) != 0) {
        sys_close(copy);
        copy = -1;
        error = ENOMEM;
    }
    skq_number_drop(handle);
    skq_handle_put(handle);
    errno = error;
    return copy;
}
