/*
 * How often each watched signal has been sent. BSD counts at the send. We count at the catcher,
 * or when we find the signal waiting behind the program's mask. All async-signal-safe.
 */
#ifndef SKQ_TALLY_H
#define SKQ_TALLY_H

#include "signal/signals.h"
#include "tie.h"

/* The knotes that are alerted when the count grows. */
struct tie_list *skq_tally_ties(int number);

/* It only grows; a knote remembers how much of it has been reported. */
uint64_t skq_tally_count(int number);

void skq_tally_start(int number);
void skq_tally_caught(int number);

/* Counts those of `signals` that are waiting for this thread. */
void skq_tally_pending(uint64_t signals);

/* Returns those that are still waiting after being counted, and so need another look. */
uint64_t skq_tally_settle(uint64_t signals);

/* kill() to this process, which returns once the signal has been counted. */
int skq_tally_kill_self(int number);

#endif
