/* EVFILT_VNODE: changes to a file or directory. */
#include "filter/identity.h"
#include "filter/kind.h"
#include "filter/mounts.h"
#include "filter/notes.h"
#include "procfs.h"

struct vnode {
    struct knote knote;
    struct identity identity;
    struct listener self;
    struct listener parent; /* only it hears that an open directory has been removed */
    struct snapshot snapshot;
    uint64_t path_hash; /* to find a rename after an overflow */
    uint32_t mask;      /* under which what has been heard so far is judged */
    uint32_t notes;
    bool is_unmounted;
    bool counts_links; /* st_nlink has been seen to drop */
};

static struct vnode *vnode_of(struct knote *knote)
{
    return (struct vnode *)knote;
}

static uint64_t hash_path(const struct vnode *vnode)
{
    char path[PATH_MAX];
    uint64_t hash = 0;

    if (!(vnode->mask & NOTE_RENAME))
        return 0;
    skq_procfs_fd_target(knote_fd(&vnode->knote), path, sizeof(path));
    for (const char *at = path; *at != '\0'; at++)
        hash = hash_byte(hash, *at);
    return hash;
}

static bool needs_parent(const struct vnode *vnode)
{
    return S_ISDIR(vnode->snapshot.mode) && (vnode->mask & NOTE_DELETE) &&
           vnode->snapshot.links != 0;
}

static bool is_blind_to_removal(const struct vnode *vnode)
{
    return needs_parent(vnode) && vnode->parent.watch == NULL;
}

/* If the parent cannot be watched, evaluation asks to be repeated instead. */
static void follow_parent(struct queue *queue, struct vnode *vnode)
{
    if (!needs_parent(vnode) ||
        skq_inode_listen(queue, &vnode->parent, &vnode->knote, HEARD_RMDIR, true) != 0)
        skq_inode_stop_listening(queue, &vnode->parent);
}

/* fstat(), with the link count put right where the file system does not keep it. */
static int take_snapshot(struct vnode *vnode, struct snapshot *now)
{
    int fd = knote_fd(&vnode->knote);
    struct stat status;
    int error = skq_identity_stat(&vnode->identity, fd, &status);

    if (error != 0)
        return error;
    *now = skq_snapshot_of(&status);
    vnode->counts_links |= S_ISREG(now->mode) && now->links < vnode->snapshot.links;
    bool may_be_deleted = (vnode->self.heard & (HEARD_ATTRIB | HEARD_OVERFLOW)) ||
                          vnode->parent.heard != 0 || vnode->snapshot.links == 0;
    if (now->links != 0 && may_be_deleted && !vnode->counts_links &&
        skq_is_deleted_from_overlay(fd))
        now->links = 0;
    return 0;
}

/* Turns what has been heard into notes. */
static int update(struct queue *queue, struct vnode *vnode)
{
    struct snapshot now;

    /* Before the fstat(), or the directory could be removed between the two. */
    if (vnode->self.heard & (HEARD_MOVE | HEARD_OVERFLOW))
        follow_parent(queue, vnode);
    int deaf = inode_keep_listening(queue, &vnode->self);
    int error = take_snapshot(vnode, &now);
    if (error != 0)
        return error;
    uint32_t heard = vnode->self.heard;
    vnode->self.heard = 0;
    vnode->parent.heard = 0;
    if (heard & HEARD_OVERFLOW)
        heard |=
            skq_notes_infer_heard(&vnode->snapshot, &now, hash_path(vnode) != vnode->path_hash);
    if (heard & HEARD_MOVE)
        vnode->path_hash = hash_path(vnode);
    vnode->notes |= skq_notes_raise(vnode->mask, heard, &vnode->snapshot, &now);
    return deaf;
}

static enum verdict vnode_evaluate(struct queue *queue, struct knote *knote, struct report *report)
{
    struct vnode *vnode = vnode_of(knote);
    int error = update(queue, vnode);

    if (error == ESTALE)
        return VERDICT_GONE;
    report->fflags = vnode->notes;
    report->flags = vnode->is_unmounted ? EV_EOF : 0;
    if (vnode->notes != 0 || vnode->is_unmounted)
        return VERDICT_READY;
    return error != 0 || is_blind_to_removal(vnode) ? VERDICT_LATER : VERDICT_QUIET;
}

/* Starts afresh under the knote's fflags. `now` is from before the watch, so nothing is missed. */
static int listen_for_notes(struct queue *queue, struct vnode *vnode, struct snapshot now)
{
    struct knote *knote = &vnode->knote;
    uint32_t wanted = skq_notes_need(knote->fflags, now.mode);
    int error = skq_inode_listen(queue, &vnode->self, knote, wanted, false);

    if (error != 0)
        return error;
    vnode->snapshot = now;
    vnode->mask = knote->fflags;
    vnode->path_hash = hash_path(vnode);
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

static int vnode_attach(struct queue *queue, struct knote *knote)
{
    struct vnode *vnode = vnode_of(knote);
    struct stat status;
    int error = skq_knote_tie_to_descriptor(queue, knote, NO_SET);

    if (error == 0)
        error = skq_identity_learn(&vnode->identity, knote_fd(knote), &status);
    if (error != 0)
        return error;
    if (!is_watchable(knote_fd(knote), &status))
        return refuse(queue, EINVAL, "not a file, directory, FIFO or symbolic link");

    error = skq_mounts_open(queue);
    if (error == 0)
        error = listen_for_notes(queue, vnode, skq_snapshot_of(&status));
    if (error == 0 && needs_parent(vnode))
        skq_knote_review(queue, knote);
    return error;
}

static int vnode_modify(struct queue *queue, struct knote *knote, const struct change *change)
{
    struct vnode *vnode = vnode_of(knote);
    struct snapshot now;

    (void)change;
    skq_inodes_drain(queue);
    int error = update(queue, vnode);
    if (error == 0 && knote->fflags != vnode->mask) {
        error = take_snapshot(vnode, &now);
        if (error == 0)
            error = listen_for_notes(queue, vnode, now);
    }
    if (error == 0)
        skq_knote_review(queue, knote);
    return error;
}

static void vnode_delivered(struct queue *queue, struct knote *knote, bool clears)
{
    struct vnode *vnode = vnode_of(knote);

    if (!clears)
        return;
    vnode->notes = 0;
    vnode->is_unmounted = false;
    if (is_blind_to_removal(vnode))
        skq_knote_review(queue, knote);
}

void skq_vnodes_hear_unmount(struct queue *queue, const struct mount_list *gone)
{
    TABLE_EACH (node, knotes_of_filter(queue, EVFILT_VNODE)) {
        struct vnode *vnode = vnode_of(knote_of_node(node));
        uint64_t mount;

        if (skq_procfs_fd_field(knote_fd(&vnode->knote), "mnt_id:", 10, &mount) != 0 ||
            !skq_mount_list_has(gone, mount))
            continue;
        vnode->is_unmounted = true;
        vnode->notes |= vnode->mask & NOTE_REVOKE;
        knote_activate(queue, &vnode->knote);
    }
}

static void vnode_detach(struct queue *queue, struct knote *knote)
{
    skq_inode_stop_listening(queue, &vnode_of(knote)->self);
    skq_inode_stop_listening(queue, &vnode_of(knote)->parent);
}

static bool vnode_is_current(struct queue *queue, struct knote *knote)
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
    .is_current = vnode_is_current,
};
