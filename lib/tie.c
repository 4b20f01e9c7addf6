#include "tie.h"

#include "bell.h"
#include "knote.h"
#include "sys.h"

#include <stdlib.h>

/* State bits share a word with the queue's address, so that one exchange checks both. */
enum {
    POSTED = 1, /* on the queue's list of posted ties, or about to be */
    CUT = 2,
    STATE_BITS = POSTED | CUT,
};

struct tie {
    atomic_uintptr_t owner; /* 0 when free */
    atomic_int set;
    struct knote *knote; /* under the queue's lock; NULL once the knote is gone */
    struct tie_list *list;
    struct tie *next;
    struct tie *next_posted;
    struct tie *next_allocated;
};

/* Leak checkers do not look into the mapped memory that holds the lists. */
static _Atomic(struct tie *) allocated;

static struct queue *queue_of(uintptr_t owner)
{
    return (struct queue *)(owner & ~(uintptr_t)STATE_BITS); // NOLINT(performance-no-int-to-ptr)
}

static struct tie *claim(struct tie_list *list, struct queue *queue)
{
    for (struct tie *tie = list->first; tie != NULL; tie = tie->next) {
        uintptr_t none = 0;
        if (tie->owner == 0 && atomic_compare_exchange_strong(&tie->owner, &none, (uintptr_t)queue))
            return tie;
    }

    struct tie *tie = malloc(sizeof(*tie));
    if (tie == NULL)
        return NULL;
    *tie = (struct tie){.owner = (uintptr_t)queue, .set = NO_SET, .list = list};
    tie->next_allocated = atomic_exchange(&allocated, tie);
    while (!atomic_compare_exchange_weak(&list->first, &tie->next, tie))
        continue;
    return tie;
}

int skq_tie_knote(struct tie_list *list, struct queue *queue, struct knote *knote, int set)
{
    struct tie *tie = claim(list, queue);
    if (tie == NULL)
        return ENOMEM;
    STORE_RELAXED(&tie->set, set);
    tie->knote = knote;
    knote->tie = tie;
    list->live++;
    return 0;
}

void skq_tie_release(struct tie *tie)
{
    uintptr_t owner = tie->owner;

    /* A posted tie is still on a list, so skq_ties_receive() finishes the job. */
    tie->knote = NULL;
    while (!atomic_compare_exchange_weak(&tie->owner, &owner, owner & POSTED ? owner | CUT : 0))
        continue;
    if (!(owner & CUT))
        tie->list->live--;
}

bool skq_tie_is_cut(const struct tie *tie)
{
    return tie != NULL && (atomic_load(&tie->owner) & CUT) != 0;
}

void skq_ties_receive(struct queue *queue)
{
    struct tie *next;

    for (struct tie *tie = atomic_exchange(&queue->posted, NULL); tie != NULL; tie = next) {
        next = tie->next_posted;
        uintptr_t owner = atomic_fetch_and(&tie->owner, ~(uintptr_t)POSTED);
        struct knote *knote = tie->knote;

        if (knote == NULL)
            skq_tie_release(tie);
        else if (!knote_names_descriptor(knote))
            knote_activate(queue, knote);
        else if ((owner & CUT) || !knote->filter->is_current(queue, knote))
            skq_knote_free(queue, knote);
    }
}

/* The queue of a tie that is in use and not cut, held; or NULL. */
static struct queue *hold_owner(struct tie *tie)
{
    uintptr_t owner = tie->owner;
    if (owner == 0 || (owner & CUT) || !queue_try_hold(queue_of(owner)))
        return NULL;
    return queue_of(owner);
}

static void post(struct tie *tie, struct queue *queue, uintptr_t cut)
{
    uintptr_t owner = tie->owner;

    do {
        if (queue_of(owner) != queue || (owner & CUT))
            return;
    } while (!atomic_compare_exchange_weak(&tie->owner, &owner, owner | POSTED | cut));
    if (cut)
        tie->list->live--;
    if (owner & POSTED)
        return;
    tie->next_posted = queue->posted;
    while (!atomic_compare_exchange_weak(&queue->posted, &tie->next_posted, tie))
        continue;
}

enum message { MESSAGE_CUT, MESSAGE_DOUBT, MESSAGE_ALERT };

static void broadcast(struct tie_list *list, enum message message, int fd)
{
    for (struct tie *tie = list->first; tie != NULL; tie = tie->next) {
        struct queue *queue = hold_owner(tie);
        if (queue == NULL)
            continue;

        int set = LOAD_RELAXED(&tie->set);
        if (message == MESSAGE_CUT && set != NO_SET)
            sys_epoll_ctl(set_fd(&queue->sets[set]), EPOLL_CTL_DEL, fd, 0, 0);
        post(tie, queue, message == MESSAGE_CUT ? CUT : 0);
        /* No kevent() has vouched for the bell's number, which may be the program's by now. */
        if (message == MESSAGE_ALERT && skq_number_is_private(source_fd(queue, SOURCE_BELL)))
            bell_ring(queue);
        queue_release(queue);
    }
}

void skq_ties_cut(struct tie_list *list, int fd)
{
    broadcast(list, MESSAGE_CUT, fd);
}

void skq_ties_doubt(struct tie_list *list)
{
    broadcast(list, MESSAGE_DOUBT, -1);
}

void skq_ties_alert(struct tie_list *list)
{
    broadcast(list, MESSAGE_ALERT, -1);
}
