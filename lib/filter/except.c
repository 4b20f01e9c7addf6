/* EVFILT_EXCEPT: urgent data on a socket, and whatever else Linux reports as POLLPRI. */
#include "filter/descriptor.h"

static enum verdict judge(struct descriptor *descriptor, uint32_t *state, struct report *report)
{
    if (!(*state & EPOLLPRI) || !(descriptor->entry.knote.fflags & NOTE_OOB))
        return VERDICT_QUIET;

    /* The count stops at the urgent mark. */
    int count = unread_bytes(descriptor_fd(descriptor));
    report->data = count > 0 ? count : 0;
    report->fflags = NOTE_OOB;
    return VERDICT_READY;
}

static enum verdict except_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    return skq_descriptor_evaluate(queue, descriptor_of(knote), judge, report);
}

static int except_attach(struct queue *queue, struct knote *knote)
{
    int error = skq_set_open_except(queue);

    if (error == 0)
        error = skq_descriptor_attach(queue, knote, EPOLLPRI);
    return error == EPERM ? refuse(queue, EINVAL, "a file has no exceptional conditions") : error;
}

const struct filter skq_except_filter = {
    DESCRIPTOR_OPERATIONS,
    .attach = except_attach,
    .evaluate = except_evaluate,
};
