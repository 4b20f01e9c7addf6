/*
 * Signals that the library sends, or sends again. All async-signal-safe.
 *
 * BSD counts a signal when it is sent. We count it when it leaves the kernel, unless it has a mark
 * in si_errno, which says that it has been counted. The mark travels with the signal, so the
 * thread that counts never has to wait for the thread that receives.
 */
#ifndef SKQ_SIGNAL_SEND_H
#define SKQ_SIGNAL_SEND_H

#include "source/signal_state.h"

enum {
    UNMARKED = 0,
    MARK_COUNTED = 0x6b000000,
    MARK_GENERATION = 0x007fffff, /* 0 except in a kept signal; see signal_pending.h */
};

/* Takes the mark out of `info`, and returns it. */
int skq_signal_unmark(siginfo_t *info);

/* These return 0 or an errno. */
int skq_signal_send_to_process(const siginfo_t *info, int mark);
int skq_signal_send_to_thread(pid_t thread, const siginfo_t *info, int mark);

/* gettid(), for a thread of the process that owns the signal state. */
pid_t skq_thread_id(void);

#endif
