/*
 * What the library knows about the signals of the process.
 *
 * Two plug-ins may each carry a copy of the library, but the kernel has one disposition and one
 * queue for each signal. So all copies work on the state of the one that was loaded first.
 */
#ifndef SKQ_SIGNAL_STATE_H
#define SKQ_SIGNAL_STATE_H

#include "source/signals.h"

/* Copies share their state only if they agree on this. Raise it with any change to this file. */
#define SIGNAL_STATE_VERSION 3

typedef void signal_handler(int, siginfo_t *, void *);

/*
 * Without the overrides a program reads our catcher as its "old" handler, and may later call it
 * or put it back. So each action that we find gets a catcher of its own, which stands for it.
 */
enum { CATCHERS = 4 };

struct action {
    struct sigaction asked; /* under the lock */
    /* Copies for the catcher, which takes no lock on its usual path. */
    _Atomic(signal_handler *) handler;
    atomic_int flags;
};

struct disposition {
    unsigned int watchers; /* under the lock */
    int newest;            /* under the lock */
    atomic_int current;
    _Atomic(signal_handler *) installed;
    struct action actions[CATCHERS];
};

/* How one copy of the library is told of what another has seen. All async-signal-safe. */
struct library_copy {
    void (*counted)(int number);
    void (*caught)(bool is_handled);
    void (*action_changed)(void);
    signal_handler *const *catchers;
    _Atomic(struct library_copy *) next;
};

/* The counted instances of a blocked signal, oldest first; see signal_pending.h. Under the lock. */
struct kept_signal {
    siginfo_t *infos; /* mapped, as a signal handler may have to grow it */
    size_t first;
    size_t end;
    size_t capacity;
    pid_t holder;        /* has a copy of each in its queue; 0 if no thread has */
    int mark;            /* of the holder's copies */
    uint64_t generation; /* counts the times that copies were made */
};

enum mark_field { MARK_FIELD_UNKNOWN, MARK_IN_ERRNO, MARK_IN_UID }; /* see signal_send.h */

struct signal_state {
    atomic_int locked;
    _Atomic(uintptr_t) lock_holder; /* its pthread_self(), or 0 */
    _Atomic(pid_t) owner;
    _Atomic(struct library_copy *) copies; /* in the order of joining; none ever leaves */
    _Atomic(uint64_t) repeats;             /* put-backs of a signal that was not new */
    _Atomic(enum mark_field) mark_field;

    /* Sets of signals */
    _Atomic(uint64_t) watched;
    _Atomic(uint64_t) ever_watched; /* set before the catcher goes in, for a fork() in between */
    _Atomic(uint64_t) ignored;      /* watched, and with no effect when delivered */
    _Atomic(uint64_t) unsettled;    /* the next kevent() must check their dispositions */
    _Atomic(uint64_t) kept;         /* with something in kept_signals, or about to have */
    _Atomic(uint64_t) left;         /* counted, and in the process's queue */

    /* By signal number */
    atomic_int waiters[LAST_SIGNAL + 1];       /* threads that are waiting for it now */
    _Atomic(pid_t) receivers[LAST_SIGNAL + 1]; /* the last thread that was seen to let it in */
    atomic_uint announced[LAST_SIGNAL + 1];
    _Atomic(uint64_t) counts[LAST_SIGNAL + 1];
    struct kept_signal kept_signals[LAST_SIGNAL + 1];
    struct disposition dispositions[LAST_SIGNAL + 1];
};

extern struct signal_state *skq_signals;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_COPY(copy)                                                                        \
    for (struct library_copy *copy = skq_signals->copies; copy != NULL; copy = copy->next)
// NOLINTEND(bugprone-macro-parentheses)

/* Once, when the library is loaded. */
void skq_signals_join(struct library_copy *copy);

/* The rest is async-signal-safe. */

/* False in a vfork child, which shares our memory but not our signals. */
bool skq_signals_are_ours(void);

/* In a forked child. False if another copy has done this already. */
bool skq_signals_inherit(void);

/* The holder has all signals blocked, so a handler may take the lock too. */
void skq_signals_lock(sigset_t *saved_mask);
void skq_signals_unlock(const sigset_t *saved_mask);
bool skq_signals_lock_is_mine(void);

#endif
