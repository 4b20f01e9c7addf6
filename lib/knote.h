/* A knote is one registration: an (ident, filter) pair in one queue. All under the queue's lock. */
#ifndef SKQ_KNOTE_H
#define SKQ_KNOTE_H

#include "filter/filter.h"
#include "process.h"
#include "queue.h"
#include "tie.h"

/* A filter's own state follows, in a structure that begins with this one. */
struct knote {
    struct table_node node; /* its key is the ident */
    struct list link;       /* on the queue's ready or held list, or on none */
    const struct filter *filter;
    struct tie *tie;
    uint64_t udata;
    int64_t data;    /* of the latest change */
    uint32_t fflags; /* of the latest change */
    uint32_t scan;   /* the last one that returned it */
    uint32_t alarm;  /* its place among the queue's alarms; 0 for none */
    uint16_t flags;  /* as its events carry them */
    int8_t id;       /* EVFILT_ */
    bool queued : 1;
    bool is_news : 1; /* queued since an outer queue last counted it */
    bool disabled : 1;
    bool parked : 1;    /* deleted, and kept only so that the next add is cheap */
    bool forced : 1;    /* EV_FORCEONESHOT */
    bool unnamed : 1;   /* in the table of UNNAMED_KNOTES */
    bool rechecked : 1; /* it came to the ready list from the held list */
    bool has_entry : 1; /* it is a struct entry */
    bool repeats : 1;   /* epoll reports it again for as long as it is ready */
    uint64_t ext[4];
};

static inline uint64_t knote_ident(const struct knote *knote)
{
    return knote->node.key;
}

static inline int knote_fd(const struct knote *knote)
{
    return (int)knote->node.key;
}

static inline bool knote_names_descriptor(const struct knote *knote)
{
    return knote->filter->is_current != NULL;
}

/* Whether its ident still means what it did. Only without the overrides does this cost a call. */
static inline bool knote_is_trusted(struct queue *queue, struct knote *knote)
{
    return overrides_in_effect() || !knote_names_descriptor(knote) ||
           knote->filter->is_current(queue, knote);
}

static inline struct knote *knote_of_node(struct table_node *node)
{
    return (struct knote *)node;
}

static inline struct knote *knote_of_link(struct list *link)
{
    return CONTAINER_OF(link, struct knote, link);
}

static inline struct table *knotes_of_filter(struct queue *queue, int id)
{
    return &queue->knotes[-id];
}

static inline struct knote *knote_find(struct queue *queue, int id, uint64_t ident)
{
    return knote_of_node(table_find(knotes_of_filter(queue, id), ident));
}

/* Puts it on the ready list. That is a hint: the filter is asked again at delivery. */
static inline void knote_activate(struct queue *queue, struct knote *knote)
{
    if (knote->queued || knote->disabled || knote->parked)
        return;
    list_remove(&knote->link);
    list_append(&queue->ready, &knote->link);
    knote->queued = true;
    knote->is_news = true;
    knote->rechecked = false;
    queue->arrivals++;
}

static inline void knote_deactivate(struct knote *knote)
{
    list_remove(&knote->link);
    knote->queued = false;
}

/* A first add. `parked` is what is left of an earlier registration of the pair, or NULL. */
int skq_knote_add(struct queue *queue, const struct filter *filter, const struct change *change,
                  struct knote *parked);

/* Makes a knote that no filter has attached yet; NULL when out of memory. */
struct knote *skq_knote_make(struct queue *queue, const struct filter *filter,
                             const struct change *change, bool unnamed);

/* Makes the closing of its descriptor the end of it. Do this before telling the kernel of it. */
int skq_knote_tie_to_descriptor(struct queue *queue, struct knote *knote, int set);

/* Evaluates it now, so that only a condition that holds makes the root readable. */
void skq_knote_review(struct queue *queue, struct knote *knote);

void skq_knote_delete(struct queue *queue, struct knote *knote);
void skq_knote_free(struct queue *queue, struct knote *knote);
void skq_knotes_free_all(struct queue *queue);

#endif
