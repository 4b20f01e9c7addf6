/* The order in which a scan visits the sets and the ready list. */
#include "epoll/scan.h"

#include "core/recheck.h"
#include "epoll/entry.h"

/* Turns are bits: the read set, then the ready list that its sources fill, then the other sets. */
enum { TURN_READ = 1 << 0, TURN_READY = 1 << 1 };

/* If epoll still has an edge for a queued knote, that would come back as a second event. */
static bool may_have_edge_pending(struct knote *knote)
{
    return knote->has_entry && (entry_of(knote)->armed & EPOLLET) && knote_clears(knote);
}

/* Evaluates the first knote of the ready list, which keeps its place if it has an event. */
static bool stays_first(struct queue *queue, struct knote *knote)
{
    struct report report;

    if (!skq_evaluate(queue, knote, &report))
        return false;
    list_append(queue->ready.next, &knote->link);
    knote->queued = true;
    return true;
}

/* `drained` has a bit for each set whose edges this scan has moved to the ready list. */
NOINLINE FLATTEN static void deliver_ready(struct queue *queue, struct scan *scan,
                                           unsigned int *drained)
{
    while (scan->room > 0 && !list_empty(&queue->ready)) {
        struct knote *knote = knote_of_link(queue->ready.next);
        struct report report;

        if (UNLIKELY(knote->scan == queue->scan)) {
            skq_scan_defer(scan, knote);
        } else if (UNLIKELY(knote->has_entry) && !(*drained & 1U << entry_of(knote)->set) &&
                   may_have_edge_pending(knote)) {
            /* Most rechecks find nothing, and need not pay for the drain. */
            if (knote->backoff != 0 && !stays_first(queue, knote))
                continue;
            *drained |= 1U << entry_of(knote)->set;
            skq_reports_drain(queue, entry_of(knote)->set);
        } else if (skq_evaluate(queue, knote, &report)) {
            skq_deliver(queue, scan, knote, &report);
        }
    }
}

static void take_ready_turn(struct queue *queue, struct scan *scan, unsigned int *drained)
{
    skq_queue_catch_up(queue);
    if (!list_empty(&queue->ready))
        deliver_ready(queue, scan, drained);
}

static void start_scan(struct queue *queue)
{
    queue->scan++;
    queue_forget_time(queue);
    if (UNLIKELY(skq_deadlines_unarmed(queue) != NEVER))
        skq_deadlines_expire(queue);
    skq_rechecks_activate(queue);
}

void skq_scan(struct queue *queue, struct scan *scan, unsigned int look, const struct batch *slept)
{
    unsigned int turns = (look & TURN_READ) | TURN_READY | (look & ~1U) << 1;
    unsigned int turn = slept != NULL ? 0 : sets_of(queue)->first_turn;
    unsigned int drained = 0;

    start_scan(queue);
    list_init(&scan->deferred);
    for (; turns != 0 && scan->room > 0; turns &= ~(1U << turn++)) {
        turn = (unsigned int)__builtin_ctz(turns >> turn != 0 ? turns >> turn << turn : turns);
        enum set_id set = turn == 0 ? SET_READ : turn - 1;

        if (1U << turn == TURN_READY)
            take_ready_turn(queue, scan, &drained);
        else if (skq_reports_deliver(queue, scan, set, turn == 0 ? slept : NULL))
            drained &= ~(1U << set); /* the rebuild has queued the rest, and new edges may follow */
    }
    sets_of(queue)->first_turn = scan->room == 0 ? turn : 0;

    /* A later turn may have activated more. */
    if (scan->room > 0)
        take_ready_turn(queue, scan, &drained);
    list_splice(&queue->ready, &scan->deferred);
}

/* Moves knotes that have an event from the ready list to `counted`, and drops the others. */
static void count_ready(struct queue *queue, struct scan *counted)
{
    skq_queue_catch_up(queue);
    while (counted->count < MOST_COUNTED && !list_empty(&queue->ready)) {
        struct knote *knote = knote_of_link(queue->ready.next);
        struct report report;

        if (skq_evaluate(queue, knote, &report)) {
            skq_scan_defer(counted, knote);
            sets_of(queue)->arrivals_counted += knote->is_arrival;
            knote->is_arrival = false;
            counted->count++;
        }
    }
}

NOINLINE int skq_scan_count(struct queue *queue, uint64_t *arrivals)
{
    struct sets *sets = sets_of(queue);
    struct scan counted = {.count = 0};

    skq_queue_borrow(queue);
    if (!skq_lock_try_own(&queue->lock)) {
        skq_queue_give_back(queue);
        return -1;
    }
    skq_queue_own(queue);
    queue->scan++;
    skq_wakeup_make_level(&queue->handle);
    skq_rechecks_activate(queue);
    skq_rechecks_sample(queue);
    list_init(&counted.deferred);
    count_ready(queue, &counted);
    for (enum set_id set = SET_READ; set < SET_COUNT && counted.count < MOST_COUNTED; set++) {
        if (set != SET_READ && !(sets->used & 1U << set))
            continue;
        /* Only a knote that is queued can be told from a new arrival the next time. */
        if (arrivals != NULL)
            skq_reports_drain(queue, set);
        else
            counted.count += skq_reports_count(queue, set, MOST_COUNTED);
        count_ready(queue, &counted);
    }
    list_splice(&counted.deferred, &queue->ready);
    list_splice(&queue->ready, &counted.deferred);
    /* What lies beyond the bound has not been looked at, and may be new. */
    sets->arrivals_counted += counted.count >= MOST_COUNTED;
    if (arrivals != NULL)
        *arrivals = sets->arrivals_counted;
    skq_queue_unlock(queue);
    return counted.count < MOST_COUNTED ? counted.count : MOST_COUNTED;
}
