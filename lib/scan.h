/* One scan of a queue: its three sources of events take turns to go first, so that none starves. */
#ifndef SKQ_SCAN_H
#define SKQ_SCAN_H

#include "harvest.h"

enum { LOOK_READ = 1 << SET_READ, LOOK_WRITE = 1 << SET_WRITE };

/* Scans the ready list and the sets in `look`. `slept` is the read set's first batch, or NULL. */
void skq_scan(struct queue *queue, struct scan *scan, unsigned int look, struct batch *slept);

/*
 * For an outer queue: the number of events that wait in this one, none of them consumed.
 * `news` changes whenever a new one has come. Takes the lock.
 */
int64_t skq_scan_count(struct queue *queue, uint64_t *news);

#endif
