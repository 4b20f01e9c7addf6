#include "filter/inode.h"

#include "procfs.h"
#include "set.h"
#include "sys.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

struct inode_watch {
    struct table_node node; /* its key is inotify's watch descriptor */
    struct list listeners;
};

/* The first half of a rename, until we know whether the second is in the same directory. */
struct departure {
    int watch; /* 0 for none */
    uint32_t cookie;
    bool is_directory;
    bool awaited;
};

static struct inode_watch *find_watch(struct queue *queue, int descriptor)
{
    return (struct inode_watch *)table_find(&queue->inodes, (uint64_t)descriptor);
}

static struct listener *listener_of(struct list *link)
{
    return CONTAINER_OF(link, struct listener, link);
}

static void tell(struct queue *queue, struct inode_watch *watch, uint32_t heard)
{
    if (watch == NULL)
        return;
    LIST_EACH (link, &watch->listeners) {
        struct listener *listener = listener_of(link);
        uint32_t news = heard & (listener->wanted | HEARD_OVERFLOW);

        listener->heard |= news;
        if (news != 0)
            knote_activate(queue, listener->knote);
    }
}

static void tell_departure(struct queue *queue, struct departure *departure)
{
    if (departure->watch != 0)
        tell(queue, find_watch(queue, departure->watch),
             departure->is_directory ? HEARD_DIRECTORY_LEFT : HEARD_FILE_CROSSED);
    departure->watch = 0;
}

static uint32_t hear_entry(struct queue *queue, const struct inotify_event *event,
                           struct departure *departure)
{
    bool is_directory = (event->mask & IN_ISDIR) != 0;

    if (event->mask & IN_MOVED_FROM) {
        tell_departure(queue, departure);
        *departure = (struct departure){event->wd, event->cookie, is_directory, false};
        return 0;
    }
    if (event->mask & IN_MOVED_TO) {
        if (departure->watch == event->wd && departure->cookie == event->cookie) {
            departure->watch = 0;
            return HEARD_ENTRY;
        }
        if (departure->cookie == event->cookie)
            tell_departure(queue, departure);
        return is_directory ? HEARD_DIRECTORY_CAME : HEARD_FILE_CROSSED;
    }
    if (!(event->mask & (IN_CREATE | IN_DELETE)))
        return 0;
    if (!is_directory)
        return HEARD_ENTRY;
    return event->mask & IN_CREATE ? HEARD_MKDIR : HEARD_RMDIR;
}

static void free_watch(struct queue *queue, struct inode_watch *watch)
{
    skq_table_remove(&queue->inodes, &watch->node);
    free(watch);
}

/* inotify may drop the watch on a file that has lost its last name, though it is still open. */
static void lose_watch(struct queue *queue, struct inode_watch *watch)
{
    tell(queue, watch, HEARD_OVERFLOW);
    while (!list_empty(&watch->listeners)) {
        struct listener *listener = listener_of(watch->listeners.next);
        list_remove(&listener->link);
        listener->watch = NULL;
    }
    free_watch(queue, watch);
}

static void hear(struct queue *queue, const struct inotify_event *event,
                 struct departure *departure)
{
    if (event->mask & IN_Q_OVERFLOW) {
        TABLE_EACH (node, &queue->inodes)
            tell(queue, (struct inode_watch *)node, HEARD_OVERFLOW);
        return;
    }
    if ((event->mask & IN_IGNORED) && find_watch(queue, event->wd) != NULL) {
        lose_watch(queue, find_watch(queue, event->wd));
        return;
    }
    uint32_t heard =
        event->len == 0 ? event->mask & HEARD_OF_ITSELF : hear_entry(queue, event, departure);
    tell(queue, find_watch(queue, event->wd), heard);
}

/*
 * A rename sends its two halves while it has the directory locked. Looking up a name that is not
 * cached waits for that lock, so afterwards the second half is there if it is coming at all.
 */
static void await_arrival(struct queue *queue, struct departure *departure)
{
    struct inode_watch *watch = find_watch(queue, departure->watch);
    struct stat status;
    char name[32];

    departure->awaited = true;
    if (watch == NULL)
        return;
    snprintf(name, sizeof(name), ".splitkq-%x", (unsigned int)departure->cookie);
    LIST_EACH (link, &watch->listeners) {
        if (listener_of(link)->wanted & HEARD_ENTRY) {
            fstatat(knote_fd(listener_of(link)->knote), name, &status, AT_SYMLINK_NOFOLLOW);
            return;
        }
    }
}

void skq_inodes_drain(struct queue *queue)
{
    /* Enough for a full queue. Whatever comes after that raises a new edge. */
    enum { MOST_READS = 1 << 16, LARGEST_EVENT = sizeof(struct inotify_event) + NAME_MAX + 1 };
    _Alignas(struct inotify_event) char buffer[4096];
    struct departure departure = {0};

    for (int reads = 0; reads < MOST_READS; reads++) {
        ssize_t length = sys_read(source_fd(queue, SOURCE_INOTIFY), buffer, sizeof(buffer));

        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            hear(queue, event, &departure);
            at += (ssize_t)(sizeof(*event) + event->len);
        }
        if (length > (ssize_t)sizeof(buffer) - LARGEST_EVENT)
            continue;
        if (departure.watch == 0 || departure.awaited)
            break;
        await_arrival(queue, &departure);
    }
    tell_departure(queue, &departure);
}

static int open_inotify(struct queue *queue)
{
    if (source_is_open(queue, SOURCE_INOTIFY))
        return 0;
    int error = source_open(queue, SOURCE_INOTIFY, sys_inotify_init());
    if (error == EMFILE)
        return refuse(queue, error, "out of descriptors, or over fs.inotify.max_user_instances");
    return error;
}

static uint32_t inotify_mask(uint32_t wanted)
{
    /* A mask may not be empty, and this event comes once at most. */
    uint32_t mask = IN_DELETE_SELF | (wanted & HEARD_OF_ITSELF);

    if (wanted & HEARD_RMDIR)
        mask |= IN_DELETE;
    if (wanted & HEARD_ENTRY)
        mask |= IN_CREATE | IN_DELETE | IN_MOVE;
    return mask;
}

static int explain(struct queue *queue, int error)
{
    if (error == ENOSPC)
        return refuse(queue, error, "over fs.inotify.max_user_watches");
    if (error == EACCES)
        return refuse(queue, error, "inotify needs permission to read the file");
    if (error == ENOENT)
        return refuse(queue, EOPNOTSUPP, "watching a file needs /proc");
    return error;
}

static void unwatch(struct queue *queue, int descriptor)
{
    /* Draining takes away the IN_IGNORED, which would leave the root readable. */
    if (inotify_rm_watch(source_fd(queue, SOURCE_INOTIFY), descriptor) == 0)
        skq_inodes_drain(queue);
}

static void release_watch(struct queue *queue, struct inode_watch *watch)
{
    if (watch == NULL || !list_empty(&watch->listeners))
        return;

    int descriptor = (int)watch->node.key;
    free_watch(queue, watch);
    unwatch(queue, descriptor);
}

static struct inode_watch *make_watch(struct queue *queue, int descriptor)
{
    struct inode_watch *watch = malloc(sizeof(*watch));

    if (watch != NULL) {
        watch->node.key = (uint64_t)descriptor;
        list_init(&watch->listeners);
        if (skq_table_insert(&queue->inodes, &watch->node) == 0)
            return watch;
    }
    free(watch);
    unwatch(queue, descriptor);
    return NULL;
}

int skq_inode_listen(struct queue *queue, struct listener *listener, struct knote *knote,
                     uint32_t wanted, bool to_parent)
{
    int error = open_inotify(queue);
    if (error != 0)
        return error;

    struct fd_path path = skq_procfs_fd_path(knote_fd(knote), to_parent ? "/.." : "");
    int descriptor = inotify_add_watch(source_fd(queue, SOURCE_INOTIFY), path.text,
                                       inotify_mask(wanted) | IN_MASK_ADD);
    if (descriptor < 0)
        return explain(queue, errno);

    /* What is queued for a watch that existed happened before this listener came. */
    if (find_watch(queue, descriptor) != NULL)
        skq_inodes_drain(queue);
    struct inode_watch *watch = find_watch(queue, descriptor);
    if (watch == NULL)
        watch = make_watch(queue, descriptor);
    if (watch == NULL)
        return ENOMEM;

    struct inode_watch *previous = listener->watch;
    if (previous != NULL)
        list_remove(&listener->link);
    list_append(&watch->listeners, &listener->link);
    listener->watch = watch;
    listener->knote = knote;
    listener->wanted = wanted;
    release_watch(queue, previous);
    return 0;
}

void skq_inode_stop_listening(struct queue *queue, struct listener *listener)
{
    struct inode_watch *watch = listener->watch;

    if (watch != NULL)
        list_remove(&listener->link);
    listener->watch = NULL;
    release_watch(queue, watch);
}
