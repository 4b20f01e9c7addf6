/* How often each watched signal has been sent. All async-signal-safe. */
#ifndef SKQ_SIGNAL_COUNT_H
#define SKQ_SIGNAL_COUNT_H

#include "fd/subscription.h"
#include "source/signal_state.h"

/* It only grows; a knote remembers how much of it has been reported. */
uint64_t skq_signal_count(int number);

/* Not under the signal lock, which waking a queue may need. */
void skq_signal_count_add(int number, uint64_t sends);

/*
 * A send of our own is announced before it is made, and counted by the sender or the receiver,
 * whichever is first. So the event never comes before the signal, nor the handler before the event.
 */
void skq_signal_announce(int number);
void skq_signal_retract(int number);
void skq_signal_count_announced(int number);

/* This copy's knotes for the signal, and how they are told that its count has grown. */
struct subscribers *skq_signal_subscribers(int number);
void skq_signal_notify(int number);

#endif
