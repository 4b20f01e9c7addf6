/* A knote is one registration: an (ident, filter) pair in one queue. All under the queue's lock. */
#ifndef SKQ_KNOTE_H
#define SKQ_KNOTE_H

#include "core/filter.h"
#include "core/queue.h"

struct subscribers;

/* A filter's own state follows, in a structure that begins with this one. */
struct knote {
    struct table_node node; /* its key is the ident */
    struct list link;       /* on the ready list if `queued`; else on a list of rechecks, or none */
    const struct filter *filter;
    struct subscription *subscription;
    uint64_t udata;
    int64_t data;      /* of the latest change */
    uint64_t scan;     /* the last one that returned it */
    uint32_t fflags;   /* of the latest change */
    uint32_t deadline; /* its place in the heap; 0 for none */
    uint16_t flags;    /* as its events carry them */
    int8_t id;         /* EVFILT_ */
    uint8_t backoff;   /* the step that its rechecks have reached; 0 without any */
    bool queued : 1;
    bool is_arrival : 1; /* queued since an outer queue last counted it */
    bool disabled : 1;
    bool parked : 1;       /* deleted, and kept only so that the next add is cheap */
    bool forced : 1;       /* EV_FORCEONESHOT */
    bool polls : 1;        /* EV_POLL */
    bool wants_urgent : 1; /* EV_OOBAND */
    bool unnamed : 1;      /* in the table of UNNAMED_KNOTES */
    bool can_go_stale : 1; /* its descriptor can be closed without our seeing it */
    bool has_entry : 1;    /* in an epoll set */
    bool repeats : 1;      /* epoll reports it again for as long as it is ready */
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

static inline bool knote_clears(const struct knote *knote)
{
    return (knote->flags & EV_CLEAR) != 0;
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

struct knote *skq_knote_find(struct queue *queue, int id, uint64_t ident);

/* A first add. */
int skq_knote_add(struct queue *queue, const struct filter *filter, const struct change *change);
/* The same, from what is left of an earlier registration of the pair. A failure frees that. */
int skq_knote_revive(struct queue *queue, struct knote *parked, const struct change *change);

/* Makes a knote that no filter has attached yet; NULL when out of memory. */
struct knote *skq_knote_make(struct queue *queue, const struct filter *filter,
                             const struct change *change, bool unnamed);

/* The change that would add it as it is. */
struct change skq_knote_as_change(const struct knote *knote);

/* Has it activated whenever the list is posted. */
int skq_knote_subscribe(struct queue *queue, struct knote *knote, struct subscribers *list);

/*
 * Makes the closing of its descriptor the end of it, and of its entry in `epoll` unless that is
 * NULL. Do this before telling the kernel of it, or a close in between would miss the entry.
 */
int skq_knote_subscribe_to_close(struct queue *queue, struct knote *knote,
                                 const struct private_fd *epoll);

/* Acts on a subscription that has been posted. */
void skq_knote_receive(struct handle *handle, void *subscriber, bool is_closed);

/* Whether its ident no longer means what it did. This costs a call only without the overrides. */
bool skq_knote_is_stale(struct queue *queue, struct knote *knote);

/* Puts it on the ready list. That is a hint: the filter is asked again at delivery. */
void skq_knote_activate(struct queue *queue, struct knote *knote);
void skq_knote_deactivate(struct knote *knote);

/* Evaluates it now, so that only a condition that holds makes the root readable. */
void skq_knote_review(struct queue *queue, struct knote *knote);

/* modify() for a filter that keeps nothing of a change. */
int skq_knote_review_change(struct queue *queue, struct knote *knote, const struct change *change);

/* Parks it if its filter can, and frees it if not. */
void skq_knote_delete(struct queue *queue, struct knote *knote);
void skq_knote_free(struct queue *queue, struct knote *knote);
void skq_knotes_free_all(struct queue *queue);

#endif
