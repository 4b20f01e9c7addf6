#ifndef SKQ_EXIT_STATUS_H
#define SKQ_EXIT_STATUS_H

#include "base.h"

/* The wait status of a process that has exited, without reaping it; `unknown` if Linux hides it. */
int skq_exit_status(int pidfd, int unknown);

#endif
