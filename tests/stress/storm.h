/* Signals and forks that rain on threads which are busy with a kqueue. */
#ifndef TESTS_STORM_H
#define TESTS_STORM_H

#include "stress/stress.h"

/* Before the victims start. It watches the signal in a kqueue of its own. */
void storm_prepare(void);
void storm_start(const pthread_t *victims, int count);
/* While the victims still run. */
void storm_stop(void);
/* Once they have ended: the kqueue must have counted each signal that was handled. */
void storm_check(void);

/* The handler triggers this user event in `kq`. */
enum { STORM_IDENT = 1000000 };

#endif
