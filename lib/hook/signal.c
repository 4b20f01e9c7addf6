/*
 * sigaction(), its older forms, and kill().
 *
 * splitkq.pc also links with --wrap for these. That brings a library's own calls here when the
 * program that loads it does not know of us; anywhere else the __wrap_ names only pass calls on.
 */
#include "hook/hook.h"
#include "process.h"
#include "signal/disposition.h"
#include "signal/tally.h"

#include <unistd.h>

typedef void plain_handler(int);

const char skq_hook_signal = 0;

/* Those for which siginterrupt() has told signal() not to restart calls. */
static _Atomic(uint64_t) interrupting;

static bool is_in(uint64_t signals, int number)
{
    return number >= 1 && number <= LAST_SIGNAL && (signals & signal_bit(number)) != 0;
}

BEFORE_SANITIZERS static int hook_sigaction(int number, const struct sigaction *action,
                                            struct sigaction *old)
{
    if (skq_hooks_started)
        return skq_disposition_exchange(number, action, old);
    if (!skq_libc_found)
        skq_libc_find();
    return skq_libc.sigaction(number, action, old);
}
OVERRIDE(sigaction, hook_sigaction);

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return (overrides_in_effect() ? libc()->first_sigaction : hook_sigaction)(number, action, old);
}
OVERRIDE(__wrap_sigaction, wrap_sigaction);

static int hook_kill(pid_t pid, int number)
{
    if (is_in(skq_signals_watched, number) && skq_process_is_self(pid))
        return skq_tally_kill_self(number);
    return libc()->kill(pid, number);
}
OVERRIDE(kill, hook_kill);

static int wrap_kill(pid_t pid, int number)
{
    return (overrides_in_effect() ? libc()->first_kill : hook_kill)(pid, number);
}
OVERRIDE(__wrap_kill, wrap_kill);

static plain_handler *set_handler(int number, plain_handler *handler, unsigned int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags};
    struct sigaction old;

    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    sigemptyset(&action.sa_mask);
    return wrap_sigaction(number, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

static plain_handler *hook_signal(int number, plain_handler *handler)
{
    return set_handler(number, handler, is_in(interrupting, number) ? 0 : SA_RESTART);
}
OVERRIDE(signal, hook_signal);
OVERRIDE(bsd_signal, hook_signal);
OVERRIDE(ssignal, hook_signal);
OVERRIDE(__wrap_signal, hook_signal);

/* What glibc makes of signal() in a strict ISO build. */
static plain_handler *hook_sysv_signal(int number, plain_handler *handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}
OVERRIDE(sysv_signal, hook_sysv_signal);
OVERRIDE(__sysv_signal, hook_sysv_signal);
OVERRIDE(__wrap___sysv_signal, hook_sysv_signal);

static int hook_sigignore(int number)
{
    return set_handler(number, SIG_IGN, 0) == SIG_ERR ? -1 : 0;
}
OVERRIDE(sigignore, hook_sigignore);

static plain_handler *hook_sigset(int number, plain_handler *handler)
{
    struct sigaction old;
    sigset_t only;
    sigset_t mask;

    sigemptyset(&only);
    if (sigaddset(&only, number) < 0 || wrap_sigaction(number, NULL, &old) < 0 ||
        (handler != SIG_HOLD && set_handler(number, handler, 0) == SIG_ERR))
        return SIG_ERR;
    pthread_sigmask(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &mask);
    return sigismember(&mask, number) == 1 ? SIG_HOLD : old.sa_handler;
}
OVERRIDE(sigset, hook_sigset);

static int hook_siginterrupt(int number, int interrupts)
{
    struct sigaction action;

    if (number > LAST_SIGNAL)
        return fail_with(EINVAL);
    if (wrap_sigaction(number, NULL, &action) < 0)
        return -1;
    if (interrupts) {
        interrupting |= signal_bit(number);
        action.sa_flags &= ~SA_RESTART;
    } else {
        interrupting &= ~signal_bit(number);
        action.sa_flags |= SA_RESTART;
    }
    return wrap_sigaction(number, &action, NULL);
}
OVERRIDE(siginterrupt, hook_siginterrupt);
