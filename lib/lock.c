#include "lock.h"

THREAD_LOCAL volatile int skq_locks_held;

void skq_queue_receive(struct queue *queue)
{
    skq_ties_receive(queue);
    if (queue->has_mail)
        skq_mailbox_receive(queue);
}
