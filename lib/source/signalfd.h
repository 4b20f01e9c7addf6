/*
 * The signals that a queue watches. A blocked signal reaches no catcher, so the queue has a
 * signalfd, which wakes it for those and is never read. Under the queue's lock.
 */
#ifndef SKQ_SIGNALFD_H
#define SKQ_SIGNALFD_H

#include "core/knote.h"

/* After a failure too, the signal has to be removed. */
int skq_signalfd_add(struct queue *queue, int number);
void skq_signalfd_remove(struct queue *queue, int number);

/*
 * A pending signal cannot always be counted or given its place at once, and its knote is then
 * rechecked. After an event, the first asks for that if need be. The second does it, and returns
 * whether to ask for another.
 */
void skq_signalfd_reported(struct queue *queue, struct knote *knote);
bool skq_signalfd_recheck(struct queue *queue, struct knote *knote);

#endif
