/* EVFILT_READ and EVFILT_WRITE on what epoll refuses: files, directories and simple devices. */
#include "filter/file.h"

#include "base/sys.h"
#include "core/recheck.h"
#include "filter/identity.h"
#include "filter/kind.h"
#include "source/inotify.h"

#include <sys/sysmacros.h>

struct position {
    int64_t size;
    int64_t offset;
    uint64_t modified;
};

struct file {
    struct knote knote;
    struct identity identity;
    struct watcher watcher;
    struct probe probe;       /* for a new offset that no override has seen */
    struct position seen;     /* at the last evaluation */
    struct position reported; /* at the last event under EV_CLEAR; the size is -1 for none */
    bool is_silent;           /* inotify would accept it, and miss changes */
    bool has_size;
    bool is_null_device;
};

static struct file *file_of(struct knote *knote)
{
    return (struct file *)knote;
}

static enum verdict evaluate_end_of_file(const struct knote *knote, struct report *report)
{
    report->fflags = knote->fflags & NOTE_EOF;
    return knote->polls || (knote->fflags & (NOTE_FILE_POLL | NOTE_EOF)) ? VERDICT_READY
                                                                         : VERDICT_QUIET;
}

static enum verdict evaluate_position(const struct file *file, struct report *report)
{
    if (file->knote.id == EVFILT_WRITE)
        return VERDICT_READY;
    if (!file->has_size && !file->is_null_device)
        return VERDICT_READY;
    report->data = file->seen.size - (file->seen.offset > 0 ? file->seen.offset : 0);
    return report->data != 0 ? VERDICT_READY : evaluate_end_of_file(&file->knote, report);
}

static bool file_polls(const struct file *file)
{
    return file->is_silent || watcher_polls(&file->watcher);
}

/* Where inotify has given no edge for EV_CLEAR, a new position stands in for one. */
static bool lacks_edge(const struct file *file)
{
    return (file->is_silent || file->watcher.events == INODE_OVERFLOW) &&
           file->seen.size == file->reported.size && file->seen.offset == file->reported.offset &&
           file->seen.modified == file->reported.modified;
}

static enum verdict file_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct file *file = file_of(knote);
    struct stat status;

    skq_inotify_update(queue, &file->watcher);
    int error = skq_identity_stat(&file->identity, knote_fd(knote), &status);
    if (error != 0)
        return error == ESTALE ? VERDICT_GONE : VERDICT_RECHECK;

    bool has_offset = file->has_size && knote->id == EVFILT_READ;
    file->seen =
        (struct position){status.st_size, has_offset ? sys_seek(knote_fd(knote), 0, SEEK_CUR) : 0,
                          time_from_timespec(&status.st_mtim)};
    if (!lacks_edge(file) && evaluate_position(file, report) == VERDICT_READY)
        return VERDICT_READY;
    file->reported = file->seen;
    file->watcher.events = 0;
    return file_polls(file) ? VERDICT_RECHECK : VERDICT_QUIET;
}

static void probe_offset(struct queue *queue, struct probe *probe)
{
    struct file *file = CONTAINER_OF(probe, struct file, probe);
    struct knote *knote = &file->knote;

    if (!knote->queued && !knote->disabled &&
        sys_seek(knote_fd(knote), 0, SEEK_CUR) != file->seen.offset)
        skq_knote_activate(queue, knote);
}

static int watch_file(struct queue *queue, struct file *file, const struct stat *status)
{
    struct knote *knote = &file->knote;
    uint32_t wanted = S_ISDIR(status->st_mode) ? INODE_OF_ENTRIES : INODE_MODIFY;

    if (knote->id == EVFILT_READ) {
        file->probe.run = probe_offset;
        list_append(&queue->probes, &file->probe.link);
        /* A read that leaves bytes behind is an edge. */
        wanted |= knote_clears(knote) ? INODE_READ : 0;
    }
    /* A FUSE server can change a file behind the kernel. */
    file->is_silent = skq_is_memfd(knote_fd(knote), status) || skq_is_on_fuse(knote_fd(knote));
    return file->is_silent ? 0 : skq_inotify_watch_or_poll(queue, &file->watcher, knote, wanted);
}

static void file_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    struct file *file = file_of(knote);

    (void)report;
    if (!knote_clears(knote))
        return;
    file->reported = file->seen;
    file->watcher.events = 0;
    if (file_polls(file) && !knote->disabled)
        skq_recheck_later(queue, knote);
}

static int file_attach(struct queue *queue, struct knote *knote)
{
    struct file *file = file_of(knote);
    struct stat status;
    int error = skq_knote_subscribe_to_close(queue, knote, NULL);

    if (error == 0)
        error = skq_identity_learn(&file->identity, knote_fd(knote), &status);
    if (error != 0)
        return error;
    file->reported.size = -1;
    file->has_size = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    file->is_null_device = S_ISCHR(status.st_mode) && status.st_rdev == makedev(1, 3);

    /* A level WRITE never leaves the ready list, so nothing has to wake it. */
    if (file->has_size && (knote->id == EVFILT_READ || (knote->flags & EV_CLEAR)))
        error = watch_file(queue, file, &status);
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static bool file_verify(struct queue *queue, struct knote *knote)
{
    (void)queue;
    return identity_holds(&file_of(knote)->identity, knote_fd(knote));
}

static int file_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    (void)change;
    if (!file_verify(queue, knote))
        return ESTALE;
    file_of(knote)->reported.size = -1;
    skq_knote_review(queue, knote);
    return 0;
}

static void file_moved(struct queue *queue, struct knote *knote)
{
    if (knote->id != EVFILT_READ)
        return;
    file_of(knote)->reported.size = -1;
    skq_knote_activate(queue, knote);
}

static void file_detach(struct queue *queue, struct knote *knote)
{
    struct file *file = file_of(knote);

    if (file->probe.run != NULL)
        list_remove(&file->probe.link);
    skq_inotify_unwatch(queue, &file->watcher);
}

const struct filter skq_file_filter = {
    .size = sizeof(struct file),
    .attach = file_attach,
    .modify = file_modify,
    .evaluate = file_evaluate,
    .delivered = file_delivered,
    .moved = file_moved,
    .detach = file_detach,
    .ident_is_descriptor = true,
    .verify = file_verify,
};
