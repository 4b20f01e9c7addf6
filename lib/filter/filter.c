#include "filter/filter.h"

#include "filter/connector.h"
#include "filter/inode.h"
#include "filter/mounts.h"

const struct filter *const skq_filters[KNOTE_TABLES] = {
    [-EVFILT_READ] = &skq_read_filter,         [-EVFILT_WRITE] = &skq_write_filter,
    [-EVFILT_VNODE] = &skq_vnode_filter,       [-EVFILT_PROC] = &skq_proc_filter,
    [-EVFILT_SIGNAL] = &skq_signal_filter,     [-EVFILT_TIMER] = &skq_timer_filter,
    [-EVFILT_PROCDESC] = &skq_procdesc_filter, [-EVFILT_FS] = &skq_fs_filter,
    [-EVFILT_USER] = &skq_user_filter,         [-EVFILT_EXCEPT] = &skq_except_filter,
};

int skq_filter_only_review(struct queue *queue, struct knote *knote, const struct change *change)
{
    (void)change;
    skq_knote_review(queue, knote);
    return 0;
}

void skq_filter_hear(struct queue *queue, enum source source, uint32_t key)
{
    switch (source) {
    case SOURCE_SIGNALFD:
        skq_signalfd_heard(queue);
        break;
    case SOURCE_INOTIFY:
        skq_inodes_drain(queue);
        break;
    case SOURCE_MOUNTS:
        skq_mounts_heard(queue);
        break;
    case SOURCE_CONNECTOR:
        skq_connector_drain(queue);
        break;
    case SOURCE_PROC:
        skq_pidfd_heard(queue, EVFILT_PROC, key);
        break;
    case SOURCE_PROCDESC:
        skq_pidfd_heard(queue, EVFILT_PROCDESC, key);
        break;
    default:
        break;
    }
}
