/* EVFILT_READ on whatever epoll can watch. Files are in file.c. */
#include "base/sys.h"
#include "filter/descriptor.h"
#include "filter/file.h"
#include "filter/nested.h"
#include "filter/socket.h"

/* Sets `data`. Returns the count, or -1. */
static int count_unread(struct evaluation *evaluation)
{
    int count = unread_bytes(evaluation->fd);

    evaluation->report->data = count > 0 ? count : 0;
    return count;
}

/*
 * Another thread may have taken the bytes that epoll reported, and the peer may have closed since.
 * So a count of 0 is judged by a state that is newer than it.
 */
static int count_reported(struct evaluation *evaluation)
{
    int count = count_unread(evaluation);

    if (count != 0 || (evaluation->state & (EPOLLIN | EPOLLRDHUP | EPOLLHUP)) != EPOLLIN)
        return count;
    skq_descriptor_poll(evaluation);
    return evaluation->state & EPOLLIN ? count_unread(evaluation) : 0;
}

/* Programs skip the read when data is 0, so what is readable and has no count gets 1. */
static enum verdict guess_count(struct evaluation *evaluation)
{
    evaluation->report->data = 1;
    evaluation->accuracy = COUNT_GUESSED;
    return VERDICT_READY;
}

/* No arrival below TCP's own mark gives an edge, so under EV_CLEAR they are told by their total. */
static void notice_arrivals(struct evaluation *evaluation)
{
    struct traffic traffic;

    if (skq_socket_traffic(evaluation->fd, &traffic)) {
        evaluation->accuracy = COUNT_SO_FAR;
        evaluation->digest = (uint32_t)traffic.received;
    } else if (skq_socket_is_tcp(evaluation->fd)) {
        evaluation->accuracy = COUNT_GUESSED;
    }
}

static enum verdict read_to_mark(struct evaluation *evaluation)
{
    struct descriptor *descriptor = evaluation->descriptor;
    int64_t count = evaluation->report->data;
    bool has_mark = descriptor_has_mark(descriptor);

    if (has_mark || descriptor->socket_mark > 1) {
        int mark = skq_socket_receive_mark(evaluation->fd);
        descriptor->socket_mark = mark > 0 ? mark : 1;
    }
    int64_t mark = has_mark ? descriptor->entry.knote.data : descriptor->socket_mark;
    if (count >= mark && mark < descriptor->socket_mark && knote_clears(&descriptor->entry.knote))
        notice_arrivals(evaluation);
    if (count >= mark || (descriptor->entry.knote.wants_urgent && (evaluation->state & EPOLLPRI)))
        return VERDICT_READY;
    /* A count that leaves something out might never reach the mark. A message may be empty. */
    if ((evaluation->state & EPOLLIN) &&
        (evaluation->accuracy != COUNT_EXACT || !skq_socket_counts_all(evaluation->fd) ||
         (mark == 1 && !skq_socket_is_stream(evaluation->fd))))
        return VERDICT_READY;
    /* TCP wakes nobody below its own mark. */
    return mark < descriptor->socket_mark ? VERDICT_RECHECK : VERDICT_QUIET;
}

/* A figure of 0 is an emulator's, unless another thread has just taken what epoll reported. */
static enum verdict guess_if_readable(struct evaluation *evaluation)
{
    skq_descriptor_poll(evaluation);
    return evaluation->state & EPOLLIN ? guess_count(evaluation) : VERDICT_QUIET;
}

/* FIONREAD stops at the urgent mark, and goes on doing so after EPOLLPRI has ended. */
static void notice_urgent_mark(struct evaluation *evaluation, int count)
{
    struct descriptor *descriptor = evaluation->descriptor;
    bool is_ahead =
        count > 0 && ((evaluation->state & EPOLLPRI) || count <= descriptor->before_urgent);

    if (evaluation->state & EPOLLPRI)
        evaluation->report->flags |= EV_OOBAND;
    descriptor->before_urgent = is_ahead ? count : 0;
    if (is_ahead)
        evaluation->accuracy = COUNT_SO_FAR;
}

/*
 * For a readable socket whose FIONREAD gave `count`, which is 0 at an urgent mark and -1 where it
 * is missing. Returns as recv() does.
 */
static ssize_t count_by_peeking(struct evaluation *evaluation, int count)
{
    char *buffer = evaluation->queue->buffer;
    const size_t size = sizeof(evaluation->queue->buffer);
    ssize_t length = sys_receive(evaluation->fd, buffer, size, MSG_PEEK | MSG_TRUNC, NULL, 0);

    if (length < 0 && errno == EAGAIN)
        evaluation->state &= ~(uint32_t)EPOLLIN;
    if (length > 0) {
        evaluation->report->data = length;
        if (count < 0 || (size_t)length >= size)
            evaluation->accuracy = COUNT_GUESSED;
    }
    return length;
}

/* A program may read `data` bytes and stop at EV_EOF, so that waits for all that is uncounted. */
static enum verdict read_ended_socket(struct evaluation *evaluation, ssize_t next)
{
    if (next > 0 ? !skq_socket_counts_all(evaluation->fd)
                 : next == 0 && skq_socket_is_datagram(evaluation->fd))
        evaluation->accuracy = COUNT_GUESSED;
    if (evaluation->accuracy != COUNT_EXACT)
        return VERDICT_READY;
    return skq_socket_report_end(evaluation->fd, evaluation->state, evaluation->report);
}

/* BSD counts all datagrams, so under EV_CLEAR a program may read `data` bytes and then wait. */
static void notice_more_datagrams(struct evaluation *evaluation)
{
    struct descriptor *descriptor = evaluation->descriptor;
    unsigned char start[256];

    if (descriptor->framing == FRAMING_UNKNOWN)
        descriptor->framing =
            skq_socket_is_datagram(evaluation->fd) ? FRAMING_DATAGRAMS : FRAMING_OTHER;
    if (descriptor->framing != FRAMING_DATAGRAMS)
        return;
    if (skq_socket_has_one_datagram(evaluation->fd, evaluation->report->data))
        return;
    evaluation->accuracy = COUNT_GUESSED;
    /* Peeking would consume a pending error. */
    if (evaluation->state & EPOLLERR)
        return;
    ssize_t length = sys_receive(evaluation->fd, start, sizeof(start), MSG_PEEK, NULL, 0);
    for (ssize_t i = 0; i < length; i++)
        evaluation->digest = evaluation->digest * 16777619 + start[i];
}

/* A unix listener's count is dear. It is for one that an EV_CLEAR event has left readable. */
static int64_t count_connections(const struct evaluation *evaluation)
{
    const struct descriptor *descriptor = evaluation->descriptor;
    int64_t backlog = skq_socket_tcp_backlog(evaluation->fd);

    if (backlog < 0 && descriptor->edge.is_awaited && !descriptor->entry.has_edge)
        return skq_socket_unix_backlog(evaluation->fd);
    return backlog;
}

static enum verdict read_socket(struct evaluation *evaluation)
{
    int count = count_reported(evaluation);

    if (count < 0 && errno == EBADF && !fd_is_open(evaluation->fd))
        return VERDICT_GONE;

    uint32_t state = evaluation->state;
    bool may_listen = count < 0 && (state & (EPOLLIN | EPOLLRDHUP)) == EPOLLIN;
    int64_t backlog = may_listen ? count_connections(evaluation) : -1;
    if (backlog >= 0) {
        evaluation->report->data = backlog;
        return backlog > 0 ? VERDICT_READY : guess_if_readable(evaluation);
    }
    notice_urgent_mark(evaluation, count);

    /* What a read would give, or -1. Peeking would consume a pending error. */
    ssize_t next = count > 0 ? count : -1;
    if (count <= 0 && (state & (EPOLLIN | EPOLLERR)) == EPOLLIN) {
        next = count_by_peeking(evaluation, count);
        if (next < 0 && may_listen)
            return evaluation->state & EPOLLIN ? guess_count(evaluation) : VERDICT_QUIET;
    }
    if (next >= 0 && knote_clears(&evaluation->descriptor->entry.knote) &&
        !evaluation->queue->nocount)
        notice_more_datagrams(evaluation);
    if (state & EPOLLRDHUP)
        return read_ended_socket(evaluation, next);
    if (state & EPOLLERR)
        return VERDICT_READY;
    /* Linux reports a stream that was never connected as hung up. */
    if ((state & EPOLLHUP) || (count < 0 && next < 0))
        return VERDICT_QUIET;
    return read_to_mark(evaluation);
}

static enum verdict read_pipe(struct evaluation *evaluation)
{
    uint32_t state = evaluation->state;

    /* Only a write end reports an error: its reader has gone. */
    if ((state & (EPOLLERR | EPOLLIN | EPOLLHUP)) == EPOLLERR) {
        evaluation->report->flags = EV_EOF;
        return evaluation->descriptor->kind == KIND_PIPE ? VERDICT_READY : VERDICT_QUIET;
    }
    if (!(state & (EPOLLIN | EPOLLHUP)))
        return VERDICT_QUIET;

    int count = count_reported(evaluation);
    if (count < 0 && (evaluation->state & EPOLLIN))
        return guess_count(evaluation);
    if (evaluation->state & EPOLLHUP)
        evaluation->report->flags = EV_EOF;
    return count > 0 || (evaluation->state & EPOLLHUP) ? VERDICT_READY : VERDICT_QUIET;
}

static enum verdict read_eventfd(struct evaluation *evaluation)
{
    uint64_t counter = 0;

    if (evaluation->state == 0)
        return VERDICT_QUIET;
    skq_eventfd_counter(evaluation->fd, &counter);
    evaluation->report->data = (int64_t)counter;
    if (counter != 0)
        return VERDICT_READY;

    enum verdict verdict = guess_if_readable(evaluation);
    /* One read takes it all, and many programs never read it, so the event must not repeat. */
    evaluation->accuracy = COUNT_EXACT;
    return verdict;
}

/*
 * FIONREAD sees only the line discipline's buffer, so EV_EOF waits until that stays empty. Polling
 * refills it from what lies behind, and after the hang-up nothing more can come.
 */
static enum verdict read_ended_terminal(struct evaluation *evaluation)
{
    int count = count_unread(evaluation);

    if (count <= 0 && skq_descriptor_poll(evaluation) && (evaluation->state & EPOLLIN))
        count = count_unread(evaluation);
    /* EPOLLERR: it has been revoked, with its input. */
    if (count < 0 && (evaluation->state & (EPOLLIN | EPOLLERR)) == EPOLLIN)
        return guess_count(evaluation);
    if (count > 0)
        evaluation->accuracy = COUNT_SO_FAR;
    else if (evaluation->state & EPOLLHUP)
        evaluation->report->flags = EV_EOF;
    else
        return VERDICT_QUIET;
    return VERDICT_READY;
}

static enum verdict read_device(struct evaluation *evaluation)
{
    bool is_terminal = evaluation->descriptor->kind == KIND_TERMINAL;
    bool has_ended = (evaluation->state & (EPOLLHUP | EPOLLRDHUP)) != 0;

    if ((evaluation->state & ~(uint32_t)EPOLLPRI) == 0)
        return VERDICT_QUIET;
    if (is_terminal && (evaluation->state & EPOLLHUP))
        return read_ended_terminal(evaluation);
    evaluation->report->flags = has_ended ? EV_EOF : 0;
    if (count_unread(evaluation) >= 0 || has_ended)
        return VERDICT_READY;
    if (is_terminal)
        return guess_count(evaluation);
    /* Nobody takes this for the size of a read: BSD has no such device. */
    evaluation->report->data = 1;
    return VERDICT_READY;
}

static enum verdict read_by_kind(struct evaluation *evaluation)
{
    switch (evaluation->descriptor->kind) {
    case KIND_SOCKET:
        return read_socket(evaluation);
    case KIND_PIPE:
    case KIND_FIFO:
        return read_pipe(evaluation);
    case KIND_EVENTFD:
        return read_eventfd(evaluation);
    case KIND_KQUEUE:
        return VERDICT_KQUEUE;
    default:
        return read_device(evaluation);
    }
}

static enum verdict read_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    return skq_descriptor_evaluate(queue, knote, report, read_by_kind);
}

static int read_attach(struct queue *queue, struct knote *knote)
{
    return skq_descriptor_attach(queue, knote, SET_READ, EPOLLIN | EPOLLPRI | EPOLLRDHUP);
}

const struct filter skq_read_filter = {
    DESCRIPTOR_OPERATIONS,          .attach = read_attach,           .evaluate = read_evaluate,
    .unpollable = &skq_file_filter, .on_kqueue = &skq_nested_filter,
};
