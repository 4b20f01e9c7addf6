#include "scan.h"

#include "lock.h"

/* The ready list follows the read set, whose private sources fill it. */
enum { TURN_READ, TURN_READY, TURN_WRITE, TURNS };

static void take_ready_turn(struct queue *queue, struct scan *scan)
{
    queue_catch_up(queue);
    if (!list_empty(&queue->ready))
        skq_harvest_ready(queue, scan);
}

void skq_scan(struct queue *queue, struct scan *scan, unsigned int look, struct batch *slept)
{
    unsigned int turn = slept != NULL ? TURN_READ : queue->first_turn;

    scan->id = ++queue->serial;
    scan->edges_taken = false;
    list_init(&scan->next);
    queue_forget_time(queue);
    /* Changes to a file must merge into its queued event, rather than come back as a second. */
    if (UNLIKELY(queue->inodes.count > 0) && !list_empty(&queue->ready))
        skq_filter_hear(queue, SOURCE_INOTIFY, 0);
    if (UNLIKELY(alarms_need_arming(&queue->alarms)))
        skq_alarms_expire(queue);
    if (UNLIKELY(!list_empty(&queue->held)))
        skq_held_recheck_some(queue);

    for (int turns = 0; turns < TURNS && scan->room > 0; turns++) {
        int set = turn == TURN_READ ? SET_READ : SET_WRITE;

        if (turn == TURN_READY)
            take_ready_turn(queue, scan);
        else if (look & 1U << set)
            skq_harvest_set(queue, scan, set, set == SET_READ ? slept : NULL);
        turn = turn == TURNS - 1 ? 0 : turn + 1;
    }
    queue->first_turn = scan->room == 0 ? turn : TURN_READ;

    /* A later turn may have activated more. */
    if (scan->room > 0)
        take_ready_turn(queue, scan);
    list_splice(&queue->ready, &scan->next);
}

int64_t skq_scan_count(struct queue *queue, uint64_t *news)
{
    struct list ready;
    int64_t count = 0;

    skq_queue_lock_nested(queue);
    skq_bell_make_level(queue);
    skq_harvest_all(queue);
    queue_catch_up(queue);

    list_init(&ready);
    while (!list_empty(&queue->ready)) {
        struct knote *knote = knote_of_link(queue->ready.next);
        struct report report;

        if (evaluate_for_delivery(queue, knote, &report)) {
            list_append(&ready, &knote->link);
            knote->queued = true;
            queue->news += knote->is_news;
            knote->is_news = false;
            count++;
        }
    }
    list_splice(&queue->ready, &ready);
    *news = queue->news;
    queue_unlock(queue);
    return count;
}
