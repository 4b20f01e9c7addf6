/* State that belongs to the process: who we are, how we were linked, and what fork() does. */
#ifndef SKQ_PROCESS_H
#define SKQ_PROCESS_H

#include "base.h"

#include <signal.h>

extern bool skq_overrides_in_effect;

/* Whether everyone's close() reaches hook/. If not, we ask the kernel before trusting a number. */
static inline bool overrides_in_effect(void)
{
    return skq_overrides_in_effect;
}

/* Call before making a queue. */
int skq_process_prepare(void);

/* The rest is async-signal-safe. */

/* False in a vfork child, which shares our memory but not our descriptors or dispositions. */
bool skq_process_owns_state(void);
bool skq_process_is_self(pid_t pid);
bool skq_process_is_single_threaded(void);

/*
 * Guards dispositions and the moving of private descriptors. The holder has all signals blocked,
 * so a handler may take it too. kevent() does not on its usual path.
 */
void skq_process_lock(sigset_t *saved_mask);
void skq_process_unlock(const sigset_t *saved_mask);

#endif
