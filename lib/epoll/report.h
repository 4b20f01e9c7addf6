/*
 * Taking reports out of the sets. epoll consumes an edge or one-shot report, so each one that is
 * taken is either delivered or queued. All under the queue's lock.
 */
#ifndef SKQ_REPORT_H
#define SKQ_REPORT_H

#include "core/deliver.h"
#include "epoll/set.h"

/* What one epoll_wait() gave. */
struct batch {
    struct epoll_event *reports;
    int asked;
    int count;
    enum set_id set; /* for a sleeper's */
};

/*
 * Delivers from a set while the scan has room, and takes no more reports than fit. `slept` is a
 * batch that a sleeper took without the lock, or NULL. True if the set had to be rebuilt.
 */
bool skq_reports_deliver(struct queue *queue, struct scan *scan, enum set_id set,
                         const struct batch *slept);

/* Queues the knotes of a sleeper's batch, which is not going to be delivered. */
void skq_reports_requeue(struct queue *queue, const struct batch *slept);

/* Queues all that a set has to report. */
void skq_reports_drain(struct queue *queue, enum set_id set);

/*
 * Counts the reports that epoll is sure to repeat and that are plainly events, and queues the
 * others. With `most` or more, it queues them all: a partial pass would change the order of the
 * set.
 */
int skq_reports_count(struct queue *queue, enum set_id set, int most);

/* What holds for `fd` now, in epoll's bits; POLLNVAL if it is closed, and -1 on failure. */
int skq_poll(struct queue *queue, int fd, uint32_t events);

#endif
