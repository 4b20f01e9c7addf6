/* Converting between struct change and the two public layouts. */
#include "core/format.h"

#include <sys/event.h>

/* The fields that the two layouts and struct change spell and treat alike. */
#define COPY_COMMON_FIELDS(to, from)                                                               \
    do {                                                                                           \
        (to)->filter = (from)->filter;                                                             \
        (to)->flags = (from)->flags;                                                               \
        (to)->fflags = (from)->fflags;                                                             \
        (to)->data = (from)->data;                                                                 \
        (to)->ext[0] = (from)->ext[0];                                                             \
        (to)->ext[1] = (from)->ext[1];                                                             \
    } while (0)

void skq_format_read(enum format format, const void *list, int index, struct change *change)
{
    if (format == FORMAT_KEVENT) {
        const struct kevent *from = (const struct kevent *)list + index;
        COPY_COMMON_FIELDS(change, from);
        change->ident = from->ident;
        change->udata = (uintptr_t)from->udata;
        change->ext[2] = from->ext[2];
        change->ext[3] = from->ext[3];
    } else {
        const struct kevent64_s *from = (const struct kevent64_s *)list + index;
        COPY_COMMON_FIELDS(change, from);
        change->ident = from->ident;
        change->udata = from->udata;
        change->ext[2] = 0;
        change->ext[3] = 0;
    }
}

void skq_format_write(enum format format, void *list, int index, const struct change *event)
{
    if (format == FORMAT_KEVENT) {
        struct kevent *to = (struct kevent *)list + index;
        COPY_COMMON_FIELDS(to, event);
        to->ident = (uintptr_t)event->ident;
        to->udata = (void *)(uintptr_t)event->udata; // NOLINT(performance-no-int-to-ptr)
        to->ext[2] = event->ext[2];
        to->ext[3] = event->ext[3];
    } else {
        struct kevent64_s *to = (struct kevent64_s *)list + index;
        COPY_COMMON_FIELDS(to, event);
        to->ident = event->ident;
        to->udata = event->udata;
    }
}
