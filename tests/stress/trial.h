/*
 * Runs a scenario again and again, failing each call of the library's in turn. A scenario is
 * straight-line code that repeats what fails, so it must end the same way whatever the fault.
 *
 * Three bystanders in `kq` always have an event on its way, which must come exactly once.
 * Each trial is a process of its own, so scenarios check with require().
 */
#ifndef TESTS_TRIAL_H
#define TESTS_TRIAL_H

#include "stress/stress.h"

void fail_each_call_of(void (*scenario)(void));

#define SCENARIO(suite, name)                                                                      \
    static void name(void);                                                                        \
    Test(suite, name)                                                                              \
    {                                                                                              \
        fail_each_call_of(name);                                                                   \
    }                                                                                              \
    static void name(void)

/* Whether a call failed. If so, it must have met a fault, and have given that fault's errno. */
bool was_refused(int result);

/* Repeats a call until it works, and leaves its result in `result`. */
#define insist(result, call) while (was_refused((result) = (call)))

/* A first add, which must leave nothing behind when it fails. */
void insist_on_add(uintptr_t ident, int filter, int flags, unsigned int fflags, int64_t data);
void insist_on_change(uintptr_t ident, int filter, int flags, unsigned int fflags, int64_t data);
/* Deletes, and requires that the registration is gone. */
void insist_on_delete(uintptr_t ident, int filter);
void require_unregistered(uintptr_t ident, int filter);

/* Waits for this event and the bystanders', and allows no other. */
struct kevent require_event(uintptr_t ident, int filter);
/* Waits for the bystanders' events, and then sleeps briefly without any. */
void require_quiet(void);

/* The two above do this as they return. It is for a scenario that has taken the events itself. */
void stir_bystanders(void);

/* Whether a fault has come yet, after which a count may be the documented estimate. */
bool has_met_fault(void);

#endif
