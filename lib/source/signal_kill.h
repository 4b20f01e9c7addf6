/*
 * A process signalling itself, counted at the send as on BSD: whichever thread gets the signal,
 * and whether or not it merges with one that is pending. All async-signal-safe.
 */
#ifndef SKQ_SIGNAL_KILL_H
#define SKQ_SIGNAL_KILL_H

#include "base/base.h"

#include <pthread.h>

/* These return false if they have sent nothing, and the caller is to call libc's function. */
bool skq_kill_process(pid_t pid, int number);
bool skq_kill_thread(pthread_t thread, int number);

/*
 * For the catcher: whether it has interrupted this thread's own send, and so need not ask the
 * kernel which process this is.
 */
bool skq_kill_caught(int number);

#endif
