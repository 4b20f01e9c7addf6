/* EVFILT_EXCEPT: urgent data on a socket, and whatever else Linux reports as POLLPRI. */
#include "base/sys.h"
#include "filter/descriptor.h"

static enum verdict evaluate_urgent(struct evaluation *evaluation)
{
    if (!(evaluation->state & EPOLLPRI) || !(evaluation->descriptor->entry.knote.fflags & NOTE_OOB))
        return VERDICT_QUIET;

    /* The count stops at the urgent mark. */
    int count = unread_bytes(evaluation->fd);
    evaluation->report->data = count > 0 ? count : 0;
    evaluation->report->fflags = NOTE_OOB;
    return VERDICT_READY;
}

static enum verdict except_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    return skq_descriptor_evaluate(queue, knote, report, evaluate_urgent);
}

static int except_attach(struct queue *queue, struct knote *knote)
{
    int error = skq_descriptor_attach(queue, knote, SET_EXCEPT, EPOLLPRI);
    return error == EPERM ? refuse(queue, EINVAL, "a file has no exceptional conditions") : error;
}

const struct filter skq_except_filter = {
    DESCRIPTOR_OPERATIONS,
    .attach = except_attach,
    .evaluate = except_evaluate,
};
