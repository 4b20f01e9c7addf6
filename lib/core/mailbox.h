/*
 * On BSD kevent() is a system call, so signal handlers use it to trigger user events. A handler
 * that has interrupted its own thread inside a queue's lock leaves the change here instead.
 */
#ifndef SKQ_MAILBOX_H
#define SKQ_MAILBOX_H

#include "core/change.h"

/* Async-signal-safe. Takes only a change to an existing user event that expects no answer. */
int skq_mailbox_post(struct queue *queue, const struct filter *filter, const struct change *change);

/* Under the queue's lock, which may be borrowed. */
void skq_mailbox_receive(struct queue *queue);

#endif
