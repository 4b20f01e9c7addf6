/* Working out EVFILT_VNODE's notes from what inotify said and how fstat() has changed. */
#ifndef SKQ_NOTES_H
#define SKQ_NOTES_H

#include "filter/name.h"
#include "source/inotify.h"

#include <sys/stat.h>

/* A file as it was when its changes were last accounted for. */
struct snapshot {
    ino_t inode;
    off_t size;
    nlink_t links;
    mode_t mode;
    uid_t owner;
    gid_t group;
    struct timespec accessed;
    struct timespec modified;
    struct timespec changed;
    struct file_name name;
};

struct snapshot skq_snapshot_of(const struct stat *status, struct file_name name);

/*
 * For a new mask. What the old one has been following stays as it was, as the event for a change
 * to that may still be on its way.
 */
void skq_snapshot_renew(struct snapshot *snapshot, uint32_t old_mask, struct snapshot now);

/* The last change was no write, which gives both times one value. */
bool skq_snapshot_follows_attrib(const struct snapshot *snapshot);

/* The events needed of a file of this type for the notes in `mask`. */
uint32_t skq_notes_need(uint32_t mask, mode_t mode);

/*
 * The notes that a knote with `mask` gets. Brings `before` up to date with those events.
 * INODE_OVERFLOW stands for the events that there would have been, as far as the snapshots show.
 */
uint32_t skq_notes_raise(uint32_t mask, uint32_t events, struct snapshot *before,
                         const struct snapshot *now);

#endif
