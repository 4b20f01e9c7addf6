/* A registration, with the account of what it has to report and what it has reported. */
#ifndef TESTS_CONSERVATION_WATCH_H
#define TESTS_CONSERVATION_WATCH_H

#include "conservation/failure.h"
#include "conservation/plan.h"

#include <semaphore.h>

/* The waiters, and the main thread. */
enum { MOST_COLLECTORS = MOST_WAITERS + 1 };

struct watch;

/* Called under the watch's lock. Says whether more events are wanted. */
typedef bool event_handler(struct watch *watch, const struct kevent *event);

struct watch {
    /* Constant. */
    const char *name;
    int queue;
    uintptr_t ident;
    int filter;
    int mode;
    event_handler *handle;
    void *owner;
    pthread_mutex_t *lock; /* `own_lock`, unless two watches share a descriptor */
    pthread_mutex_t own_lock;

    /* Under `lock`. */
    unsigned int fflags; /* for its changes */
    int64_t data;        /* the same */
    bool is_armed;       /* registered and enabled, as far as the events handled so far tell */
    uint16_t generation; /* new each time it is armed, and part of udata */
    int64_t due;         /* bytes, triggers, expiries or signals, by the end of this round */
    int64_t done;
    int64_t slack; /* how much may stay unreported, being below a low-water mark */
    bool awaits_eof;
    bool is_outstanding; /* as last counted */

    uint64_t last_call[MOST_COLLECTORS]; /* each belongs to its collector */
};

/* The kqueue that is waited on, and one that may be nested in it. */
extern int outer_queue;
extern int inner_queue;

void watches_start(void);
void watches_finish(void);
int draw_queue(void);

/* Makes no change to the queue yet. Only before the waiters start. */
struct watch *watch_create(const char *name, int queue, int ident, int filter, int mode,
                           event_handler *handle);

/* Registers something whose events are of no account. */
void add_decoy(int queue, int ident, int filter, int mode);

/* Arms it, under its lock. */
void watch_start(struct watch *watch);

void watch_lock(struct watch *watch);
/* Also counts the watch as outstanding or not, by its account. */
void watch_unlock(struct watch *watch);

/* These need the lock. */
void watch_change(struct watch *watch, int flags);
void watch_arm(struct watch *watch);
void watch_credit(struct watch *watch, int64_t amount);
bool watch_is_owed(const struct watch *watch);

/* Whether delivery disarms it, so that no other thread can have an event of it meanwhile. */
bool watch_is_exclusive(const struct watch *watch);

_Noreturn void reject_event(const struct watch *watch, const struct kevent *event, const char *why);
#define check_report(watch, event, condition, why)                                                 \
    ((condition) ? (void)0 : reject_event(watch, event, why))

/* Checks and handles an event. `call` differs for each call that this collector makes. */
void dispatch(const struct kevent *event, int collector, uint64_t call);

/* Accounts may fall due only between these two. The second returns when all are settled. */
void round_open(void);
void round_await(void);

/* Fails if either queue still has an event. */
void check_queues_are_quiet(void);
void explain_outstanding(void);

/* sem_wait(), through signals. */
void await_post(sem_t *semaphore);

#endif
