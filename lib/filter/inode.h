/*
 * One inotify instance per queue, with a watch per inode that all its knotes share. inotify says
 * too little to make notes from, so listeners only collect what was heard, and their filters
 * compare fstat() before and after. All under the queue's lock.
 */
#ifndef SKQ_INODE_H
#define SKQ_INODE_H

#include "knote.h"

#include <sys/inotify.h>

enum heard {
    HEARD_MODIFY = IN_MODIFY,
    HEARD_ATTRIB = IN_ATTRIB, /* also a change in the number of links */
    HEARD_MOVE = IN_MOVE_SELF,
    HEARD_OPEN = IN_OPEN,
    HEARD_READ = IN_ACCESS,
    HEARD_CLOSE = IN_CLOSE_NOWRITE,
    HEARD_CLOSE_WRITE = IN_CLOSE_WRITE,
    HEARD_OF_ITSELF = IN_MODIFY | IN_ATTRIB | IN_MOVE_SELF | IN_OPEN | IN_ACCESS | IN_CLOSE,

    /* Of a directory's entries */
    HEARD_ENTRY = 1 << 16, /* a file was made or removed, or anything renamed in place */
    HEARD_MKDIR = 1 << 17,
    HEARD_RMDIR = 1 << 18,
    HEARD_FILE_CROSSED = 1 << 19, /* renamed in from, or out to, another directory */
    HEARD_DIRECTORY_CAME = 1 << 20,
    HEARD_DIRECTORY_LEFT = 1 << 21,
    HEARD_OF_ENTRIES = 0x3f << 16,

    HEARD_OVERFLOW = 1 << 22, /* anything may have happened */
};

struct listener {
    struct list link;
    struct inode_watch *watch; /* NULL when not listening */
    struct knote *knote;       /* is activated when something wanted is heard */
    uint32_t wanted;
    uint32_t heard;
};

/* Listens to the inode of the knote's descriptor, or to its parent, in place of what it did. */
int skq_inode_listen(struct queue *queue, struct listener *listener, struct knote *knote,
                     uint32_t wanted, bool to_parent);
void skq_inode_stop_listening(struct queue *queue, struct listener *listener);

/* Listens again if inotify has dropped the watch. */
static inline int inode_keep_listening(struct queue *queue, struct listener *listener)
{
    if (listener->watch != NULL || listener->knote == NULL)
        return 0;
    return skq_inode_listen(queue, listener, listener->knote, listener->wanted, false);
}

/* Hands all that inotify has to the listeners. */
void skq_inodes_drain(struct queue *queue);

#endif
