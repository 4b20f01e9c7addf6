#include "filter/descriptor.h"

#include "filter/socket.h"
#include "number.h"

/* With NOTE_LOWAT epoll cannot know what is ready. It gives us edges, and we do the repeating. */
static void choose_mode(struct descriptor *descriptor)
{
    descriptor->entry.on_edges = descriptor_has_mark(descriptor);
    descriptor->entry.knote.repeats = !descriptor_has_mark(descriptor);
}

static void start_afresh(struct queue *queue, struct descriptor *descriptor)
{
    descriptor->edge.passed = EDGE_NONE;
    if (descriptor_has_mark(descriptor))
        skq_knote_review(queue, &descriptor->entry.knote);
}

FLATTEN int skq_descriptor_attach(struct queue *queue, struct knote *knote, uint32_t interest)
{
    struct descriptor *descriptor = descriptor_of(knote);
    bool is_new_file;

    descriptor->entry.interest = interest;
    choose_mode(descriptor);
    int error = skq_entry_attach(queue, &descriptor->entry, &is_new_file);
    if (error != 0)
        return error;
    if (is_new_file)
        descriptor->kind = KIND_UNKNOWN;
    start_afresh(queue, descriptor);
    return 0;
}

FLATTEN int skq_descriptor_modify(struct queue *queue, struct knote *knote,
                                  const struct change *change)
{
    struct descriptor *descriptor = descriptor_of(knote);
    const bool was_on_edges = descriptor->entry.on_edges;
    const bool repeated = knote->repeats;

    choose_mode(descriptor);
    int error = skq_entry_arm(queue, &descriptor->entry);
    if (error != 0) {
        descriptor->entry.on_edges = was_on_edges;
        knote->repeats = repeated;
        return error;
    }
    /* Reads SO_RCVLOWAT again, but not for those that are re-armed after every event. */
    if ((change->flags & EV_ADD) && !(knote->flags & (EV_ONESHOT | EV_DISPATCH)) &&
        descriptor->kind == KIND_SOCKET && knote->id == EVFILT_READ)
        descriptor->kind = KIND_UNKNOWN;
    /* epoll has evaluated it anew, and reports it if it is still ready. */
    knote_deactivate(knote);
    start_afresh(queue, descriptor);
    return 0;
}

static void learn_kind(struct descriptor *descriptor)
{
    int fd = descriptor_fd(descriptor);
    int mark = skq_socket_receive_mark(fd);

    descriptor->kind = mark >= 0 ? KIND_SOCKET : skq_kind_of(fd);
    descriptor->socket_mark = mark >= 0 ? mark : 1;
    if (descriptor->kind == KIND_KQUEUE)
        descriptor->inner_id = skq_number_queue_id(fd);
}

NOINLINE enum verdict skq_descriptor_evaluate(struct queue *queue, struct descriptor *descriptor,
                                              descriptor_judge *judge, struct report *report)
{
    struct entry *entry = &descriptor->entry;
    int polled = entry->reported != 0 ? (int)entry->reported : descriptor_poll(descriptor);

    entry->reported = 0;
    if (polled < 0)
        return VERDICT_LATER;
    if (descriptor->kind == KIND_UNKNOWN)
        learn_kind(descriptor);
    if ((polled & POLLNVAL) ||
        (descriptor->kind == KIND_UNKNOWN && !fd_is_open(descriptor_fd(descriptor))))
        return VERDICT_GONE;

    uint32_t state = (uint32_t)polled;
    enum verdict verdict = judge(descriptor, &state, report);
    if (state & POLLNVAL)
        return VERDICT_GONE;
    if (verdict == VERDICT_READY) {
        if (queue->nocount && descriptor_is_socket_or_pipe(descriptor))
            report->data = 1;
        return verdict;
    }

    /* If epoll calls it ready, a level-triggered entry would spin. */
    *report = (struct report){0};
    entry->on_edges =
        descriptor_has_mark(descriptor) || (state & (entry->interest | EPOLLERR | EPOLLHUP)) != 0;
    int error = entry_sync(queue, entry);
    return error == ESTALE ? VERDICT_GONE : error != 0 ? VERDICT_LATER : verdict;
}

FLATTEN void skq_descriptor_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    struct descriptor *descriptor = descriptor_of(knote);

    if (clears)
        descriptor->edge.passed = descriptor->edge.seen;
    descriptor->entry.on_edges = descriptor_has_mark(descriptor);
    entry_sync(queue, &descriptor->entry);
    if (UNLIKELY(descriptor->kind == KIND_FUSE_FILE) && clears && knote->id == EVFILT_READ)
        skq_knote_review(queue, knote);
}

bool skq_descriptor_is_current(struct queue *queue, struct knote *knote)
{
    const struct descriptor *descriptor = descriptor_of(knote);

    /* Asking epoll about a kqueue makes it walk all that is registered there. */
    if (descriptor->kind == KIND_KQUEUE)
        return skq_number_queue_id(knote_fd(knote)) == descriptor->inner_id;
    return skq_entry_is_current(queue, knote);
}

/* Only the overrides can clean up after a parked entry, and one on a kqueue could close a cycle. */
FLATTEN bool skq_descriptor_park(struct queue *queue, struct knote *knote)
{
    struct entry *entry = entry_of(knote);

    if (overrides_in_effect() && slot_find(knote_fd(knote))->queue == NULL &&
        entry_sync(queue, entry) == 0)
        return true;
    skq_entry_remove(queue, entry);
    return false;
}
