/* SPLITKQ_TRACE=1: a line on stderr for each change and each event. */
#ifndef SKQ_TRACE_H
#define SKQ_TRACE_H

#include "core/format.h"

extern bool skq_tracing;

static inline bool tracing(void)
{
    return UNLIKELY(skq_tracing);
}

void skq_trace_start(void);
COLD void skq_trace_kqueue(int kq, int error);
COLD void skq_trace_failure(int kq, int error);
COLD void skq_trace_events(int kq, enum format format, const void *list, int count);

/* Applies the change, and says how that went. */
COLD int skq_trace_change(struct queue *queue, const struct filter *filter, struct change *change);

#endif
