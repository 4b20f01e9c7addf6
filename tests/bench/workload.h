/*
 * A workload is a scenario with its sizes. floor.c does each scenario with plain Linux calls on
 * one flat epoll set, and kqueue.c does it with whichever kqueue library it is built against.
 */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <stdbool.h>

enum scenario_id {
    WAIT,
    WAIT_NOCOUNT,
    WAIT_KEVENT64,
    WAIT_BOTH,
    WAIT_NESTED,
    TWO_THREADS_SHARING,
    TWO_THREADS_APART,
    EDGES,
    DISPATCH,
    ONESHOT,
    ADD_DELETE,
    ADD_DELETE_WRITE,
    DISABLE_ENABLE,
    LONG_CHANGELIST,
    CONNECTION,
    TIMER_ADD_DELETE,
    TIMER_RESTART,
    TIMER_BURST,
    USER,
    USER_ROUND_TRIP,
    SIGNAL,
    SIGNAL_HANDLED,
    VNODE_ADD_DELETE,
    VNODE_WRITE,
    FILE_APPEND,
    PROCESS_EXIT,
    CREATE,
    CLOSE_UNWATCHED,
    CLOSE_WATCHED,
    SCENARIOS
};

enum transport { TCP, UNIX, PIPE };

struct workload {
    const char *name;
    enum scenario_id scenario;
    enum transport transport;
    int registered; /* descriptors, timers or kqueues, by scenario */
    int active;     /* how many of them one step deals with */
    int room;       /* in the eventlist; 0 for 128 */
    bool is_core;
};

extern const struct workload workloads[];
extern const int workload_count;

struct scenario {
    void (*prepare)(void);
    void (*step)(void);
    void (*second_thread_step)(void);
};

/* From floor.c or kqueue.c. A scenario with no step is one that the library does not have. */
extern const struct scenario scenarios[SCENARIOS];

#endif
