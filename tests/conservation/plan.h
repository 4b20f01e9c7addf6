/* What one episode consists of, all drawn from its seed. */
#ifndef TESTS_CONSERVATION_PLAN_H
#define TESTS_CONSERVATION_PLAN_H

#include "model/dice.h"
#include "stress/stress.h"

enum { MOST_OF_A_KIND = 2000, MOST_WAITERS = 8, MOST_PEERS = 4, LONGEST_LIST = 4096 };

enum kind { KIND_TCP, KIND_UNIX, KIND_PIPE, KINDS };

enum feature {
    WITH_WRITES,     /* EVFILT_WRITE as well as EVFILT_READ */
    WITH_MARKS,      /* NOTE_LOWAT */
    WITH_CLOSES,     /* a waiter closes a descriptor once it has seen its end */
    WITH_USERS,      /* EVFILT_USER */
    WITH_TIMERS,     /* EVFILT_TIMER */
    WITH_SIGNALS,    /* EVFILT_SIGNAL */
    WITH_NESTING,    /* some registrations are in an inner kqueue */
    WITH_REBUILDS,   /* registered descriptors are closed unseen */
    WITH_CANCELS,    /* waiters are cancelled */
    WITH_HANDLERS,   /* signal handlers trigger a user event */
    WITH_NULL_LISTS, /* some calls have no eventlist */
    WITH_POLLING,    /* some waiters have a timeout, or wait in poll() */
    WITH_DELAYS,     /* waiters pause on their way to a lock */
    WITH_PAUSES,     /* peers pause, and so send in the middle of a call */
    FEATURES,
};

/* Constant while any other thread of the episode runs. */
extern struct plan {
    uint64_t seed;
    int rounds;
    int waiters;
    int peers;
    int longest_list;
    int channels[KINDS];
    unsigned int modes; /* a bit for each mode that draw_mode() may give */
    bool has[FEATURES];
} plan;

/* Raises the limit on descriptors, and says what this machine or build cannot be asked to do. */
void plans_prepare(void);

/* Also seeds the dice, which only the main thread may roll. */
void plan_draw(uint64_t seed);
void plan_describe(char *text, size_t size);

/* From 1 to `most`, with each order of magnitude about as likely. */
int draw_size(int most);
int draw_mode(void);

#endif
