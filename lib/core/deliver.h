/* Turning a knote into an event, and what its EV_ modes then do to it. Under the queue's lock. */
#ifndef SKQ_DELIVER_H
#define SKQ_DELIVER_H

#include "core/format.h"
#include "core/knote.h"

/* The caller's eventlist, as one scan fills it. */
struct scan {
    void *events;
    enum format format;
    int count;
    int room;
    bool faulted;         /* there was an event, and `events` is NULL */
    struct list deferred; /* queued knotes that are for the next scan */
};

void skq_scan_defer(struct scan *scan, struct knote *knote);

/* Takes the knote off its list, and says whether it has an event. If not, it may be freed. */
bool skq_evaluate(struct queue *queue, struct knote *knote, struct report *report);

/* Returns the event of a knote that is on no list. The scan has room, and has not had it yet. */
void skq_deliver(struct queue *queue, struct scan *scan, struct knote *knote,
                 const struct report *report);

#endif
