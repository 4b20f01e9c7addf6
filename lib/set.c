#include "set.h"

#include "bell.h"
#include "entry.h"
#include "harvest.h"
#include "sys.h"

static int link_to(int parent, int set, int fd)
{
    uint64_t token = set == SET_EXCEPT ? source_token(SOURCE_EXCEPT_SET, 0) : (uint64_t)set;
    return sys_epoll_ctl(parent, EPOLL_CTL_ADD, fd, EPOLLIN, token) < 0 ? errno : 0;
}

static int probe(struct queue *queue, int root, int set)
{
    int fd = set_fd(&queue->sets[set]);
    return sys_epoll_ctl(root, EPOLL_CTL_MOD, fd, EPOLLIN, (uint64_t)set) < 0 ? errno : 0;
}

int skq_set_open_under_root(struct queue *queue, int set)
{
    int error = skq_private_adopt(queue, &queue->sets[set].epoll, sys_epoll_create(), 0, 0);
    return error != 0 ? error : link_to(queue->root, set, set_fd(&queue->sets[set]));
}

int skq_set_open_except(struct queue *queue)
{
    struct private_fd *epoll = &queue->sets[SET_EXCEPT].epoll;

    if (private_is_open(epoll))
        return 0;
    return skq_private_adopt(queue, epoll, sys_epoll_create(), EPOLLIN,
                             source_token(SOURCE_EXCEPT_SET, 0));
}

int skq_set_probe_root(struct queue *queue, int fd)
{
    /* Only our root has the sets, and MOD changes nothing there. One may be out for a rebuild. */
    int error = probe(queue, fd, SET_WRITE);
    return error == ENOENT ? probe(queue, fd, SET_READ) : error;
}

static int copy_entries(struct queue *queue, int set, int fresh)
{
    TABLE_EACH (node, knotes_of_filter(queue, set_filter(set))) {
        struct knote *knote = knote_of_node(node);
        int error = knote->has_entry ? skq_entry_copy(queue, entry_of(knote), fresh) : 0;
        if (error != 0)
            return error;
    }
    if (set != SET_READ)
        return 0;
    LIST_EACH (link, &queue->privates) {
        struct private_fd *source = CONTAINER_OF(link, struct private_fd, link);
        if (source->events != 0 && private_is_open(source) &&
            sys_epoll_ctl(fresh, EPOLL_CTL_ADD, private_number(source), source->events,
                          source->token) < 0)
            return errno;
    }
    return 0;
}

/* The epoll that watches a set, or -1. */
static int parent_of(struct queue *queue, int set)
{
    if (set == SET_EXCEPT)
        return set_fd(&queue->sets[SET_READ]);
    return skq_set_probe_root(queue, queue->root) == 0 ? queue->root : -1;
}

/* Entries are keyed on (file, number). If this fails, the one under the old number still works. */
static void relink(int parent, int set, int old_number, int new_number)
{
    if (link_to(parent, set, new_number) == 0)
        sys_epoll_ctl(parent, EPOLL_CTL_DEL, old_number, 0, 0);
}

void skq_set_follow_move(struct queue *queue, const struct private_fd *moved, int old_number)
{
    for (int set = 0; set < SET_COUNT; set++) {
        if (moved == &queue->sets[set].epoll)
            relink(parent_of(queue, set), set, old_number, private_number(moved));
    }
    if (moved == &queue->sources[SOURCE_BELL])
        skq_bell_follow_move(queue, old_number);
}

static int swap_in(struct queue *queue, int set, int fresh)
{
    struct private_fd *epoll = &queue->sets[set].epoll;
    int parent = parent_of(queue, set);
    int error = link_to(parent, set, fresh);

    if (error != 0)
        return error;
    sys_epoll_ctl(parent, EPOLL_CTL_DEL, private_number(epoll), 0, 0);
    /* Threads asleep on the old set must come over to the new one. */
    skq_bell_jam(queue, private_number(epoll));
    skq_private_replace(epoll, fresh);
    relink(parent, set, fresh, private_number(epoll));
    return 0;
}

int skq_set_rebuild(struct queue *queue, int set)
{
    int fresh = sys_epoll_create();
    if (fresh < 0)
        return errno;

    int error = copy_entries(queue, set, fresh);
    if (error == 0) {
        /*
         * Adding raised an edge for all that is ready, news or not, so those edges are dropped. The
         * true ones are in the old set, and any that reach both meanwhile merge on the ready list.
         */
        skq_harvest_epoll(queue, set, fresh, HARVEST_DROP_EDGES);
        skq_harvest_epoll(queue, set, set_fd(&queue->sets[set]), HARVEST_KEEP_EDGES);
        error = swap_in(queue, set, fresh);
    }
    sys_close(fresh);
    /* We may have left behind the jam of a close. */
    if (queue_is_closed(queue))
        skq_bell_jam(queue, set_fd(&queue->sets[SET_READ]));
    return error;
}
