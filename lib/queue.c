#include "queue.h"

#include "bell.h"
#include "filter/mounts.h"
#include "knote.h"
#include "pool.h"
#include "set.h"
#include "signal/disposition.h"
#include "sys.h"

#include <string.h>

static void initialise(struct queue *queue, int root, bool nocount)
{
    static _Atomic(uint64_t) last_id;
    const size_t kept = offsetof(struct queue, numbers);

    memset((char *)queue + kept, 0, sizeof(*queue) - kept);
    pthread_mutex_init(&queue->lock, NULL);
    list_init(&queue->ready);
    list_init(&queue->held);
    list_init(&queue->privates);
    alarms_init(&queue->alarms);
    for (int set = 0; set < SET_COUNT; set++)
        private_init(&queue->sets[set].epoll);
    for (int source = 0; source < SHARED_SOURCES; source++)
        private_init(&queue->sources[source]);
    atomic_init(&queue->root, root);
    queue->nocount = nocount;
    queue->id = ++last_id;
}

int skq_queue_open(int root, bool nocount, struct queue **opened)
{
    struct queue *queue = skq_pool_take();
    if (queue == NULL)
        return ENOMEM;
    initialise(queue, root, nocount);

    int error = skq_set_open_under_root(queue, SET_READ);
    if (error == 0)
        error = skq_set_open_under_root(queue, SET_WRITE);
    if (error == 0)
        error = skq_bell_open(queue);
    if (error != 0) {
        skq_queue_shut_down(queue);
        return error;
    }
    queue->holds = QUEUE_HOLD;
    *opened = queue;
    return 0;
}

void skq_queue_close(struct queue *queue)
{
    if (atomic_fetch_or(&queue->holds, QUEUE_CLOSED) >= 2 * QUEUE_HOLD)
        skq_bell_jam(queue, set_fd(&queue->sets[SET_READ]));
}

/* Nobody else can reach the queue now. This may be a signal handler, so freeing has to wait. */
void skq_queue_shut_down(struct queue *queue)
{
    int saved_errno = errno;

    while (!list_empty(&queue->privates))
        skq_private_close(CONTAINER_OF(queue->privates.next, struct private_fd, link));
    skq_dispositions_unwatch(queue->signals);
    queue->signals = 0;
    skq_pool_bury(queue);
    errno = saved_errno;
}

void skq_queue_clear(struct queue *queue)
{
    skq_knotes_free_all(queue);
    skq_ties_receive(queue);
    skq_table_take_all(&queue->inodes);
    skq_mounts_free(queue);
    skq_alarms_free(&queue->alarms);
    pthread_mutex_destroy(&queue->lock);
}
