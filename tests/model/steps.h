/* Each step does one random thing for real, and tells the model. */
#ifndef TESTS_MODEL_STEPS_H
#define TESTS_MODEL_STEPS_H

#include "model/dice.h"
#include "model/journal.h"
#include "model/model.h"
#include "support/support.h"

enum { MOST_SLOTS = 20, MOST_QUEUES = 4 };

#define KIND(kind) (1u << (kind))
#define ANY_KIND   (~0u)

#define verify_call(call) verify((call) >= 0, "%s: %s", #call, strerror(errno))

/* step_descriptors.c */

void descriptors_start(int count);
void descriptors_finish(void);
/* An open descriptor of one of these kinds, or -1. */
int pick_open(unsigned int kinds);
/* A number that is open, or once was, or -1. */
int pick_number(void);
void step_open_queue(void);
void step_open_pipe(void);
void step_open_sockets(void);
void step_open_file(void);
void step_close(void);
void step_dup(void);
void step_dup2(void);

/* step_traffic.c */

/* Tells the model how much each pipe and socket can take now. */
void measure_space(void);
void step_write(void);
void step_read(void);
void step_shutdown(void);
void step_resize(void);
void step_seek(void);

/* step_process.c */

void process_start(void);
void process_finish(void);
int pick_signal(void);
void step_raise(void);
void step_set_disposition(void);
void step_fork(void);

/* random_change.c */

/* Chooses the filters and flags that an episode favours. */
void changes_start(void);
struct kevent random_change(const struct file *queue);
struct kevent random_trigger(void);

/* step_calls.c */

void step_change(void);
void step_trigger(void);
void step_wait(void);
void step_take_turns(void);
void step_poll(void);

#endif
