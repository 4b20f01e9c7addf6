/* The invariants of a queue. */
#ifndef SKQ_CHECK_H
#define SKQ_CHECK_H

#include "core/queue.h"

/* For the owner of the lock, outside a scan. Does nothing unless assertions are on. */
void skq_check(struct queue *queue);

#endif
