/* EVFILT_READ and EVFILT_WRITE on what epoll refuses: files, directories and simple devices. */
#include "filter/file.h"

#include "filter/identity.h"
#include "filter/inode.h"
#include "filter/kind.h"

#include <sys/sysmacros.h>
#include <unistd.h>

struct file {
    struct knote knote;
    struct identity identity;
    struct listener listener;
    struct edge edge;
    bool is_unwatched; /* inotify is no help with it */
    bool has_size;
    bool is_null_device;
};

static struct file *file_of(struct knote *knote)
{
    return (struct file *)knote;
}

static enum verdict judge_end_of_file(const struct knote *knote, struct report *report)
{
    report->fflags = knote->fflags & NOTE_EOF;
    return knote->fflags & (NOTE_FILE_POLL | NOTE_EOF) ? VERDICT_READY : VERDICT_QUIET;
}

static enum verdict judge_size(const struct knote *knote, off_t size, struct report *report)
{
    off_t offset = lseek(knote_fd(knote), 0, SEEK_CUR);

    report->data = size - (offset > 0 ? offset : 0);
    return report->data != 0 ? VERDICT_READY : judge_end_of_file(knote, report);
}

static enum verdict judge_unwatched(const struct knote *knote, struct edge *edge, off_t size,
                                    struct report *report)
{
    edge->seen = (uint64_t)size;
    if (edge->seen == edge->passed || judge_size(knote, size, report) != VERDICT_READY)
        return VERDICT_LATER;
    return VERDICT_READY;
}

enum verdict skq_file_unread_unwatched(const struct knote *knote, struct edge *edge,
                                       struct report *report)
{
    struct stat status;

    if (fstat(knote_fd(knote), &status) < 0)
        return errno == EBADF ? VERDICT_GONE : VERDICT_LATER;
    return judge_unwatched(knote, edge, status.st_size, report);
}

static enum verdict file_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct file *file = file_of(knote);
    struct stat status;
    int deaf = inode_keep_listening(queue, &file->listener);
    int error = skq_identity_stat(&file->identity, knote_fd(knote), &status);

    if (error == 0)
        error = deaf;
    if (error != 0)
        return error == ESTALE ? VERDICT_GONE : VERDICT_LATER;
    if (knote->id == EVFILT_WRITE)
        return VERDICT_READY;
    if (file->is_unwatched)
        return judge_unwatched(knote, &file->edge, status.st_size, report);
    if (file->has_size)
        return judge_size(knote, status.st_size, report);
    return file->is_null_device ? judge_end_of_file(knote, report) : VERDICT_READY;
}

static int watch(struct queue *queue, struct file *file, const struct stat *status)
{
    uint32_t wanted = S_ISDIR(status->st_mode) ? HEARD_OF_ENTRIES : HEARD_MODIFY;
    int error = EOPNOTSUPP;

    if (!skq_is_memfd(knote_fd(&file->knote), status))
        error = skq_inode_listen(queue, &file->listener, &file->knote, wanted, false);
    /* A daemon that has dropped privileges, or /proc, can still read what it has open. */
    file->is_unwatched = error == EACCES || error == EOPNOTSUPP;
    file->edge.passed = EDGE_NONE;
    return file->is_unwatched ? 0 : error;
}

static void file_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    struct file *file = file_of(knote);

    if (!clears || !file->is_unwatched || knote->id != EVFILT_READ)
        return;
    file->edge.passed = file->edge.seen;
    skq_knote_review(queue, knote);
}

static int file_attach(struct queue *queue, struct knote *knote)
{
    struct file *file = file_of(knote);
    struct stat status;
    int error = skq_knote_tie_to_descriptor(queue, knote, NO_SET);

    if (error == 0)
        error = skq_identity_learn(&file->identity, knote_fd(knote), &status);
    if (error != 0)
        return error;
    file->has_size = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    file->is_null_device = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);

    /* A level WRITE never leaves the ready list, so nothing has to wake it. */
    if (file->has_size && (knote->id == EVFILT_READ || (knote->flags & EV_CLEAR)))
        error = watch(queue, file, &status);
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static bool file_is_current(struct queue *queue, struct knote *knote)
{
    (void)queue;
    return identity_holds(&file_of(knote)->identity, knote_fd(knote));
}

static int file_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    (void)change;
    if (!file_is_current(queue, knote))
        return ESTALE;
    file_of(knote)->edge.passed = EDGE_NONE;
    skq_knote_review(queue, knote);
    return 0;
}

static void file_detach(struct queue *queue, struct knote *knote)
{
    skq_inode_stop_listening(queue, &file_of(knote)->listener);
}

const struct filter skq_file_filter = {
    .size = sizeof(struct file),
    .attach = file_attach,
    .modify = file_modify,
    .evaluate = file_evaluate,
    .delivered = file_delivered,
    .detach = file_detach,
    .is_current = file_is_current,
};
