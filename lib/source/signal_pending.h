/*
 * Counting a blocked signal while it stays pending for the program. All async-signal-safe.
 *
 * Linux has a queue of pending signals for the process and one for each thread, and drops without
 * a word a signal that is in the queue already. So, having counted one, we *keep* it: it moves to
 * the queue of the thread that counted it, its *holder*, and the next send is seen again.
 *
 * Other threads cannot see it there. One that is about to ask for it, as the overrides tell us,
 * *claims* it: it becomes the holder, and the old holder's copy goes stale. If a thread may get it
 * without asking, we *leave* it in the process's queue instead, where later sends merge with it.
 */
#ifndef SKQ_SIGNAL_PENDING_H
#define SKQ_SIGNAL_PENDING_H

#include "source/signal_state.h"

/* What one signalfd has to remember between wakeups. */
struct pending_observer {
    uint64_t repeats;
};

/*
 * Counts the signal if it is pending and blocked. False if another thread may be about to get it:
 * ask again in a while. Once that `is_overdue`, only a thread that is waiting for it is a reason.
 */
bool skq_pending_count(int number, bool is_overdue);

/* The same for each of `signals`, when a signalfd has woken. Returns those to ask about again. */
uint64_t skq_pending_observe(struct pending_observer *observer, uint64_t signals);

/* Whether a signal that was not new has been put back since, which wakes the signalfd again. */
bool skq_pending_has_echo(const struct pending_observer *observer);

/* Those that are kept, though another thread may be blocking them only while in a handler. */
uint64_t skq_pending_undelivered(uint64_t signals);
/* Leaves such a signal to the process, if a thread now lets it in. */
void skq_pending_pass_on(int number);

/* The signals that a claim may have something to do for; nearly always none. */
uint64_t skq_pending_claimable(void);
void skq_pending_claim(uint64_t signals);

/* Claims them, and has other threads keep their hands off until this one has stopped waiting. */
void skq_pending_start_waiting(uint64_t signals);
void skq_pending_stop_waiting(uint64_t signals);

/* This thread lets these signals in from time to time, so no other may keep them. */
void skq_pending_set_receiver(uint64_t signals);

/*
 * The catcher or sigwait() has a signal from the kernel: counts it if it is new, and removes any
 * mark. False for a stale copy, which the program must not see.
 */
bool skq_pending_receive(siginfo_t *info);

/* Counts the signal if it is pending, and drops it. */
void skq_pending_discard(int number);

/* With the signal lock, as the last watch ends: takes what is pending, and then gives it back. */
void skq_pending_withdraw(int number);
void skq_pending_restore(int number);

/* In a forked child, which starts with nothing pending. */
void skq_pending_forget(void);

#endif
