/*
 * A mutex that a signal handler can wait for.
 *
 * A handler may have interrupted malloc(), and would deadlock with a holder that is waiting for
 * the allocator. So the owner of the lock *lends* it whenever it allocates or frees. A *borrower*
 * may take it then, and must not allocate; anyone who wants to own it goes on waiting.
 */
#ifndef SKQ_LOCK_H
#define SKQ_LOCK_H

#include "base/assert.h"

#include <pthread.h>

struct lock {
    pthread_mutex_t mutex;
    atomic_int lent; /* written under the mutex; a futex */
    /* For the assertions alone, under the mutex: a thread, by the address of its skq_lock_depth */
    const volatile int *holder;
    const volatile int *owner;
};

/* Not 0 in a signal handler that has interrupted this thread inside a lock. */
extern THREAD_LOCAL volatile int skq_lock_depth;

void skq_lock_init(struct lock *lock);
void skq_lock_borrow(struct lock *lock);
/* Makes a borrower the owner. */
void skq_lock_own(struct lock *lock);
/* The same, but false if the lock stays lent for a tenth of a second. */
bool skq_lock_try_own(struct lock *lock);
void skq_lock_release(struct lock *lock);

static inline bool lock_is_lent(const struct lock *lock)
{
    return LOAD_RELAXED(&lock->lent) != 0;
}

/* For assertions. */
bool skq_lock_is_held(const struct lock *lock);
bool skq_lock_is_owned(const struct lock *lock);

/* The rest is for the owner. */

void skq_lock_lend(struct lock *lock);
void skq_lock_reclaim(struct lock *lock);

void *skq_allocate(struct lock *lock, size_t size); /* zeroed */
void *skq_reallocate(struct lock *lock, void *block, size_t count, size_t size);
void skq_deallocate(struct lock *lock, void *block);

#endif
