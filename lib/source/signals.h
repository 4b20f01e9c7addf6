/* Sets of signals as one word, so that they can be atomic. */
#ifndef SKQ_SIGNALS_H
#define SKQ_SIGNALS_H

#include "base/base.h"

#include <signal.h>

enum { LAST_SIGNAL = 64 };

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
}

/* False for a number that is no signal. */
static inline bool signals_have(uint64_t signals, int number)
{
    return number >= 1 && number <= LAST_SIGNAL && (signals & signal_bit(number)) != 0;
}

/* Linux queues every send of these. */
static inline bool signal_is_real_time(int number)
{
    return number >= 32;
}

static inline bool signal_is_fault(const siginfo_t *info)
{
    int number = info->si_signo;

    return info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGILL ||
                                 number == SIGFPE || number == SIGTRAP || number == SIGSYS);
}

/* Takes the lowest signal out of a set that is not empty. */
static inline int signals_pop(uint64_t *signals)
{
    int number = __builtin_ctzll(*signals) + 1;
    *signals &= *signals - 1;
    return number;
}

static inline void signals_to_sigset(uint64_t signals, sigset_t *set)
{
    sigemptyset(set);
    while (signals != 0)
        sigaddset(set, signals_pop(&signals));
}

static inline uint64_t signals_in_sigset(uint64_t candidates, const sigset_t *set)
{
    uint64_t members = 0;

    while (candidates != 0) {
        int number = signals_pop(&candidates);
        if (sigismember(set, number) == 1)
            members |= signal_bit(number);
    }
    return members;
}

/* The program's mask, while this thread is awake in a call that has blocked signals; or NULL. */
extern THREAD_LOCAL const sigset_t *skq_callers_mask;

/* By the program, in this thread. */
uint64_t skq_signals_blocked(uint64_t candidates);

/* Those that are blocked in this thread, and wait for it or for the process. */
uint64_t skq_signals_pending(uint64_t candidates);

#endif
