/* Reading and writing the caller's lists, in the layouts of kevent() and of kevent64(). */
#ifndef SKQ_FORMAT_H
#define SKQ_FORMAT_H

#include "core/change.h"

enum format { FORMAT_KEVENT, FORMAT_KEVENT64 };

void skq_format_read(enum format format, const void *list, int index, struct change *change);
void skq_format_write(enum format format, void *list, int index, const struct change *event);

#endif
