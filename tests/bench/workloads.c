#include "workload.h"

// clang-format off
#define AT_EACH_SIZE(name, scenario, transport, active, room)                                      \
    {name ", of 10", scenario, transport, 10, (active) > 10 ? 10 : (active), room, false}, \
    {name ", of 1,000", scenario, transport, 1000, (active) > 1000 ? 1000 : (active), room, false}, \
    {name ", of 9,000", scenario, transport, 9000, active, room, false}

const struct workload workloads[] = {
    {"zero-timeout wait, nothing ready", WAIT, TCP, 1000, 0, 0, true},
    {"wait, 1 ready", WAIT, TCP, 1000, 1, 0, true},
    {"wait, 64 ready", WAIT, TCP, 1000, 64, 0, true},
    {"wait, 64 ready for read and write", WAIT_BOTH, TCP, 1000, 64, 0, true},
    {"64 EV_DISPATCH re-enabled and collected", DISPATCH, TCP, 1000, 64, 0, true},
    {"64 EV_ONESHOT added again and collected", ONESHOT, TCP, 1000, 64, 0, true},
    {"add, then delete READ", ADD_DELETE, TCP, 1000, 0, 0, true},
    {"add, then delete WRITE beside a READ", ADD_DELETE_WRITE, TCP, 1000, 0, 0, true},
    {"disable, then enable", DISABLE_ENABLE, TCP, 1000, 0, 0, true},
    {"socketpair, add, wait, read, delete, close", CONNECTION, TCP, 1000, 0, 0, true},
    {"add, then delete a timer", TIMER_ADD_DELETE, TCP, 10000, 0, 0, true},
    {"restart a timer", TIMER_RESTART, TCP, 10000, 0, 0, true},
    {"add 64 one-shot timers of 1 us, collect them", TIMER_BURST, TCP, 10000, 64, 0, true},
    {"trigger a user event, collect it", USER, TCP, 0, 1, 0, true},
    {"trigger 64 in separate calls, collect them", USER, TCP, 0, 64, 0, true},
    {"user event to another thread and back", USER_ROUND_TRIP, TCP, 0, 1, 0, true},
    {"kill() with an ignored signal, collect it", SIGNAL, TCP, 0, 1, 0, true},
    {"add, then delete a vnode watch", VNODE_ADD_DELETE, TCP, 0, 0, 0, true},
    {"kqueue(), close()", CREATE, TCP, 0, 0, 0, true},

    {"wait, 64 ready, KQUEUE_NOCOUNT", WAIT_NOCOUNT, TCP, 1000, 64, 0, false},
    {"wait, 64 ready, kevent64()", WAIT_KEVENT64, TCP, 1000, 64, 0, false},
    AT_EACH_SIZE("eventlist of 1, all ready", WAIT, TCP, 9000, 1),
    AT_EACH_SIZE("eventlist of 4,096, all ready", WAIT, TCP, 9000, 4096),
    AT_EACH_SIZE("EV_CLEAR on both: send, wait, read", EDGES, TCP, 1, 0),
    AT_EACH_SIZE("unix sockets, 8 ready", WAIT, UNIX, 8, 0),
    AT_EACH_SIZE("pipes, 8 ready", WAIT, PIPE, 8, 0),
    AT_EACH_SIZE("disable and enable all in one call", LONG_CHANGELIST, TCP, 0, 0),
    AT_EACH_SIZE("two threads, one kqueue, 8 ready", TWO_THREADS_SHARING, TCP, 8, 0),
    AT_EACH_SIZE("two threads, two kqueues, 8 ready", TWO_THREADS_APART, TCP, 8, 0),
    AT_EACH_SIZE("nested kqueue, 1 ready", WAIT_NESTED, TCP, 1, 0),
    {"restart a timer, of a million", TIMER_RESTART, TCP, 1000000, 0, 0, false},
    {"kill() with a handler, collect the signal", SIGNAL_HANDLED, TCP, 0, 1, 0, false},
    {"write to a file, collect NOTE_WRITE", VNODE_WRITE, TCP, 0, 1, 0, false},
    {"append to a file, collect READ, read", FILE_APPEND, TCP, 0, 1, 0, false},
    {"fork, collect NOTE_EXIT, reap", PROCESS_EXIT, TCP, 0, 1, 0, false},
    {"dup, close unwatched, 1,000 kqueues", CLOSE_UNWATCHED, TCP, 1000, 0, 0, false},
    {"dup, add, close watched, 1,000 kqueues", CLOSE_WATCHED, TCP, 1000, 0, 0, false},
};
// clang-format on

const int workload_count = (int)(sizeof(workloads) / sizeof(workloads[0]));
