/* A queue's table of sources. */
#include "core/source.h"

#include "base/sys.h"
#include "core/queue.h"

/* A sleeper may hold a report for a source that has gone, so a token is a key, never a pointer. */
static uint64_t shared_token(const struct source_ops *ops)
{
    return TOKEN_PRIVATE | (uint64_t)(uintptr_t)ops >> 2;
}

static uint64_t fresh_token(struct queue *queue)
{
    return TOKEN_PRIVATE | TOKEN_PRIVATE >> 1 | ++queue->last_source;
}

static bool is_shared(const struct source *source)
{
    return source->ops->size != 0;
}

void skq_source_init(struct source *source, const struct source_ops *ops)
{
    source->node.key = 0;
    source->ops = ops;
    private_init(&source->fd);
}

struct source *skq_source_find(struct queue *queue, const struct source_ops *ops)
{
    return (struct source *)skq_table_find(&queue->sources, shared_token(ops));
}

struct source *skq_source_get(struct queue *queue, const struct source_ops *ops)
{
    struct source *source = skq_source_find(queue, ops);

    if (source != NULL || (source = skq_allocate(&queue->lock, ops->size)) == NULL)
        return source;
    skq_source_init(source, ops);
    source->node.key = shared_token(ops);
    if (skq_table_insert(&queue->lock, &queue->sources, &source->node) == 0)
        return source;
    skq_deallocate(&queue->lock, source);
    return NULL;
}

int skq_source_add_to(const struct source *source, int epoll)
{
    return sys_epoll_ctl(epoll, EPOLL_CTL_ADD, source_fd(source), EPOLLIN | EPOLLET,
                         source->node.key) < 0
               ? errno
               : 0;
}

static void drop_token(struct queue *queue, struct source *source)
{
    if (!is_shared(source) && source->node.key != 0) {
        skq_table_remove(&queue->lock, &queue->sources, &source->node);
        source->node.key = 0;
    }
}

int skq_source_watch(struct queue *queue, struct source *source)
{
    if (!is_shared(source)) {
        source->node.key = fresh_token(queue);
        if (skq_table_insert(&queue->lock, &queue->sources, &source->node) != 0) {
            source->node.key = 0;
            return ENOMEM;
        }
    }
    int error = skq_source_add_to(source, set_fd(&queue->handle, SET_READ));
    if (error != 0)
        drop_token(queue, source);
    return error;
}

int skq_source_open(struct queue *queue, struct source *source, int fd)
{
    int error = skq_private_open(&queue->handle, &source->fd, fd);

    if (error == 0)
        error = skq_source_watch(queue, source);
    if (error != 0)
        skq_source_close(queue, source);
    return error;
}

void skq_source_close(struct queue *queue, struct source *source)
{
    /* The entry would outlive the close, for as long as a forked child has the file open. */
    if (source_is_open(source))
        sys_epoll_ctl(set_fd(&queue->handle, SET_READ), EPOLL_CTL_DEL, source_fd(source), 0, 0);
    skq_private_close(&source->fd);
    drop_token(queue, source);
}

void skq_sources_release(struct queue *queue)
{
    TABLE_EACH (node, &queue->sources) {
        struct source *source = (struct source *)node;
        if (source->ops->release != NULL)
            source->ops->release(source);
    }
}

void skq_sources_free_all(struct queue *queue)
{
    struct table_node *next = skq_table_take_all(&queue->lock, &queue->sources);

    while (next != NULL) {
        struct source *source = (struct source *)next;

        next = next->next;
        if (source->ops->destroy != NULL)
            source->ops->destroy(queue, source);
        if (is_shared(source))
            skq_deallocate(&queue->lock, source);
    }
}
