#include "filter/notes.h"

/* One operation raises its notes as a group, and all are reported if any was asked for. */
static uint32_t group(uint32_t mask, bool happened, uint32_t notes)
{
    return happened && (mask & notes) ? notes & (mask | ~(uint32_t)NOTE_TRUNCATE) : 0;
}

static bool times_differ(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec || a.tv_nsec != b.tv_nsec;
}

static bool permissions_differ(const struct snapshot *a, const struct snapshot *b)
{
    return a->mode != b->mode || a->owner != b->owner || a->group != b->group;
}

struct snapshot skq_snapshot_of(const struct stat *status)
{
    return (struct snapshot){status->st_size, status->st_nlink, status->st_mode, status->st_uid,
                             status->st_gid,  status->st_mtim,  status->st_ctim};
}

uint32_t skq_notes_need(uint32_t mask, mode_t mode)
{
    static const struct {
        uint32_t notes;
        uint32_t heard;
    } needs[] = {
        {NOTE_ATTRIB | NOTE_LINK | NOTE_DELETE, HEARD_ATTRIB},
        {NOTE_RENAME, HEARD_MOVE},
        {NOTE_OPEN, HEARD_OPEN},
        {NOTE_READ, HEARD_READ},
        {NOTE_CLOSE, HEARD_CLOSE},
        {NOTE_CLOSE_WRITE, HEARD_CLOSE_WRITE},
    };
    uint32_t heard = 0;

    for (size_t i = 0; i < COUNT_OF(needs); i++)
        heard |= mask & needs[i].notes ? needs[i].heard : 0;
    if (S_ISREG(mode) && (mask & (NOTE_WRITE | NOTE_EXTEND | NOTE_ATTRIB | NOTE_TRUNCATE)))
        heard |= HEARD_MODIFY;
    if (S_ISDIR(mode) && (mask & (NOTE_WRITE | NOTE_EXTEND | NOTE_LINK)))
        heard |= HEARD_OF_ENTRIES;
    /* Its removal is heard only by its parent, which a move changes. */
    if (S_ISDIR(mode) && (mask & NOTE_DELETE))
        heard |= HEARD_MOVE;
    return heard;
}

uint32_t skq_notes_infer_heard(const struct snapshot *before, const struct snapshot *now,
                               bool has_new_path)
{
    bool is_directory = S_ISDIR(now->mode);
    bool was_written = (!is_directory && now->size != before->size) ||
                       times_differ(now->modified, before->modified);
    bool was_touched = times_differ(now->changed, before->changed);
    /* The path also changes when the file is deleted, or a directory above it is renamed. */
    bool was_moved = has_new_path && was_touched && now->links >= before->links;
    uint32_t heard = was_moved ? HEARD_MOVE : 0;

    if (was_written)
        heard |= is_directory ? HEARD_ENTRY : HEARD_MODIFY;
    if (permissions_differ(before, now) || (!is_directory && now->links != before->links) ||
        (was_touched && !was_written && !was_moved))
        heard |= HEARD_ATTRIB;
    return heard;
}

static uint32_t content_notes(uint32_t mask, const struct snapshot *before,
                              const struct snapshot *now)
{
    /*
     * inotify merges a truncation with the writes around it. One that leaves bytes behind looks
     * just like a rewrite with shorter contents, which must not be missed.
     */
    return group(mask, now->size < before->size, NOTE_ATTRIB | NOTE_TRUNCATE) |
           group(mask, now->size > before->size, NOTE_WRITE | NOTE_EXTEND) |
           group(mask, now->size > 0 && now->size <= before->size, NOTE_WRITE) |
           group(mask, now->size == 0 && before->size == 0, NOTE_ATTRIB);
}

static uint32_t file_notes(uint32_t mask, uint32_t heard, struct snapshot *before,
                           const struct snapshot *now)
{
    uint32_t notes = 0;

    if (heard & HEARD_MODIFY) {
        notes |= content_notes(mask, before, now);
        before->size = now->size;
        before->modified = now->modified;
    }
    if (heard & HEARD_ATTRIB) {
        notes |= group(mask, now->links < before->links, NOTE_DELETE) |
                 group(mask, now->links > before->links, NOTE_LINK) |
                 group(mask, now->links == before->links || permissions_differ(before, now),
                       NOTE_ATTRIB);
        before->links = now->links;
    }
    return notes;
}

static uint32_t directory_notes(uint32_t mask, uint32_t heard, struct snapshot *before,
                                const struct snapshot *now)
{
    const uint32_t crossing = NOTE_WRITE | NOTE_EXTEND;
    bool was_removed = now->links == 0 && before->links != 0;
    /* A rename that replaces a directory shows only in the links, where those are counted. */
    uint32_t relinked = now->links != before->links && now->links != 0 ? NOTE_LINK : 0;
    uint32_t arrival = now->links == 1 ? NOTE_LINK : relinked;
    uint32_t notes = group(mask, heard & HEARD_ENTRY, NOTE_WRITE | relinked) |
                     group(mask, heard & (HEARD_MKDIR | HEARD_RMDIR), NOTE_WRITE | NOTE_LINK) |
                     group(mask, heard & HEARD_FILE_CROSSED, crossing) |
                     group(mask, heard & HEARD_DIRECTORY_CAME, crossing | arrival) |
                     group(mask, heard & HEARD_DIRECTORY_LEFT, crossing | NOTE_LINK) |
                     group(mask, was_removed, NOTE_DELETE) |
                     group(mask, (heard & HEARD_ATTRIB) && now->links != 0, NOTE_ATTRIB);

    if ((heard & HEARD_OF_ENTRIES) || was_removed) {
        before->links = now->links;
        before->size = now->size;
        before->modified = now->modified;
    }
    return notes;
}

/* A change whose event is still on its way stays out of `before`, to be seen when that comes. */
uint32_t skq_notes_raise(uint32_t mask, uint32_t heard, struct snapshot *before,
                         const struct snapshot *now)
{
    uint32_t notes = S_ISDIR(now->mode) ? directory_notes(mask, heard, before, now)
                                        : file_notes(mask, heard, before, now);

    if (heard & HEARD_ATTRIB) {
        before->mode = now->mode;
        before->owner = now->owner;
        before->group = now->group;
        before->modified = now->modified;
    }
    before->changed = now->changed;
    return notes | group(mask, heard & HEARD_MOVE, NOTE_RENAME) |
           group(mask, heard & HEARD_OPEN, NOTE_OPEN) | group(mask, heard & HEARD_READ, NOTE_READ) |
           group(mask, heard & HEARD_CLOSE, NOTE_CLOSE) |
           group(mask, heard & HEARD_CLOSE_WRITE, NOTE_CLOSE_WRITE);
}
