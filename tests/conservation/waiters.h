/* The threads that call kevent() for events. All these functions are for the main thread. */
#ifndef TESTS_CONSERVATION_WAITERS_H
#define TESTS_CONSERVATION_WAITERS_H

#include <pthread.h>

void waiters_start(void);
void waiters_stop(void);

/* One that is running. */
pthread_t draw_waiter(void);

/* Unless it was the last, the others have to do its work until waiters_replace(). */
void cancel_a_waiter(void);
void waiters_replace(void);

/* Collects and handles events once, without waiting. */
void collect_in_passing(void);

#endif
