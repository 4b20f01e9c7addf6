/* The part of a filter on a pollable descriptor that does not depend on its direction. */
#include "filter/descriptor.h"

#include "base/sys.h"
#include "core/change.h"
#include "core/recheck.h"
#include "epoll/report.h"
#include "filter/socket.h"

/* The kinds that KQUEUE_NOCOUNT is about. */
static bool is_socket_or_pipe(const struct descriptor *descriptor)
{
    return descriptor->kind == KIND_SOCKET || descriptor_is_pipe(descriptor);
}

static enum measure choose_measure(const struct queue *queue, const struct descriptor *descriptor)
{
    bool reads = descriptor->entry.knote.id == EVFILT_READ;

    if (!is_socket_or_pipe(descriptor) || descriptor->socket_mark == 0 ||
        (reads && descriptor->socket_mark != 1))
        return MEASURE_NONE;
    /* Its edges are found by comparing one evaluation with the next. */
    if (descriptor_is_pipe(descriptor) && knote_clears(&descriptor->entry.knote))
        return MEASURE_NONE;
    if (queue->nocount)
        return MEASURE_ONE;
    if (reads && knote_clears(&descriptor->entry.knote) && descriptor->framing != FRAMING_OTHER)
        return MEASURE_NONE;
    if (reads)
        return MEASURE_UNREAD;
    return descriptor->kind == KIND_SOCKET ? MEASURE_SEND_SPACE : MEASURE_PIPE_SPACE;
}

static void forget_kind(struct descriptor *descriptor)
{
    descriptor->socket_mark = 0;
    descriptor->entry.measure = MEASURE_NONE;
}

/* An add reads SO_RCVLOWAT again, but not for a knote that needs one after every event. */
static bool add_rereads_mark(const struct descriptor *descriptor)
{
    const struct knote *knote = &descriptor->entry.knote;

    return descriptor->kind == KIND_SOCKET && knote->id == EVFILT_READ &&
           !(knote->flags & (EV_ONESHOT | EV_DISPATCH));
}

NOINLINE static void learn_kind(const struct queue *queue, struct descriptor *descriptor)
{
    int fd = knote_fd(&descriptor->entry.knote);
    int mark = skq_socket_receive_mark(fd);

    descriptor->kind = mark >= 0 ? KIND_SOCKET : skq_kind_of(fd);
    descriptor->socket_mark = mark > 0 ? mark : 1;
    descriptor->entry.measure = (uint8_t)choose_measure(queue, descriptor);
}

/* Then epoll cannot know what is ready. It gives us edges, and we do the repeating. */
static bool has_own_threshold(const struct descriptor *descriptor)
{
    return descriptor_has_mark(descriptor) || descriptor->is_shut ||
           descriptor->entry.knote.id == EVFILT_EMPTY;
}

static void trust_epoll_unless_marked(struct descriptor *descriptor)
{
    descriptor->entry.edges_only = has_own_threshold(descriptor);
}

static void start_afresh(struct queue *queue, struct descriptor *descriptor)
{
    if (has_own_threshold(descriptor))
        skq_knote_review(queue, &descriptor->entry.knote);
}

FLATTEN int skq_descriptor_attach(struct queue *queue, struct knote *knote, enum set_id set,
                                  uint32_t interest)
{
    struct descriptor *descriptor = descriptor_of(knote);

    if (add_rereads_mark(descriptor))
        forget_kind(descriptor);
    /* A parked knote may come back on the silent entry of an earlier file that had its number. */
    if (knote->can_go_stale) {
        forget_kind(descriptor);
        descriptor->framing = FRAMING_UNKNOWN;
    }
    descriptor->entry.interest = interest;
    trust_epoll_unless_marked(descriptor);
    int error = skq_entry_attach(queue, &descriptor->entry, set);
    if (error != 0)
        return error;
    /* A parked knote may come back in another mode. */
    descriptor->entry.measure = (uint8_t)choose_measure(queue, descriptor);
    start_afresh(queue, descriptor);
    return 0;
}

FLATTEN int skq_descriptor_modify(struct queue *queue, struct knote *knote,
                                  const struct change *change)
{
    struct descriptor *descriptor = descriptor_of(knote);
    const bool was_edges_only = descriptor->entry.edges_only;

    trust_epoll_unless_marked(descriptor);
    int error = skq_entry_arm(queue, &descriptor->entry);
    if (error != 0) {
        descriptor->entry.edges_only = was_edges_only;
        return error;
    }
    if ((change->flags & EV_ADD) && add_rereads_mark(descriptor))
        forget_kind(descriptor);
    skq_edge_forget(queue, &descriptor->edge);
    /* epoll has evaluated it anew, and reports it if it is still ready. */
    skq_knote_deactivate(knote);
    skq_recheck_cancel(queue, knote);
    start_afresh(queue, descriptor);
    return 0;
}

bool skq_descriptor_poll(struct evaluation *evaluation)
{
    int state = skq_poll(evaluation->queue, evaluation->fd,
                         evaluation->descriptor->entry.interest | EPOLLRDHUP);

    if (state >= 0)
        evaluation->state = (uint32_t)state;
    return state >= 0;
}

/* If epoll calls it ready though it has no event, a level-triggered entry would spin. */
static enum verdict wait_for_change(struct evaluation *evaluation, enum verdict verdict,
                                    bool was_misreported)
{
    struct entry *entry = &evaluation->descriptor->entry;

    *evaluation->report = (struct report){0};
    entry->edges_only = has_own_threshold(evaluation->descriptor) ||
                        (evaluation->state & (entry->interest | EPOLLERR | EPOLLHUP)) != 0;
    /* A new token exposes the stale entry, if it was one that reported. */
    int error = (was_misreported ? skq_entry_arm : skq_entry_sync)(evaluation->queue, entry);
    return error == ESTALE ? VERDICT_GONE : error != 0 ? VERDICT_RECHECK : verdict;
}

enum verdict skq_descriptor_evaluate(struct queue *queue, struct knote *knote,
                                     struct report *report,
                                     enum verdict (*evaluate)(struct evaluation *))
{
    struct descriptor *descriptor = descriptor_of(knote);
    struct evaluation evaluation = {.queue = queue,
                                    .descriptor = descriptor,
                                    .report = report,
                                    .fd = knote_fd(knote),
                                    .state = descriptor->entry.reported};
    bool is_hint = evaluation.state != 0 && generations_have_wrapped(queue);

    descriptor->entry.reported = 0;
    if (!skq_edge_is_possible(queue, descriptor))
        return VERDICT_QUIET;
    if ((evaluation.state == 0 || is_hint) && !skq_descriptor_poll(&evaluation))
        return VERDICT_RECHECK;
    if (descriptor->kind == KIND_UNKNOWN || descriptor->socket_mark == 0)
        learn_kind(queue, descriptor);
    if ((evaluation.state & POLLNVAL) ||
        (descriptor->kind == KIND_UNKNOWN && !fd_is_open(evaluation.fd)))
        return VERDICT_GONE;
    if (descriptor->kind == KIND_FUSE_FILE && knote->filter->unpollable != NULL)
        return VERDICT_UNPOLLABLE;

    bool was_misreported = is_hint && evaluation.state == 0;
    enum verdict verdict = evaluate(&evaluation);
    descriptor->entry.measure = (uint8_t)choose_measure(queue, descriptor);
    if (evaluation.state & POLLNVAL)
        return VERDICT_GONE;
    if (verdict != VERDICT_READY)
        return wait_for_change(&evaluation, verdict, was_misreported);
    if (knote_clears(knote))
        verdict = skq_edge_judge(&evaluation);
    if (queue->nocount && is_socket_or_pipe(descriptor))
        report->data = 1;
    return verdict;
}

/* Whether Linux may give no edge where BSD does. Never after an exact count of a socket's bytes. */
static bool may_lack_edge(const struct descriptor *descriptor)
{
    return descriptor->entry.knote.id != EVFILT_READ || descriptor_is_pipe(descriptor) ||
           descriptor->edge.accuracy != COUNT_EXACT || descriptor->edge.is_awaited;
}

/* TCP_INFO has just answered for a sender, so the READ knote beside it need not ask its type. */
NOINLINE static void share_framing(struct queue *queue, const struct descriptor *descriptor)
{
    const struct sender *sender = &descriptor->edge.sender;

    if (sender->knote == NULL || sender->is_blind)
        return;

    struct knote *reader = skq_knote_find(queue, EVFILT_READ, knote_ident(sender->knote));
    if (reader != NULL && reader->has_entry && entry_of(reader)->set == SET_READ)
        descriptor_of(reader)->framing = FRAMING_OTHER;
}

/* poll() ignores a unix socket's SO_RCVLOWAT, so a program that raised it would spin. */
static void count_event(struct descriptor *descriptor)
{
    if (UNLIKELY(++descriptor->events == 0) && descriptor->kind == KIND_SOCKET)
        forget_kind(descriptor);
}

FLATTEN void skq_descriptor_delivered(struct queue *queue, struct knote *knote,
                                      const struct report *report)
{
    struct descriptor *descriptor = descriptor_of(knote);

    (void)report;
    trust_epoll_unless_marked(descriptor);
    skq_entry_sync(queue, &descriptor->entry);
    descriptor->entry.has_edge = false;
    if (knote_clears(knote) && !knote->disabled && may_lack_edge(descriptor)) {
        skq_edge_await(queue, descriptor);
        if (descriptor->events == 0)
            share_framing(queue, descriptor);
    }
    count_event(descriptor);
}

/* An entry on an epoll, or on what may have one inside, could close a cycle with a later one. */
static bool can_stay_unnoticed(const struct queue *queue, struct descriptor *descriptor)
{
    if (descriptor->kind == KIND_UNKNOWN)
        learn_kind(queue, descriptor);
    return is_socket_or_pipe(descriptor) || descriptor->kind == KIND_TERMINAL ||
           descriptor->kind == KIND_EVENTFD;
}

FLATTEN bool skq_descriptor_park(struct queue *queue, struct knote *knote)
{
    skq_edge_forget(queue, &descriptor_of(knote)->edge);
    if (knote->flags & EV_ONESHOT)
        count_event(descriptor_of(knote));
    if (can_stay_unnoticed(queue, descriptor_of(knote)) &&
        skq_entry_sync(queue, entry_of(knote)) == 0)
        return true;
    return skq_entry_never_park(queue, knote);
}

void skq_descriptor_detach(struct queue *queue, struct knote *knote)
{
    skq_edge_forget(queue, &descriptor_of(knote)->edge);
    skq_entry_detach(queue, knote);
}
