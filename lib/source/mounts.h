/* The mount table, for EVFILT_FS and for the end of a watched file. Under the queue's lock. */
#ifndef SKQ_MOUNTS_H
#define SKQ_MOUNTS_H

#include "core/queue.h"

struct mount_watcher;
typedef void mount_callback(struct queue *queue, struct mount_watcher *watcher, uint32_t vq_notes);

struct mount_watcher {
    struct list link;
    struct mount_group *group; /* NULL when not watching */
    mount_callback *changed;
};

enum { ALL_MOUNTS = -1 };

/* Watches for the end of the mount that `fd` is on, or for any later change to ALL_MOUNTS. */
int skq_mounts_watch(struct queue *queue, struct mount_watcher *watcher, int fd,
                     mount_callback *changed);
void skq_mounts_unwatch(struct queue *queue, struct mount_watcher *watcher);

#endif
