/* Turning one knote into one event, and what its EV_ modes then do to it. */
#ifndef SKQ_DELIVER_H
#define SKQ_DELIVER_H

#include "format.h"
#include "held.h"
#include "trace.h"

/* The caller's eventlist, as one scan fills it. */
struct scan {
    void *events;
    enum format format;
    int count;
    int room;
    uint32_t id;
    bool faulted;     /* there was an event, and `events` is NULL */
    bool edges_taken; /* see skq_harvest_ready() */
    struct list next; /* knotes that this scan has returned and the next must look at */
};

static inline void scan_defer(struct scan *scan, struct knote *knote)
{
    list_remove(&knote->link);
    list_append(&scan->next, &knote->link);
    knote->queued = true;
}

static inline void write_event(struct queue *queue, struct scan *scan, const struct knote *knote,
                               const struct report *report)
{
    struct change event = {
        .ident = knote_ident(knote),
        .filter = knote->id,
        .flags = knote->flags | report->flags,
        .fflags = report->fflags,
        .data = report->data,
        .udata = knote->udata,
        .ext = {knote->ext[0], knote->ext[1], knote->ext[2], knote->ext[3]},
    };

    format_write(scan->format, scan->events, scan->count, &event);
    if (tracing())
        skq_trace_event(queue, scan->format, scan->events, scan->count);
    scan->count++;
    scan->room--;
}

static inline void apply_modes(struct queue *queue, struct scan *scan, struct knote *knote,
                               uint16_t flags)
{
    if (flags & EV_ONESHOT) {
        skq_knote_delete(queue, knote);
        return;
    }
    knote->scan = scan->id;
    if (flags & EV_DISPATCH)
        knote->disabled = true;
    if (knote->filter->delivered != NULL)
        knote->filter->delivered(queue, knote, (flags & EV_CLEAR) != 0);
    if (!(flags & (EV_CLEAR | EV_DISPATCH)) && !knote->repeats)
        scan_defer(scan, knote);
}

/* Takes the knote off its list, and says whether it has an event. If not, it may be freed. */
static inline bool evaluate_for_delivery(struct queue *queue, struct knote *knote,
                                         struct report *report)
{
    enum verdict verdict = VERDICT_GONE;

    *report = (struct report){0};
    if (knote_is_trusted(queue, knote))
        verdict = knote->filter == &skq_read_filter ? skq_read_evaluate(queue, knote, report)
                                                    : knote->filter->evaluate(queue, knote, report);
    if (!list_empty(&knote->link))
        knote_deactivate(knote);

    if (verdict == VERDICT_READY || (verdict != VERDICT_GONE && knote->forced))
        return true;
    if (verdict == VERDICT_GONE)
        skq_knote_free(queue, knote);
    else if (verdict == VERDICT_LATER)
        skq_knote_hold(queue, knote);
    return false;
}

/* The scan has room, and has not returned this knote yet. */
static inline void deliver(struct queue *queue, struct scan *scan, struct knote *knote)
{
    struct report report;

    if (!evaluate_for_delivery(queue, knote, &report))
        return;
    /* The descriptor may have been closed, and its number reused, while we looked at it. */
    if (UNLIKELY(atomic_load(&queue->posted) != NULL) && skq_tie_is_cut(knote->tie))
        return;
    if (UNLIKELY(scan->events == NULL)) {
        scan_defer(scan, knote);
        scan->faulted = true;
        scan->room = 0;
        return;
    }
    write_event(queue, scan, knote, &report);
    apply_modes(queue, scan, knote, knote->flags | report.flags);
}

#endif
