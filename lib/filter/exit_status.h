/* How a process ended. */
#ifndef SKQ_EXIT_STATUS_H
#define SKQ_EXIT_STATUS_H

#include "base/base.h"

#include <sys/event.h>

/* No W macro takes this for an exit, so a failure cannot pass for a success. */
enum { STATUS_UNKNOWN = -1 };

/* The notes that ask for the exit. macOS has the second. */
#define EXIT_NOTES ((uint32_t)(NOTE_EXIT | NOTE_EXITSTATUS))

/* The wait status of a process that has exited, without reaping it; or STATUS_UNKNOWN. */
int skq_exit_status(int pidfd);

#endif
