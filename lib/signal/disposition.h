/*
 * While a signal is watched the kernel has our catcher, and we keep what the program asked for.
 * The catcher counts the signal and then does that. Everything here is async-signal-safe.
 */
#ifndef SKQ_DISPOSITION_H
#define SKQ_DISPOSITION_H

#include "signal/signals.h"

extern _Atomic(uint64_t) skq_signals_watched;

/* Signals that the next kevent() must look at; see skq_dispositions_settle(). */
extern _Atomic(uint64_t) skq_signals_unsettled;

/* Once for each queue. */
int skq_disposition_watch(int number);
void skq_dispositions_unwatch(uint64_t signals);

/* sigaction(), as the program sees it. Returns -1 and sets errno if it fails. */
int skq_disposition_exchange(int number, const struct sigaction *action, struct sigaction *old);

enum treatment { TREATMENT_HANDLER, TREATMENT_NOTHING, TREATMENT_STOP, TREATMENT_KILL };

/* What the program wants done with a watched signal. */
enum treatment skq_disposition_treatment(int number);

/* Whether BSD would count this delivery of a watched signal. */
bool skq_disposition_counts(int number, const siginfo_t *info);

/* Puts the catcher back where it had to step aside, or where the program replaced it unseen. */
void skq_dispositions_settle(void);

static inline void dispositions_settle(void)
{
    if (UNLIKELY(LOAD_RELAXED(&skq_signals_unsettled) != 0))
        skq_dispositions_settle();
}

/* In a forked child. */
void skq_dispositions_restore_all(void);

#endif
