/* From a descriptor number to its kqueue. */
#include "fd/number.h"

#include "base/sys.h"
#include "fd/unhooked.h"

bool skq_number_reserve(struct handle *handle)
{
    int numbers = handle->numbers;

    do {
        if (numbers == 0)
            return false;
    } while (!atomic_compare_exchange_weak(&handle->numbers, &numbers, numbers + 1));
    return true;
}

void skq_number_drop(struct handle *handle)
{
    if (atomic_fetch_sub(&handle->numbers, 1) == 1)
        skq_handle_close(handle);
}

int skq_number_bind(struct handle *handle, int fd)
{
    struct slot *slot = skq_slot_make(fd);
    struct handle *none = NULL;

    if (slot == NULL)
        return ENOMEM;
    if (numbers_can_go_stale())
        slot->handle = handle;
    else if (skq_number_reserve(handle) &&
             !atomic_compare_exchange_strong(&slot->handle, &none, handle))
        skq_number_drop(handle);
    skq_slot_mark_used(fd);
    return 0;
}

struct handle *skq_slot_get_handle(struct slot *slot)
{
    struct handle *handle = slot == NULL ? NULL : slot->handle;

    if (handle == NULL || !skq_handle_try_get(handle))
        return NULL;
    /* It may have been closed, and its memory reused for another, since we read the slot. */
    if (UNLIKELY(slot->handle != handle)) {
        skq_handle_put(handle);
        return NULL;
    }
    return handle;
}

static void choose_another_root(struct handle *handle)
{
    FOR_EACH_NUMBER_IN_USE (fd, 0, INT_MAX) {
        if (skq_slot_find(fd)->handle == handle) {
            handle->root = fd;
            return;
        }
    }
}

/* Gives up the caller's reference too. */
static void unbind_handle(struct slot *slot, struct handle *handle)
{
    struct handle *expected = handle;
    bool is_unbound = atomic_compare_exchange_strong(&slot->handle, &expected, NULL);

    if (is_unbound && numbers_can_go_stale()) {
        skq_unhooked_check(handle);
    } else if (is_unbound) {
        skq_number_drop(handle);
        if (!skq_handle_is_closed(handle) && skq_slot_find(handle->root) == slot)
            choose_another_root(handle);
    }
    skq_handle_put(handle);
}

void skq_number_unbind(struct slot *slot)
{
    struct handle *handle = skq_slot_get_handle(slot);

    if (handle != NULL)
        unbind_handle(slot, handle);
}

NOINLINE struct handle *skq_number_search(int fd)
{
    struct slot *slot = skq_slot_find(fd);
    struct handle *bound = skq_slot_get_handle(slot);

    if (bound != NULL && skq_handle_probe_root(bound, fd) == 0)
        return bound;
    if (bound != NULL)
        unbind_handle(slot, bound);
    if (skq_is_private(fd))
        return NULL;

    FOR_EACH_HANDLE (handle) {
        int error = skq_handle_probe_root(handle, fd);
        if (error == 0) {
            skq_number_bind(handle, fd);
            return handle;
        }
        /* It is no epoll at all, so there is no point in asking the others. */
        if (error == EINVAL || (error == EBADF && !fd_is_open(fd))) {
            skq_handle_put(handle);
            break;
        }
    }
    return NULL;
}

struct handle *skq_number_get(int fd)
{
    struct handle *handle = skq_slot_get_handle(skq_slot_find(fd));

    if (handle != NULL && skq_unhooked_confirms(handle, fd))
        return handle;
    if (handle != NULL)
        skq_handle_put(handle);
    return skq_number_search(fd);
}

NOINLINE uint64_t skq_number_handle_id(int fd)
{
    struct handle *handle = skq_number_search(fd);
    if (handle == NULL)
        return 0;

    uint64_t id = handle->id;
    skq_handle_put(handle);
    return id;
}

struct slot *skq_number_opened(int fd)
{
    struct slot *slot = skq_slot_make(fd);

    if (skq_slot_in_use(fd) == NULL)
        return slot;
    if (slot->private_fd != NULL)
        skq_private_disown(slot);
    skq_subscribers_close(&slot->subscribers, -1);
    skq_number_unbind(slot);
    slot->handle = NULL;
    return slot;
}

void skq_numbers_disinherit(bool closes)
{
    FOR_EACH_NUMBER_IN_USE (fd, 0, INT_MAX) {
        struct slot *slot = skq_slot_find(fd);
        struct handle *handle = slot->handle;

        /* Writing to a slot has the kernel copy its page. */
        if (handle == NULL)
            continue;
        slot->handle = NULL;
        if (closes && !skq_handle_is_closed(handle) && skq_handle_probe_root(handle, fd) == 0)
            sys_close(fd);
    }
}
