/* A kqueue: its state, its lock and the count of those who are using it. */
#ifndef SKQ_QUEUE_H
#define SKQ_QUEUE_H

#include "alarm.h"
#include "clock.h"
#include "mailbox.h"
#include "private.h"
#include "table.h"

#include <pthread.h>
#include <sys/event.h>

/* The root watches the first two. The third opens on first use, inside the read set. */
enum { SET_READ, SET_WRITE, SET_EXCEPT, SET_COUNT };

struct set {
    struct private_fd epoll;
    size_t entries; /* of knotes, parked ones too */
    size_t armed;   /* entries that can report readiness */
    bool suspect;   /* it may have lost track of an entry */
};

/* What a private entry of the read set stands for. Each has one descriptor, up to the pidfds. */
enum source {
    SOURCE_BELL,
    SOURCE_TIMERFD,
    SOURCE_SIGNALFD,
    SOURCE_INOTIFY,
    SOURCE_MOUNTS,
    SOURCE_CONNECTOR,
    SHARED_SOURCES,
    SOURCE_EXCEPT_SET = SHARED_SOURCES,
    SOURCE_PROC,
    SOURCE_PROCDESC,
};

/* Knotes have a table per filter, at -filter. Table 0 holds those that no change can name. */
enum { UNNAMED_KNOTES = 0, KNOTE_TABLES = 1 - EVFILT_EXCEPT };

enum { QUEUE_CLOSED = 1, QUEUE_HOLD = 2 };

struct queue {
    /* These two outlive the queue: its memory is reused, but only ever as a queue. */
    atomic_uint holds; /* QUEUE_HOLD for each user, plus QUEUE_CLOSED */
    struct queue *next_allocated;

    /* Lock-free */
    atomic_int numbers; /* descriptors of the program that name it, where we see them close */
    atomic_int root;    /* the one of them that was used last */
    _Atomic(struct tie *) posted;
    atomic_bool bell_rung;
    atomic_bool bell_is_level;
    atomic_bool has_mail;
    atomic_bool is_missing; /* see census.c */
    atomic_int renumbering; /* see skq_wait_renumber() */
    bool nocount;
    uint64_t id; /* never 0, and never reused */

    /* Under the lock */
    pthread_mutex_t lock;
    struct list ready;
    struct list held;         /* knotes that Linux will not wake, so we look again */
    uint64_t arrivals;        /* counts the knotes put on `ready` */
    uint64_t arrivals_rung;   /* as it was when a level bell last rang */
    uint64_t news;            /* see skq_scan_count() */
    uint64_t now;             /* see queue_now() */
    uint32_t serial;          /* numbers the scans, laps and epoll entries */
    unsigned int first_turn;  /* where the next scan begins */
    unsigned int sleeps_due;  /* calls that will sleep without looking first */
    unsigned int sleeps_step; /* grows while looking first finds nothing */
    atomic_int set_sleepers;  /* threads asleep on the read set alone */
    atomic_int poll_sleepers; /* threads asleep on both sets */
    bool clogged;             /* a set has an entry that we can neither remove nor silence yet */
    const char *refusal;      /* why the last change failed, for the trace */
    struct alarms alarms;
    struct set sets[SET_COUNT];
    struct private_fd sources[SHARED_SOURCES];
    struct table knotes[KNOTE_TABLES];
    struct list privates;

    /* Under the lock, and each the business of one file in filter/ */
    uint64_t signals;
    struct table inodes;
    struct mount_list *mounts;
    bool mounts_edge_due; /* an edge is coming for a change that we have read already */
    size_t connector_users;

    struct mailbox mailbox;
    struct queue *next_idle; /* in the pool */
};

static inline int set_fd(const struct set *set)
{
    return private_number(&set->epoll);
}

static inline int source_fd(const struct queue *queue, enum source source)
{
    return private_number(&queue->sources[source]);
}

/* The uptime, read at most once per batch of changes and once per scan. */
static inline uint64_t queue_now(struct queue *queue)
{
    if (queue->now == 0)
        queue->now = clock_read(CLOCK_MONOTONIC);
    return queue->now;
}

static inline void queue_forget_time(struct queue *queue)
{
    queue->now = 0;
}

static inline int refuse(struct queue *queue, int error, const char *reason)
{
    queue->refusal = reason;
    return error;
}

/* Opens the sets and the bell under `root`, and returns the queue held. */
int skq_queue_open(int root, bool nocount, struct queue **opened);

/* Frees what a closed queue still has. */
void skq_queue_clear(struct queue *queue);

/* Holding, closing and releasing are async-signal-safe. */

static inline bool queue_is_closed(const struct queue *queue)
{
    return (atomic_load(&queue->holds) & QUEUE_CLOSED) != 0;
}

/* A held queue keeps its descriptors and its memory. A closed one cannot be held anew. */
static inline bool queue_try_hold(struct queue *queue)
{
    unsigned int holds = LOAD_RELAXED(&queue->holds);

    do {
        if (holds & QUEUE_CLOSED)
            return false;
    } while (!atomic_compare_exchange_weak(&queue->holds, &holds, holds + QUEUE_HOLD));
    return true;
}

/* Marks a held queue closed, and wakes its waiters. */
void skq_queue_close(struct queue *queue);
void skq_queue_shut_down(struct queue *queue);

static inline void queue_release(struct queue *queue)
{
    if (UNLIKELY(atomic_fetch_sub(&queue->holds, QUEUE_HOLD) == (QUEUE_HOLD | QUEUE_CLOSED)))
        skq_queue_shut_down(queue);
}

#endif
