/*
 * The signals that a queue watches. A blocked signal reaches no catcher, so the queue has a
 * signalfd, which wakes it for those and is never read. One that cannot be counted or given its
 * place at once is rechecked. Under the queue's lock.
 */
#ifndef SKQ_SIGNALFD_H
#define SKQ_SIGNALFD_H

#include "core/knote.h"

/* After a failure too, the signal has to be removed. */
int skq_signalfd_add(struct queue *queue, int number);
void skq_signalfd_remove(struct queue *queue, int number);

/* After an event. A signal that another thread has sent and kept does not wake the signalfd. */
void skq_signalfd_reported(struct queue *queue);

#endif
