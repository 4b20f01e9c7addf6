/*
 * The calls that ask for a blocked signal. Another thread may be keeping it (see
 * source/signal_pending.h), so each claims it first.
 */
#include "base/cancel.h"
#include "hook/hook.h"
#include "source/signal_pending.h"

static void stop_waiting(void *signals)
{
    skq_pending_stop_waiting(*(uint64_t *)signals);
}

static int wait_with(signal_wait *wait, const sigset_t *set, siginfo_t *info, const void *timeout)
{
    uint64_t signals = signals_in_sigset(UINT64_MAX, set);
    cleanup_buffer cleanup;
    siginfo_t received;
    int number;

    /* Behind the override of another copy of the library, we would count the signal twice. */
    if (!overrides_in_effect())
        return wait(set, info, timeout);
    skq_pending_start_waiting(signals);
    _pthread_cleanup_push(&cleanup, stop_waiting, &signals);
    /* A stale copy comes back at once, so it uses up none of the timeout. */
    do {
        number = wait(set, &received, timeout);
    } while (number > 0 && !skq_pending_receive(&received));
    _pthread_cleanup_pop(&cleanup, 1);
    if (number > 0 && info != NULL)
        *info = received;
    return number;
}

static int hook_sigtimedwait(const sigset_t *set, siginfo_t *info, const void *timeout)
{
    return wait_with(libc()->sigtimedwait, set, info, timeout);
}
OVERRIDE(sigtimedwait, hook_sigtimedwait);

/* What a 32-bit program with a 64-bit time_t calls. */
#define OVERRIDE_TIME64(name)                                                                      \
    static int hook_sigtimedwait_time64(const sigset_t *set, siginfo_t *info, const void *timeout) \
    {                                                                                              \
        return wait_with(libc()->name, set, info, timeout);                                        \
    }                                                                                              \
    OVERRIDE(name, hook_sigtimedwait_time64)

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34 && __TIMESIZE == 32
OVERRIDE_TIME64(__sigtimedwait64);
#elif defined(_REDIR_TIME64)
OVERRIDE_TIME64(__sigtimedwait_time64);
#endif

static int hook_sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return hook_sigtimedwait(set, info, NULL);
}
OVERRIDE(sigwaitinfo, hook_sigwaitinfo);

static int hook_sigwait(const sigset_t *set, int *number)
{
    int result;

    do {
        result = hook_sigwaitinfo(set, NULL);
    } while (result < 0 && errno == EINTR);
    if (result < 0)
        return errno;
    *number = result;
    return 0;
}
OVERRIDE(sigwait, hook_sigwait);

static int hook_sigpending(sigset_t *set)
{
    skq_pending_claim(UINT64_MAX);
    return libc()->sigpending(set);
}
OVERRIDE(sigpending, hook_sigpending);
