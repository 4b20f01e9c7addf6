/* The only descriptors and processes that a change may name: the harness's own. */
#ifndef TESTS_FUZZ_TARGETS_H
#define TESTS_FUZZ_TARGETS_H

#include <stdint.h>
#include <sys/event.h>

/* Once for the process. */
void targets_start(void);
void targets_finish(void);

/* Once for each input. */
void targets_open(void);
void targets_close(void);

/* Each of these turns any number into something of ours, or into something that cannot exist. */
int choose_queue(int choice);
void confine(struct kevent *change);

/* Makes something happen to a target. */
void disturb(int choice);

#endif
