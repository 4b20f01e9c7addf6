/* What each verdict of a filter and each EV_ mode do to a knote. */
#include "core/deliver.h"

#include "core/recheck.h"
#include "fd/subscription.h"

void skq_scan_defer(struct scan *scan, struct knote *knote)
{
    list_remove(&knote->link);
    list_append(&scan->deferred, &knote->link);
    knote->queued = true;
}

COLD static void hand_over(struct queue *queue, struct knote *knote, const struct filter *filter)
{
    struct change change = skq_knote_as_change(knote);

    if (skq_knote_add(queue, filter, &change) == 0)
        skq_knote_delete(queue, knote);
    else
        skq_recheck_later(queue, knote);
}

bool skq_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    *report = (struct report){0};
    enum verdict verdict = skq_knote_is_stale(queue, knote)
                               ? VERDICT_GONE
                               : knote->filter->evaluate(queue, knote, report);

    skq_knote_deactivate(knote);
    if (verdict == VERDICT_READY || (verdict != VERDICT_GONE && knote->forced))
        return true;
    if (verdict == VERDICT_QUIET)
        skq_recheck_cancel(queue, knote);
    else if (verdict == VERDICT_RECHECK)
        skq_recheck_later(queue, knote);
    else if (verdict == VERDICT_UNPOLLABLE)
        hand_over(queue, knote, knote->filter->unpollable);
    else if (verdict == VERDICT_KQUEUE)
        hand_over(queue, knote, knote->filter->on_kqueue);
    else
        skq_knote_free(queue, knote);
    return false;
}

static void apply_modes(struct queue *queue, struct scan *scan, struct knote *knote,
                        const struct report *report)
{
    if ((knote->flags | report->flags) & EV_ONESHOT) {
        skq_knote_delete(queue, knote);
        return;
    }
    knote->scan = queue->scan;
    if (knote->flags & EV_DISPATCH)
        knote->disabled = true;
    skq_recheck_cancel(queue, knote);
    if (knote->filter->delivered != NULL)
        knote->filter->delivered(queue, knote, report);
    if (!(knote->flags & (EV_CLEAR | EV_DISPATCH)) && !knote->repeats && !report->repeats)
        skq_scan_defer(scan, knote);
}

void skq_deliver(struct queue *queue, struct scan *scan, struct knote *knote,
                 const struct report *report)
{
    /* Another thread may have closed the descriptor and reused its number since the evaluation. */
    if (UNLIKELY(skq_subscription_is_closed(knote->subscription)))
        return;
    if (UNLIKELY(scan->events == NULL)) {
        skq_scan_defer(scan, knote);
        scan->faulted = true;
        scan->room = 0;
        return;
    }

    struct change event = skq_knote_as_change(knote);
    event.flags |= report->flags;
    event.fflags = report->fflags;
    event.data = report->data;
    skq_format_write(scan->format, scan->events, scan->count++, &event);
    scan->room--;
    apply_modes(queue, scan, knote, report);
}
