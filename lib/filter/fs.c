/* EVFILT_FS: mounts and unmounts. */
#include "filter/mounts.h"
#include "knote.h"

struct fs_watch {
    struct knote knote;
    uint32_t notes;
    bool is_listening;
};

static struct fs_watch *watch_of(struct knote *knote)
{
    return (struct fs_watch *)knote;
}

void skq_fs_hear(struct queue *queue, uint32_t notes)
{
    TABLE_EACH (node, knotes_of_filter(queue, EVFILT_FS)) {
        struct knote *knote = knote_of_node(node);
        uint32_t wanted = knote->fflags != 0 ? notes & knote->fflags : notes;

        if (wanted != 0 && watch_of(knote)->is_listening) {
            watch_of(knote)->notes |= wanted;
            knote_activate(queue, knote);
        }
    }
}

static int fs_attach(struct queue *queue, struct knote *knote)
{
    int error = skq_mounts_open(queue);

    watch_of(knote)->is_listening = true;
    return error;
}

static enum verdict fs_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    (void)queue;
    report->fflags = watch_of(knote)->notes;
    return report->fflags != 0 ? VERDICT_READY : VERDICT_QUIET;
}

static void fs_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    (void)queue;
    (void)clears;
    watch_of(knote)->notes = 0;
}

const struct filter skq_fs_filter = {
    .size = sizeof(struct fs_watch),
    .implied_flags = EV_CLEAR,
    .attach = fs_attach,
    .modify = skq_filter_only_review,
    .evaluate = fs_evaluate,
    .delivered = fs_delivered,
};
