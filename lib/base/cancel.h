/* Keeping a thread from being cancelled, and cleaning up after one that is. */
#ifndef SKQ_CANCEL_H
#define SKQ_CANCEL_H

#include "base/process.h"

#include <pthread.h>

/* A saved state is one of these two, or else PTHREAD_CANCEL_ENABLE or PTHREAD_CANCEL_DISABLE. */
enum { CANCEL_STATE_UNTOUCHED = -1, CANCEL_STATE_ASYNCHRONOUS = -2 };

/*
 * The library's work has no cancellation point, but a signal handler that interrupts it may reach
 * one, and the thread would then die with a lock or a reference. Returns the state to restore.
 */
static inline int cancel_disable(void)
{
    int state = CANCEL_STATE_UNTOUCHED;
    int type = PTHREAD_CANCEL_DEFERRED;

    if (!process_never_had_threads())
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    /* As in a handler on top of a sleep. glibc's signal for it may be on its way already. */
    if (state == PTHREAD_CANCEL_ENABLE)
        pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
    return type == PTHREAD_CANCEL_DEFERRED ? state : CANCEL_STATE_ASYNCHRONOUS;
}

static inline void cancel_restore(int state)
{
    if (state == PTHREAD_CANCEL_ENABLE || state == CANCEL_STATE_ASYNCHRONOUS)
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    if (state == CANCEL_STATE_ASYNCHRONOUS)
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT(cert-pos47-c)
}

#ifdef __GLIBC__
/* Unlike the macros, these need no setjmp(), and also run when a handler leaves by longjmp(). */
// NOLINTBEGIN(bugprone-reserved-identifier)
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int execute);
// NOLINTEND(bugprone-reserved-identifier)
typedef struct _pthread_cleanup_buffer cleanup_buffer;
#else
typedef struct __ptcb cleanup_buffer;
#endif

#endif
