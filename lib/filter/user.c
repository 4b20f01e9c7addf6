/* EVFILT_USER: events that the program triggers itself. They are memory and nothing else. */
#include "core/change.h"
#include "core/knote.h"

struct user {
    struct knote knote;
    uint32_t bits;
    bool triggered;
};

static struct user *user_of(struct knote *knote)
{
    return (struct user *)knote;
}

static int apply_fflags(struct queue *queue, struct knote *knote)
{
    struct user *user = user_of(knote);
    uint32_t bits = knote->fflags & NOTE_FFLAGSMASK;

    switch (knote->fflags & NOTE_FFCTRLMASK) {
    case NOTE_FFAND:
        user->bits &= bits;
        break;
    case NOTE_FFOR:
        user->bits |= bits;
        break;
    case NOTE_FFCOPY:
        user->bits = bits;
        break;
    default:
        break;
    }
    if (knote->fflags & NOTE_TRIGGER)
        user->triggered = true;
    if (user->triggered)
        skq_knote_activate(queue, knote);
    else
        skq_knote_deactivate(knote);
    return 0;
}

/* The first add stores its bits whatever operation it names, as on every BSD. */
static int user_attach(struct queue *queue, struct knote *knote)
{
    user_of(knote)->bits = knote->fflags & NOTE_FFLAGSMASK;
    return apply_fflags(queue, knote);
}

static int user_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    /* In a later change, EV_CLEAR is this filter's way to take a trigger back. */
    if (change->flags & EV_CLEAR)
        user_of(knote)->triggered = false;
    return apply_fflags(queue, knote);
}

static enum verdict user_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    (void)queue;
    report->fflags = user_of(knote)->bits;
    report->data = knote->data;
    return user_of(knote)->triggered ? VERDICT_READY : VERDICT_QUIET;
}

static void user_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    (void)queue;
    (void)report;
    if (knote_clears(knote))
        user_of(knote)->triggered = false;
}

const struct filter skq_user_filter = {
    .size = sizeof(struct user),
    .attach = user_attach,
    .modify = user_modify,
    .evaluate = user_evaluate,
    .delivered = user_delivered,
};
