#include "signal/interruption.h"

#include "hook/hook.h"
#include "process.h"
#include "signal/disposition.h"

static THREAD_LOCAL atomic_uint handled;
static THREAD_LOCAL atomic_uint absorbed;
static atomic_uint actions;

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
    return overrides_in_effect() && skq_signals_watched == 0;
}

/* A program that has a handler is ready for EINTR. One that has none may well not be. */
static bool could_run_a_handler(void)
{
    uint64_t signals = ~signals_blocked(UINT64_MAX);

    while (signals != 0) {
        struct sigaction action;
        if (libc()->sigaction(signals_pop(&signals), NULL, &action) < 0)
            continue;
        if ((action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) ||
            ((unsigned int)action.sa_flags & SA_RESETHAND))
            return true;
    }
    return false;
}

bool skq_interruption_was_handled(struct interruptions before, bool by_epoll)
{
    if (handled != before.handled)
        return true;
    if (absorbed != before.absorbed)
        return false;
    /* A handler may have removed itself. */
    return !by_epoll || actions != before.actions || could_run_a_handler();
}
