/* Which process we are, and a lock for what signal handlers share. All async-signal-safe. */
#ifndef SKQ_PROCESS_H
#define SKQ_PROCESS_H

#include "base/base.h"

#include <signal.h>

/* Makes the library's state this process's: when it is loaded, and in a forked child. */
void skq_process_take_state(void);

/* False in a vfork child, which shares our memory but not our descriptors or dispositions. */
bool skq_process_owns_state(void);
bool skq_process_is_single_threaded(void);

/* Costs nothing, but is always false with a libc that does not keep track. */
static inline bool process_never_had_threads(void)
{
    extern char __libc_single_threaded
        __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)

    return &__libc_single_threaded != NULL && __libc_single_threaded;
}

/* Brackets the work of an override, which may be in a signal handler and must not be cancelled. */
int skq_override_enter(void);
void skq_override_leave(int cancel_state);
/* For assertions. */
bool skq_in_override(void);

/* Brackets work that no handler may interrupt, nor leave half done by siglongjmp(). */
void skq_mask_all(sigset_t *saved_mask);
void skq_mask_restore(const sigset_t *saved_mask);

/* A lock whose holder has all signals blocked, so that a handler may take it too. 0 is unlocked. */
void skq_masked_lock(atomic_int *lock, sigset_t *saved_mask);
void skq_masked_unlock(atomic_int *lock, const sigset_t *saved_mask);

#endif
