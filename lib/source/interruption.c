/* Deferring signals during a call, and finding out whether a handler has run. */
#include "source/interruption.h"

#include "base/libc.h"
#include "base/process.h"
#include "source/disposition.h"
#include "source/signal_pending.h"

static THREAD_LOCAL _Atomic(uint64_t) handled;
static THREAD_LOCAL _Atomic(uint64_t) absorbed;
static _Atomic(uint64_t) actions;

NOINLINE void skq_interruptions_defer(struct saved_mask *saved)
{
    /* Blocking these would turn a fault that the program handles into its death. */
    static const int synchronous[] = {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP};
    sigset_t deferred;

    sigfillset(&deferred);
    for (size_t i = 0; i < COUNT_OF(synchronous); i++)
        sigdelset(&deferred, synchronous[i]);
    libc()->pthread_sigmask(SIG_BLOCK, &deferred, &saved->signals);
    skq_callers_mask = &saved->signals;
    saved->is_saved = true;

    uint64_t effective = skq_signals->watched & ~skq_signals->ignored;
    saved->waited_for = effective & ~skq_signals_blocked(effective);
    if (saved->waited_for != 0)
        skq_pending_start_waiting(saved->waited_for);
}

void skq_interruptions_allow(const struct saved_mask *saved)
{
    skq_callers_mask = NULL;
    /* Stop first, as a handler may not return. Another thread may keep a signal in between. */
    skq_pending_stop_waiting(saved->waited_for);
    libc()->pthread_sigmask(SIG_SETMASK, &saved->signals, NULL);
    if (saved->waited_for != 0)
        skq_pending_claim(saved->waited_for);
}

struct interruptions skq_interruptions_so_far(void)
{
    return (struct interruptions){handled, absorbed, actions};
}

void skq_interruption_caught(bool is_handled)
{
    atomic_fetch_add(is_handled ? &handled : &absorbed, 1);
}

void skq_interruption_action_changed(void)
{
    actions++;
}

/* epoll_wait() also fails when it is woken for a signal that another thread then takes. */
bool skq_interruption_can_vet_epoll(void)
{
    return overrides_in_effect() && skq_signals->watched == 0;
}

static bool may_have_been_handled(int number)
{
    bool is_watched = (skq_signals->watched & signal_bit(number)) != 0;
    struct sigaction action;

    if ((is_watched ? skq_disposition_exchange : libc()->sigaction)(number, NULL, &action) < 0)
        return false;
    if ((action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) ||
        ((unsigned int)action.sa_flags & SA_RESETHAND))
        return true;
    /*
     * Without the overrides a handler can remove itself unseen. That leaves flags behind, which a
     * signal that was never set does not have. Nearly every server just ignores SIGPIPE.
     */
    return !overrides_in_effect() && !is_watched && number != SIGPIPE && action.sa_flags != 0;
}

/* A program that has a handler is ready for EINTR. One that has none may well not be. */
static bool could_run_a_handler(void)
{
    for (uint64_t signals = ~skq_signals_blocked(UINT64_MAX); signals != 0;) {
        if (may_have_been_handled(signals_pop(&signals)))
            return true;
    }
    return false;
}

COLD bool skq_interruption_was_handled(struct interruptions before)
{
    if (handled != before.handled)
        return true;
    if (absorbed != before.absorbed)
        return false;
    /* A handler may have removed itself. */
    return actions != before.actions || could_run_a_handler();
}
