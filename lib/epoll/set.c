/* Making a queue with its sets. */
#include "epoll/set.h"

#include <string.h>

int skq_sets_open(int root, bool nocount, struct queue **opened)
{
    static const struct handle_ops ops = {sizeof(struct sets), skq_queue_release,
                                          skq_queue_synchronize, skq_queue_destroy};
    struct queue *queue = queue_of(skq_handle_allocate(&ops, root));

    if (queue == NULL)
        return ENOMEM;
    skq_queue_init(queue, nocount);
    memset(sets_of(queue)->of, 0, offsetof(struct sets, batch) - offsetof(struct sets, of));
    *opened = queue;

    int error = skq_handle_open(&queue->handle);
    if (error == 0 && (error = skq_deadlines_open(queue)) != 0) {
        skq_handle_close(&queue->handle);
        skq_handle_put(&queue->handle);
    }
    return error;
}
