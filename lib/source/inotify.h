/*
 * One inotify instance per queue, with a watch per inode that all its knotes share. inotify says
 * too little to make notes from, so watchers only collect its events, and their filters
 * compare fstat() before and after. All under the queue's lock.
 */
#ifndef SKQ_INOTIFY_H
#define SKQ_INOTIFY_H

#include "core/knote.h"

#include <sys/inotify.h>

enum inode_event {
    INODE_MODIFY = IN_MODIFY,
    INODE_ATTRIB = IN_ATTRIB, /* also a change in the number of links */
    INODE_MOVE = IN_MOVE_SELF,
    INODE_OPEN = IN_OPEN,
    INODE_READ = IN_ACCESS,
    INODE_CLOSE = IN_CLOSE_NOWRITE,
    INODE_CLOSE_WRITE = IN_CLOSE_WRITE,
    INODE_OF_ITSELF = IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF | IN_OPEN | IN_ACCESS | IN_CLOSE,

    /* Of a directory's entries */
    INODE_ENTRY = 1 << 16, /* a file was made or removed, or anything renamed in place */
    INODE_MKDIR = 1 << 17,
    INODE_RMDIR = 1 << 18,
    INODE_FILE_CROSSED = 1 << 19, /* renamed in from, or out to, another directory */
    INODE_DIRECTORY_CAME = 1 << 20,
    INODE_DIRECTORY_LEFT = 1 << 21,
    INODE_OF_ENTRIES = 0x3f << 16,

    INODE_OVERFLOW = 1 << 22, /* anything may have happened */
};

struct watcher {
    struct list link;          /* in its watch, if it is the first there with this `wanted` */
    struct list peers;         /* a ring of all those with the same watch and `wanted` */
    struct inode_watch *watch; /* NULL when not watching */
    struct knote *knote;       /* is activated when a wanted event comes */
    uint32_t wanted;
    uint32_t events; /* since its filter last looked */
};

/*
 * Watches the inode of the knote's descriptor, in place of what it did; or with `parent`, its name
 * in the directory above, for INODE_RMDIR. A failure changes nothing.
 */
int skq_inotify_watch(struct queue *queue, struct watcher *watcher, struct knote *knote,
                      uint32_t wanted, bool parent);
void skq_inotify_unwatch(struct queue *queue, struct watcher *watcher);

/*
 * Watches the inode, or else leaves that for skq_inotify_update() to try again. Fails only for want
 * of memory.
 */
int skq_inotify_watch_or_poll(struct queue *queue, struct watcher *watcher, struct knote *knote,
                              uint32_t wanted);

/* Its knote has to be rechecked: there is no /proc, no permission, or a limit has been reached. */
static inline bool watcher_polls(const struct watcher *watcher)
{
    return watcher->knote != NULL && watcher->watch == NULL;
}

/* Hands all that inotify has to the watchers. */
void skq_inotify_drain(struct queue *queue);

/*
 * For the start of an evaluation. Drains inotify once in a scan, so that further changes merge into
 * the queued event rather than come back as a second. One that polls gets INODE_OVERFLOW.
 */
void skq_inotify_update(struct queue *queue, struct watcher *watcher);

/*
 * Waits for a change to a directory's entries that is under way. The directory's path from `at` is
 * the first `length` bytes of the queue's buffer.
 */
void skq_inotify_await_directory(struct queue *queue, int at, size_t length);

#endif
