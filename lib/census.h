/*
 * Without the overrides nothing tells us that a kqueue has been closed. When the number that was
 * last used for one names it no more, a dup may still do so, and only a look at every descriptor
 * of the process can tell. One such census settles all the queues that are in doubt.
 */
#ifndef SKQ_CENSUS_H
#define SKQ_CENSUS_H

#include "queue.h"

/* Closes a held queue if no descriptor names it. */
void skq_census_check(struct queue *queue);

/* The same for a few of all queues, so that kqueue() costs no more as they grow in number. */
void skq_census_check_some(void);

#endif
