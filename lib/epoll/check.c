/* Walking a queue to assert its invariants. */
#include "epoll/check.h"

#include "epoll/entry.h"
#include "fd/subscription.h"

struct totals {
    size_t knotes;
    size_t linked;
    size_t with_deadline;
    size_t armed[SET_COUNT];
};

static void check_entry(const struct entry *entry, struct totals *totals)
{
    const struct knote *knote = &entry->knote;

    totals->armed[entry->set] += entry->armed != 0;
    ASSERT(knote->repeats == (entry->armed != 0 && !(entry->armed & (EPOLLET | EPOLLONESHOT))));
    /* Something has to bring an enabled one to a scan: epoll, the ready list or a recheck. */
    ASSERT(knote->disabled || knote->parked || entry->armed != 0 || !list_empty(&knote->link) ||
           skq_subscription_is_closed(knote->subscription));
}

static void check_knote(const struct queue *queue, struct knote *knote, struct totals *totals)
{
    totals->knotes++;
    totals->linked += !list_empty(&knote->link);
    totals->with_deadline += knote->deadline != 0;
    ASSERT(!knote->queued || !list_empty(&knote->link));
    ASSERT(knote->deadline == 0 || queue->deadlines.heap[knote->deadline].knote == knote);
    if (knote->has_entry)
        check_entry(entry_of(knote), totals);
}

/* Returns its length. */
static size_t check_list(struct list *list, bool is_ready_list)
{
    size_t length = 0;

    LIST_EACH (link, list) {
        const struct knote *knote = knote_of_link(link);

        ASSERT(link->next->prev == link && !knote->disabled && !knote->parked);
        ASSERT(is_ready_list ? knote->queued : !knote->queued && knote->deadline != 0);
        length++;
    }
    return length;
}

static void check_queue(struct queue *queue)
{
    const struct deadlines *deadlines = &queue->deadlines;
    struct totals totals = {0};

    for (int table = 0; table < KNOTE_TABLES; table++) {
        TABLE_EACH (node, &queue->knotes[table])
            check_knote(queue, knote_of_node(node), &totals);
    }
    size_t listed = check_list(&queue->ready, true) + check_list(&queue->first_rechecks, false) +
                    check_list(&queue->later_rechecks, false);
    ASSERT(listed == totals.linked);

    ASSERT(deadlines->reserved == totals.knotes && deadlines->count == totals.with_deadline);
    for (uint32_t i = 2; i <= deadlines->count; i++)
        ASSERT(deadlines->heap[i / 2].time <= deadlines->heap[i].time);

    for (int set = 0; set < SET_COUNT; set++) {
        ASSERT(sets_of(queue)->of[set].armed == totals.armed[set]);
        ASSERT((queue->armed_sets >> set & 1) == (totals.armed[set] > 0));
    }
}

/* A large queue is checked less often, so that a call pays for a bounded number of knotes. */
void skq_check(struct queue *queue)
{
    enum { KNOTES_PER_CALL = 64 };

    if (!SKQ_CHECKS ||
        ++sets_of(queue)->unchecked_calls < queue->deadlines.reserved / KNOTES_PER_CALL)
        return;
    ASSERT(skq_lock_is_owned(&queue->lock));
    sets_of(queue)->unchecked_calls = 0;
    check_queue(queue);
}
