/*
 * The calls that unblock a signal, for good or during a sleep. Another thread may be keeping it
 * (see source/signal_pending.h), so each claims it first.
 */
#include "hook/hook.h"
#include "source/signal_pending.h"

static void claim_unblocked(int how, const sigset_t *set)
{
    uint64_t claimable = skq_pending_claimable();
    uint64_t named = signals_in_sigset(claimable, set);

    skq_pending_claim(how == SIG_UNBLOCK ? named : claimable & ~named);
}

static int hook_pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    if (set == NULL || (how != SIG_UNBLOCK && how != SIG_SETMASK))
        return libc()->pthread_sigmask(how, set, old);

    const sigset_t wanted = *set;
    /* Before, so that no stale copy is let in. After, for one that was being kept meanwhile. */
    claim_unblocked(how, &wanted);
    int error = libc()->pthread_sigmask(how, &wanted, old);
    claim_unblocked(how, &wanted);
    return error;
}
OVERRIDE(pthread_sigmask, hook_pthread_sigmask);

static int hook_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = hook_pthread_sigmask(how, set, old);
    return error != 0 ? fail_with(error) : 0;
}
OVERRIDE(sigprocmask, hook_sigprocmask);

static void before_sleep(const sigset_t *mask)
{
    if (mask == NULL)
        return;

    uint64_t watched = skq_signals->watched;
    uint64_t let_in = watched & ~signals_in_sigset(watched, mask);

    /* Not as a waiter, because handlers often leave these calls by siglongjmp(). */
    if (let_in != 0 && skq_signals_are_ours())
        skq_pending_set_receiver(let_in);
    claim_unblocked(SIG_SETMASK, mask);
}

static int hook_sigsuspend(const sigset_t *mask)
{
    before_sleep(mask);
    return libc()->sigsuspend(mask);
}
OVERRIDE(sigsuspend, hook_sigsuspend);

/* Weak, as a BSD program may have its own, built on kqueue, and link us as an archive. */
#define OVERRIDE_SLEEP(name, parameters, arguments)                                                \
    static int hook_##name parameters                                                              \
    {                                                                                              \
        before_sleep(mask);                                                                        \
        return libc()->name arguments;                                                             \
    }                                                                                              \
    OVERRIDE_WEAKLY(name, hook_##name)

#define OVERRIDE_PSELECT(name)                                                                     \
    OVERRIDE_SLEEP(name,                                                                           \
                   (int count, void *read, void *write, void *except, const void *timeout,         \
                    const sigset_t *mask),                                                         \
                   (count, read, write, except, timeout, mask))

#define OVERRIDE_PPOLL(name)                                                                       \
    OVERRIDE_SLEEP(name, (void *entries, nfds_t count, const void *timeout, const sigset_t *mask), \
                   (entries, count, timeout, mask))

#define OVERRIDE_FORTIFIED_PPOLL(name)                                                             \
    OVERRIDE_SLEEP(                                                                                \
        name,                                                                                      \
        (void *entries, nfds_t count, const void *timeout, const sigset_t *mask, size_t size),     \
        (entries, count, timeout, mask, size))

OVERRIDE_PSELECT(pselect);
OVERRIDE_PPOLL(ppoll);

/* The others are for _FORTIFY_SOURCE, and for a 32-bit program with a 64-bit time_t. */
#ifdef __GLIBC__
OVERRIDE_FORTIFIED_PPOLL(__ppoll_chk);
#if __GLIBC_PREREQ(2, 34) && __TIMESIZE == 32
OVERRIDE_PSELECT(__pselect64);
OVERRIDE_PPOLL(__ppoll64);
#endif
#if __GLIBC_PREREQ(2, 37) && __TIMESIZE == 32
OVERRIDE_FORTIFIED_PPOLL(__ppoll64_chk);
#endif
#elif defined(_REDIR_TIME64)
OVERRIDE_PSELECT(__pselect_time64);
OVERRIDE_PPOLL(__ppoll_time64);
#endif
