/*
 * EVFILT_SIGNAL. The counting is process-wide, in signal/. A blocked signal reaches no catcher,
 * so each queue also has a signalfd, which wakes it for those and is never read.
 */
#include "knote.h"
#include "set.h"
#include "signal/disposition.h"
#include "signal/tally.h"
#include "sys.h"
#include "wait.h"

struct signal_watch {
    struct knote knote;
    uint64_t cleared;   /* the tally up to here has been reported */
    uint64_t evaluated; /* the tally as the last evaluation saw it */
    bool is_counted;    /* false for the two that cannot be caught */
};

static struct signal_watch *watch_of(struct knote *knote)
{
    return (struct signal_watch *)knote;
}

static int watch_blocked(struct queue *queue, uint64_t signals)
{
    sigset_t set;

    signals_to_sigset(signals, &set);
    if (!source_is_open(queue, SOURCE_SIGNALFD))
        return source_open(queue, SOURCE_SIGNALFD, sys_signalfd(-1, &set));
    return sys_signalfd(source_fd(queue, SOURCE_SIGNALFD), &set) < 0 ? errno : 0;
}

void skq_signalfd_heard(struct queue *queue)
{
    skq_tally_pending(queue->signals);
}

static int signal_attach(struct queue *queue, struct knote *knote)
{
    struct signal_watch *watch = watch_of(knote);

    if (knote_ident(knote) < 1 || knote_ident(knote) > LAST_SIGNAL)
        return refuse(queue, EINVAL, "no such signal");
    int number = (int)knote_ident(knote);
    if (number == SIGKILL || number == SIGSTOP)
        return 0;

    bool is_first = skq_signals_watched == 0;
    int error = skq_disposition_watch(number);
    if (error != 0)
        return refuse(queue, error, "libc keeps that signal for itself");
    queue->signals |= signal_bit(number);
    watch->is_counted = true;
    if (is_first)
        skq_waits_leave_epoll();

    /* What is pending already was sent before the add. */
    skq_tally_pending(signal_bit(number));
    watch->cleared = skq_tally_count(number);
    error = skq_tie_knote(skq_tally_ties(number), queue, knote, NO_SET);
    if (error == 0)
        error = watch_blocked(queue, queue->signals);
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static enum verdict signal_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct signal_watch *watch = watch_of(knote);

    (void)queue;
    if (watch->is_counted)
        watch->evaluated = skq_tally_count((int)knote_ident(knote));
    report->data = (int64_t)(watch->evaluated - watch->cleared);
    return report->data > 0 ? VERDICT_READY : VERDICT_QUIET;
}

static void signal_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    (void)queue;
    (void)clears;
    watch_of(knote)->cleared = watch_of(knote)->evaluated;
}

static void signal_detach(struct queue *queue, struct knote *knote)
{
    uint64_t bit = watch_of(knote)->is_counted ? signal_bit((int)knote_ident(knote)) : 0;

    /* A queue that has been shut down has let go of all its signals. */
    if (!(queue->signals & bit))
        return;
    queue->signals &= ~bit;
    if (source_is_open(queue, SOURCE_SIGNALFD))
        watch_blocked(queue, queue->signals);
    skq_dispositions_unwatch(bit);
}

const struct filter skq_signal_filter = {
    .size = sizeof(struct signal_watch),
    .implied_flags = EV_CLEAR,
    .attach = signal_attach,
    .modify = skq_filter_only_review,
    .evaluate = signal_evaluate,
    .delivered = signal_delivered,
    .detach = signal_detach,
};
