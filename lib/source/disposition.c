/* The catcher, and putting it in and out of the kernel's hands. */
#include "source/disposition.h"

#include "base/libc.h"
#include "base/sys.h"
#include "source/interruption.h"
#include "source/signal_action.h"
#include "source/signal_count.h"
#include "source/signal_kill.h"
#include "source/signal_pending.h"

#include <pthread.h>
#include <string.h>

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

void skq_dispositions_start(void)
{
    static signal_handler *const catchers[CATCHERS] = {catcher_0, catcher_1, catcher_2, catcher_3};
    static struct library_copy this_copy = {
        .counted = skq_signal_notify,
        .caught = skq_interruption_caught,
        .action_changed = skq_interruption_action_changed,
        .catchers = catchers,
    };

    skq_signals_join(&this_copy);
}

/* All copies use those of the first, so that none takes another's for the program's handler. */
static signal_handler *catcher_at(int index)
{
    return skq_signals->copies->catchers[index];
}

static struct disposition *disposition_of(int number)
{
    return &skq_signals->dispositions[number];
}

static int catcher_index(const struct sigaction *action)
{
    for (int index = 0; index < CATCHERS; index++) {
        if (action->sa_sigaction == catcher_at(index))
            return index;
    }
    return -1;
}

/* Everything from here to intervene() runs under the signal lock. */

static void remember(int number, const struct sigaction *asked)
{
    struct action *action = skq_action_current(number);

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

/* Gives the kernel the catcher for the current action. `replaced` may be NULL. */
static int install(int number, struct sigaction *replaced)
{
    struct disposition *disposition = disposition_of(number);
    struct sigaction real = skq_action_current(number)->asked;
    enum treatment treatment = skq_handler_treatment(number, real.sa_sigaction);

    if (treatment == TREATMENT_HANDLER) {
        real.sa_flags = (int)((unsigned int)real.sa_flags & ~(unsigned int)SA_RESETHAND);
    } else if (treatment != TREATMENT_KILL) {
        bool reaps = number == SIGCHLD && real.sa_handler == SIG_IGN;
        real.sa_flags &= SA_NOCLDSTOP | SA_NOCLDWAIT;
        real.sa_flags |= SA_RESTART | stack_flag() | (reaps ? SA_NOCLDWAIT : 0);
        /*
         * No handler may run on top of it, or a sleep would take the two for the catcher alone. Nor
         * may libc's for cancellation, which sigfillset() leaves out: the send would go uncounted.
         */
        memset(&real.sa_mask, 0xff, sizeof(real.sa_mask));
    }
    /* Nobody would live to see the count of a signal that kills, so that is left to the kernel. */
    if (treatment != TREATMENT_KILL) {
        real.sa_flags |= SA_SIGINFO;
        real.sa_sigaction = catcher_at(disposition->current);
    }
    disposition->installed = real.sa_sigaction;
    if (treatment == TREATMENT_NOTHING)
        skq_signals->ignored |= signal_bit(number);
    else
        skq_signals->ignored &= ~signal_bit(number);
    return libc()->sigaction(number, &real, replaced) < 0 ? errno : 0;
}

static void uninstall(int number)
{
    disposition_of(number)->installed = skq_action_current(number)->asked.sa_sigaction;
    libc()->sigaction(number, &skq_action_current(number)->asked, NULL);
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

/* What the kernel was found to have, unless we put it there, is the program's wish. */
static void adopt(int number, const struct sigaction *found)
{
    struct disposition *disposition = disposition_of(number);

    if (catcher_index(found) >= 0) {
        disposition->current = catcher_index(found);
    } else {
        disposition->current = catcher_for(disposition, found->sa_sigaction);
        remember(number, found);
    }
}

/*
 * system() sets dispositions without our lock, and may do so between our reading and our writing.
 * The write then returns its action, which we adopt in turn.
 */
static int adopt_and_install(int number)
{
    struct sigaction found;

    if (libc()->sigaction(number, NULL, &found) < 0)
        return errno;
    for (signal_handler *expected = found.sa_sigaction;;
         expected = disposition_of(number)->installed) {
        adopt(number, &found);
        int error = install(number, &found);
        if (error != 0 || found.sa_sigaction == expected)
            return error;
    }
}

static void remove_catcher(int number)
{
    struct sigaction found;

    if (libc()->sigaction(number, NULL, &found) == 0 && catcher_index(&found) >= 0) {
        adopt(number, &found);
        uninstall(number);
    }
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

/* The catcher's rare work. Returns the handler to run; another thread may have used it up. */
COLD static signal_handler *intervene(struct action *action, int number)
{
    sigset_t mask;

    skq_signals_lock(&mask);
    signal_handler *handler = action->handler;
    enum treatment treatment = skq_handler_treatment(number, handler);
    bool is_watched = disposition_of(number)->watchers > 0;

    if (treatment == TREATMENT_HANDLER && ((unsigned int)action->flags & SA_RESETHAND)) {
        struct sigaction reset = action->asked;
        reset.sa_handler = SIG_DFL;
        remember(number, &reset);
        if (is_watched)
            install(number, NULL);
        else
            uninstall(number);
    } else if (treatment == TREATMENT_STOP || treatment == TREATMENT_KILL) {
        take_default_action(number);
    }
    skq_signals_unlock(&mask);
    return treatment == TREATMENT_HANDLER ? handler : NULL;
}

/* The faulting instruction or terminal call is tried again, and must meet the real disposition. */
COLD static void step_aside(int number)
{
    sigset_t mask;

    skq_signals_lock(&mask);
    uninstall(number);
    skq_signals_unlock(&mask);
    skq_signals->unsettled |= signal_bit(number);
}

/* False when a handler of the program's is calling the one that it replaced. */
static bool is_called_by_kernel(int catcher, int number)
{
    struct sigaction found;

    return (overrides_in_effect() && catcher == disposition_of(number)->current) ||
           (libc()->sigaction(number, NULL, &found) == 0 && catcher_index(&found) == catcher);
}

/* Counts the signal, and takes any default action. Returns the handler to run, or NULL. */
static signal_handler *receive(int catcher, int number, siginfo_t *info)
{
    struct action *action = &disposition_of(number)->actions[catcher];
    signal_handler *handler = action->handler;
    enum treatment treatment = skq_handler_treatment(number, handler);
    bool has_default_action = treatment == TREATMENT_STOP || treatment == TREATMENT_KILL;

    if (!skq_kill_caught(number) && !skq_signals_are_ours()) {
        if (has_default_action)
            take_default_action(number);
        return treatment == TREATMENT_HANDLER ? handler : NULL;
    }
    if (is_called_by_kernel(catcher, number)) {
        if (!skq_pending_receive(info))
            return NULL;
        if (treatment != TREATMENT_NOTHING)
            skq_pending_set_receiver(signal_bit(number));
        else if (number != SIGCHLD && !skq_action_counts(info))
            step_aside(number);
    } else if (catcher == disposition_of(number)->current) {
        /* We have not noticed that handler yet. It may have passed us no `info`. */
        skq_signal_count_add(number, 1);
    } else {
        return treatment == TREATMENT_HANDLER ? handler : NULL;
    }
    if (has_default_action || ((unsigned int)action->flags & SA_RESETHAND))
        return intervene(action, number);
    return treatment == TREATMENT_HANDLER ? handler : NULL;
}

/* Only a sleep with a mask of its own can be interrupted by a signal that its context blocks. */
static bool has_interrupted_sleep(int number, const ucontext_t *context)
{
    return context != NULL && sigismember(&context->uc_sigmask, number) == 1;
}

static void catch_signal(int catcher, int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    int cancel_type;

    /* On top of a sleep, glibc would cancel the thread at any instruction of the wakeups. */
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &cancel_type);
    signal_handler *handler = receive(catcher, number, info);

    /* Otherwise it may be on top of a handler that we know nothing of. */
    if (handler != NULL || has_interrupted_sleep(number, context)) {
        FOR_EACH_COPY (copy)
            copy->caught(handler != NULL);
    }
    pthread_setcanceltype(cancel_type, NULL);
    errno = saved_errno;
    /* The kernel too passes all three, whichever kind of handler it is. */
    if (handler != NULL)
        handler(number, info, context);
}

int skq_disposition_watch(int number)
{
    struct disposition *disposition = disposition_of(number);
    int error = 0;
    sigset_t mask;

    skq_signals_lock(&mask);
    if (disposition->watchers == 0) {
        skq_signals->ever_watched |= signal_bit(number);
        skq_signals->receivers[number] = 0;
        error = adopt_and_install(number);
    }
    if (error == 0) {
        disposition->watchers++;
        skq_signals->watched |= signal_bit(number);
        if (!overrides_in_effect())
            skq_signals->unsettled |= signal_bit(number);
    }
    skq_signals_unlock(&mask);
    return error;
}

void skq_dispositions_unwatch(uint64_t signals)
{
    sigset_t mask;

    if (signals == 0)
        return;
    skq_signals_lock(&mask);
    while (signals != 0) {
        int number = signals_pop(&signals);
        struct disposition *disposition = disposition_of(number);

        if (disposition->watchers == 0 || --disposition->watchers > 0)
            continue;
        skq_signals->watched &= ~signal_bit(number);
        skq_pending_withdraw(number);
        remove_catcher(number);
        skq_pending_restore(number);
    }
    skq_signals_unlock(&mask);
}

void skq_dispositions_restore_all(void)
{
    sigset_t mask;

    if (!skq_signals_inherit())
        return;
    skq_signals->watched = 0;
    skq_pending_forget();
    if (skq_signals->ever_watched == 0)
        return;
    skq_signals_lock(&mask);
    for (uint64_t signals = skq_signals->ever_watched; signals != 0;) {
        int number = signals_pop(&signals);
        disposition_of(number)->watchers = 0;
        remove_catcher(number);
    }
    skq_signals_unlock(&mask);
}

static int exchange_watched(int number, const struct sigaction *action, struct sigaction *old)
{
    if (libc()->sigaction(number, NULL, old) < 0)
        return errno;
    adopt(number, old);
    *old = skq_action_current(number)->asked;
    if (action == NULL)
        return 0;
    remember(number, action);
    int error = install(number, NULL);
    if (error != 0)
        remember(number, old);
    return error;
}

static int exchange_unwatched(int number, const struct sigaction *action, struct sigaction *old)
{
    if (libc()->sigaction(number, action, old) < 0)
        return errno;
    if (catcher_index(old) >= 0 && number <= LAST_SIGNAL)
        *old = disposition_of(number)->actions[catcher_index(old)].asked;
    return 0;
}

int skq_disposition_exchange(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction copy;
    struct sigaction previous;
    bool is_watched = false;
    int error;

    /* Another copy of the library means to call libc's function, and has found our override. */
    if (skq_signals_lock_is_mine())
        return libc()->sigaction(number, action, old);
    /* A bad pointer has to fault out here, where signals are not blocked. */
    if (action != NULL) {
        copy = *action;
        action = &copy;
    }
    if (number < 1 || number > LAST_SIGNAL || !skq_signals_are_ours()) {
        error = exchange_unwatched(number, action, &previous);
    } else {
        sigset_t mask;
        skq_signals_lock(&mask);
        if (action != NULL) {
            FOR_EACH_COPY (each)
                each->action_changed();
        }
        is_watched = disposition_of(number)->watchers > 0;
        error = is_watched ? exchange_watched(number, action, &previous)
                           : exchange_unwatched(number, action, &previous);
        skq_signals_unlock(&mask);
    }
    if (error != 0)
        return fail_with(error);
    /*
     * Ignoring a signal discards what is pending, and the kernel has not been told. BSD would not
     * have queued one that was sent under SIG_IGN either.
     */
    if (action != NULL && is_watched &&
        (signals_have(skq_signals->ignored, number) || previous.sa_handler == SIG_IGN))
        skq_pending_discard(number);
    if (old != NULL)
        *old = previous;
    return 0;
}

static bool needs_reinstalling(int number)
{
    struct sigaction found;

    if (libc()->sigaction(number, NULL, &found) < 0)
        return false;
    return found.sa_sigaction != disposition_of(number)->installed ||
           (catcher_index(&found) < 0 && skq_action_treatment(number) != TREATMENT_KILL);
}

void skq_dispositions_refresh(uint64_t signals)
{
    sigset_t mask;

    signals &= skq_signals->ever_watched;
    if (signals == 0 || !skq_signals_are_ours())
        return;
    skq_signals_lock(&mask);
    while (signals != 0) {
        int number = signals_pop(&signals);
        if (disposition_of(number)->watchers > 0)
            adopt_and_install(number);
        else
            remove_catcher(number);
    }
    skq_signals_unlock(&mask);
}

NOINLINE void skq_dispositions_settle(void)
{
    uint64_t signals = atomic_exchange(&skq_signals->unsettled, 0) & skq_signals->watched;

    skq_signals->unsettled |= overrides_in_effect() ? 0 : signals;
    while (signals != 0) {
        int number = signals_pop(&signals);
        if (needs_reinstalling(number))
            skq_dispositions_refresh(signal_bit(number));
    }
}
