/* Starting the library, and starting afresh after fork(). */
#include "api/start.h"

#include "api/trace.h"
#include "base/clock.h"
#include "base/libc.h"
#include "base/process.h"
#include "fd/number.h"
#include "source/disposition.h"

#include <pthread.h>

static int start_error;

/*
 * Other threads may have been anywhere at the fork, so this takes none of their locks and walks
 * nothing that they could have left half changed. The kqueues' own numbers go before the private
 * ones, because a root is recognised by asking it about its sets.
 */
static void disinherit(bool closes)
{
    int saved_errno = errno;

    skq_numbers_disinherit(closes);
    skq_privates_disinherit(closes);
    skq_dispositions_restore_all();
    skq_handles_disinherit();
    skq_process_take_state();
    errno = saved_errno;
}

static void after_fork_in_child(void)
{
    disinherit(true);
}

static void start_library(void)
{
    skq_clock_start();
    skq_dispositions_start();
    skq_hooks_start();
    start_error = pthread_atfork(skq_slots_find_empty, NULL, after_fork_in_child);
    skq_process_take_state();
    skq_trace_start();
}

/* A constructor, so that our fork handler runs before those of the program. */
__attribute__((constructor)) static void start_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;

    pthread_once(&once, start_library);
    errno = saved_errno;
}

int skq_start(void)
{
    start_once();
    /* _Fork() and clone() run no handlers, and since then the numbers may have been reused. */
    if (!skq_process_owns_state())
        disinherit(false);
    return start_error;
}
