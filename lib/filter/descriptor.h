/* What EVFILT_READ, EVFILT_WRITE and EVFILT_EXCEPT share: a descriptor that epoll can watch. */
#ifndef SKQ_DESCRIPTOR_H
#define SKQ_DESCRIPTOR_H

#include "entry.h"
#include "filter/kind.h"
#include "sys.h"

#include <sys/ioctl.h>

struct descriptor {
    struct entry entry;
    enum kind kind;
    int socket_mark;   /* SO_RCVLOWAT, as last read */
    uint64_t inner_id; /* of a nested kqueue */
    struct edge edge;  /* of a nested kqueue, or a file on FUSE */
};

static inline struct descriptor *descriptor_of(struct knote *knote)
{
    return (struct descriptor *)knote;
}

static inline int descriptor_fd(const struct descriptor *descriptor)
{
    return knote_fd(&descriptor->entry.knote);
}

static inline bool descriptor_has_mark(const struct descriptor *descriptor)
{
    return (descriptor->entry.knote.fflags & NOTE_LOWAT) != 0;
}

/* The kinds that have a fast path, and that KQUEUE_NOCOUNT is about. */
static inline bool descriptor_is_socket_or_pipe(const struct descriptor *descriptor)
{
    return descriptor->kind == KIND_SOCKET || descriptor->kind == KIND_PIPE ||
           descriptor->kind == KIND_FIFO;
}

/* What poll() says of it now; POLLNVAL for a closed descriptor, and -1 if poll() fails. */
static inline int descriptor_poll(const struct descriptor *descriptor)
{
    return sys_poll_now(descriptor_fd(descriptor), descriptor->entry.interest | EPOLLRDHUP);
}

/* Decides from poll's bits. It may poll again, and leave the newer bits in `state`. */
typedef enum verdict descriptor_judge(struct descriptor *descriptor, uint32_t *state,
                                      struct report *report);

enum verdict skq_descriptor_evaluate(struct queue *queue, struct descriptor *descriptor,
                                     descriptor_judge *judge, struct report *report);

/* The filters' fast path: epoll has just said this and nothing else, of a socket or pipe. */
static inline bool descriptor_is_plainly(const struct descriptor *descriptor, uint32_t state)
{
    return descriptor->entry.reported == state && !descriptor->entry.on_edges &&
           descriptor_is_socket_or_pipe(descriptor);
}

int skq_descriptor_attach(struct queue *queue, struct knote *knote, uint32_t interest);
int skq_descriptor_modify(struct queue *queue, struct knote *knote, const struct change *change);
void skq_descriptor_delivered(struct queue *queue, struct knote *knote, bool clears);
bool skq_descriptor_is_current(struct queue *queue, struct knote *knote);
bool skq_descriptor_park(struct queue *queue, struct knote *knote);

#define DESCRIPTOR_OPERATIONS                                                                      \
    .size = sizeof(struct descriptor), .modify = skq_descriptor_modify,                            \
    .delivered = skq_descriptor_delivered, .park = skq_descriptor_park,                            \
    .detach = skq_entry_detach, .is_current = skq_descriptor_is_current

#endif
