/* Which process we are, and the masked lock. */
#include "base/process.h"

#include "base/assert.h"
#include "base/cancel.h"
#include "base/sys.h"

#include <string.h>
#include <sys/stat.h>

static _Atomic(pid_t) state_owner;

void skq_process_take_state(void)
{
    state_owner = getpid();
}

bool skq_process_owns_state(void)
{
    return state_owner == getpid();
}

bool skq_process_is_single_threaded(void)
{
    const nlink_t links_with_one_task = 3;
    struct stat status;

    return stat("/proc/self/task", &status) == 0 && status.st_nlink == links_with_one_task;
}

static THREAD_LOCAL volatile int override_depth;

int skq_override_enter(void)
{
    if (SKQ_CHECKS)
        override_depth++;
    return cancel_disable();
}

void skq_override_leave(int cancel_state)
{
    if (SKQ_CHECKS)
        override_depth--;
    cancel_restore(cancel_state);
}

bool skq_in_override(void)
{
    return override_depth > 0;
}

void skq_mask_all(sigset_t *saved_mask)
{
    sigset_t all;

    memset(&all, 0xff, sizeof(all));
    sigemptyset(saved_mask);
    sys_sigmask(SIG_SETMASK, &all, saved_mask);
}

void skq_mask_restore(const sigset_t *saved_mask)
{
    sys_sigmask(SIG_SETMASK, saved_mask, NULL);
}

enum { UNLOCKED, LOCKED, LOCKED_AND_AWAITED };

void skq_masked_lock(atomic_int *lock, sigset_t *saved_mask)
{
    int unlocked = UNLOCKED;

    skq_mask_all(saved_mask);
    if (atomic_compare_exchange_strong(lock, &unlocked, LOCKED))
        return;
    while (atomic_exchange(lock, LOCKED_AND_AWAITED) != UNLOCKED)
        sys_futex_wait(lock, LOCKED_AND_AWAITED);
}

void skq_masked_unlock(atomic_int *lock, const sigset_t *saved_mask)
{
    if (atomic_exchange(lock, UNLOCKED) == LOCKED_AND_AWAITED)
        sys_futex_wake(lock);
    skq_mask_restore(saved_mask);
}
