/* Makes rare interleavings common, even where the threads have to share one processor. */
#ifndef TESTS_CONSERVATION_DELAYS_H
#define TESTS_CONSERVATION_DELAYS_H

#include <stdbool.h>

/* While this is on, the thread now and then pauses before it takes a mutex. */
void delay_at_locks(bool is_on);

/* Has the thread preempt others as soon as a pause ends, if the kernel allows it. */
void become_impatient(void);

/* For up to that long. Not a cancellation point, and safe in a signal handler. */
void pause_briefly(int microseconds);

#endif
