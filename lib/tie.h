/*
 * Ties let code that may not take a lock (an override, a signal handler) reach knotes.
 *
 * Each descriptor number and each signal has a list of ties, one for each knote that names it.
 * The lock-free side posts a tie to its queue, and whoever next holds the queue's lock acts on
 * it. Ties are reused but never freed or unlinked, so a list can be walked at any moment.
 */
#ifndef SKQ_TIE_H
#define SKQ_TIE_H

#include "base.h"

struct knote;
struct queue;
struct tie;

struct tie_list {
    _Atomic(struct tie *) first;
    atomic_int live; /* ties in use and not yet cut */
};

enum { NO_SET = -1 };

/* With the queue locked. `set` is the epoll set in which the knote has an entry, or NO_SET. */
int skq_tie_knote(struct tie_list *list, struct queue *queue, struct knote *knote, int set);
void skq_tie_release(struct tie *tie);
bool skq_tie_is_cut(const struct tie *tie); /* false for NULL */
void skq_ties_receive(struct queue *queue);

/* The rest is async-signal-safe. */

/* `fd` is about to be closed: removes its epoll entries and dooms its knotes. */
void skq_ties_cut(struct tie_list *list, int fd);
/* The number may have been closed: its knotes ask the kernel. */
void skq_ties_doubt(struct tie_list *list);
/* The source has news: activates its knotes and wakes their queues. */
void skq_ties_alert(struct tie_list *list);

#endif
