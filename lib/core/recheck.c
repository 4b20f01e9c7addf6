/* When a knote that Linux will not wake is evaluated again. */
#include "core/recheck.h"

/* Each delay is four times the one before: 1 ms to 256 ms. */
enum { LAST_BACKOFF = 5, RECHECKS_PER_CALL = 16, PROBES_PER_SCAN = 8 };

NOINLINE void skq_recheck_later(struct queue *queue, struct knote *knote)
{
    skq_knote_deactivate(knote);
    list_append(knote->backoff == 0 ? &queue->first_rechecks : &queue->later_rechecks,
                &knote->link);
    if (knote->deadline != 0)
        return;

    if (knote->backoff < LAST_BACKOFF)
        knote->backoff++;
    uint64_t delay = MILLISECOND << 2 * (knote->backoff - 1);
    uint64_t time = skq_queue_now(queue) + delay;
    /* Rounded, so that many knotes share a few wakeups. */
    skq_deadline_set(queue, knote, time - time % (delay / 4));
    /* If this fails, sleeps are cut short instead. */
    skq_deadlines_enable(queue);
}

void skq_recheck_cancel(struct queue *queue, struct knote *knote)
{
    if (UNLIKELY(knote->backoff != 0)) {
        knote->backoff = 0;
        skq_deadline_cancel(queue, knote);
    }
}

NOINLINE static void activate_rechecks(struct queue *queue, struct list *list, size_t most)
{
    for (; most > 0 && !list_empty(list); most--) {
        struct knote *knote = knote_of_link(list->next);
        list_remove(&knote->link);
        skq_knote_activate(queue, knote);
    }
}

NOINLINE static void run_probes(struct queue *queue)
{
    const struct list *last = queue->probes.prev;
    struct list *link = NULL;

    for (int count = 0; count < PROBES_PER_SCAN && link != last; count++) {
        link = queue->probes.next;
        list_remove(link);
        list_append(&queue->probes, link);

        struct probe *probe = CONTAINER_OF(link, struct probe, link);
        probe->run(queue, probe);
    }
}

void skq_rechecks_activate(struct queue *queue)
{
    if (UNLIKELY(!list_empty(&queue->probes)))
        run_probes(queue);
    if (UNLIKELY(!list_empty(&queue->first_rechecks)))
        activate_rechecks(queue, &queue->first_rechecks, SIZE_MAX);
}

void skq_rechecks_sample(struct queue *queue)
{
    if (UNLIKELY(!list_empty(&queue->later_rechecks)))
        activate_rechecks(queue, &queue->later_rechecks, RECHECKS_PER_CALL);
}
