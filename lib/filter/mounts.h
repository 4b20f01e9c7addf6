/* The mount table, for EVFILT_FS and for the end of a watched file. Under the queue's lock. */
#ifndef SKQ_MOUNTS_H
#define SKQ_MOUNTS_H

#include "queue.h"

struct mount_list;

/* Also hears a change that is waiting, as that came before the add. */
int skq_mounts_open(struct queue *queue);
void skq_mounts_free(struct queue *queue);

/* Reads the table, and tells the two filters how it has changed. */
void skq_mounts_heard(struct queue *queue);

bool skq_mount_list_has(const struct mount_list *list, uint64_t id);

/* In fs.c and vnode.c. */
void skq_fs_hear(struct queue *queue, uint32_t notes);
void skq_vnodes_hear_unmount(struct queue *queue, const struct mount_list *gone);

#endif
