/*
 * sigaction(), its older forms, the calls that send a signal, and system().
 *
 * splitkq.pc also links with --wrap for these. That brings a library's own calls here when the
 * program that loads it does not know of us; anywhere else the __wrap_ names only pass calls on.
 */
#include "base/cancel.h"
#include "hook/hook.h"
#include "source/disposition.h"
#include "source/signal_kill.h"
#include "source/signal_pending.h"

#include <unistd.h>

typedef void plain_handler(int);

/* Those for which siginterrupt() has told signal() not to restart calls. */
static _Atomic(uint64_t) interrupting;

BEFORE_SANITIZERS static int hook_sigaction(int number, const struct sigaction *action,
                                            struct sigaction *old)
{
    if (skq_hooks_started)
        return skq_disposition_exchange(number, action, old);
    if (!skq_libc_found)
        skq_libc_find();
    return skq_libc.sigaction(number, action, old);
}

static int wrap_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return (overrides_in_effect() ? libc()->first_sigaction : hook_sigaction)(number, action, old);
}
OVERRIDE_WITH_WRAPPER(sigaction, hook_sigaction, wrap_sigaction);

static int hook_kill(pid_t pid, int number)
{
    return skq_kill_process(pid, number) ? 0 : libc()->kill(pid, number);
}

static int wrap_kill(pid_t pid, int number)
{
    return (overrides_in_effect() ? libc()->first_kill : hook_kill)(pid, number);
}
OVERRIDE_WITH_WRAPPER(kill, hook_kill, wrap_kill);

static int hook_pthread_kill(pthread_t thread, int number)
{
    return skq_kill_thread(thread, number) ? 0 : libc()->pthread_kill(thread, number);
}

static int wrap_pthread_kill(pthread_t thread, int number)
{
    return (overrides_in_effect() ? libc()->first_pthread_kill : hook_pthread_kill)(thread, number);
}
OVERRIDE_WITH_WRAPPER(pthread_kill, hook_pthread_kill, wrap_pthread_kill);

static int hook_raise(int number)
{
    return skq_kill_thread(pthread_self(), number) ? 0 : libc()->raise(number);
}

static int wrap_raise(int number)
{
    return (overrides_in_effect() ? libc()->first_raise : hook_raise)(number);
}
OVERRIDE_WITH_WRAPPER(raise, hook_raise, wrap_raise);

/* While it waits, system() ignores these two and blocks SIGCHLD. Then it restores all three. */
static void after_system(void *unused)
{
    int saved_errno = errno;

    (void)unused;
    skq_dispositions_refresh(signal_bit(SIGINT) | signal_bit(SIGQUIT));
    if (skq_pending_claimable() != 0)
        skq_pending_claim(~skq_signals_blocked(UINT64_MAX));
    errno = saved_errno;
}

static int hook_system(const char *command)
{
    cleanup_buffer cleanup;

    _pthread_cleanup_push(&cleanup, after_system, NULL);
    int status = libc()->system(command);
    _pthread_cleanup_pop(&cleanup, 1);
    return status;
}
OVERRIDE(system, hook_system);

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
    return set_handler(number, handler, signals_have(interrupting, number) ? 0 : SA_RESTART);
}
OVERRIDE(signal, hook_signal);
OVERRIDE(bsd_signal, hook_signal);
OVERRIDE(ssignal, hook_signal);

/* What glibc makes of signal() in a strict ISO build. */
static plain_handler *hook_sysv_signal(int number, plain_handler *handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}
OVERRIDE(sysv_signal, hook_sysv_signal);
OVERRIDE(__sysv_signal, hook_sysv_signal);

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
