/* The life of a knote: made, activated, parked and freed. */
#include "core/knote.h"

#include "core/change.h"
#include "core/recheck.h"
#include "fd/slot.h"
#include "fd/unhooked.h"

#include <string.h>

enum { MODES = EV_ONESHOT | EV_CLEAR | EV_RECEIPT | EV_DISPATCH };

static struct table *table_of(struct queue *queue, const struct knote *knote)
{
    return knote->unnamed ? &queue->knotes[UNNAMED_KNOTES] : knotes_of_filter(queue, knote->id);
}

struct knote *skq_knote_find(struct queue *queue, int id, uint64_t ident)
{
    return knote_of_node(skq_table_find(knotes_of_filter(queue, id), ident));
}

static void take_change(struct knote *knote, const struct change *change)
{
    knote->udata = change->udata;
    knote->data = change->data;
    knote->fflags = change->fflags;
    knote->flags = (uint16_t)((change->flags & MODES) | knote->filter->implied_flags);
    knote->disabled = (change->flags & EV_DISABLE) != 0;
    knote->parked = false;
    knote->forced = false;
    knote->polls = (change->flags & EV_POLL) != 0;
    knote->wants_urgent = (change->flags & EV_OOBAND) != 0;
    memcpy(knote->ext, change->ext, sizeof(knote->ext));
}

struct change skq_knote_as_change(const struct knote *knote)
{
    return (struct change){
        .ident = knote_ident(knote),
        .filter = knote->id,
        .flags = knote->flags,
        .fflags = knote->fflags,
        .data = knote->data,
        .udata = knote->udata,
        .ext = {knote->ext[0], knote->ext[1], knote->ext[2], knote->ext[3]},
    };
}

NOINLINE FLATTEN struct knote *skq_knote_make(struct queue *queue, const struct filter *filter,
                                              const struct change *change, bool unnamed)
{
    if (skq_deadline_reserve(queue) != 0)
        return NULL;

    struct knote *knote = skq_allocate(&queue->lock, filter->size);
    if (knote != NULL) {
        knote->node.key = change->ident;
        knote->filter = filter;
        knote->id = (int8_t)change->filter;
        knote->unnamed = unnamed;
        knote->can_go_stale = filter->ident_is_descriptor && numbers_can_go_stale();
        list_init(&knote->link);
        take_change(knote, change);
        if (skq_table_insert(&queue->lock, table_of(queue, knote), &knote->node) == 0)
            return knote;
    }
    skq_deallocate(&queue->lock, knote);
    skq_deadline_unreserve(queue);
    return NULL;
}

static int attach_knote(struct queue *queue, struct knote *knote)
{
    if (knote == NULL)
        return ENOMEM;
    int error = knote->filter->attach(queue, knote);
    if (error != 0)
        skq_knote_free(queue, knote);
    return error;
}

int skq_knote_revive(struct queue *queue, struct knote *parked, const struct change *change)
{
    take_change(parked, change);
    return attach_knote(queue, parked);
}

int skq_knote_add(struct queue *queue, const struct filter *filter, const struct change *change)
{
    int error = attach_knote(queue, skq_knote_make(queue, filter, change, false));

    if (error == EPERM && filter->unpollable != NULL)
        error = attach_knote(queue, skq_knote_make(queue, filter->unpollable, change, false));
    return error;
}

static int subscribe_knote(struct queue *queue, struct knote *knote, struct subscribers *list,
                           const struct private_fd *epoll)
{
    knote->subscription = skq_subscribe(list, &queue->handle, &queue->lock, knote, epoll);
    return knote->subscription == NULL ? ENOMEM : 0;
}

int skq_knote_subscribe(struct queue *queue, struct knote *knote, struct subscribers *list)
{
    return subscribe_knote(queue, knote, list, NULL);
}

NOINLINE int skq_knote_subscribe_to_close(struct queue *queue, struct knote *knote,
                                          const struct private_fd *epoll)
{
    struct slot *slot = skq_slot_make(knote_fd(knote));
    int error = slot == NULL ? ENOMEM : subscribe_knote(queue, knote, &slot->subscribers, epoll);

    if (error == 0)
        skq_slot_mark_used(knote_fd(knote));
    return error;
}

void skq_knote_receive(struct handle *handle, void *subscriber, bool is_closed)
{
    struct queue *queue = queue_of(handle);
    struct knote *knote = subscriber;

    if (!knote->filter->ident_is_descriptor)
        skq_knote_activate(queue, knote);
    else if (is_closed || !knote->filter->verify(queue, knote))
        skq_knote_free(queue, knote);
    else if (knote->filter->moved != NULL)
        knote->filter->moved(queue, knote);
}

bool skq_knote_is_stale(struct queue *queue, struct knote *knote)
{
    return UNLIKELY(knote->can_go_stale) && !knote->filter->verify(queue, knote);
}

void skq_knote_activate(struct queue *queue, struct knote *knote)
{
    ASSERT(skq_lock_is_owned(&queue->lock) ||
           (skq_lock_is_held(&queue->lock) && knote->id == EVFILT_USER));
    if (knote->queued || knote->disabled || knote->parked)
        return;
    list_remove(&knote->link);
    list_append(&queue->ready, &knote->link);
    knote->queued = true;
    knote->is_arrival = true;
    queue->arrivals++;
}

void skq_knote_deactivate(struct knote *knote)
{
    if (!list_empty(&knote->link))
        list_remove(&knote->link);
    knote->queued = false;
}

NOINLINE void skq_knote_review(struct queue *queue, struct knote *knote)
{
    struct report report = {0};

    skq_recheck_cancel(queue, knote);
    if (knote->disabled)
        return;
    enum verdict verdict = knote->filter->evaluate(queue, knote, &report);
    if (verdict == VERDICT_QUIET)
        skq_knote_deactivate(knote);
    else if (verdict == VERDICT_RECHECK)
        skq_recheck_later(queue, knote);
    else /* the scan acts on the other verdicts */
        skq_knote_activate(queue, knote);
}

int skq_knote_review_change(struct queue *queue, struct knote *knote, const struct change *change)
{
    (void)change;
    skq_knote_review(queue, knote);
    return 0;
}

void skq_knote_delete(struct queue *queue, struct knote *knote)
{
    skq_knote_deactivate(knote);
    skq_recheck_cancel(queue, knote);
    knote->parked = true;
    if (knote->filter->park == NULL || !knote->filter->park(queue, knote))
        skq_knote_free(queue, knote);
}

static void destroy_knote(struct queue *queue, struct knote *knote)
{
    if (knote->filter->detach != NULL)
        knote->filter->detach(queue, knote);
    if (knote->subscription != NULL)
        skq_unsubscribe(knote->subscription);
    list_remove(&knote->link);
    if (knote->deadline != 0)
        skq_deadline_cancel(queue, knote);
    skq_deadline_unreserve(queue);
    skq_deallocate(&queue->lock, knote);
}

NOINLINE FLATTEN void skq_knote_free(struct queue *queue, struct knote *knote)
{
    skq_table_remove(&queue->lock, table_of(queue, knote), &knote->node);
    destroy_knote(queue, knote);
}

void skq_knotes_free_all(struct queue *queue)
{
    for (int table = 0; table < KNOTE_TABLES; table++) {
        struct table_node *next = skq_table_take_all(&queue->lock, &queue->knotes[table]);
        while (next != NULL) {
            struct knote *knote = knote_of_node(next);
            next = next->next;
            destroy_knote(queue, knote);
        }
    }
}
