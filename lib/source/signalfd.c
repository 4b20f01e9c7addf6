/* A queue's signalfd, and its share in the watching of each signal. */
#include "source/signalfd.h"

#include "base/sys.h"
#include "core/recheck.h"
#include "source/disposition.h"
#include "source/signal_pending.h"

/* How long libc may hide a thread's mask before we take that thread to want the signal. */
#define HIDDEN_MASK_LIMIT (50 * MILLISECOND)
/* How long we allow for a thread to leave a handler that blocks the signal. */
#define HANDLER_LIMIT SECOND

struct signalfd {
    struct source source;
    struct pending_observer observer;
    uint64_t signals;
    uint64_t undecided;   /* pending, and to be counted by a recheck of their knotes */
    uint64_t overdue_at;  /* for those */
    uint64_t undelivered; /* reported and kept, and to be passed on by a recheck of their knotes */
    uint64_t kept_at;     /* the time of the last such report */
};

static void schedule_recheck(struct queue *queue, struct knote *knote)
{
    if (!knote->queued && !knote->disabled)
        skq_recheck_later(queue, knote);
}

static void signalfd_ready(struct queue *queue, struct source *source)
{
    struct signalfd *watch = (struct signalfd *)source;
    uint64_t undecided = skq_pending_observe(&watch->observer, watch->signals);

    /* Left for a later call, our own edge could hide a raise() made in between. */
    source->raised_edge = skq_pending_has_echo(&watch->observer);
    if (undecided != 0 && watch->undecided == 0)
        watch->overdue_at = skq_queue_now(queue) + HIDDEN_MASK_LIMIT;
    watch->undecided |= undecided;
    while (undecided != 0) {
        uint64_t number = (uint64_t)signals_pop(&undecided);
        schedule_recheck(queue, skq_knote_find(queue, EVFILT_SIGNAL, number));
    }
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

void skq_signalfd_reported(struct queue *queue, struct knote *knote)
{
    struct signalfd *watch = signalfd_of(queue);
    int number = (int)knote_ident(knote);

    if (watch == NULL)
        return;
    if (skq_pending_is_undelivered(number)) {
        watch->undelivered |= signal_bit(number);
        watch->kept_at = skq_queue_now(queue);
    }
    if (signals_have(watch->undecided | watch->undelivered, number))
        schedule_recheck(queue, knote);
}

bool skq_signalfd_recheck(struct queue *queue, struct knote *knote)
{
    struct signalfd *watch = signalfd_of(queue);
    int number = (int)knote_ident(knote);

    /* Counting wakes the queue, so it has to wait for the deadline, or we would spin. */
    if (knote->deadline != 0)
        return true;
    if (watch == NULL)
        return false;
    if (signals_have(watch->undelivered, number) &&
        (skq_pending_pass_on(number) || skq_queue_now(queue) >= watch->kept_at + HANDLER_LIMIT))
        watch->undelivered &= ~signal_bit(number);
    if (!signals_have(watch->undecided, number))
        return signals_have(watch->undelivered, number);
    if (skq_pending_count(number, skq_queue_now(queue) >= watch->overdue_at))
        watch->undecided &= ~signal_bit(number);
    /* That wakeup may leave it undecided again, and the back-off is then to go on. */
    return true;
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
    struct signalfd *watch = (struct signalfd *)skq_source_get(queue, &signalfd_ops);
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
    return update_signalfd(queue, watch);
}

void skq_signalfd_remove(struct queue *queue, int number)
{
    struct signalfd *watch = signalfd_of(queue);

    if (watch == NULL || !signals_have(watch->signals, number))
        return;
    watch->undecided &= ~signal_bit(number);
    watch->undelivered &= ~signal_bit(number);
    watch->signals &= ~signal_bit(number);
    if (source_is_open(&watch->source))
        update_signalfd(queue, watch);
    skq_dispositions_unwatch(signal_bit(number));
}
