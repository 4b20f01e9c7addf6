/* One scan of a queue. Its sets and its ready list take turns to go first, so that none starves. */
#ifndef SKQ_SCAN_H
#define SKQ_SCAN_H

#include "epoll/report.h"

/* Scans the ready list and the sets with a bit in `look`. `slept` is the read set's first batch. */
void skq_scan(struct queue *queue, struct scan *scan, unsigned int look, const struct batch *slept);

/* Where the count below stops, so that its cost does not grow with the events that wait. */
enum { MOST_COUNTED = 32 };

/*
 * For an outer queue: the number of events that wait in this one, none of them consumed. Takes the
 * lock, and gives -1 if it cannot. `arrivals`, which may be NULL, changes whenever a new one has
 * come.
 */
int skq_scan_count(struct queue *queue, uint64_t *arrivals);

#endif
