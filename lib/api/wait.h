/* Scanning and sleeping in turn, until there is an event or the time is up. */
#ifndef SKQ_WAIT_H
#define SKQ_WAIT_H

#include "core/deliver.h"
#include "source/interruption.h"

/* What a call changes in its thread, and puts back once it has let go of the queue. */
struct caller {
    int cancel_state;
    struct saved_mask mask;
};

/*
 * Called, and returns, with a reference and the lock. `timeout` is in nanoseconds, or NEVER. If the
 * thread is cancelled in its sleep, the reference is dropped on the way out.
 */
int skq_wait(struct queue *queue, struct scan *scan, uint64_t timeout, struct caller *caller);

#endif
