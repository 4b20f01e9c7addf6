#include "signal/disposition.h"

#include "hook/hook.h"
#include "process.h"
#include "signal/interruption.h"
#include "signal/tally.h"
#include "sys.h"

typedef void signal_handler(int, siginfo_t *, void *);

/*
 * Without the overrides a program reads our catcher as its "old" handler, and may later call it
 * or put it back. So each action that we find gets a catcher of its own, which stands for it.
 */
enum { CATCHERS = 4 };

struct action {
    struct sigaction asked; /* under the process lock */
    /* Copies for the catcher, which takes no lock on its usual path. */
    _Atomic(signal_handler *) handler;
    atomic_int flags;
};

static struct disposition {
    unsigned int watchers; /* under the process lock */
    int newest;            /* the same */
    atomic_int current;
    _Atomic(signal_handler *) installed;
    struct action actions[CATCHERS];
} dispositions[LAST_SIGNAL + 1];

_Atomic(uint64_t) skq_signals_watched;
_Atomic(uint64_t) skq_signals_unsettled;
/* Set before the catcher goes in, so that a fork in the middle of a first add knows of it. */
static _Atomic(uint64_t) ever_watched;

static void catch_signal(int catcher, int number, siginfo_t *info, void *context);

#define DEFINE_CATCHER(index)                                                                      \
    static void catcher_##index(int number, siginfo_t *info, void *context)                        \
    {                                                                                              \
        catch_signal(index, number, info, context);                                                \
    }
DEFINE_CATCHER(0)
DEFINE_CATCHER(1)
DEFINE_CATCHER(2)
DEFINE_CATCHER(3)

static signal_handler *const catchers[CATCHERS] = {catcher_0, catcher_1, catcher_2, catcher_3};

static int catcher_index(const struct sigaction *action)
{
    for (int index = 0; index < CATCHERS; index++) {
        if (action->sa_sigaction == catchers[index])
            return index;
    }
    return -1;
}

static struct action *current_action(int number)
{
    return &dispositions[number].actions[dispositions[number].current];
}

static bool is(signal_handler *handler, void (*constant)(int))
{
    return (uintptr_t)handler == (uintptr_t)constant;
}

static enum treatment treatment_of(int number, signal_handler *handler)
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

enum treatment skq_disposition_treatment(int number)
{
    return treatment_of(number, current_action(number)->handler);
}

static bool is_fault(int number, const siginfo_t *info)
{
    return (number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
            number == SIGTRAP || number == SIGSYS) &&
           info->si_code > 0;
}

/* The terminal sends these only because our catcher hides that they are ignored. */
static bool is_needless_terminal_stop(int number, const siginfo_t *info)
{
    return (number == SIGTTIN || number == SIGTTOU) && info->si_code == SI_KERNEL &&
           is(current_action(number)->handler, SIG_IGN);
}

bool skq_disposition_counts(int number, const siginfo_t *info)
{
    const struct action *action = current_action(number);

    if (number == SIGCHLD && (is(action->handler, SIG_IGN) || (action->flags & SA_NOCLDWAIT)))
        return info->si_code < CLD_EXITED || info->si_code > CLD_DUMPED;
    return !is_fault(number, info) && !is_needless_terminal_stop(number, info);
}

/* Everything from here to intervene() runs under the process lock. */

static void remember(int number, const struct sigaction *asked)
{
    struct action *action = current_action(number);

    action->asked = *asked;
    action->flags = asked->sa_flags;
    action->handler = asked->sa_sigaction;
}

/* Go needs SA_ONSTACK. With it and no alternate stack, valgrind does not grow the ordinary one. */
static int stack_flag(void)
{
    stack_t stack;

    return sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE) ? 0 : SA_ONSTACK;
}

static int install(int number)
{
    struct disposition *disposition = &dispositions[number];
    struct sigaction real = current_action(number)->asked;
    enum treatment treatment = treatment_of(number, real.sa_sigaction);

    if (treatment == TREATMENT_HANDLER) {
        real.sa_flags = (int)((unsigned int)real.sa_flags & ~(unsigned int)SA_RESETHAND);
    } else if (treatment != TREATMENT_KILL) {
        bool reaps = number == SIGCHLD && real.sa_handler == SIG_IGN;
        real.sa_flags &= SA_NOCLDSTOP | SA_NOCLDWAIT;
        real.sa_flags |= SA_RESTART | stack_flag() | (reaps ? SA_NOCLDWAIT : 0);
        sigemptyset(&real.sa_mask);
    }
    /* Nobody would live to see the count of a signal that kills, so that is left to the kernel. */
    if (treatment != TREATMENT_KILL) {
        real.sa_flags |= SA_SIGINFO;
        real.sa_sigaction = catchers[disposition->current];
    }
    disposition->installed = real.sa_sigaction;
    return libc()->sigaction(number, &real, NULL) < 0 ? errno : 0;
}

static void uninstall(int number)
{
    dispositions[number].installed = current_action(number)->asked.sa_sigaction;
    libc()->sigaction(number, &current_action(number)->asked, NULL);
}

/* The one that stands for this handler already, or else the one that was given out longest ago. */
static int catcher_for(struct disposition *disposition, signal_handler *handler)
{
    for (int index = 0; index < CATCHERS; index++) {
        if (disposition->actions[index].handler == handler)
            return index;
    }
    disposition->newest = (disposition->newest + 1) % CATCHERS;
    return disposition->newest;
}

/* Learns what the kernel has now. If that is not what we put there, it is the program's wish. */
static int adopt(int number)
{
    struct disposition *disposition = &dispositions[number];
    struct sigaction found;

    if (libc()->sigaction(number, NULL, &found) < 0)
        return errno;
    if (catcher_index(&found) >= 0) {
        disposition->current = catcher_index(&found);
        return 0;
    }
    disposition->current = catcher_for(disposition, found.sa_sigaction);
    remember(number, &found);
    return 0;
}

/* The signal is raised again with nothing of ours in its way. We are back when it continues. */
static void take_default_action(int number)
{
    const struct sigaction by_default = {.sa_handler = SIG_DFL};
    struct sigaction ours;
    sigset_t only;
    sigset_t mask;

    signals_to_sigset(signal_bit(number), &only);
    libc()->sigaction(number, &by_default, &ours);
    syscall(SYS_tgkill, getpid(), sys_gettid(), number);
    sys_sigmask(SIG_UNBLOCK, &only, &mask);
    sys_sigmask(SIG_SETMASK, &mask, NULL);
    libc()->sigaction(number, &ours, NULL);
}

/* The catcher's rare work. Returns the handler to run, which another thread may have used up. */
COLD static signal_handler *intervene(struct action *action, int number)
{
    sigset_t mask;

    skq_process_lock(&mask);
    signal_handler *handler = action->handler;
    enum treatment treatment = treatment_of(number, handler);
    bool is_watched = dispositions[number].watchers > 0;

    if (treatment == TREATMENT_HANDLER && ((unsigned int)action->flags & SA_RESETHAND)) {
        struct sigaction reset = action->asked;
        reset.sa_handler = SIG_DFL;
        remember(number, &reset);
        if (is_watched)
            install(number);
        else
            uninstall(number);
    } else if (treatment == TREATMENT_STOP || treatment == TREATMENT_KILL) {
        take_default_action(number);
    }
    skq_process_unlock(&mask);
    return handler;
}

/* The faulting instruction or terminal call is tried again, and must meet the real disposition. */
COLD static void step_aside(int number)
{
    sigset_t mask;

    skq_process_lock(&mask);
    uninstall(number);
    skq_process_unlock(&mask);
    skq_signals_unsettled |= signal_bit(number);
}

/* False when a handler of the program's is calling the one that it replaced. */
static bool is_called_by_kernel(int catcher, int number)
{
    struct sigaction found;

    return catcher == dispositions[number].current ||
           (libc()->sigaction(number, NULL, &found) == 0 && catcher_index(&found) == catcher);
}

static void catch_signal(int catcher, int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    struct action *action = &dispositions[number].actions[catcher];
    signal_handler *handler = action->handler;
    enum treatment treatment = treatment_of(number, handler);
    bool has_default_action = treatment == TREATMENT_STOP || treatment == TREATMENT_KILL;

    if (!skq_process_owns_state()) {
        if (has_default_action)
            take_default_action(number);
    } else if (is_called_by_kernel(catcher, number)) {
        if (skq_disposition_counts(number, info))
            skq_tally_caught(number);
        else if (number != SIGCHLD && treatment == TREATMENT_NOTHING)
            step_aside(number);
        if (has_default_action || ((unsigned int)action->flags & SA_RESETHAND)) {
            handler = intervene(action, number);
            treatment = treatment_of(number, handler);
        }
        skq_interruption_caught(treatment == TREATMENT_HANDLER);
    }
    errno = saved_errno;
    /* The kernel too passes all three, whichever kind of handler it is. */
    if (treatment == TREATMENT_HANDLER)
        handler(number, info, context);
}

int skq_disposition_watch(int number)
{
    struct disposition *disposition = &dispositions[number];
    int error = 0;
    sigset_t mask;

    skq_process_lock(&mask);
    if (disposition->watchers == 0) {
        ever_watched |= signal_bit(number);
        skq_tally_start(number);
        error = adopt(number);
        if (error == 0)
            error = install(number);
    }
    if (error == 0) {
        disposition->watchers++;
        skq_signals_watched |= signal_bit(number);
        if (!overrides_in_effect())
            skq_signals_unsettled |= signal_bit(number);
    }
    skq_process_unlock(&mask);
    return error;
}

static void stop_watching(int number)
{
    struct sigaction found;

    dispositions[number].watchers = 0;
    skq_signals_watched &= ~signal_bit(number);
    if (libc()->sigaction(number, NULL, &found) == 0 && catcher_index(&found) >= 0) {
        dispositions[number].current = catcher_index(&found);
        uninstall(number);
    }
}

void skq_dispositions_unwatch(uint64_t signals)
{
    sigset_t mask;

    if (signals == 0)
        return;
    skq_process_lock(&mask);
    while (signals != 0) {
        int number = signals_pop(&signals);
        if (dispositions[number].watchers > 0 && --dispositions[number].watchers == 0)
            stop_watching(number);
    }
    skq_process_unlock(&mask);
}

void skq_dispositions_restore_all(void)
{
    for (uint64_t signals = ever_watched; signals != 0;)
        stop_watching(signals_pop(&signals));
}

static int exchange_watched(int number, const struct sigaction *action, struct sigaction *old)
{
    int error = adopt(number);

    *old = current_action(number)->asked;
    if (error != 0 || action == NULL)
        return error;
    remember(number, action);
    error = install(number);
    if (error != 0)
        remember(number, old);
    return error;
}

static int exchange_unwatched(int number, const struct sigaction *action, struct sigaction *old)
{
    if (libc()->sigaction(number, action, old) < 0)
        return errno;
    if (catcher_index(old) >= 0 && number <= LAST_SIGNAL)
        *old = dispositions[number].actions[catcher_index(old)].asked;
    return 0;
}

int skq_disposition_exchange(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction copy;
    struct sigaction previous;
    bool is_watched = false;
    int error;

    /* A bad pointer has to fault out here, where signals are not blocked. */
    if (action != NULL) {
        copy = *action;
        action = &copy;
    }
    if (number < 1 || number > LAST_SIGNAL || !skq_process_owns_state()) {
        error = exchange_unwatched(number, action, &previous);
    } else {
        sigset_t mask;
        skq_process_lock(&mask);
        if (action != NULL)
            skq_interruption_action_changed();
        is_watched = dispositions[number].watchers > 0;
        error = is_watched ? exchange_watched(number, action, &previous)
                           : exchange_unwatched(number, action, &previous);
        skq_process_unlock(&mask);
    }
    if (error != 0)
        return fail_with(error);
    /* Ignoring a signal discards what is pending, and the kernel has not been told. */
    if (action != NULL && is_watched && skq_disposition_treatment(number) == TREATMENT_NOTHING) {
        int saved_errno = errno;
        skq_tally_pending(signal_bit(number));
        errno = saved_errno;
    }
    if (old != NULL)
        *old = previous;
    return 0;
}

static bool needs_reinstalling(int number)
{
    struct sigaction found;

    if (libc()->sigaction(number, NULL, &found) < 0)
        return false;
    return found.sa_sigaction != dispositions[number].installed ||
           (catcher_index(&found) < 0 && skq_disposition_treatment(number) != TREATMENT_KILL);
}

void skq_dispositions_settle(void)
{
    uint64_t signals = atomic_exchange(&skq_signals_unsettled, 0) & skq_signals_watched;

    skq_signals_unsettled |= overrides_in_effect() ? 0 : signals;
    skq_signals_unsettled |= skq_tally_settle(signals);
    while (signals != 0) {
        int number = signals_pop(&signals);
        sigset_t mask;

        if (!needs_reinstalling(number))
            continue;
        skq_process_lock(&mask);
        if (dispositions[number].watchers > 0 && adopt(number) == 0)
            install(number);
        skq_process_unlock(&mask);
    }
}
