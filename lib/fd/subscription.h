/*
 * A subscription lets code that may take no lock (an override, a signal handler) reach a knote.
 *
 * Each descriptor number and each signal has a list of them, one for each knote that names it.
 * The lock-free side *posts* a subscription to its kqueue, and whoever next owns that kqueue's lock
 * acts on it. One post stands for all that overlap it, and may arrive after they have returned, so
 * only skq_subscription_is_closed() is exact. Subscriptions are reused but never freed or unlinked,
 * so a list is always safe to walk.
 */
#ifndef SKQ_SUBSCRIPTION_H
#define SKQ_SUBSCRIPTION_H

#include "base/lock.h"

struct handle;
struct private_fd;
struct subscription;

struct subscribers {
    _Atomic(struct subscription *) first;
    atomic_int live;    /* in use or about to be, and not yet closed */
    atomic_uint claims; /* counts the subscriptions made */
};

/* These run under `lock`, the kqueue's. */

/* NULL without memory. `epoll` is the set in which the subscriber has an entry, or NULL. */
struct subscription *skq_subscribe(struct subscribers *list, struct handle *handle,
                                   struct lock *lock, void *subscriber,
                                   const struct private_fd *epoll);
void skq_unsubscribe(struct subscription *subscription);
bool skq_subscription_is_closed(const struct subscription *subscription);

/* Hands over each subscriber that has been posted. */
void skq_subscriptions_receive(struct handle *handle,
                               void (*receive)(struct handle *, void *subscriber, bool is_closed));

/* The rest is async-signal-safe. */

/* `fd` is about to be closed: removes its epoll entries, and posts its subscriptions as closed. */
void skq_subscribers_close(struct subscribers *list, int fd);
/* Only posts them. */
void skq_subscribers_post(struct subscribers *list);
/* Posts them, and wakes their kqueues. Block signals first, or a siglongjmp() could lose that. */
void skq_subscribers_notify(struct subscribers *list);

#endif
