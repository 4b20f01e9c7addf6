/*
 * While a signal is watched the kernel has our catcher, and we keep what the program asked for.
 * The catcher counts the signal and then does that. Everything here is async-signal-safe.
 */
#ifndef SKQ_DISPOSITION_H
#define SKQ_DISPOSITION_H

#include "source/signal_state.h"

/* Once, when the library is loaded. */
void skq_dispositions_start(void);

/* Once for each queue. */
int skq_disposition_watch(int number);
void skq_dispositions_unwatch(uint64_t signals);

/* sigaction(), as the program sees it. Returns -1 and sets errno if it fails. */
int skq_disposition_exchange(int number, const struct sigaction *action, struct sigaction *old);

/* libc has set these dispositions by itself. */
void skq_dispositions_refresh(uint64_t signals);

/* Puts the catcher back where it had to step aside, or where the program replaced it unseen. */
void skq_dispositions_settle(void);

static inline void dispositions_settle(void)
{
    if (UNLIKELY(LOAD_RELAXED(&skq_signals->unsettled) != 0))
        skq_dispositions_settle();
}

/* In a forked child. */
void skq_dispositions_restore_all(void);

#endif
