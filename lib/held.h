/*
 * Some conditions come true without a word from Linux: send space growing past a mark, or a unix
 * socket connecting. Their knotes are held, and evaluated again at each scan and on a timer that
 * backs off. All under the queue's lock.
 */
#ifndef SKQ_HELD_H
#define SKQ_HELD_H

#include "knote.h"

void skq_knote_hold(struct queue *queue, struct knote *knote);

/* Moves held knotes to the ready list: a few for a scan, and all when the timer is due. */
void skq_held_recheck_some(struct queue *queue);
void skq_held_recheck_all(struct queue *queue);

#endif
