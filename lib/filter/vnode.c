/* EVFILT_VNODE: changes to a file or directory. */
#include "base/sys.h"
#include "core/recheck.h"
#include "filter/identity.h"
#include "filter/kind.h"
#include "filter/notes.h"
#include "source/mounts.h"

enum { NOTES_OF_USE = NOTE_OPEN | NOTE_READ | NOTE_CLOSE | NOTE_CLOSE_WRITE };

struct vnode {
    struct knote knote;
    struct identity identity;
    struct watcher self;
    struct watcher parent; /* only it learns that an open directory has been removed */
    struct mount_watcher mounts;
    struct snapshot snapshot;
    uint32_t mask; /* under which the events so far are judged */
    uint32_t notes;
    bool is_unmounted;
    bool has_moved_on; /* while `parent` was being set, which may therefore be the wrong one */
    bool awaits_tick;  /* see delay_for_tick() */
};

static struct vnode *vnode_of(struct knote *knote)
{
    return (struct vnode *)knote;
}

static bool needs_parent(const struct vnode *vnode)
{
    return S_ISDIR(vnode->snapshot.mode) && (vnode->mask & NOTE_DELETE) &&
           !vnode->snapshot.name.is_gone;
}

static bool needs_recheck(const struct vnode *vnode)
{
    return watcher_polls(&vnode->self) ||
           (needs_parent(vnode) && (vnode->parent.watch == NULL || vnode->has_moved_on));
}

/* If the parent cannot be watched, evaluation asks to be repeated instead. */
static void follow_parent(struct queue *queue, struct vnode *vnode)
{
    if (!needs_parent(vnode) || watcher_polls(&vnode->self) ||
        skq_inotify_watch(queue, &vnode->parent, &vnode->knote, INODE_RMDIR, true) != 0)
        skq_inotify_unwatch(queue, &vnode->parent);
}

/* Changing a watch drains inotify, which may bring the next move. */
static void follow_move(struct queue *queue, struct vnode *vnode)
{
    const uint32_t moves = INODE_MOVE | INODE_OVERFLOW;
    const uint32_t events = vnode->self.events;

    if (!(events & moves) && !vnode->has_moved_on)
        return;
    vnode->self.events = 0;
    follow_parent(queue, vnode);
    vnode->has_moved_on = (vnode->self.events & moves) != 0;
    vnode->self.events |= events;
}

static bool needs_name(uint32_t mask, const struct stat *status)
{
    return (mask & (NOTE_DELETE | NOTE_RENAME | NOTE_LINK)) && status->st_nlink != 0;
}

static int take_snapshot(struct queue *queue, struct vnode *vnode, struct snapshot *now)
{
    const uint32_t events = vnode->self.events | vnode->parent.events;
    int fd = knote_fd(&vnode->knote);
    struct file_name name = vnode->snapshot.name;
    struct stat status;
    int error = skq_identity_stat(&vnode->identity, fd, &status);

    if (error != 0)
        return error;
    if (needs_name(vnode->mask, &status) && !name.is_gone) {
        if (events & (INODE_ATTRIB | INODE_RMDIR))
            name = skq_name_settled(queue, fd, &status);
        else if ((events & (INODE_MOVE | INODE_OVERFLOW)) || needs_recheck(vnode))
            name = skq_name_of(queue, fd, &status);
        /* If it went after the fstat(), the next look would count the same unlink() again. */
        if (name.is_gone)
            error = skq_identity_stat(&vnode->identity, fd, &status);
    }
    *now = skq_snapshot_of(&status, name);
    return error;
}

/* Before Linux 6.13, all changes within one tick of the kernel's clock get the same time. */
static bool is_in_this_tick(struct timespec time)
{
    return time_from_timespec(&time) - skq_clock_read_as_program(CLOCK_REALTIME_COARSE) <
           20 * MILLISECOND;
}

/* A write sets the time of change first, and until it has set the other it looks like a rename. */
static bool is_in_mid_write(const struct vnode *vnode, const struct snapshot *now)
{
    int fd = knote_fd(&vnode->knote);
    struct stat status;

    if (!skq_snapshot_follows_attrib(now))
        return false;
    if (is_in_this_tick(now->changed))
        return true;
    if (!times_differ(now->changed, vnode->snapshot.changed))
        return false;
    /* The writer may be held up. This fails, but most file systems first wait for its lock. */
    if (S_ISREG(now->mode))
        sys_seek(fd, INT64_MAX, SEEK_DATA);
    return fstat(fd, &status) == 0 && times_differ(status.st_mtim, now->modified);
}

/* Turns the events so far into notes. */
static int update_notes(struct queue *queue, struct vnode *vnode)
{
    struct snapshot now;

    skq_inotify_update(queue, &vnode->self);
    /* Before the fstat(), or the directory could be removed between the two. */
    follow_move(queue, vnode);
    int error = take_snapshot(queue, vnode, &now);
    if (error != 0)
        return error;
    if (watcher_polls(&vnode->self) && is_in_mid_write(vnode, &now))
        return 0;
    vnode->notes |= skq_notes_raise(vnode->mask, vnode->self.events, &vnode->snapshot, &now);
    vnode->self.events = 0;
    vnode->parent.events = 0;
    return 0;
}

/*
 * Polling cannot see a second change with the time of the first. So the event waits for the tick to
 * end, and then stands for both.
 */
static bool delay_for_tick(struct queue *queue, struct vnode *vnode, uint32_t old_notes)
{
    if (old_notes == 0 && vnode->notes != 0 && watcher_polls(&vnode->self)) {
        skq_recheck_cancel(queue, &vnode->knote);
        vnode->awaits_tick = true;
    }
    vnode->awaits_tick = vnode->awaits_tick && is_in_this_tick(vnode->snapshot.changed);
    return vnode->awaits_tick;
}

static enum verdict vnode_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct vnode *vnode = vnode_of(knote);
    uint32_t old_notes = vnode->notes;
    /* Polling keeps to its deadlines, so that a busy kqueue does not pay for it at every call. */
    bool is_early = watcher_polls(&vnode->self) && knote->deadline != 0;
    int error = vnode->awaits_tick || is_early ? 0 : update_notes(queue, vnode);

    if (error == ESTALE)
        return VERDICT_GONE;
    if (delay_for_tick(queue, vnode, old_notes))
        return VERDICT_RECHECK;
    report->fflags = vnode->notes;
    report->flags = vnode->is_unmounted ? EV_EOF : 0;
    if (vnode->notes != 0 || vnode->is_unmounted)
        return VERDICT_READY;
    return error != 0 || needs_recheck(vnode) ? VERDICT_RECHECK : VERDICT_QUIET;
}

/* Goes on under the knote's fflags. `status` predates the watch, so nothing is missed. */
static int watch_for_notes(struct queue *queue, struct vnode *vnode, const struct stat *status)
{
    struct knote *knote = &vnode->knote;
    uint32_t wanted = skq_notes_need(knote->fflags, status->st_mode);
    struct file_name name = needs_name(knote->fflags, status)
                                ? skq_name_of(queue, knote_fd(knote), status)
                                : (struct file_name){0};
    /* These leave no trace for fstat() to find. */
    int error = knote->fflags & NOTES_OF_USE
                    ? skq_inotify_watch(queue, &vnode->self, knote, wanted, false)
                    : skq_inotify_watch_or_poll(queue, &vnode->self, knote, wanted);

    if (error != 0)
        return error;
    skq_snapshot_renew(&vnode->snapshot, vnode->mask, skq_snapshot_of(status, name));
    vnode->mask = knote->fflags;
    follow_parent(queue, vnode);
    return 0;
}

static bool is_watchable(int fd, const struct stat *status)
{
    if (S_ISFIFO(status->st_mode))
        return !skq_is_anonymous_pipe(fd);
    if (S_ISREG(status->st_mode))
        return !skq_is_memfd(fd, status);
    return S_ISDIR(status->st_mode) || S_ISLNK(status->st_mode);
}

static void vnode_unmounted(struct queue *queue, struct mount_watcher *watcher, uint32_t notes)
{
    struct vnode *vnode = CONTAINER_OF(watcher, struct vnode, mounts);

    (void)notes;
    vnode->is_unmounted = true;
    vnode->notes |= vnode->mask & NOTE_REVOKE;
    skq_knote_activate(queue, &vnode->knote);
}

static int vnode_attach(struct queue *queue, struct knote *knote)
{
    struct vnode *vnode = vnode_of(knote);
    struct stat status;
    int error = skq_knote_subscribe_to_close(queue, knote, NULL);

    if (error == 0)
        error = skq_identity_learn(&vnode->identity, knote_fd(knote), &status);
    if (error != 0)
        return error;
    if (!is_watchable(knote_fd(knote), &status))
        return refuse(queue, EINVAL, "not a file, directory, FIFO or symbolic link");

    error = watch_for_notes(queue, vnode, &status);
    /* A file stays usable when its file system is detached, so it can do without this watch. */
    if (error == 0 &&
        skq_mounts_watch(queue, &vnode->mounts, knote_fd(knote), vnode_unmounted) == ENOMEM)
        return ENOMEM;
    if (error == 0 && (needs_parent(vnode) || needs_recheck(vnode)))
        skq_knote_review(queue, knote);
    return error;
}

static int vnode_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    struct vnode *vnode = vnode_of(knote);
    struct stat status;

    (void)change;
    skq_inotify_drain(queue);
    int error = update_notes(queue, vnode);
    if (error == 0 && knote->fflags != vnode->mask) {
        error = skq_identity_stat(&vnode->identity, knote_fd(knote), &status);
        if (error == 0)
            error = watch_for_notes(queue, vnode, &status);
    }
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static void vnode_delivered(struct queue *queue, struct knote *knote, const struct report *report)
{
    struct vnode *vnode = vnode_of(knote);

    (void)report;
    if (!knote_clears(knote))
        return;
    vnode->notes = 0;
    vnode->is_unmounted = false;
    if (needs_recheck(vnode))
        skq_knote_review(queue, knote);
}

static void vnode_detach(struct queue *queue, struct knote *knote)
{
    skq_inotify_unwatch(queue, &vnode_of(knote)->self);
    skq_inotify_unwatch(queue, &vnode_of(knote)->parent);
    skq_mounts_unwatch(queue, &vnode_of(knote)->mounts);
}

static bool vnode_verify(struct queue *queue, struct knote *knote)
{
    (void)queue;
    return identity_holds(&vnode_of(knote)->identity, knote_fd(knote));
}

const struct filter skq_vnode_filter = {
    .size = sizeof(struct vnode),
    .attach = vnode_attach,
    .modify = vnode_modify,
    .evaluate = vnode_evaluate,
    .delivered = vnode_delivered,
    .detach = vnode_detach,
    .ident_is_descriptor = true,
    .verify = vnode_verify,
};
