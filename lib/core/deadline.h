/*
 * A knote may have a deadline, at which it is activated: a heap over one timerfd. The timerfd is
 * armed even when nobody is inside kevent(), as someone may be polling the root, but is touched
 * only when the earliest deadline moves earlier. All under the queue's lock.
 *
 * Deadlines are on CLOCK_MONOTONIC, which stands still in suspend. After a suspend they all expire
 * early, so that a knote that counts that time can be due. Any other has to set its deadline again.
 */
#ifndef SKQ_DEADLINE_H
#define SKQ_DEADLINE_H

#include "base/clock.h"
#include "core/source.h"

struct knote;

struct deadline {
    uint64_t time;
    struct knote *knote;
};

struct deadlines {
    struct source timerfd;
    struct deadline *heap; /* from index 1 */
    uint32_t count;
    uint32_t reserved;
    uint32_t capacity;
    uint64_t armed_for;
    int64_t suspended; /* how far CLOCK_BOOTTIME was ahead when we last saw that grow */
};

void skq_deadlines_init(struct deadlines *deadlines);
/* Opens the timerfd. That is done with the kqueue, as a server needs a timer most at its limit. */
int skq_deadlines_open(struct queue *queue);
/* Adds it to the read set, unless it is there. Until then deadlines only cut sleeps short. */
int skq_deadlines_enable(struct queue *queue);

/* Each knote reserves its place when it is made, so that setting its deadline cannot fail. */
int skq_deadline_reserve(struct queue *queue);
void skq_deadline_unreserve(struct queue *queue);
void skq_deadline_set(struct queue *queue, struct knote *knote, uint64_t time);
void skq_deadline_cancel(struct queue *queue, struct knote *knote);

/* The earliest deadline if the timerfd does not cover it yet, or NEVER. */
uint64_t skq_deadlines_unarmed(const struct queue *queue);
void skq_deadlines_arm(struct queue *queue);

/* Activates the knotes whose time has come. */
void skq_deadlines_expire(struct queue *queue);

#endif
