/* A mutex that its owner lends while it is in the allocator. */
#include "base/lock.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/sys.h"

#include <stdlib.h>
#include <string.h>

enum { LENT = 1, LENT_AND_AWAITED };

THREAD_LOCAL volatile int skq_lock_depth;

void skq_lock_init(struct lock *lock)
{
    *lock = (struct lock){.mutex = PTHREAD_MUTEX_INITIALIZER};
}

bool skq_lock_is_held(const struct lock *lock)
{
    return lock->holder == &skq_lock_depth;
}

bool skq_lock_is_owned(const struct lock *lock)
{
    return skq_lock_is_held(lock) && lock->owner == &skq_lock_depth;
}

static void take_mutex(struct lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
    if (SKQ_CHECKS)
        lock->holder = &skq_lock_depth;
}

static void leave_mutex(struct lock *lock)
{
    ASSERT(skq_lock_is_held(lock));
    if (SKQ_CHECKS)
        lock->holder = NULL;
    pthread_mutex_unlock(&lock->mutex);
}

void skq_lock_borrow(struct lock *lock)
{
    skq_lock_depth++;
    take_mutex(lock);
}

/* Not on a condition variable, which would be a cancellation point. */
COLD static bool await_lender(struct lock *lock)
{
    const uint64_t longest_wait = 100 * MILLISECOND;
    const uint64_t deadline = skq_clock_read(CLOCK_MONOTONIC) + longest_wait;

    while (lock_is_lent(lock) && skq_clock_read(CLOCK_MONOTONIC) < deadline) {
        STORE_RELAXED(&lock->lent, LENT_AND_AWAITED);
        leave_mutex(lock);
        sys_futex_wait_for(&lock->lent, LENT_AND_AWAITED, (long)longest_wait);
        take_mutex(lock);
    }
    return !lock_is_lent(lock);
}

bool skq_lock_try_own(struct lock *lock)
{
    /* The owner allocates, and may wait for any length of time. */
    ASSERT(!skq_in_override());
    if (UNLIKELY(lock_is_lent(lock)) && !await_lender(lock))
        return false;
    if (SKQ_CHECKS)
        lock->owner = &skq_lock_depth;
    return true;
}

void skq_lock_own(struct lock *lock)
{
    while (!skq_lock_try_own(lock))
        continue;
}

void skq_lock_release(struct lock *lock)
{
    if (SKQ_CHECKS && !lock_is_lent(lock))
        lock->owner = NULL;
    leave_mutex(lock);
    skq_lock_depth--;
}

void skq_lock_lend(struct lock *lock)
{
    ASSERT(skq_lock_is_owned(lock));
    STORE_RELAXED(&lock->lent, LENT);
    leave_mutex(lock);
}

void skq_lock_reclaim(struct lock *lock)
{
    take_mutex(lock);
    ASSERT(skq_lock_is_owned(lock));
    bool is_awaited = LOAD_RELAXED(&lock->lent) == LENT_AND_AWAITED;
    STORE_RELAXED(&lock->lent, 0);
    if (UNLIKELY(is_awaited))
        sys_futex_wake(&lock->lent);
}

/* calloc() would pass by the allocator's per-thread cache. */
void *skq_allocate(struct lock *lock, size_t size)
{
    skq_lock_lend(lock);
    void *block = malloc(size);
    skq_lock_reclaim(lock);
    return block == NULL ? NULL : memset(block, 0, size);
}

void *skq_reallocate(struct lock *lock, void *block, size_t count, size_t size)
{
    skq_lock_lend(lock);
    block = reallocarray(block, count, size);
    skq_lock_reclaim(lock);
    return block;
}

void skq_deallocate(struct lock *lock, void *block)
{
    skq_lock_lend(lock);
    free(block);
    skq_lock_reclaim(lock);
}
