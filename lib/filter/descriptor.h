/* What the filters share that are about a descriptor which epoll can watch. */
#ifndef SKQ_DESCRIPTOR_H
#define SKQ_DESCRIPTOR_H

#include "epoll/entry.h"
#include "filter/edge.h"
#include "filter/kind.h"

enum framing { FRAMING_UNKNOWN, FRAMING_DATAGRAMS, FRAMING_OTHER };

struct descriptor {
    struct entry entry;
    enum kind kind;
    int socket_mark;   /* SO_RCVLOWAT as last read; 0 if that and the kind are to be read again */
    int before_urgent; /* the unread bytes before an urgent mark, as last seen; 0 for none */
    uint8_t framing;   /* enum framing; only READ under EV_CLEAR asks */
    uint8_t events;    /* counts them, and wraps */
    bool lacks_space;  /* only that keeps its WRITE back */
    bool is_shut;      /* for sending, and epoll does not show it */
    struct edge edge;
};

static inline struct descriptor *descriptor_of(struct knote *knote)
{
    return (struct descriptor *)knote;
}

static inline bool descriptor_has_mark(const struct descriptor *descriptor)
{
    return (descriptor->entry.knote.fflags & NOTE_LOWAT) != 0;
}

static inline bool descriptor_is_pipe(const struct descriptor *descriptor)
{
    return descriptor->kind == KIND_PIPE || descriptor->kind == KIND_FIFO;
}

/* One evaluation of a descriptor whose kind is known. */
struct evaluation {
    struct queue *queue;
    struct descriptor *descriptor;
    struct report *report;
    int fd;
    uint32_t state; /* in poll's bits. A filter that learns better updates it; POLLNVAL if closed */
    enum accuracy accuracy;
    uint32_t digest; /* tells these bytes from others of the same count; or 0 */
};

/* Refreshes `state`; false if that fails. */
bool skq_descriptor_poll(struct evaluation *evaluation);

/* A filter's evaluate(), around its own part. */
enum verdict skq_descriptor_evaluate(struct queue *queue, struct knote *knote,
                                     struct report *report,
                                     enum verdict (*evaluate)(struct evaluation *));

int skq_descriptor_attach(struct queue *queue, struct knote *knote, enum set_id set,
                          uint32_t interest);
int skq_descriptor_modify(struct queue *queue, struct knote *knote, const struct change *change);
void skq_descriptor_delivered(struct queue *queue, struct knote *knote,
                              const struct report *report);
bool skq_descriptor_park(struct queue *queue, struct knote *knote);
void skq_descriptor_detach(struct queue *queue, struct knote *knote);

#define DESCRIPTOR_OPERATIONS                                                                      \
    .size = sizeof(struct descriptor), .ident_is_descriptor = true,                                \
    .modify = skq_descriptor_modify, .verify = skq_entry_verify,                                   \
    .delivered = skq_descriptor_delivered, .park = skq_descriptor_park,                            \
    .detach = skq_descriptor_detach

#endif
