/*
 * The kernel's process connector, which alone tells of another process's forks and execs. It
 * tells of every process, so a queue has it open only while a knote needs it.
 */
#ifndef SKQ_CONNECTOR_H
#define SKQ_CONNECTOR_H

#include "queue.h"

/* EACCES where the kernel does not let us listen. */
int skq_connector_join(struct queue *queue);
void skq_connector_leave(struct queue *queue);
void skq_connector_drain(struct queue *queue);

/* In proc.c. */
void skq_proc_hear_fork(struct queue *queue, pid_t parent, pid_t child);
void skq_proc_hear_exec(struct queue *queue, pid_t pid);
void skq_proc_hear_exit(struct queue *queue, pid_t pid, int status);
void skq_proc_hear_overflow(struct queue *queue);

#endif
