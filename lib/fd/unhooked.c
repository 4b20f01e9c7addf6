/* Finding closed kqueues where the overrides are not in effect. */
#include "fd/unhooked.h"

#include "base/clock.h"
#include "base/procfs.h"
#include "base/sys.h"
#include "fd/number.h"

#include <sys/mman.h>

/*
 * Every call has to confirm its kqueue, and fcntl() does that in half the time of epoll_ctl(). So
 * as many roots as can get a signal number of their own from F_SETSIG, which epoll never sends.
 * SIGIO is what programs set on their files, and 32 labels the private descriptors.
 */
static _Atomic(uint64_t) labels_in_use = 1 | UINT64_C(1) << SIGIO | UINT64_C(1) << 32;

void skq_unhooked_label(struct handle *handle)
{
    uint64_t in_use = labels_in_use;

    do {
        if (!numbers_can_go_stale() || in_use == UINT64_MAX)
            return;
    } while (!atomic_compare_exchange_weak(&labels_in_use, &in_use, in_use | (in_use + 1)));
    handle->label = __builtin_ctzll(~in_use);
    sys_fcntl(handle->root, F_SETSIG, handle->label);
}

void skq_unhooked_unlabel(struct handle *handle)
{
    if (handle->label != 0)
        labels_in_use &= ~(UINT64_C(1) << handle->label);
}

bool skq_unhooked_confirms(const struct handle *handle, int fd)
{
    return !numbers_can_go_stale() ||
           (handle->label != 0 && sys_fcntl(fd, F_GETSIG, 0) == handle->label);
}

static bool has_root(struct handle *handle)
{
    return skq_handle_probe_root(handle, handle->root) == 0;
}

static bool can_watch(int epoll, int fd)
{
    return sys_epoll_ctl(epoll, EPOLL_CTL_ADD, fd, 0, TOKEN_IGNORED) == 0;
}

/*
 * Whether the root's file is gone, so that no dup can be left; false if we cannot tell. Linux lets
 * at most five epolls stand above a file, so the write set can watch a chain of four only if no
 * root watches it in turn. Two more epolls, as a set and its root, show that this kernel refuses
 * that.
 */
static bool root_is_destroyed(struct handle *handle)
{
    enum { CHAIN = 4, MOCK_SET = CHAIN, MOCK_ROOT, EPOLLS };
    int epolls[EPOLLS];
    int below = private_number(&handle->wakeup.eventfd);
    bool holds = skq_is_private(set_fd(handle, SET_WRITE));

    for (int i = 0; i < EPOLLS; i++)
        epolls[i] = sys_epoll_create();
    for (int i = 0; i < CHAIN; below = epolls[i++])
        holds = holds && can_watch(epolls[i], below);
    holds = holds && can_watch(epolls[MOCK_ROOT], epolls[MOCK_SET]) &&
            !can_watch(epolls[MOCK_SET], below) && (errno == ELOOP || errno == EINVAL) &&
            can_watch(set_fd(handle, SET_WRITE), below);
    for (int i = 0; i < EPOLLS; i++)
        sys_close(epolls[i]);
    return holds;
}

/*
 * select() leaves alone the bit of a number beyond the table. Within it, the number is closed and
 * gives EBADF, or is ready and counts, or has its bit cleared. 0 if no end is found.
 */
static uint64_t probe_table_size(void)
{
    enum { LARGEST = 1 << 22, BYTES = LARGEST / CHAR_BIT, WORD = sizeof(long) * CHAR_BIT };
    unsigned long *set =
        mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int size = 64;

    if (set == MAP_FAILED)
        return 0;
    for (; size < LARGEST; size *= 2) {
        set[size / WORD] = 1;
        if (sys_select_now(size + 1, set) == 0 && set[size / WORD] != 0)
            break;
        set[size / WORD] = 0;
    }
    munmap(set, BYTES);
    return size < LARGEST ? (uint64_t)size : 0;
}

static void find_roots(uint64_t table_size)
{
    for (int fd = 0; (uint64_t)fd < table_size; fd++) {
        struct slot *slot = skq_slot_find(fd);
        if ((slot != NULL && slot->private_fd != NULL) || !fd_is_open(fd))
            continue;

        struct handle *handle = skq_number_search(fd);
        if (handle != NULL) {
            handle->root = fd;
            skq_handle_put(handle);
        }
    }
}

/*
 * Looks at every descriptor of the process, which settles all kqueues at once. Another thread may
 * dup one to a number that we have passed and close the original, so a kqueue has to have been
 * missing before the walk began.
 */
COLD static void close_missing_handles(void)
{
    uint64_t table_size = 0;

    FOR_EACH_HANDLE (handle)
        handle->is_missing = !has_root(handle);
    /* Emulators have a select() of their own, so /proc comes first. */
    skq_procfs_field("/proc/thread-self/status", "FDSize:", 10, &table_size);
    if (table_size == 0 && (table_size = probe_table_size()) == 0)
        return;
    find_roots(table_size);
    FOR_EACH_HANDLE (handle) {
        if (handle->is_missing && !has_root(handle))
            skq_handle_close(handle);
    }
}

NOINLINE void skq_unhooked_check(struct handle *handle)
{
    /* A pid rather than a flag, so that a fork in the middle leaves nothing taken in the child. */
    static _Atomic(pid_t) walker;

    if (!numbers_can_go_stale() || skq_handle_is_closed(handle) || has_root(handle))
        return;
    /* Asked again, as a call through a dup may meanwhile have been rebuilding the write set. */
    if (root_is_destroyed(handle) && !has_root(handle)) {
        skq_handle_close(handle);
        return;
    }
    pid_t self = getpid();
    if (atomic_exchange(&walker, self) == self)
        return;
    close_missing_handles();
    walker = 0;
}

void skq_unhooked_check_some(void)
{
    enum { OPEN_PER_CALL = 16 };
    static _Atomic(struct handle *) resume_at;
    struct handle *handle = resume_at;

    if (!numbers_can_go_stale())
        return;
    if (handle == NULL || !skq_handle_try_get(handle))
        handle = skq_handle_next(NULL);
    for (int open = 0; handle != NULL && open < OPEN_PER_CALL; handle = skq_handle_next(handle)) {
        skq_unhooked_check(handle);
        open += !skq_handle_is_closed(handle);
    }
    resume_at = handle;
    if (handle != NULL)
        skq_handle_put(handle);
}

uint64_t skq_unhooked_limit_sleep(uint64_t duration)
{
    return numbers_can_go_stale() ? time_min(duration, 500 * MILLISECOND) : duration;
}
