/* EVFILT_SIGNAL. The counting is process-wide, and a knote remembers how much it has reported. */
#include "core/knote.h"
#include "source/signal_count.h"
#include "source/signalfd.h"

struct signal_watch {
    struct knote knote;
    uint64_t cleared;   /* the count up to here has been reported */
    uint64_t evaluated; /* the count as the last evaluation saw it */
    bool is_counted;    /* false for the two that cannot be caught */
};

static struct signal_watch *signal_watch_of(struct knote *knote)
{
    return (struct signal_watch *)knote;
}

static int signal_attach(struct queue *queue, struct knote *knote)
{
    struct signal_watch *watch = signal_watch_of(knote);

    if (knote_ident(knote) < 1 || knote_ident(knote) > LAST_SIGNAL)
        return refuse(queue, EINVAL, "no such signal");
    int number = (int)knote_ident(knote);
    if (number == SIGKILL || number == SIGSTOP)
        return 0;

    watch->is_counted = true;
    int error = skq_signalfd_add(queue, number);
    watch->cleared = skq_signal_count(number);
    if (error == 0)
        error = skq_knote_subscribe(queue, knote, skq_signal_subscribers(number));
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static enum verdict signal_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct signal_watch *watch = signal_watch_of(knote);

    (void)queue;
    if (watch->is_counted)
        watch->evaluated = skq_signal_count((int)knote_ident(knote));
    report->data = (int64_t)(watch->evaluated - watch->cleared);
    return report->data > 0 ? VERDICT_READY : VERDICT_QUIET;
}

static void signal_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    (void)report;
    signal_watch_of(knote)->cleared = signal_watch_of(knote)->evaluated;
    skq_signalfd_reported(queue);
}

static void signal_detach(struct queue *queue, struct knote *knote)
{
    if (signal_watch_of(knote)->is_counted)
        skq_signalfd_remove(queue, (int)knote_ident(knote));
}

const struct filter skq_signal_filter = {
    .size = sizeof(struct signal_watch),
    .implied_flags = EV_CLEAR,
    .attach = signal_attach,
    .modify = skq_knote_review_change,
    .evaluate = signal_evaluate,
    .delivered = signal_delivered,
    .detach = signal_detach,
};
