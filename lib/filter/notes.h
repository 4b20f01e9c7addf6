/* Working out EVFILT_VNODE's notes from what inotify said and how fstat() has changed. */
#ifndef SKQ_NOTES_H
#define SKQ_NOTES_H

#include "filter/inode.h"

#include <sys/stat.h>

/* A file as it was when its changes were last accounted for. */
struct snapshot {
    off_t size;
    nlink_t links;
    mode_t mode;
    uid_t owner;
    gid_t group;
    struct timespec modified;
    struct timespec changed;
};

struct snapshot skq_snapshot_of(const struct stat *status);

/* What must be heard of a file of this type for the notes in `mask`. */
uint32_t skq_notes_need(uint32_t mask, mode_t mode);

/* After an overflow: what would have been heard, as far as fstat() shows it. */
uint32_t skq_notes_infer_heard(const struct snapshot *before, const struct snapshot *now,
                               bool has_new_path);

/* The notes that a knote with `mask` gets. Brings `before` up to date with what was heard. */
uint32_t skq_notes_raise(uint32_t mask, uint32_t heard, struct snapshot *before,
                         const struct snapshot *now);

#endif
