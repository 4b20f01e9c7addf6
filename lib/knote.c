#include "knote.h"

#include "held.h"
#include "slot.h"

#include <stdlib.h>
#include <string.h>

enum { MODES = EV_ONESHOT | EV_CLEAR | EV_RECEIPT | EV_DISPATCH };

static struct table *table_of(struct queue *queue, const struct knote *knote)
{
    return knote->unnamed ? &queue->knotes[UNNAMED_KNOTES] : knotes_of_filter(queue, knote->id);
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
    memcpy(knote->ext, change->ext, sizeof(knote->ext));
}

NOINLINE struct knote *skq_knote_make(struct queue *queue, const struct filter *filter,
                                      const struct change *change, bool unnamed)
{
    /* calloc() would pass by the allocator's per-thread cache. */
    struct knote *knote = malloc(filter->size);
    if (knote == NULL)
        return NULL;
    *knote = (struct knote){
        .node.key = change->ident,
        .filter = filter,
        .id = (int8_t)change->filter,
        .unnamed = unnamed,
    };
    memset(knote + 1, 0, filter->size - sizeof(*knote));
    list_init(&knote->link);
    take_change(knote, change);

    if (skq_table_insert(table_of(queue, knote), &knote->node) != 0) {
        free(knote);
        return NULL;
    }
    return knote;
}

static int attach(struct queue *queue, struct knote *knote)
{
    if (knote == NULL)
        return ENOMEM;
    int error = knote->filter->attach(queue, knote);
    if (error != 0)
        skq_knote_free(queue, knote);
    return error;
}

int skq_knote_add(struct queue *queue, const struct filter *filter, const struct change *change,
                  struct knote *parked)
{
    if (parked != NULL)
        take_change(parked, change);

    int error =
        attach(queue, parked != NULL ? parked : skq_knote_make(queue, filter, change, false));
    if (error == EPERM && filter->unpollable != NULL)
        error = attach(queue, skq_knote_make(queue, filter->unpollable, change, false));
    return error;
}

int skq_knote_tie_to_descriptor(struct queue *queue, struct knote *knote, int set)
{
    struct slot *slot = skq_slot_make(knote_fd(knote));
    return slot == NULL ? ENOMEM : skq_tie_knote(&slot->ties, queue, knote, set);
}

NOINLINE void skq_knote_review(struct queue *queue, struct knote *knote)
{
    struct report report = {0};

    if (knote->disabled)
        return;
    switch (knote->filter->evaluate(queue, knote, &report)) {
    case VERDICT_QUIET:
        knote_deactivate(knote);
        break;
    case VERDICT_LATER:
        knote->rechecked = false;
        skq_knote_hold(queue, knote);
        break;
    case VERDICT_READY:
    case VERDICT_GONE: /* for the scan to free */
        knote_activate(queue, knote);
        break;
    }
}

void skq_knote_delete(struct queue *queue, struct knote *knote)
{
    knote_deactivate(knote);
    knote->parked = true;
    if (knote->filter->park == NULL || !knote->filter->park(queue, knote))
        skq_knote_free(queue, knote);
}

static void destroy(struct queue *queue, struct knote *knote)
{
    if (knote->filter->detach != NULL)
        knote->filter->detach(queue, knote);
    if (knote->tie != NULL)
        skq_tie_release(knote->tie);
    list_remove(&knote->link);
    free(knote);
}

NOINLINE void skq_knote_free(struct queue *queue, struct knote *knote)
{
    skq_table_remove(table_of(queue, knote), &knote->node);
    destroy(queue, knote);
}

void skq_knotes_free_all(struct queue *queue)
{
    for (int table = 0; table < KNOTE_TABLES; table++) {
        struct table_node *next = skq_table_take_all(&queue->knotes[table]);
        while (next != NULL) {
            struct knote *knote = knote_of_node(next);
            next = next->next;
            destroy(queue, knote);
        }
    }
}
