/* EVFILT_PROCDESC: the exit of the process behind one of the program's own pidfds. */
#include "base/sys.h"
#include "core/change.h"
#include "epoll/entry.h"
#include "epoll/report.h"
#include "filter/exit_status.h"

struct procdesc {
    struct entry entry;
    uint32_t mask; /* the notes asked for, as they were at the exit once that has been seen */
    int status;
    bool has_exited;
};

static struct procdesc *procdesc_of(struct knote *knote)
{
    return (struct procdesc *)knote;
}

/* As skq_poll(). The status is read at the first chance, as reaping may take it away. */
static int poll_procdesc(struct queue *queue, struct procdesc *procdesc)
{
    int pidfd = knote_fd(&procdesc->entry.knote);

    if (procdesc->has_exited)
        return EPOLLIN;
    int state = skq_poll(queue, pidfd, EPOLLIN);
    if (state > 0 && (state & EPOLLIN)) {
        procdesc->has_exited = true;
        procdesc->status = skq_exit_status(pidfd);
    }
    return state;
}

static int procdesc_attach(struct queue *queue, struct knote *knote)
{
    struct procdesc *procdesc = procdesc_of(knote);

    /* Its other errors are about the process, which we need not be allowed to signal. */
    if (sys_pidfd_probe(knote_fd(knote)) < 0 && (errno == EBADF || errno == ENOSYS))
        return errno == EBADF ? refuse(queue, EINVAL, "not a pidfd") : ENOSYS;
    if (knote->fflags & (NOTE_FORK | NOTE_EXEC | NOTE_TRACK))
        return refuse(queue, EINVAL, "EVFILT_PROCDESC has only NOTE_EXIT");
    procdesc->mask = knote->fflags & EXIT_NOTES;
    poll_procdesc(queue, procdesc);
    if (procdesc->has_exited && procdesc->mask == 0)
        return refuse(queue, ESRCH, "the process has exited");

    procdesc->entry.interest = EPOLLIN;
    int error = skq_entry_attach(queue, &procdesc->entry, SET_PROCDESC);
    /* A directory in /proc takes signals too, but cannot be polled. */
    return error == EPERM ? refuse(queue, EINVAL, "not a pidfd") : error;
}

static int procdesc_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    struct procdesc *procdesc = procdesc_of(knote);
    int error = skq_entry_arm(queue, &procdesc->entry);

    (void)change;
    if (error != 0)
        return error;
    poll_procdesc(queue, procdesc);
    if (!procdesc->has_exited)
        procdesc->mask = knote->fflags & EXIT_NOTES;
    return 0;
}

static enum verdict procdesc_evaluate(struct queue *queue, struct knote *knote,
                                      struct report *report)
{
    struct procdesc *procdesc = procdesc_of(knote);

    if (poll_procdesc(queue, procdesc) < 0)
        return VERDICT_RECHECK;
    /* If it was a stale entry that reported, a new token exposes that. */
    if (!procdesc->has_exited)
        return skq_entry_arm(queue, &procdesc->entry) == ESTALE ? VERDICT_GONE : VERDICT_QUIET;
    if (procdesc->mask == 0) {
        skq_entry_remove(queue, &procdesc->entry);
        return VERDICT_GONE;
    }
    *report = (struct report){
        .data = procdesc->status, .fflags = procdesc->mask, .flags = EV_EOF | EV_ONESHOT};
    return VERDICT_READY;
}

const struct filter skq_procdesc_filter = {
    .size = sizeof(struct procdesc),
    .ident_is_descriptor = true,
    .attach = procdesc_attach,
    .modify = procdesc_modify,
    .evaluate = procdesc_evaluate,
    .verify = skq_entry_verify,
    /* A process exits once, so there is no next add to keep the entry for. */
    .park = skq_entry_never_park,
    .detach = skq_entry_detach,
};
