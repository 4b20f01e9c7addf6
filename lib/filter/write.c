/* EVFILT_WRITE on whatever epoll can watch. Files are in file.c. */
#include "base/sys.h"
#include "epoll/report.h"
#include "fd/slot.h"
#include "filter/descriptor.h"
#include "filter/file.h"
#include "filter/socket.h"

/* Linux calls no socket writable, even with the smallest buffer, that has less room than this. */
enum { TERMINAL_BUFFER = 4096, LEAST_SOCKET_SPACE = 1024 };

/* Programs skip the write when data is 0, so what epoll calls writable has room for a byte. */
static int64_t at_least_one(int64_t space)
{
    return space > 0 ? space : 1;
}

static enum verdict write_socket(struct evaluation *evaluation)
{
    struct report *report = evaluation->report;
    int fd = evaluation->fd;
    int64_t space = skq_socket_send_space(fd);

    /* The entry leaves out EPOLLRDHUP, which would make a write edge of the peer's shutdown. */
    if ((space < 0 || (evaluation->state & (EPOLLHUP | EPOLLRDHUP)) == EPOLLHUP) &&
        !skq_descriptor_poll(evaluation))
        return VERDICT_RECHECK;

    uint32_t state = evaluation->state;
    report->data = space > 0 ? space : 0;
    if ((state & EPOLLHUP) && (state & EPOLLRDHUP))
        return skq_socket_report_end(fd, state, report);
    if (state & EPOLLERR)
        return VERDICT_READY;
    /* Never connected. TCP will give an edge when it is, and a unix socket will not. */
    if (state & EPOLLHUP)
        return skq_socket_is_internet(fd) ? VERDICT_QUIET : VERDICT_RECHECK;

    bool has_mark = descriptor_has_mark(evaluation->descriptor);
    int64_t mark = evaluation->descriptor->entry.knote.data;
    bool has_room = has_mark ? space >= mark : space != 0 && (state & EPOLLOUT);
    /* With room, the write itself tells the program, and the question would cost every event. */
    if (!has_room && skq_socket_is_shut_for_sending(fd))
        return skq_socket_report_end(fd, state, report);
    /* No buffer grows that large. Programs use such a mark to hear only of the end. */
    if (has_mark && mark >= INT_MAX)
        return VERDICT_QUIET;
    if (!has_mark || space < 0) {
        report->data = space < 0 ? LEAST_SOCKET_SPACE : at_least_one(space);
        return state & EPOLLOUT ? VERDICT_READY : VERDICT_QUIET;
    }
    if (!(state & EPOLLOUT) && !skq_socket_is_connected(fd))
        return VERDICT_QUIET;
    if (has_room)
        return VERDICT_READY;
    evaluation->descriptor->lacks_space = true;
    evaluation->descriptor->entry.has_edge = false;
    evaluation->descriptor->edge.is_awaited = false;
    return VERDICT_RECHECK;
}

/* Where there is no figure, this gives what being writable guarantees. */
static int64_t writable_space(enum kind kind, int fd)
{
    uint64_t counter;
    int64_t space;
    int queued = 0;

    switch (kind) {
    case KIND_PIPE:
    case KIND_FIFO:
        space = pipe_space(fd);
        return space < 0 ? PIPE_BUF : at_least_one(space);
    case KIND_EVENTFD:
        return skq_eventfd_counter(fd, &counter) ? (int64_t)(UINT64_MAX - 1 - counter) : 1;
    case KIND_TERMINAL:
        sys_ioctl(fd, TIOCOUTQ, &queued);
        return at_least_one(TERMINAL_BUFFER - queued);
    default:
        return 1;
    }
}

static enum verdict write_by_kind(struct evaluation *evaluation)
{
    enum kind kind = evaluation->descriptor->kind;
    uint32_t state = evaluation->state;
    bool is_pipe = descriptor_is_pipe(evaluation->descriptor);

    if (kind == KIND_SOCKET)
        return write_socket(evaluation);
    /* Of a FIFO, only a read end reports a hang-up: its writers have gone. */
    if (!(state & (EPOLLOUT | EPOLLERR | EPOLLHUP)) || (kind == KIND_FIFO && (state & EPOLLHUP)))
        return VERDICT_QUIET;
    if ((state & EPOLLHUP) || (is_pipe && (state & EPOLLERR)))
        evaluation->report->flags = EV_EOF;
    else
        evaluation->report->data = writable_space(kind, evaluation->fd);
    return VERDICT_READY;
}

static enum verdict write_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct descriptor *descriptor = descriptor_of(knote);

    /* Anything else that can happen raises an edge, so a recheck takes one call. */
    if (descriptor->lacks_space && knote->backoff != 0 && !descriptor->entry.has_edge) {
        int64_t space = send_space(knote_fd(knote));
        if (space >= 0 && space < knote->data)
            return VERDICT_RECHECK;
    }
    descriptor->lacks_space = false;
    return skq_descriptor_evaluate(queue, knote, report, write_by_kind);
}

static void notice_shutdown(struct queue *queue, struct knote *knote)
{
    struct descriptor *descriptor = descriptor_of(knote);

    if (descriptor->is_shut || !skq_socket_is_shut_for_sending(knote_fd(knote)))
        return;
    /* epoll does show a socket that is shut both ways. */
    int state = skq_poll(queue, knote_fd(knote), 0);
    if (state > 0 && (state & EPOLLHUP))
        return;
    descriptor->is_shut = true;
    if (!knote->parked)
        skq_knote_review(queue, knote);
}

static int write_attach(struct queue *queue, struct knote *knote)
{
    int error = skq_descriptor_attach(queue, knote, SET_WRITE, EPOLLOUT);
    struct slot *slot = error == 0 ? skq_slot_find(knote_fd(knote)) : NULL;

    if (UNLIKELY(slot != NULL && slot->was_shut)) {
        notice_shutdown(queue, knote);
        slot->was_shut = descriptor_of(knote)->is_shut;
    }
    return error;
}

const struct filter skq_write_filter = {
    DESCRIPTOR_OPERATIONS,    .attach = write_attach,         .evaluate = write_evaluate,
    .moved = notice_shutdown, .unpollable = &skq_file_filter,
};
