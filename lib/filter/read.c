/* EVFILT_READ on whatever epoll can watch. Files are in file.c. */
#include "filter/descriptor.h"
#include "filter/file.h"
#include "filter/socket.h"
#include "number.h"
#include "scan.h"

/* An empty datagram, a terminal's end of file, or bytes that another thread has just taken? */
static bool is_still_readable(struct descriptor *descriptor, uint32_t *state, struct report *report)
{
    int polled = descriptor_poll(descriptor);

    if (polled >= 0)
        *state = (uint32_t)polled;
    if (!(*state & EPOLLIN))
        return false;
    int count = unread_bytes(descriptor_fd(descriptor));
    report->data = count > 0 ? count : 0;
    return true;
}

static enum verdict judge_against_mark(struct descriptor *descriptor, uint32_t *state,
                                       struct report *report)
{
    const struct knote *knote = &descriptor->entry.knote;
    bool has_mark = descriptor_has_mark(descriptor);

    if (has_mark || descriptor->socket_mark > 1) {
        int mark = skq_socket_receive_mark(knote_fd(knote));
        descriptor->socket_mark = mark >= 0 ? mark : 1;
    }
    int64_t mark = has_mark ? knote->data : descriptor->socket_mark;
    if (report->data == 0 && mark == 1 && (*state & EPOLLIN) &&
        is_still_readable(descriptor, state, report))
        return VERDICT_READY;
    if (report->data >= mark)
        return VERDICT_READY;
    /* TCP wakes nobody below its own mark. */
    return mark < descriptor->socket_mark ? VERDICT_LATER : VERDICT_QUIET;
}

static enum verdict judge_socket(struct descriptor *descriptor, uint32_t *state,
                                 struct report *report)
{
    int fd = descriptor_fd(descriptor);
    int count = unread_bytes(fd);

    if (count < 0 && errno == EBADF)
        *state = POLLNVAL;
    /* Not while an error is pending, which peeking would consume. */
    if (count == 0 && (*state & (EPOLLIN | EPOLLERR)) == EPOLLIN)
        count = skq_socket_unread_past_mark(fd);
    report->data = count > 0 ? count : 0;
    if (count < 0 && (*state & (EPOLLIN | EPOLLRDHUP)) == EPOLLIN) {
        report->data = skq_socket_backlog(fd);
        if (report->data == 0)
            *state = 0;
        return report->data > 0 ? VERDICT_READY : VERDICT_QUIET;
    }
    if (*state & EPOLLRDHUP)
        return skq_socket_report_end(fd, *state, report);
    if (*state & EPOLLERR)
        return VERDICT_READY;
    /* Linux reports a stream that was never connected as hung up. */
    if ((*state & EPOLLHUP) || count < 0)
        return VERDICT_QUIET;
    return judge_against_mark(descriptor, state, report);
}

static enum verdict judge_pipe(struct descriptor *descriptor, uint32_t *state,
                               struct report *report)
{
    /* Only a write end reports an error: its reader has gone. */
    if ((*state & (EPOLLERR | EPOLLIN | EPOLLHUP)) == EPOLLERR) {
        report->flags = EV_EOF;
        return descriptor->kind == KIND_PIPE ? VERDICT_READY : VERDICT_QUIET;
    }
    if (!(*state & (EPOLLIN | EPOLLHUP)))
        return VERDICT_QUIET;

    int count = unread_bytes(descriptor_fd(descriptor));
    report->data = count > 0 ? count : 0;
    if (*state & EPOLLHUP)
        report->flags = EV_EOF;
    else if (count <= 0 && !is_still_readable(descriptor, state, report))
        return VERDICT_QUIET;
    return VERDICT_READY;
}

static enum verdict judge_kqueue(struct descriptor *descriptor, struct report *report)
{
    struct queue *inner = number_hold_queue(descriptor_fd(descriptor));

    if (inner == NULL)
        return VERDICT_GONE;
    report->data = skq_scan_count(inner, &descriptor->edge.seen);
    queue_release(inner);
    /* Counting rings the inner bell, and that edge is no news. */
    return report->data > 0 && descriptor->edge.seen != descriptor->edge.passed ? VERDICT_READY
                                                                                : VERDICT_QUIET;
}

static enum verdict judge_device(struct descriptor *descriptor, uint32_t *state,
                                 struct report *report)
{
    int fd = descriptor_fd(descriptor);

    if (*state == 0)
        return VERDICT_QUIET;
    if (descriptor->kind == KIND_EVENTFD) {
        report->data = (int64_t)skq_eventfd_counter(fd, 1);
        if (report->data == 0)
            *state = 0;
        return report->data != 0 ? VERDICT_READY : VERDICT_QUIET;
    }

    int count = unread_bytes(fd);
    bool has_ended = (*state & (EPOLLHUP | EPOLLRDHUP)) != 0;
    report->flags = has_ended ? EV_EOF : 0;
    /* Programs skip the read when data is 0, so "no count" is 1. */
    report->data = count >= 0 ? count : !has_ended;
    return VERDICT_READY;
}

static enum verdict judge(struct descriptor *descriptor, uint32_t *state, struct report *report)
{
    switch (descriptor->kind) {
    case KIND_SOCKET:
        return judge_socket(descriptor, state, report);
    case KIND_PIPE:
    case KIND_FIFO:
        return judge_pipe(descriptor, state, report);
    case KIND_KQUEUE:
        return judge_kqueue(descriptor, report);
    case KIND_FUSE_FILE:
        return skq_file_unread_unwatched(&descriptor->entry.knote, &descriptor->edge, report);
    default:
        return judge_device(descriptor, state, report);
    }
}

enum verdict skq_read_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct descriptor *descriptor = descriptor_of(knote);

    if (descriptor_is_plainly(descriptor, EPOLLIN) && descriptor->socket_mark == 1) {
        int unread = queue->nocount ? 1 : descriptor->entry.unread;
        report->data = unread > 0 ? unread : unread_bytes(knote_fd(knote));
        if (report->data > 0) {
            descriptor->entry.reported = 0;
            return VERDICT_READY;
        }
        report->data = 0;
    }
    return skq_descriptor_evaluate(queue, descriptor, judge, report);
}

static int read_attach(struct queue *queue, struct knote *knote)
{
    return skq_descriptor_attach(queue, knote, EPOLLIN | EPOLLRDHUP);
}

const struct filter skq_read_filter = {
    DESCRIPTOR_OPERATIONS,
    .attach = read_attach,
    .evaluate = skq_read_evaluate,
    .unpollable = &skq_file_filter,
};
