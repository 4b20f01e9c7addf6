/* The life of a handle, from the pool and back, and the root's entries for its sets. */
#include "fd/handle.h"

#include "base/lock.h"
#include "base/process.h"
#include "base/sys.h"
#include "fd/unhooked.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* handle->references is REFERENCE for each one, plus HANDLE_CLOSED. */
enum { HANDLE_CLOSED = 1, REFERENCE = 2 };

/* Neighbours on the list of all handles form groups, so that a walk can skip an unused one. */
enum { HANDLES_PER_GROUP = 64 };

static _Atomic(struct handle *) all_handles;
static _Atomic(struct handle *) released_handles;

static pthread_mutex_t pool_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct handle *unused_handles;

static struct handle *take_from_pool(void)
{
    struct handle *handle;
    struct handle *next;

    ASSERT(!skq_in_override() && skq_lock_depth == 0);
    pthread_mutex_lock(&pool_mutex);
    for (handle = atomic_exchange(&released_handles, NULL); handle != NULL; handle = next) {
        next = handle->next_unused;
        handle->ops->destroy(handle);
        handle->next_unused = unused_handles;
        unused_handles = handle;
    }
    handle = unused_handles;
    if (handle != NULL)
        unused_handles = handle->next_unused;
    pthread_mutex_unlock(&pool_mutex);
    return handle;
}

static struct handle *grow_pool(const struct handle_ops *ops)
{
    struct handle *handle = malloc(ops->size);

    if (handle == NULL)
        return NULL;
    *handle = (struct handle){.references = HANDLE_CLOSED, .ops = ops};
    do {
        const struct handle *newest = handle->next_allocated;

        handle->serial = newest == NULL ? 0 : newest->serial + 1;
        handle->group =
            newest == NULL || handle->serial % HANDLES_PER_GROUP == 0 ? handle : newest->group;
    } while (!atomic_compare_exchange_weak(&all_handles, &handle->next_allocated, handle));
    return handle;
}

struct handle *skq_handle_allocate(const struct handle_ops *ops, int root)
{
    static _Atomic(uint64_t) last_id;
    struct handle *handle = take_from_pool();

    if (handle == NULL && (handle = grow_pool(ops)) == NULL)
        return NULL;
    memset(&handle->id, 0, sizeof(*handle) - offsetof(struct handle, id));
    handle->group->in_use++;
    handle->id = ++last_id;
    atomic_init(&handle->root, root);
    skq_unhooked_label(handle);
    list_init(&handle->privates);
    private_init(&handle->wakeup.eventfd);
    for (int set = 0; set < SET_COUNT; set++)
        private_init(&handle->sets[set]);
    return handle;
}

COLD static void release_handle(struct handle *handle)
{
    int saved_errno = errno;

    while (!list_empty(&handle->privates))
        skq_private_close(CONTAINER_OF(handle->privates.next, struct private_fd, link));
    handle->ops->release(handle);
    skq_unhooked_unlabel(handle);
    handle->group->in_use--;
    handle->next_unused = released_handles;
    while (!atomic_compare_exchange_weak(&released_handles, &handle->next_unused, handle))
        continue;
    errno = saved_errno;
}

static int control_set(int root, int operation, int set)
{
    return sys_epoll_ctl(root, operation, set, EPOLLIN, TOKEN_SET) < 0 ? errno : 0;
}

/* Only our root has the sets, and MOD changes nothing there. A rebuild may be swapping one. */
int skq_handle_probe_root(struct handle *handle, int fd)
{
    int error = control_set(fd, EPOLL_CTL_MOD, set_fd(handle, SET_WRITE));
    return error == ENOENT ? control_set(fd, EPOLL_CTL_MOD, set_fd(handle, SET_READ)) : error;
}

int skq_handle_link_set(struct handle *handle, int fd, int old)
{
    int root = handle->root;
    int error = skq_handle_probe_root(handle, root);

    if (error == 0)
        error = control_set(root, EPOLL_CTL_ADD, fd);
    if (error == 0 && old >= 0)
        control_set(root, EPOLL_CTL_DEL, old);
    return error;
}

static int open_under_root(struct handle *handle, enum set_id set)
{
    int error = skq_private_open(handle, &handle->sets[set], sys_epoll_create());

    if (error != 0)
        return error;
    /* Until it has both of these, the root cannot be probed; nor has the program seen it. */
    if (set <= SET_WRITE)
        return control_set(handle->root, EPOLL_CTL_ADD, set_fd(handle, set));
    return skq_handle_link_set(handle, set_fd(handle, set), -1);
}

/* The probe comes second, as another thread may close the root's number and reuse it. */
static int copy_root(struct handle *handle)
{
    int copy = sys_fcntl(handle->root, F_DUPFD_CLOEXEC, 0);

    if (copy < 0)
        return errno == EINVAL ? EMFILE : errno;
    if (skq_handle_probe_root(handle, copy) == 0)
        return skq_private_open(handle, &handle->sets[SET_ROOT], copy);
    sys_close(copy);
    return EBADF;
}

COLD int skq_handle_open_set(struct handle *handle, enum set_id set)
{
    if (private_is_open(&handle->sets[set]))
        return 0;

    int error = set == SET_ROOT ? copy_root(handle) : open_under_root(handle, set);
    if (error != 0)
        skq_private_close(&handle->sets[set]);
    else
        skq_sleepers_restart(handle);
    return error;
}

int skq_handle_open(struct handle *handle)
{
    int error = skq_handle_open_set(handle, SET_READ);

    if (error == 0)
        error = skq_handle_open_set(handle, SET_WRITE);
    if (error == 0)
        error = skq_wakeup_open(handle);
    if (error == 0)
        handle->references = REFERENCE;
    else
        release_handle(handle);
    return error;
}

/* epoll keys an entry on (file, number). These are the entries that we later name by number. */
void skq_handle_follow_move(struct handle *handle, const struct private_fd *moved, int old)
{
    for (int set = 0; set < SET_ROOT; set++) {
        if (moved == &handle->sets[set])
            skq_handle_link_set(handle, private_number(moved), old);
    }
    if (moved == &handle->wakeup.eventfd && skq_wakeup_update(handle))
        sys_epoll_ctl(set_fd(handle, SET_READ), EPOLL_CTL_DEL, old, 0, 0);
}

bool skq_handle_try_get(struct handle *handle)
{
    unsigned int references = LOAD_RELAXED(&handle->references);

    do {
        if (references & HANDLE_CLOSED)
            return false;
    } while (
        !atomic_compare_exchange_weak(&handle->references, &references, references + REFERENCE));
    return true;
}

void skq_handle_put(struct handle *handle)
{
    if (UNLIKELY(atomic_fetch_sub(&handle->references, REFERENCE) == (REFERENCE | HANDLE_CLOSED)))
        release_handle(handle);
}

void skq_handle_close(struct handle *handle)
{
    if (atomic_fetch_or(&handle->references, HANDLE_CLOSED) >= 2 * REFERENCE)
        skq_wakeup_update(handle);
}

bool skq_handle_is_closed(const struct handle *handle)
{
    return (handle->references & HANDLE_CLOSED) != 0;
}

struct handle *skq_handle_next(struct handle *handle)
{
    struct handle *next = handle == NULL ? all_handles : handle->next_allocated;

    if (handle != NULL)
        skq_handle_put(handle);
    while (next != NULL && !skq_handle_try_get(next))
        next = (next->group->in_use == 0 ? next->group : next)->next_allocated;
    return next;
}

/* A handle that another thread had at the fork keeps that reference, and so is never reused. */
void skq_handles_disinherit(void)
{
    pool_mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    FOR_EACH_HANDLE (handle)
        handle->references |= HANDLE_CLOSED;
}
