/* EVFILT_FS: mounts and unmounts. */
#include "core/knote.h"
#include "source/mounts.h"

struct fs_watch {
    struct knote knote;
    struct mount_watcher watcher;
    uint32_t notes;
};

static struct fs_watch *fs_watch_of(struct knote *knote)
{
    return (struct fs_watch *)knote;
}

static void fs_mounts_changed(struct queue *queue, struct mount_watcher *watcher, uint32_t notes)
{
    struct fs_watch *watch = CONTAINER_OF(watcher, struct fs_watch, watcher);
    uint32_t wanted = watch->knote.fflags != 0 ? notes & watch->knote.fflags : notes;

    watch->notes |= wanted;
    if (wanted != 0)
        skq_knote_activate(queue, &watch->knote);
}

static int fs_attach(struct queue *queue, struct knote *knote)
{
    return skq_mounts_watch(queue, &fs_watch_of(knote)->watcher, ALL_MOUNTS, fs_mounts_changed);
}

static enum verdict fs_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    (void)queue;
    report->fflags = fs_watch_of(knote)->notes;
    return report->fflags != 0 ? VERDICT_READY : VERDICT_QUIET;
}

static void fs_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    (void)queue;
    fs_watch_of(knote)->notes &= ~report->fflags;
}

static void fs_detach(struct queue *queue, struct knote *knote)
{
    skq_mounts_unwatch(queue, &fs_watch_of(knote)->watcher);
}

const struct filter skq_fs_filter = {
    .size = sizeof(struct fs_watch),
    .implied_flags = EV_CLEAR,
    .attach = fs_attach,
    .modify = skq_knote_review_change,
    .evaluate = fs_evaluate,
    .delivered = fs_delivered,
    .detach = fs_detach,
};
