/* A queue's signalfd, and its share in the watching of each signal. */
#include "source/signalfd.h"

#include "base/sys.h"
#include "core/change.h"
#include "core/recheck.h"
#include "source/disposition.h"
#include "source/signal_count.h"
#include "source/signal_pending.h"

/* How long we wait to learn whether another thread wants a signal that is pending. */
#define UNDECIDED_LIMIT (50 * MILLISECOND)
/* How long we allow for a thread to leave a handler that blocks the signal. */
#define HANDLER_LIMIT SECOND

struct signalfd {
    struct source source;
    struct pending_observer observer;
    struct knote *rechecker; /* has no events, and stands in for knotes that may be disabled */
    uint64_t signals;
    uint64_t undecided;    /* pending, and to be counted by a recheck */
    uint64_t overdue_at;   /* for those */
    uint64_t passes_until; /* until then, rechecks pass on what is undelivered */
    uint64_t sends;        /* of all its signals, when that time was set */
};

static uint64_t total_sends(uint64_t signals)
{
    uint64_t sends = 0;

    while (signals != 0)
        sends += skq_signal_count(signals_pop(&signals));
    return sends;
}

static void schedule_recheck(struct queue *queue, struct signalfd *watch)
{
    bool has_undelivered = skq_pending_undelivered(watch->signals) != 0;
    uint64_t sends = has_undelivered ? total_sends(watch->signals) : watch->sends;

    /* Any signal at all wakes a signalfd that has one pending, so only a new count starts anew. */
    if (sends != watch->sends) {
        watch->sends = sends;
        watch->passes_until = skq_queue_now(queue) + HANDLER_LIMIT;
        if (watch->rechecker->backoff > 1)
            skq_recheck_cancel(queue, watch->rechecker);
    } else if (watch->undecided == 0) {
        return;
    }
    if (!watch->rechecker->queued)
        skq_recheck_later(queue, watch->rechecker);
}

static void signalfd_ready(struct queue *queue, struct source *source)
{
    struct signalfd *watch = (struct signalfd *)source;
    uint64_t undecided = skq_pending_observe(&watch->observer, watch->signals);

    /* Left for a later call, our own edge could hide a raise() made in between. */
    source->raised_edge = skq_pending_has_echo(&watch->observer);
    if (undecided != 0 && watch->undecided == 0)
        watch->overdue_at = skq_queue_now(queue) + UNDECIDED_LIMIT;
    watch->undecided |= undecided;
    schedule_recheck(queue, watch);
}

static void signalfd_release(struct source *source)
{
    struct signalfd *watch = (struct signalfd *)source;

    skq_dispositions_unwatch(watch->signals);
    watch->signals = 0;
}

static const struct source_ops signalfd_ops = {
    .size = sizeof(struct signalfd),
    .ready = signalfd_ready,
    .release = signalfd_release,
};

static struct signalfd *signalfd_of(struct queue *queue)
{
    return (struct signalfd *)skq_source_find(queue, &signalfd_ops);
}

void skq_signalfd_reported(struct queue *queue)
{
    struct signalfd *watch = signalfd_of(queue);

    if (watch != NULL)
        schedule_recheck(queue, watch);
}

static enum verdict recheck_signals(struct queue *queue, struct knote *knote, struct report *report)
{
    struct signalfd *watch = signalfd_of(queue);
    const uint64_t undecided = watch->undecided;

    (void)report;
    /* Counting wakes the queue, so it has to wait for the deadline, or we would spin. */
    if (knote->deadline != 0)
        return VERDICT_RECHECK;
    for (uint64_t rest = skq_pending_undelivered(watch->signals); rest != 0;)
        skq_pending_pass_on(signals_pop(&rest));
    for (uint64_t rest = undecided; rest != 0;) {
        int number = signals_pop(&rest);
        if (skq_pending_count(number, skq_queue_now(queue) >= watch->overdue_at))
            watch->undecided &= ~signal_bit(number);
    }
    /* That wakeup may leave a signal undecided again, and the back-off is then to go on. */
    return undecided != 0 || (skq_pending_undelivered(watch->signals) != 0 &&
                              skq_queue_now(queue) < watch->passes_until)
               ? VERDICT_RECHECK
               : VERDICT_QUIET;
}

static struct signalfd *get_signalfd(struct queue *queue)
{
    static const struct filter rechecker = {.size = sizeof(struct knote),
                                            .evaluate = recheck_signals};
    struct signalfd *watch = (struct signalfd *)skq_source_get(queue, &signalfd_ops);

    if (watch != NULL && watch->rechecker == NULL)
        watch->rechecker =
            skq_knote_make(queue, &rechecker, &(struct change){.filter = EVFILT_SIGNAL}, true);
    return watch != NULL && watch->rechecker != NULL ? watch : NULL;
}

static int update_signalfd(struct queue *queue, struct signalfd *watch)
{
    sigset_t set;

    signals_to_sigset(watch->signals, &set);
    if (!source_is_open(&watch->source))
        return skq_source_open(queue, &watch->source, sys_signalfd(-1, &set));
    return sys_signalfd(source_fd(&watch->source), &set) < 0 ? errno : 0;
}

int skq_signalfd_add(struct queue *queue, int number)
{
    struct signalfd *watch = get_signalfd(queue);
    bool is_first = skq_signals->watched == 0;

    if (watch == NULL)
        return ENOMEM;
    int error = skq_disposition_watch(number);
    if (error != 0)
        return refuse(queue, error, "libc keeps that signal for itself");
    watch->signals |= signal_bit(number);
    /* epoll_pwait() would give EINTR for a signal that another thread's catcher then takes. */
    if (is_first)
        skq_sleepers_leave_epoll();
    /* What is pending already was sent before the add. */
    skq_pending_count(number, true);
    watch->sends = UINT64_MAX;
    schedule_recheck(queue, watch);
    return update_signalfd(queue, watch);
}

void skq_signalfd_remove(struct queue *queue, int number)
{
    struct signalfd *watch = signalfd_of(queue);

    if (watch == NULL || !signals_have(watch->signals, number))
        return;
    watch->undecided &= ~signal_bit(number);
    watch->signals &= ~signal_bit(number);
    if (source_is_open(&watch->source))
        update_signalfd(queue, watch);
    skq_dispositions_unwatch(signal_bit(number));
}
