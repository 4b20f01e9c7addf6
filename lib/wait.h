/* Scanning and sleeping in turn, until there is an event or the time is up. */
#ifndef SKQ_WAIT_H
#define SKQ_WAIT_H

#include "deliver.h"

/*
 * Called, and returns, with the queue held and locked. `timeout` is in nanoseconds, or NEVER.
 * If the thread is cancelled in its sleep, the queue is released on the way out.
 */
int skq_wait(struct queue *queue, struct scan *scan, uint64_t timeout);

/*
 * ppoll() looks its descriptors up by number each time it wakes. Before a set's old number is
 * reused, this gets the sleepers to start over. Async-signal-safe, and gives up after a while.
 */
void skq_wait_renumber(struct queue *queue);

/* Moves every sleeper of the process to ppoll(); see skq_interruption_can_vet_epoll(). */
void skq_waits_leave_epoll(void);

#endif
