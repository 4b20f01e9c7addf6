/* This thread's blocked and pending signals, read without passing through our own overrides. */
#include "source/signals.h"

#include "base/sys.h"

THREAD_LOCAL const sigset_t *skq_callers_mask;

uint64_t skq_signals_blocked(uint64_t candidates)
{
    sigset_t set;

    if (skq_callers_mask != NULL)
        return signals_in_sigset(candidates, skq_callers_mask);
    sigemptyset(&set);
    sys_sigmask(SIG_BLOCK, NULL, &set);
    return signals_in_sigset(candidates, &set);
}

uint64_t skq_signals_pending(uint64_t candidates)
{
    sigset_t set;

    sigemptyset(&set);
    syscall(SYS_rt_sigpending, &set, KERNEL_SIGSET_SIZE);
    if (skq_callers_mask != NULL)
        candidates = skq_signals_blocked(candidates);
    return signals_in_sigset(candidates, &set);
}
