/* What /proc says about the signals of this process and its threads. Async-signal-safe. */
#ifndef SKQ_SIGNAL_THREADS_H
#define SKQ_SIGNAL_THREADS_H

#include "source/signals.h"

/* The signals that are pending for the process, as opposed to one thread. */
int skq_threads_shared_pending(uint64_t *signals);

/*
 * Finds another thread that does not block the signal, or is in sigwait() for it. Fails with ESRCH
 * if there is none, with EAGAIN if libc is hiding a thread's mask, or as reading /proc does.
 */
int skq_threads_find_receiver(int number, pid_t *thread);

#endif
