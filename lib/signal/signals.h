/* Sets of signals as one word, so that they can be atomic. */
#ifndef SKQ_SIGNALS_H
#define SKQ_SIGNALS_H

#include "base.h"

#include <signal.h>

enum { LAST_SIGNAL = 64 };

static inline uint64_t signal_bit(int number)
{
    return UINT64_C(1) << (number - 1);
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

static inline uint64_t signals_blocked(uint64_t candidates)
{
    sigset_t set;

    sigemptyset(&set);
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    return signals_in_sigset(candidates, &set);
}

/* Those that are blocked in this thread, and wait for it or for the process. */
static inline uint64_t signals_pending(uint64_t candidates)
{
    sigset_t set;

    sigemptyset(&set);
    sigpending(&set);
    return signals_in_sigset(candidates, &set);
}

#endif
