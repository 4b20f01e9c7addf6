/* EVFILT_READ and EVFILT_WRITE on what epoll refuses: files, directories and simple devices. */
#include "filter/file.h"

#include "filter/identity.h"
#include "filter/inode.h"

#include <sys/sysmacros.h>
#include <unistd.h>

struct file {
    struct knote knote;
    struct identity identity;
    struct listener listener;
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

enum verdict skq_file_unread(const struct knote *knote, struct report *report)
{
    struct stat status;
    off_t offset = lseek(knote_fd(knote), 0, SEEK_CUR);

    if (fstat(knote_fd(knote), &status) < 0)
        return errno == EBADF ? VERDICT_GONE : VERDICT_LATER;
    report->data = status.st_size - (offset > 0 ? offset : 0);
    return report->data != 0 ? VERDICT_READY : judge_end_of_file(knote, report);
}

static enum verdict file_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    const struct file *file = file_of(knote);

    (void)queue;
    if (knote->id == EVFILT_WRITE)
        return VERDICT_READY;
    if (file->has_size)
        return skq_file_unread(knote, report);
    return file->is_null_device ? judge_end_of_file(knote, report) : VERDICT_READY;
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
    if (file->has_size && (knote->id == EVFILT_READ || (knote->flags & EV_CLEAR))) {
        uint32_t wanted = S_ISDIR(status.st_mode) ? HEARD_OF_ENTRIES : HEARD_MODIFY;
        error = skq_inode_listen(queue, &file->listener, knote, wanted, false);
    }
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
    .detach = file_detach,
    .is_current = file_is_current,
};
