/* What a worker gives its scenarios, so that both sides work on the same things. */
#ifndef BENCH_WORKER_H
#define BENCH_WORKER_H

#include "workload.h"

#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 9000, MOST_ROOM = 4096 };

extern struct workload load;

/* `load.registered` descriptors. What is written to peers[i] arrives at watched[i]. */
extern int watched[MOST_DESCRIPTORS];
extern int peers[MOST_DESCRIPTORS];
void open_descriptors(void);

/* The same, and the first `load.active` have a byte to read. */
void open_ready_descriptors(void);

/* An empty file. Writing to `*appender` makes it grow. */
int open_file(int *appender);

/* Each call gives the next of 0 to `load.registered` - 1, in a scattered order. */
int next_index(void);

/* The events that one wait should return. */
int expected_events(void);

/* A wrong answer ends the worker, so that it is never timed. */
#define check(condition) ((condition) ? (void)0 : wrong(#condition))
_Noreturn void wrong(const char *condition);

void send_byte(int fd);
void receive_byte(int fd);
pid_t fork_child_that_exits(void);

/* The same on both sides, as it involves no queue. */
void close_unwatched_step(void);

#endif
