#include "held.h"

#define FIRST_DELAY   MILLISECOND
#define LONGEST_DELAY (256 * MILLISECOND)

enum { BACK_OFF = 4, RECHECKS_PER_SCAN = 16 };

void skq_knote_hold(struct queue *queue, struct knote *knote)
{
    struct alarms *alarms = &queue->alarms;

    knote_deactivate(knote);
    list_append(&queue->held, &knote->link);
    if (!knote->rechecked)
        alarms->recheck_delay = FIRST_DELAY;
    alarms->recheck_at = time_min(alarms->recheck_at, queue_now(queue) + alarms->recheck_delay);
    /* Without a timerfd, sleeps are cut short instead. */
    skq_alarms_open(queue);
}

static void recheck(struct queue *queue, size_t most)
{
    for (; most > 0 && !list_empty(&queue->held); most--) {
        struct knote *knote = knote_of_link(queue->held.next);
        list_remove(&knote->link);
        knote_activate(queue, knote);
        knote->rechecked = true;
    }
}

void skq_held_recheck_some(struct queue *queue)
{
    recheck(queue, RECHECKS_PER_SCAN);
}

void skq_held_recheck_all(struct queue *queue)
{
    struct alarms *alarms = &queue->alarms;

    alarms->recheck_at = NEVER;
    alarms->recheck_delay = time_min(alarms->recheck_delay * BACK_OFF, LONGEST_DELAY);
    recheck(queue, SIZE_MAX);
}
