/* Telling what has happened to a descriptor since its last event under EV_CLEAR. */
#include "filter/edge.h"

#include "base/sys.h"
#include "core/recheck.h"
#include "filter/descriptor.h"

/* A pipe that is still unread after this many steps of the back-off is left to inotify. */
enum { STEPS_BEFORE_WATCH = 3 };

#define READ_REPEAT_DELAY  (16 * MILLISECOND)
#define WRITE_REPEAT_DELAY (64 * MILLISECOND)

static bool watch_pipe(struct queue *queue, struct descriptor *descriptor, uint32_t wanted)
{
    struct edge *edge = &descriptor->edge;

    if (edge->watcher.watch == NULL && !edge->is_unwatchable)
        edge->is_unwatchable =
            skq_inotify_watch(queue, &edge->watcher, &descriptor->entry.knote, wanted, false) != 0;
    return edge->watcher.watch != NULL;
}

/*
 * A writer that is blocked in one large write refills the pipe without waking its readers, so the
 * count can be the same after a read. Unless it was spliced to, a full pipe is half used.
 */
static bool may_be_refilled(int fd, int64_t count)
{
    return count >= PIPE_BUF && count >= sys_fcntl(fd, F_GETPIPE_SZ, 0) / 2;
}

static void await_pipe_read(struct queue *queue, struct descriptor *descriptor)
{
    struct edge *edge = &descriptor->edge;
    int64_t count = edge->found.data;
    bool is_guess = edge->accuracy == COUNT_GUESSED;

    if (is_guess || may_be_refilled(knote_fd(&descriptor->entry.knote), count)) {
        if (!watch_pipe(queue, descriptor, INODE_READ))
            edge->repeat_time = skq_queue_now(queue) + READ_REPEAT_DELAY;
    } else if (count < PIPE_BUF && edge->watcher.watch != NULL) {
        skq_inotify_unwatch(queue, &edge->watcher);
    }
    /* A single byte cannot be read in part. At the end, the read that takes it is an edge too. */
    edge->is_awaited = is_guess || count > (edge->found.flags & EV_EOF ? 0 : 1);
}

/* The reader may take each write at once, so no count shows it. */
static void await_pipe_write(struct queue *queue, struct descriptor *descriptor)
{
    struct edge *edge = &descriptor->edge;
    bool has_ended = (edge->found.flags & EV_EOF) != 0;

    edge->is_awaited = !has_ended || descriptor->kind == KIND_FIFO;
    if (edge->is_awaited &&
        !watch_pipe(queue, descriptor, INODE_MODIFY | INODE_READ | INODE_OPEN) && !has_ended)
        edge->repeat_time = skq_queue_now(queue) + WRITE_REPEAT_DELAY;
}

static void await_socket_room(struct queue *queue, struct descriptor *descriptor)
{
    struct edge *edge = &descriptor->edge;

    if (edge->found.flags & EV_EOF) {
        skq_sender_stop(queue, &edge->sender);
        return;
    }
    skq_sender_start(queue, &edge->sender, &descriptor->entry.knote);
    /* A unix socket has an edge for each read, but only while it is less than a quarter full. */
    edge->is_awaited = edge->sender.knote == NULL && descriptor_has_mark(descriptor);
}

NOINLINE void skq_edge_await(struct queue *queue, struct descriptor *descriptor)
{
    struct knote *knote = &descriptor->entry.knote;
    struct edge *edge = &descriptor->edge;

    edge->is_awaited = false;
    edge->repeat_time = 0;
    edge->watcher.events = 0;
    if (knote->id == EVFILT_EXCEPT)
        return;
    if (descriptor_is_pipe(descriptor)) {
        if (knote->id == EVFILT_READ)
            await_pipe_read(queue, descriptor);
        else
            await_pipe_write(queue, descriptor);
    } else if (knote->id == EVFILT_READ) {
        edge->is_awaited = edge->accuracy != COUNT_EXACT;
        if (edge->accuracy == COUNT_GUESSED)
            edge->repeat_time = skq_queue_now(queue) + READ_REPEAT_DELAY;
    } else if (descriptor->kind == KIND_SOCKET) {
        await_socket_room(queue, descriptor);
    }
    edge->accuracy = COUNT_EXACT;
    edge->found.flags &= edge->is_awaited ? EV_EOF : 0;
    if (edge->is_awaited && (knote->id == EVFILT_READ || edge->watcher.watch == NULL))
        skq_recheck_later(queue, knote);
}

void skq_edge_forget(struct queue *queue, struct edge *edge)
{
    if (UNLIKELY(edge->watcher.watch != NULL))
        skq_inotify_unwatch(queue, &edge->watcher);
    if (UNLIKELY(edge->sender.knote != NULL))
        skq_sender_stop(queue, &edge->sender);
    edge->is_awaited = false;
    edge->is_unwatchable = false;
}

bool skq_edge_is_possible(struct queue *queue, struct descriptor *descriptor)
{
    struct edge *edge = &descriptor->edge;

    if (edge->watcher.watch != NULL)
        skq_inotify_update(queue, &edge->watcher);
    if (edge->sender.knote == NULL)
        return true;
    if (!descriptor->entry.has_edge && !skq_sender_look(queue, &edge->sender))
        return false;
    skq_sender_stop(queue, &edge->sender);
    return true;
}

static bool has_edge_come(const struct evaluation *evaluation)
{
    const struct descriptor *descriptor = evaluation->descriptor;
    const struct edge *edge = &descriptor->edge;

    /* An open matters only if it ends EV_EOF. */
    return descriptor->entry.has_edge || (edge->watcher.events & ~(uint32_t)INODE_OPEN) != 0 ||
           evaluation->report->data != edge->found.data || evaluation->digest != edge->digest ||
           (evaluation->report->flags & EV_EOF) != edge->found.flags ||
           (edge->repeat_time != 0 && skq_queue_now(evaluation->queue) >= edge->repeat_time);
}

enum verdict skq_edge_judge(const struct evaluation *evaluation)
{
    struct descriptor *descriptor = evaluation->descriptor;
    struct edge *edge = &descriptor->edge;
    bool is_socket_room =
        descriptor->kind == KIND_SOCKET && descriptor->entry.knote.id != EVFILT_READ;

    /* The program's own write is no edge. */
    if (is_socket_room && evaluation->report->data < edge->found.data)
        edge->found.data = evaluation->report->data;
    if (!edge->is_awaited || has_edge_come(evaluation)) {
        edge->is_awaited = false;
        edge->found = *evaluation->report;
        edge->accuracy = evaluation->accuracy;
        edge->digest = evaluation->digest;
        return VERDICT_READY;
    }

    uint8_t backoff = descriptor->entry.knote.backoff;
    if (edge->watcher.watch != NULL || (is_socket_room && (evaluation->state & EPOLLOUT)))
        return backoff > 0 && backoff < STEPS_BEFORE_WATCH ? VERDICT_RECHECK : VERDICT_QUIET;
    /* One more recheck finds a read that came between this count and the watch. */
    if (backoff >= STEPS_BEFORE_WATCH && descriptor_is_pipe(descriptor))
        watch_pipe(evaluation->queue, descriptor, INODE_READ);
    return VERDICT_RECHECK;
}
