#include "process.h"

#include "hook/hook.h"
#include "number.h"
#include "pool.h"
#include "signal/disposition.h"
#include "slot.h"
#include "sys.h"
#include "trace.h"

#include <pthread.h>
#include <string.h>
#include <sys/stat.h>

bool skq_overrides_in_effect;

static _Atomic(pid_t) owner;
static atomic_bool locked;
static int start_error;

bool skq_process_owns_state(void)
{
    return owner == getpid();
}

bool skq_process_is_self(pid_t pid)
{
    return pid == owner && skq_process_owns_state();
}

bool skq_process_is_single_threaded(void)
{
    const nlink_t links_with_one_task = 3;
    struct stat status;

    return stat("/proc/self/task", &status) == 0 && status.st_nlink == links_with_one_task;
}

void skq_process_lock(sigset_t *saved_mask)
{
    sigset_t all;

    memset(&all, 0xff, sizeof(all));
    sigemptyset(saved_mask);
    sys_sigmask(SIG_SETMASK, &all, saved_mask);
    while (atomic_exchange(&locked, true))
        sys_nap();
}

void skq_process_unlock(const sigset_t *saved_mask)
{
    locked = false;
    sys_sigmask(SIG_SETMASK, saved_mask, NULL);
}

/*
 * Other threads may have been anywhere at the fork, so this takes none of their locks and walks
 * nothing that they could have left half changed. A queue that one of them held is never reused.
 */
static void disinherit(void (*drop_number)(struct slot *, int))
{
    locked = false;
    for (int fd = 0; fd <= skq_highest_slot; fd++) {
        struct slot *slot = slot_in_use(fd);
        if (slot != NULL)
            drop_number(slot, fd);
    }
    skq_dispositions_restore_all();
    skq_pool_disinherit();
    owner = getpid();
}

static void forget(struct slot *slot, int fd)
{
    (void)fd;
    slot->queue = NULL;
    skq_private_disown(slot);
}

static void after_fork_in_child(void)
{
    int saved_errno = errno;

    /* Roots first: knowing one takes its read set. */
    skq_numbers_close_inherited();
    disinherit(skq_private_close_inherited);
    errno = saved_errno;
}

static void start(void)
{
    skq_overrides_in_effect = skq_hooks_start();
    start_error = pthread_atfork(NULL, NULL, after_fork_in_child);
    owner = getpid();
    skq_trace_start();
}

/* A constructor, so that our fork handler runs before those of the program. */
__attribute__((constructor)) static void start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;

    pthread_once(&once, start);
    errno = saved_errno;
}

int skq_process_prepare(void)
{
    start_once();
    /* _Fork() and clone() run no handlers, and since then the numbers may have been reused. */
    if (!skq_process_owns_state())
        disinherit(forget);
    return start_error;
}
