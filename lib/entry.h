/* A knote that has an entry in an epoll set, and the trigger mode of that entry. */
#ifndef SKQ_ENTRY_H
#define SKQ_ENTRY_H

#include "knote.h"
#include "set.h"

struct entry {
    struct knote knote;
    uint64_t token;    /* new with each epoll_ctl(), so that an older report is recognised */
    uint32_t interest; /* the filter's epoll events */
    uint32_t armed;    /* the entry's events and mode now; 0 while it is silent */
    uint32_t reported; /* what epoll said just now; 0 when the knote comes from the ready list */
    int unread;        /* FIONREAD, if it came with that report; or 0 */
    uint32_t lap;      /* the last harvest that met it */
    bool on_edges;     /* epoll's idea of ready is not ours, so we want only its edges */
};

static inline struct entry *entry_of(struct knote *knote)
{
    return (struct entry *)knote;
}

static inline struct set *entry_set(struct queue *queue, const struct entry *entry)
{
    return &queue->sets[set_of_filter(entry->knote.id)];
}

static inline uint32_t entry_wanted(const struct entry *entry)
{
    const struct knote *knote = &entry->knote;

    if (knote->disabled || knote->parked)
        return 0;
    if (entry->on_edges)
        return entry->interest | EPOLLET;
    if (knote->flags & (EV_ONESHOT | EV_DISPATCH))
        return entry->interest | EPOLLONESHOT;
    return knote->flags & EV_CLEAR ? entry->interest | EPOLLET : entry->interest;
}

static inline void entry_record_armed(struct set *set, struct entry *entry, uint32_t armed)
{
    set->armed -= entry->armed != 0;
    set->armed += armed != 0;
    entry->armed = armed;
}

/* Makes the entry, or revives a parked one. `is_new_file` is false only for the latter. */
int skq_entry_attach(struct queue *queue, struct entry *entry, bool *is_new_file);

/* Sets the mode that is wanted, which makes epoll evaluate it. ESTALE if it was closed unseen. */
int skq_entry_arm(struct queue *queue, struct entry *entry);

static inline int entry_sync(struct queue *queue, struct entry *entry)
{
    return entry->armed == entry_wanted(entry) ? 0 : skq_entry_arm(queue, entry);
}

bool skq_entry_is_current(struct queue *queue, struct knote *knote);
int skq_entry_copy(struct queue *queue, struct entry *entry, int epoll);
void skq_entry_remove(struct queue *queue, struct entry *entry);

/* Forgets an entry that the kernel no longer has, or no longer lets us reach. */
void skq_entry_detach(struct queue *queue, struct knote *knote);

#endif
