/* The lock-free lists of subscriptions, and the posting of them. */
#include "fd/subscription.h"

#include "base/sys.h"
#include "fd/handle.h"

/* State bits share a word with the handle's address, so that one exchange checks both. */
enum {
    POSTED = 1, /* on the handle's list of posted ones, or about to be */
    CLOSED = 2,
    STATE_BITS = POSTED | CLOSED,
};

struct subscription {
    atomic_uintptr_t owner; /* 0 when free */
    _Atomic(const struct private_fd *) epoll;
    void *subscriber;                    /* under the kqueue's lock; NULL once it has gone */
    struct subscription *next_posted;    /* written by whoever sets POSTED */
    _Atomic(struct subscription *) next; /* set once */
    /* Constant once the subscription is on its list */
    struct subscribers *list;
    struct subscription *next_allocated;
};

/* Leak checkers do not look into the mapped memory that holds the lists. */
static _Atomic(struct subscription *) all_subscriptions;

static struct handle *handle_in(uintptr_t owner)
{
    return (struct handle *)(owner & ~(uintptr_t)STATE_BITS); // NOLINT(performance-no-int-to-ptr)
}

/* Takes the first free one and adds at the end, so that those in use gather at the front. */
static struct subscription *claim_subscription(struct subscribers *list, struct handle *handle,
                                               struct lock *lock)
{
    _Atomic(struct subscription *) *end = &list->first;
    struct subscription *each;

    for (; (each = *end) != NULL; end = &each->next) {
        uintptr_t none = 0;
        if (each->owner == 0 &&
            atomic_compare_exchange_strong(&each->owner, &none, (uintptr_t)handle))
            return each;
    }
    each = skq_allocate(lock, sizeof(*each));
    if (each == NULL)
        return NULL;
    *each = (struct subscription){.owner = (uintptr_t)handle, .list = list};
    each->next_allocated = atomic_exchange(&all_subscriptions, each);
    for (struct subscription *last = NULL; !atomic_compare_exchange_strong(end, &last, each);
         last = NULL)
        end = &last->next;
    return each;
}

struct subscription *skq_subscribe(struct subscribers *list, struct handle *handle,
                                   struct lock *lock, void *subscriber,
                                   const struct private_fd *epoll)
{
    list->live++;
    list->claims++;

    struct subscription *subscription = claim_subscription(list, handle, lock);
    if (subscription == NULL) {
        list->live--;
        return NULL;
    }
    STORE_RELAXED(&subscription->epoll, epoll);
    subscription->subscriber = subscriber;
    return subscription;
}

void skq_unsubscribe(struct subscription *subscription)
{
    uintptr_t owner = subscription->owner;

    /* A posted one is still on the handle's list, so it is freed when it is received. */
    subscription->subscriber = NULL;
    while (!atomic_compare_exchange_weak(&subscription->owner, &owner,
                                         owner & POSTED ? owner | CLOSED : 0))
        continue;
    if (!(owner & CLOSED))
        subscription->list->live--;
}

bool skq_subscription_is_closed(const struct subscription *subscription)
{
    return subscription != NULL && (subscription->owner & CLOSED) != 0;
}

void skq_subscriptions_receive(struct handle *handle,
                               void (*receive)(struct handle *, void *subscriber, bool is_closed))
{
    struct subscription *next = atomic_exchange(&handle->posted, NULL);

    while (next != NULL) {
        struct subscription *each = next;

        /* Read first: once POSTED is clear, another post may overwrite it. */
        next = each->next_posted;
        uintptr_t owner = atomic_fetch_and(&each->owner, ~(uintptr_t)POSTED);
        if (each->subscriber == NULL)
            skq_unsubscribe(each);
        else
            receive(handle, each->subscriber, (owner & CLOSED) != 0);
    }
}

static void post_subscription(struct subscription *subscription, struct handle *handle,
                              uintptr_t closed)
{
    uintptr_t owner = subscription->owner;

    do {
        if (handle_in(owner) != handle || (owner & CLOSED))
            return;
    } while (!atomic_compare_exchange_weak(&subscription->owner, &owner, owner | POSTED | closed));
    if (closed)
        subscription->list->live--;
    if (owner & POSTED)
        return;
    subscription->next_posted = handle->posted;
    while (!atomic_compare_exchange_weak(&handle->posted, &subscription->next_posted, subscription))
        continue;
}

enum notice { NOTICE_POST, NOTICE_CLOSE, NOTICE_WAKE };

/*
 * Stops once it has met all that were live, and so short of what a past peak has left free. A new
 * subscriber races with that, and could be met in an old one's place. It counts itself in `live`
 * and then in `claims`, which we read the other way round, so one of the two shows it.
 */
static void broadcast(struct subscribers *list, enum notice notice, int fd)
{
    const unsigned int claims = list->claims;
    int unmet = list->live;

    for (struct subscription *each = list->first; each != NULL; each = each->next) {
        uintptr_t owner = each->owner;
        struct handle *handle = handle_in(owner);

        if (unmet <= 0 && list->claims == claims)
            return;
        if (owner == 0 || (owner & CLOSED))
            continue;
        unmet--;
        if (!skq_handle_try_get(handle))
            continue;
        const struct private_fd *epoll = LOAD_RELAXED(&each->epoll);
        if (notice == NOTICE_CLOSE && epoll != NULL)
            sys_epoll_ctl(private_number(epoll), EPOLL_CTL_DEL, fd, 0, 0);
        post_subscription(each, handle, notice == NOTICE_CLOSE ? CLOSED : 0);
        /* The program may have closed the eventfd unseen, and reused its number. */
        if (notice == NOTICE_WAKE && skq_is_private(private_number(&handle->wakeup.eventfd)))
            skq_wakeup_signal(handle);
        skq_handle_put(handle);
    }
}

void skq_subscribers_close(struct subscribers *list, int fd)
{
    broadcast(list, NOTICE_CLOSE, fd);
}

void skq_subscribers_post(struct subscribers *list)
{
    broadcast(list, NOTICE_POST, -1);
}

void skq_subscribers_notify(struct subscribers *list)
{
    broadcast(list, NOTICE_WAKE, -1);
}
