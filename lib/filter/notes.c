/* EVFILT_VNODE's notes for each operation on a file. */
#include "filter/notes.h"

#include "base/clock.h"

/* One operation raises its notes as a group, and all are reported if any was asked for. */
static uint32_t note_group(uint32_t mask, bool happened, uint32_t notes)
{
    return happened && (mask & notes) ? notes & (mask | ~(uint32_t)NOTE_TRUNCATE) : 0;
}

static bool permissions_differ(const struct snapshot *a, const struct snapshot *b)
{
    return a->mode != b->mode || a->owner != b->owner || a->group != b->group;
}

/* A write moves the time forward, and no further than the present. */
static bool time_was_set(const struct snapshot *before, const struct snapshot *now)
{
    return times_differ(now->modified, before->modified) &&
           (now->modified.tv_sec < before->modified.tv_sec ||
            now->modified.tv_sec - 1 > now->changed.tv_sec);
}

static bool name_went(const struct snapshot *before, const struct snapshot *now)
{
    return now->name.is_gone && !before->name.is_gone;
}

struct snapshot skq_snapshot_of(const struct stat *status, struct file_name name)
{
    name.is_gone |= status->st_nlink == 0;
    return (struct snapshot){
        status->st_ino, status->st_size, status->st_nlink, status->st_mode, status->st_uid,
        status->st_gid, status->st_atim, status->st_mtim,  status->st_ctim, name};
}

bool skq_snapshot_follows_attrib(const struct snapshot *snapshot)
{
    return times_differ(snapshot->changed, snapshot->modified);
}

uint32_t skq_notes_need(uint32_t mask, mode_t mode)
{
    static const struct {
        uint32_t notes;
        uint32_t events;
    } needs[] = {
        {NOTE_ATTRIB | NOTE_LINK | NOTE_DELETE, INODE_ATTRIB},
        {NOTE_RENAME, INODE_MOVE},
        {NOTE_OPEN, INODE_OPEN},
        {NOTE_READ, INODE_READ},
        {NOTE_CLOSE, INODE_CLOSE},
        {NOTE_CLOSE_WRITE, INODE_CLOSE_WRITE},
    };
    uint32_t events = 0;

    for (size_t i = 0; i < COUNT_OF(needs); i++)
        events |= mask & needs[i].notes ? needs[i].events : 0;
    if (S_ISREG(mode) && (mask & (NOTE_WRITE | NOTE_EXTEND | NOTE_ATTRIB | NOTE_TRUNCATE)))
        events |= INODE_MODIFY;
    if (S_ISDIR(mode) && (mask & (NOTE_WRITE | NOTE_EXTEND | NOTE_LINK)))
        events |= INODE_OF_ENTRIES;
    /* Its removal is reported only to its parent, which a move changes. */
    if (S_ISDIR(mode) && (mask & NOTE_DELETE))
        events |= INODE_MOVE;
    return events;
}

void skq_snapshot_renew(struct snapshot *snapshot, uint32_t old_mask, struct snapshot now)
{
    if (skq_notes_need(old_mask, now.mode) & INODE_MODIFY) {
        now.size = snapshot->size;
        now.modified = snapshot->modified;
    }
    if (old_mask & (NOTE_DELETE | NOTE_LINK))
        now.links = S_ISDIR(now.mode) ? now.links : snapshot->links;
    if (old_mask & NOTE_DELETE)
        now.name.is_gone = snapshot->name.is_gone;
    if (old_mask & NOTE_RENAME) {
        now.name.hash = snapshot->name.hash;
        now.changed = snapshot->changed;
    }
    *snapshot = now;
}

/* A rename looks like this, and so does a link() with an unlink(), or setting an attribute. */
static bool has_unexplained_change(const struct snapshot *before, const struct snapshot *now)
{
    return times_differ(now->changed, before->changed) && skq_snapshot_follows_attrib(now) &&
           !time_was_set(before, now) && !permissions_differ(before, now) &&
           !name_went(before, now) && (S_ISDIR(now->mode) || now->links == before->links);
}

static uint32_t infer_events(const struct snapshot *before, const struct snapshot *now)
{
    bool is_directory = S_ISDIR(now->mode);
    bool has_new_time = times_differ(now->modified, before->modified);
    bool was_touched =
        has_new_time && now->size == before->size && !times_differ(now->accessed, now->modified);
    /* The path also changes when the file is deleted, or a directory above it is renamed. */
    bool was_moved = now->name.is_known && before->name.is_known && !now->name.is_gone &&
                     now->name.hash != before->name.hash &&
                     times_differ(now->changed, before->changed);
    uint32_t events = was_moved ? INODE_MOVE : 0;

    if (is_directory && has_new_time)
        events |= INODE_ENTRY;
    if (S_ISREG(now->mode) && (has_new_time || now->size != before->size))
        events |= INODE_MODIFY;
    if (permissions_differ(before, now) || was_touched || time_was_set(before, now) ||
        (!is_directory && (now->links != before->links || name_went(before, now))) ||
        (has_unexplained_change(before, now) && !was_moved))
        events |= INODE_ATTRIB;
    return events;
}

static uint32_t content_notes(uint32_t mask, const struct snapshot *before,
                              const struct snapshot *now)
{
    /*
     * inotify merges a truncation with the writes around it. One that leaves bytes behind looks
     * just like a rewrite with shorter contents, which must not be missed.
     */
    return note_group(mask, now->size < before->size, NOTE_ATTRIB | NOTE_TRUNCATE) |
           note_group(mask, now->size > before->size, NOTE_WRITE | NOTE_EXTEND) |
           note_group(mask, now->size > 0 && now->size <= before->size, NOTE_WRITE) |
           note_group(mask, now->size == 0 && before->size == 0, NOTE_ATTRIB) |
           note_group(mask, time_was_set(before, now), NOTE_ATTRIB);
}

static uint32_t file_notes(uint32_t mask, uint32_t events, struct snapshot *before,
                           const struct snapshot *now)
{
    uint32_t notes = 0;

    if (events & INODE_MODIFY) {
        notes |= content_notes(mask, before, now);
        before->size = now->size;
        before->modified = now->modified;
    }
    if (events & INODE_ATTRIB) {
        /* A link made just before hides an unlink from the count, but not from the name. */
        bool lost = name_went(before, now);
        bool is_relinked = lost || now->links != before->links;
        /* overlayfs changes neither the count nor the time of a file in a lower layer. */
        bool was_counted = lost && times_differ(now->changed, before->changed);
        notes |= note_group(mask, lost || now->links < before->links, NOTE_DELETE) |
                 note_group(mask, now->links + was_counted > before->links, NOTE_LINK) |
                 note_group(mask, !is_relinked || permissions_differ(before, now), NOTE_ATTRIB);
        before->name.is_gone = now->name.is_gone;
        before->links = now->links;
    }
    return notes;
}

static uint32_t directory_notes(uint32_t mask, uint32_t events, struct snapshot *before,
                                const struct snapshot *now)
{
    const uint32_t crossing = NOTE_WRITE | NOTE_EXTEND;
    bool was_removed = name_went(before, now);
    /* A rename that replaces a directory shows only in the links, where those are counted. */
    uint32_t relinked = now->links != before->links && now->links != 0 ? NOTE_LINK : 0;
    uint32_t arrival = now->links == 1 ? NOTE_LINK : relinked;
    uint32_t notes =
        note_group(mask, events & INODE_ENTRY, NOTE_WRITE | relinked) |
        note_group(mask, events & (INODE_MKDIR | INODE_RMDIR), NOTE_WRITE | NOTE_LINK) |
        note_group(mask, events & INODE_FILE_CROSSED, crossing) |
        note_group(mask, events & INODE_DIRECTORY_CAME, crossing | arrival) |
        note_group(mask, events & INODE_DIRECTORY_LEFT, crossing | NOTE_LINK) |
        note_group(mask, was_removed, NOTE_DELETE) |
        note_group(mask, (events & INODE_ATTRIB) && !now->name.is_gone, NOTE_ATTRIB);

    before->name.is_gone = now->name.is_gone;
    if ((events & INODE_OF_ENTRIES) || was_removed) {
        before->links = now->links;
        before->size = now->size;
        before->modified = now->modified;
    }
    return notes;
}

/* A change whose event is still on its way stays out of `before`, to be seen when that comes. */
uint32_t skq_notes_raise(uint32_t mask, uint32_t events, struct snapshot *before,
                         const struct snapshot *now)
{
    /* overlayfs has copied it up, away from its other links. */
    if (now->inode != before->inode)
        before->links = now->links;
    if (events & INODE_OVERFLOW)
        events |= infer_events(before, now);
    /* Without /proc the name may have gone unseen, and a program that follows it has to look. */
    if (!now->name.is_known && now->links != 0 &&
        (events & (S_ISDIR(now->mode) ? INODE_OVERFLOW : INODE_ATTRIB)) &&
        has_unexplained_change(before, now))
        events |= INODE_MOVE;

    uint32_t notes = S_ISDIR(now->mode) ? directory_notes(mask, events, before, now)
                                        : file_notes(mask, events, before, now);

    if (events & INODE_ATTRIB) {
        before->mode = now->mode;
        before->owner = now->owner;
        before->group = now->group;
        before->modified = now->modified;
    }
    before->inode = now->inode;
    before->changed = now->changed;
    before->name.hash = now->name.hash;
    before->name.is_known = now->name.is_known;
    return notes | note_group(mask, events & INODE_MOVE, NOTE_RENAME) |
           note_group(mask, events & INODE_OPEN, NOTE_OPEN) |
           note_group(mask, events & INODE_READ, NOTE_READ) |
           note_group(mask, events & INODE_CLOSE, NOTE_CLOSE) |
           note_group(mask, events & INODE_CLOSE_WRITE, NOTE_CLOSE_WRITE);
}
