/*
 * A knote that has an entry in an epoll set. All under the queue's lock.
 *
 * An entry is *stale* if its descriptor was closed unseen while a dup keeps the file open: it goes
 * on reporting, and can no longer be removed. So the *token* that an entry reports is no pointer,
 * but its descriptor under a *generation* that is new with each epoll_ctl().
 */
#ifndef SKQ_ENTRY_H
#define SKQ_ENTRY_H

#include "core/knote.h"
#include "epoll/set.h"

#ifndef SKQ_GENERATION_BITS
#define SKQ_GENERATION_BITS 31 /* the tests also run with so few that they wrap all the time */
#endif

/* How to get `data` for a report of plain readiness, where the filter need not be asked. */
enum measure { MEASURE_NONE, MEASURE_ONE, MEASURE_UNREAD, MEASURE_SEND_SPACE, MEASURE_PIPE_SPACE };

struct entry {
    struct knote knote;
    uint64_t token;
    uint64_t pass;     /* the last one over its set that met it */
    uint32_t interest; /* the filter's epoll events */
    uint32_t armed;    /* the entry's events and mode now; 0 while it is silent */
    uint32_t reported; /* what epoll said just now; 0 when the knote comes from the ready list */
    uint8_t set;       /* enum set_id */
    uint8_t measure;   /* enum measure */
    bool has_edge;     /* epoll has reported it since its filter last cleared this */
    bool edges_only;   /* epoll's idea of ready is not the filter's, so a level entry would spin */
};

static inline struct entry *entry_of(struct knote *knote)
{
    return (struct entry *)knote;
}

/* From then on a stale entry may have a live one's token, so a report is only a hint. */
static inline bool generations_have_wrapped(struct queue *queue)
{
    return sets_of(queue)->generation >> SKQ_GENERATION_BITS != 0;
}

/* Makes the entry in `set`, or revives a parked one. ESTALE if that is stale. */
int skq_entry_attach(struct queue *queue, struct entry *entry, enum set_id set);

/* Sets the mode that the knote calls for, which makes epoll evaluate it. ESTALE if it is stale. */
int skq_entry_arm(struct queue *queue, struct entry *entry);
/* The same, unless it has that mode already. */
int skq_entry_sync(struct queue *queue, struct entry *entry);

/* The entry that has `token`, or NULL. */
struct entry *skq_entry_find(struct queue *queue, enum set_id set, uint64_t token);
/* Accounts for a report of it. */
void skq_entry_reported(struct queue *queue, struct entry *entry);
/* Whether a report of `events` is an event, whatever the filter would say. */
bool skq_entry_is_plainly_ready(const struct entry *entry, uint32_t events);
/* The `data` for a report of `events`; not above 0 if the filter has to be asked. */
int64_t skq_entry_measure(const struct entry *entry, uint32_t events);

/* Adds it, as it is, to an epoll that is to replace its set. */
int skq_entry_copy(struct queue *queue, struct entry *entry, int epoll);
void skq_entry_remove(struct queue *queue, struct entry *entry);

/* These are filter operations. */
bool skq_entry_verify(struct queue *queue, struct knote *knote);
bool skq_entry_never_park(struct queue *queue, struct knote *knote); /* removes it instead */
void skq_entry_detach(struct queue *queue, struct knote *knote);

#endif
