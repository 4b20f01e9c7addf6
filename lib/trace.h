/* SPLITKQ_TRACE=1: a line on stderr for each change and each event. */
#ifndef SKQ_TRACE_H
#define SKQ_TRACE_H

#include "format.h"

extern bool skq_tracing;

static inline bool tracing(void)
{
    return UNLIKELY(skq_tracing);
}

void skq_trace_start(void);
COLD void skq_trace_kqueue(int kq, int error);
COLD void skq_trace_failure(int kq, int error);
COLD void skq_trace_event(const struct queue *queue, enum format format, const void *list,
                          int index);

/* Applies the change, and says how that went. */
COLD int skq_trace_change(struct queue *queue, struct change *change);

#endif
