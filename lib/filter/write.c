/* EVFILT_WRITE on whatever epoll can watch. Files are in file.c. */
#include "filter/descriptor.h"
#include "filter/socket.h"

enum { TERMINAL_BUFFER = 4096 };

/* Programs skip the write when data is 0, so what epoll calls writable has room for a byte. */
static int64_t at_least_one(int64_t space)
{
    return space > 0 ? space : 1;
}

static int64_t pipe_space(int fd)
{
    return (int64_t)sys_fcntl(fd, F_GETPIPE_SZ, 0) - unread_bytes(fd);
}

static enum verdict judge_socket(struct descriptor *descriptor, uint32_t *state,
                                 struct report *report)
{
    int fd = descriptor_fd(descriptor);
    int64_t space = socket_send_space(fd);

    /* The entry leaves out EPOLLRDHUP, which would make a write edge of the peer's shutdown. */
    if (space < 0 || (*state & (EPOLLHUP | EPOLLRDHUP)) == EPOLLHUP) {
        int polled = descriptor_poll(descriptor);
        if (polled < 0)
            return VERDICT_LATER;
        *state = (uint32_t)polled;
    }
    report->data = space > 0 ? space : 0;
    if ((*state & EPOLLHUP) && (*state & EPOLLRDHUP))
        return skq_socket_report_end(fd, *state, report);
    if (*state & EPOLLERR)
        return VERDICT_READY;
    /* Never connected. TCP will give an edge when it is, and a unix socket will not. */
    if (*state & EPOLLHUP)
        return skq_socket_is_unix(fd) ? VERDICT_LATER : VERDICT_QUIET;

    if (!descriptor_has_mark(descriptor)) {
        report->data = at_least_one(space);
        return *state & EPOLLOUT ? VERDICT_READY : VERDICT_QUIET;
    }
    if (!(*state & EPOLLOUT) && !skq_socket_is_connected(fd))
        return VERDICT_QUIET;
    return space >= descriptor->entry.knote.data ? VERDICT_READY : VERDICT_LATER;
}

static enum verdict judge_pipe(struct descriptor *descriptor, uint32_t state, struct report *report)
{
    /* Only a read end reports a hang-up: its writers have gone. */
    if ((state & EPOLLHUP) && descriptor->kind == KIND_FIFO)
        return VERDICT_QUIET;
    if (state & (EPOLLERR | EPOLLHUP))
        report->flags = EV_EOF;
    else
        report->data = at_least_one(pipe_space(descriptor_fd(descriptor)));
    return VERDICT_READY;
}

static int64_t device_space(const struct descriptor *descriptor)
{
    int fd = descriptor_fd(descriptor);
    int queued = 0;

    switch (descriptor->kind) {
    case KIND_EVENTFD:
        return (int64_t)(UINT64_MAX - 1 - skq_eventfd_counter(fd, 0));
    case KIND_TERMINAL:
        sys_ioctl(fd, TIOCOUTQ, &queued);
        return at_least_one(TERMINAL_BUFFER - queued);
    case KIND_FUSE_FILE:
        return 0;
    default:
        return 1;
    }
}

static enum verdict judge(struct descriptor *descriptor, uint32_t *state, struct report *report)
{
    if (descriptor->kind == KIND_SOCKET)
        return judge_socket(descriptor, state, report);
    if (!(*state & (EPOLLOUT | EPOLLERR | EPOLLHUP)))
        return VERDICT_QUIET;
    if (descriptor_is_socket_or_pipe(descriptor))
        return judge_pipe(descriptor, *state, report);
    if (*state & EPOLLHUP)
        report->flags = EV_EOF;
    else
        report->data = device_space(descriptor);
    return VERDICT_READY;
}

static enum verdict write_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct descriptor *descriptor = descriptor_of(knote);

    if (descriptor_is_plainly(descriptor, EPOLLOUT)) {
        int fd = knote_fd(knote);
        report->data = queue->nocount                    ? 1
                       : descriptor->kind == KIND_SOCKET ? socket_send_space(fd)
                                                         : pipe_space(fd);
        if (report->data > 0) {
            descriptor->entry.reported = 0;
            return VERDICT_READY;
        }
        report->data = 0;
    }
    return skq_descriptor_evaluate(queue, descriptor, judge, report);
}

static int write_attach(struct queue *queue, struct knote *knote)
{
    return skq_descriptor_attach(queue, knote, EPOLLOUT);
}

const struct filter skq_write_filter = {
    DESCRIPTOR_OPERATIONS,
    .attach = write_attach,
    .evaluate = write_evaluate,
    .unpollable = &skq_file_filter,
};
