/* EVFILT_EMPTY: a socket's send buffer holds nothing, not even unacknowledged bytes. */
#include "filter/descriptor.h"

static enum verdict evaluate_unsent(struct evaluation *evaluation)
{
    int fd = evaluation->fd;
    int unsent = skq_socket_unsent(fd);

    /* A listener has no figure. Where no socket has one, being writable is the nearest thing. */
    if (unsent < 0)
        return (evaluation->state & EPOLLOUT) || !skq_socket_is_connected(fd) ? VERDICT_READY
                                                                              : VERDICT_QUIET;
    if (unsent == 0)
        return VERDICT_READY;
    /* A unix socket counts memory, and raises its edge while a last unit of that is still held. */
    if (skq_socket_is_unix(fd))
        return unsent == 1 ? VERDICT_READY : VERDICT_QUIET;
    /* After a reset, TCP goes on counting the bytes that it has dropped. */
    if ((evaluation->state & EPOLLHUP) && !skq_socket_is_connected(fd))
        return VERDICT_READY;
    /* There is an edge when it stops being full, and none after that. */
    return evaluation->state & EPOLLOUT ? VERDICT_RECHECK : VERDICT_QUIET;
}

static enum verdict empty_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    enum verdict verdict = skq_descriptor_evaluate(queue, knote, report, evaluate_unsent);

    report->data = 0;
    return verdict;
}

static int empty_attach(struct queue *queue, struct knote *knote)
{
    if (skq_kind_of(knote_fd(knote)) != KIND_SOCKET)
        return refuse(queue, EINVAL, "only a socket has a send buffer");
    return skq_descriptor_attach(queue, knote, SET_EMPTY, EPOLLOUT);
}

const struct filter skq_empty_filter = {
    DESCRIPTOR_OPERATIONS,
    .attach = empty_attach,
    .evaluate = empty_evaluate,
};
