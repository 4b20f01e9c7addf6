/*
 * Alarms activate knotes at their deadlines: a heap over one timerfd. The timerfd is armed even
 * when nobody is inside kevent(), as someone may be polling the root, but is touched only when
 * the earliest deadline moves earlier. All under the queue's lock.
 */
#ifndef SKQ_ALARM_H
#define SKQ_ALARM_H

#include "clock.h"

struct knote;
struct queue;

struct alarm {
    uint64_t deadline;
    struct knote *knote;
};

struct alarms {
    struct alarm *heap; /* from index 1 */
    uint32_t count;
    uint32_t reserved;
    uint32_t capacity;
    uint64_t armed_for;
    uint64_t recheck_at; /* see held.h */
    uint64_t recheck_delay;
};

static inline void alarms_init(struct alarms *alarms)
{
    *alarms = (struct alarms){.armed_for = NEVER, .recheck_at = NEVER};
}

static inline uint64_t alarms_earliest(const struct alarms *alarms)
{
    return time_min(alarms->count > 0 ? alarms->heap[1].deadline : NEVER, alarms->recheck_at);
}

static inline bool alarms_need_arming(const struct alarms *alarms)
{
    return alarms_earliest(alarms) < alarms->armed_for;
}

int skq_alarms_open(struct queue *queue);
void skq_alarms_free(struct alarms *alarms);

/* A knote reserves its place when it is added, so that setting its alarm cannot fail. */
int skq_alarm_reserve(struct queue *queue);
void skq_alarm_unreserve(struct alarms *alarms);
void skq_alarm_set(struct alarms *alarms, struct knote *knote, uint64_t deadline);
void skq_alarm_cancel(struct alarms *alarms, struct knote *knote);

void skq_alarms_arm(struct queue *queue);
void skq_alarms_expire(struct queue *queue);
void skq_alarms_heard(struct queue *queue);

#endif
