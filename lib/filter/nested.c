/*
 * EVFILT_READ on another kqueue. Its entry is in the root, from which a stale one could not be
 * shed, so it asks only for edges. A level event repeats because the entry is armed again.
 */
#include "filter/nested.h"

#include "epoll/entry.h"
#include "epoll/scan.h"
#include "fd/number.h"

struct nested {
    struct entry entry;
    uint64_t inner_id;
    uint64_t arrivals; /* the inner queue's count of them, at the last evaluation */
    uint64_t reported; /* that count at the last event under EV_CLEAR; UINT64_MAX after a change */
};

static struct nested *nested_of(struct knote *knote)
{
    return (struct nested *)knote;
}

static int nested_attach(struct queue *queue, struct knote *knote)
{
    struct nested *nested = nested_of(knote);

    nested->inner_id = skq_number_handle_id(knote_fd(knote));
    nested->reported = UINT64_MAX;
    nested->entry.interest = EPOLLIN;
    nested->entry.edges_only = true;
    return skq_entry_attach(queue, &nested->entry, SET_ROOT);
}

static int nested_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    int error = skq_entry_arm(queue, entry_of(knote));

    (void)change;
    if (error == 0) {
        nested_of(knote)->reported = UINT64_MAX;
        /* epoll has evaluated it anew, and reports it if it is still ready. */
        skq_knote_deactivate(knote);
    }
    return error;
}

/* Puts the reference to `inner`, which may be NULL. */
static enum verdict count_inner(struct queue *queue, struct nested *nested, struct handle *inner,
                                struct report *report)
{
    bool clears = knote_clears(&nested->entry.knote);

    if (inner == NULL)
        return VERDICT_GONE;
    /* Another thread may have closed it, and reused its number. */
    bool is_same = inner->id == nested->inner_id;
    if (is_same) {
        /* The owner of the inner lock may be waiting for the allocator. */
        skq_lock_lend(&queue->lock);
        report->data = skq_scan_count(queue_of(inner), clears ? &nested->arrivals : NULL);
        skq_lock_reclaim(&queue->lock);
    }
    skq_handle_put(inner);
    if (!is_same)
        return VERDICT_GONE;
    /* After such a close the inner kqueue may come to watch this one, and each awaits the other. */
    if (report->data < 0)
        return VERDICT_RECHECK;
    /* Counting signals the inner wakeup, and that edge is no arrival. */
    return report->data > 0 && nested->arrivals != nested->reported ? VERDICT_READY : VERDICT_QUIET;
}

/* The number may have been closed unseen, so the kernel has to vouch for it before each event. */
static enum verdict nested_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct nested *nested = nested_of(knote);
    bool rearms =
        nested->entry.reported != 0 && !(knote->flags & (EV_CLEAR | EV_ONESHOT | EV_DISPATCH));

    nested->entry.reported = 0;
    if (!rearms)
        return count_inner(queue, nested, skq_number_search(knote_fd(knote)), report);

    enum verdict verdict = count_inner(queue, nested, skq_number_get(knote_fd(knote)), report);
    if (verdict != VERDICT_READY)
        return verdict;
    /* One call both vouches for it, and raises the edge for the next scan. */
    int error = skq_entry_arm(queue, &nested->entry);
    report->repeats = error == 0;
    return error == ESTALE ? VERDICT_GONE : VERDICT_READY;
}

static void nested_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    (void)report;
    if (knote_clears(knote))
        nested_of(knote)->reported = nested_of(knote)->arrivals;
    skq_entry_sync(queue, entry_of(knote));
}

/* Asking epoll about a kqueue would make it walk all that is registered there. */
static bool nested_verify(struct queue *queue, struct knote *knote)
{
    (void)queue;
    return skq_number_handle_id(knote_fd(knote)) == nested_of(knote)->inner_id;
}

const struct filter skq_nested_filter = {
    .size = sizeof(struct nested),
    .ident_is_descriptor = true,
    .attach = nested_attach,
    .modify = nested_modify,
    .evaluate = nested_evaluate,
    .verify = nested_verify,
    .delivered = nested_delivered,
    /* A parked entry would go on counting towards the depth, and could close a cycle. */
    .park = skq_entry_never_park,
    .detach = skq_entry_detach,
};
