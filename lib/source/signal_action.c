/* What each disposition does with a signal, and which signals BSD counts under it. */
#include "source/signal_action.h"

#include <unistd.h>

static bool is(signal_handler *handler, void (*constant)(int))
{
    return (uintptr_t)handler == (uintptr_t)constant;
}

struct action *skq_action_current(int number)
{
    struct disposition *disposition = &skq_signals->dispositions[number];
    return &disposition->actions[atomic_load(&disposition->current)];
}

enum treatment skq_handler_treatment(int number, signal_handler *handler)
{
    if (is(handler, SIG_IGN))
        return TREATMENT_NOTHING;
    if (!is(handler, SIG_DFL))
        return TREATMENT_HANDLER;
    if (number == SIGCHLD || number == SIGCONT || number == SIGURG || number == SIGWINCH)
        return TREATMENT_NOTHING;
    /* The first process of a pid namespace is spared every default action. */
    if (getpid() == 1)
        return TREATMENT_NOTHING;
    if (number == SIGTSTP || number == SIGTTIN || number == SIGTTOU)
        return TREATMENT_STOP;
    return TREATMENT_KILL;
}

enum treatment skq_action_treatment(int number)
{
    return skq_handler_treatment(number, skq_action_current(number)->handler);
}

bool skq_action_counts(const siginfo_t *info)
{
    const struct action *action = skq_action_current(info->si_signo);
    bool is_ignored = is(action->handler, SIG_IGN);

    switch (info->si_signo) {
    case SIGCHLD:
        return !(is_ignored || (action->flags & SA_NOCLDWAIT)) || info->si_code < CLD_EXITED ||
               info->si_code > CLD_DUMPED;
    case SIGTTIN:
    case SIGTTOU:
        /* The terminal sends these only because our catcher hides that they are ignored. */
        return !is_ignored || info->si_code != SI_KERNEL;
    default:
        return !signal_is_fault(info);
    }
}
