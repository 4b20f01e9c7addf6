/*
 * The kernel's process connector, which alone tells of another process's forks and execs. It
 * tells of every process, so a queue has it open only while a knote needs it.
 */
#ifndef SKQ_CONNECTOR_H
#define SKQ_CONNECTOR_H

#include "core/queue.h"

struct connector_ops {
    void (*forked)(struct queue *queue, pid_t parent, pid_t child);
    void (*executed)(struct queue *queue, pid_t pid);
    /* Its first thread has ended. That gives 0 if it left by pthread_exit(). */
    void (*exited)(struct queue *queue, pid_t pid, int status);
    void (*thread_started)(struct queue *queue, pid_t pid);
    /* Another thread has ended. A status other than 0 is the whole process's. */
    void (*thread_ended)(struct queue *queue, pid_t pid, int status);
    void (*overflowed)(struct queue *queue);
};

/* EACCES where the kernel does not let us listen. All of a queue's users give the same `ops`. */
int skq_connector_join(struct queue *queue, const struct connector_ops *ops);
void skq_connector_leave(struct queue *queue);
void skq_connector_drain(struct queue *queue);

#endif
