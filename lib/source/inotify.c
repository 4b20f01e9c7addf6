/* From inotify's events to the watchers of each inode. */
#include "source/inotify.h"

#include "base/procfs.h"
#include "base/sys.h"

#include <string.h>
#include <sys/stat.h>

struct inotify {
    struct source source;
    struct table watches;
    uint64_t drained_in; /* the last scan in which it was */
};

/*
 * An inode, whose key is inotify's watch descriptor; or a name in a watched directory, so that the
 * removal of one subdirectory concerns none of the others.
 */
struct inode_watch {
    struct table_node node;
    struct list watchers;
    uint32_t mask;                 /* that inotify has for an inode */
    struct list names;             /* in a directory; for a name, its link there */
    struct inode_watch *directory; /* NULL unless this is a name */
};

/* The first half of a rename, until we know whether the second is in the same directory. */
struct departure {
    int watch; /* 0 for none */
    uint32_t cookie;
    bool is_directory;
    bool awaited;
};

static void inotify_ready(struct queue *queue, struct source *source)
{
    (void)source;
    skq_inotify_drain(queue);
}

static void inotify_destroy(struct queue *queue, struct source *source)
{
    skq_table_take_all(&queue->lock, &((struct inotify *)source)->watches);
}

static const struct source_ops inotify_ops = {
    .size = sizeof(struct inotify),
    .ready = inotify_ready,
    .destroy = inotify_destroy,
};

static struct inotify *inotify_of(struct queue *queue)
{
    return (struct inotify *)skq_source_find(queue, &inotify_ops);
}

static struct inode_watch *find_key(struct queue *queue, uint64_t key)
{
    return (struct inode_watch *)skq_table_find(&inotify_of(queue)->watches, key);
}

static struct inode_watch *find_watch(struct queue *queue, int descriptor)
{
    return find_key(queue, (uint64_t)descriptor);
}

/* Names with the same key cost each other a needless look, and no more. */
static uint64_t name_key(int descriptor, const char *name)
{
    uint64_t hash = hash_text(name, strlen(name));
    return (uint64_t)descriptor << 32 | (uint32_t)(hash ^ hash >> 32);
}

static struct watcher *watcher_of(struct list *link)
{
    return CONTAINER_OF(link, struct watcher, link);
}

static struct watcher *next_peer(const struct watcher *watcher)
{
    return CONTAINER_OF(watcher->peers.next, struct watcher, peers);
}

static void join_watch(struct watcher *watcher, struct inode_watch *watch)
{
    watcher->watch = watch;
    list_init(&watcher->link);
    list_init(&watcher->peers);
    LIST_EACH (link, &watch->watchers) {
        if (watcher_of(link)->wanted == watcher->wanted) {
            list_append(&watcher_of(link)->peers, &watcher->peers);
            return;
        }
    }
    list_append(&watch->watchers, &watcher->link);
}

/* Returns the watch that it had, or NULL. */
static struct inode_watch *leave_watch(struct watcher *watcher)
{
    struct inode_watch *watch = watcher->watch;

    if (watch == NULL)
        return NULL;
    if (!list_empty(&watcher->link) && !list_empty(&watcher->peers))
        list_append(&watcher->link, &next_peer(watcher)->link);
    list_remove(&watcher->link);
    list_remove(&watcher->peers);
    watcher->watch = NULL;
    return watch;
}

static void notify_watchers(struct queue *queue, struct inode_watch *watch, uint32_t events)
{
    if (watch == NULL)
        return;
    LIST_EACH (link, &watch->watchers) {
        struct watcher *watcher = watcher_of(link);
        uint32_t matched = events & (watcher->wanted | INODE_OVERFLOW);

        if (matched == 0)
            continue;
        do {
            watcher->events |= matched;
            skq_knote_activate(queue, watcher->knote);
            watcher = next_peer(watcher);
        } while (watcher != watcher_of(link));
    }
}

static void finish_departure(struct queue *queue, struct departure *departure)
{
    if (departure->watch != 0)
        notify_watchers(queue, find_watch(queue, departure->watch),
                        departure->is_directory ? INODE_DIRECTORY_LEFT : INODE_FILE_CROSSED);
    departure->watch = 0;
}

static uint32_t entry_event(struct queue *queue, const struct inotify_event *event,
                            struct departure *departure)
{
    bool is_directory = (event->mask & IN_ISDIR) != 0;

    if (event->mask & IN_MOVED_FROM) {
        finish_departure(queue, departure);
        *departure = (struct departure){event->wd, event->cookie, is_directory, false};
        return 0;
    }
    if (event->mask & IN_MOVED_TO) {
        if (departure->watch == event->wd && departure->cookie == event->cookie) {
            departure->watch = 0;
            return INODE_ENTRY;
        }
        if (departure->cookie == event->cookie)
            finish_departure(queue, departure);
        return is_directory ? INODE_DIRECTORY_CAME : INODE_FILE_CROSSED;
    }
    if (!(event->mask & (IN_CREATE | IN_DELETE)))
        return 0;
    if (!is_directory)
        return INODE_ENTRY;
    return event->mask & IN_CREATE ? INODE_MKDIR : INODE_RMDIR;
}

static void free_watch(struct queue *queue, struct inode_watch *watch)
{
    list_remove(&watch->names);
    skq_table_remove(&queue->lock, &inotify_of(queue)->watches, &watch->node);
    skq_deallocate(&queue->lock, watch);
}

static void abandon_watchers(struct queue *queue, struct inode_watch *watch)
{
    notify_watchers(queue, watch, INODE_OVERFLOW);
    while (!list_empty(&watch->watchers))
        leave_watch(watcher_of(watch->watchers.next));
    free_watch(queue, watch);
}

/* inotify may drop the watch on a file that has lost its last name, though it is still open. */
static void lose_watch(struct queue *queue, struct inode_watch *watch)
{
    while (!list_empty(&watch->names))
        abandon_watchers(queue, CONTAINER_OF(watch->names.next, struct inode_watch, names));
    abandon_watchers(queue, watch);
}

static void dispatch_event(struct queue *queue, const struct inotify_event *event,
                           struct departure *departure)
{
    if (event->mask & IN_Q_OVERFLOW) {
        TABLE_EACH (node, &inotify_of(queue)->watches)
            notify_watchers(queue, (struct inode_watch *)node, INODE_OVERFLOW);
        return;
    }
    if ((event->mask & IN_IGNORED) && find_watch(queue, event->wd) != NULL) {
        lose_watch(queue, find_watch(queue, event->wd));
        return;
    }
    uint32_t events =
        event->len == 0 ? event->mask & INODE_OF_ITSELF : entry_event(queue, event, departure);
    notify_watchers(queue, find_watch(queue, event->wd), events);
    if (events == INODE_RMDIR)
        notify_watchers(queue, find_key(queue, name_key(event->wd, event->name)), events);
}

/*
 * Looking up a name that is not cached waits for the directory's lock. One that is too long is
 * never cached.
 */
void skq_inotify_await_directory(struct queue *queue, int at, size_t length)
{
    struct stat status;

    if (length + NAME_MAX + 1 >= sizeof(queue->buffer))
        return;
    memset(queue->buffer + length, '-', NAME_MAX + 1);
    queue->buffer[length + NAME_MAX + 1] = '\0';
    fstatat(at, queue->buffer, &status, AT_SYMLINK_NOFOLLOW);
}

/* A rename sends its two halves while it has the directory locked. */
static void await_arrival(struct queue *queue, struct departure *departure)
{
    struct inode_watch *watch = find_watch(queue, departure->watch);

    departure->awaited = true;
    if (watch == NULL)
        return;
    LIST_EACH (link, &watch->watchers) {
        if (watcher_of(link)->wanted & INODE_ENTRY) {
            skq_inotify_await_directory(queue, knote_fd(watcher_of(link)->knote), 0);
            return;
        }
    }
}

void skq_inotify_drain(struct queue *queue)
{
    /* Enough for a full queue. Whatever comes after that raises a new edge. */
    enum { MOST_READS = 1 << 16, LARGEST_EVENT = sizeof(struct inotify_event) + NAME_MAX + 1 };
    struct inotify *inotify = inotify_of(queue);
    struct departure departure = {0};
    char *buffer = queue->buffer;

    if (inotify == NULL || !source_is_open(&inotify->source))
        return;
    inotify->drained_in = queue->scan;
    for (int reads = 0; reads < MOST_READS; reads++) {
        ssize_t length = sys_read(source_fd(&inotify->source), buffer, sizeof(queue->buffer));

        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const void *)(buffer + at);
            dispatch_event(queue, event, &departure);
            at += (ssize_t)(sizeof(*event) + event->len);
        }
        if (length > (ssize_t)sizeof(queue->buffer) - LARGEST_EVENT)
            continue;
        if (departure.watch == 0 || departure.awaited)
            break;
        await_arrival(queue, &departure);
    }
    finish_departure(queue, &departure);
}

static int open_inotify(struct queue *queue)
{
    struct source *source = skq_source_get(queue, &inotify_ops);

    if (source == NULL)
        return ENOMEM;
    int error = source_is_open(source) ? 0 : skq_source_open(queue, source, sys_inotify_init());
    if (error == EMFILE)
        return refuse(queue, error, "out of descriptors, or over fs.inotify.max_user_instances");
    return error;
}

static uint32_t inotify_mask(uint32_t wanted)
{
    /* A mask may not be empty, and this event comes once at most. */
    uint32_t mask = IN_DELETE_SELF | (wanted & INODE_OF_ITSELF);

    if (wanted & INODE_RMDIR)
        mask |= IN_DELETE;
    if (wanted & INODE_ENTRY)
        mask |= IN_CREATE | IN_DELETE | IN_MOVE;
    return mask;
}

static int explain_inotify_error(struct queue *queue, int error)
{
    if (error == ENOSPC)
        return refuse(queue, error, "over fs.inotify.max_user_watches");
    if (error == EACCES)
        return refuse(queue, error, "inotify needs permission to read the file");
    if (error == ENOENT)
        return refuse(queue, EOPNOTSUPP, "watching a file needs /proc");
    return error;
}

static void remove_kernel_watch(struct queue *queue, int descriptor)
{
    /* Draining takes away the IN_IGNORED, which would leave the root readable. */
    if (sys_inotify_rm_watch(source_fd(&inotify_of(queue)->source), descriptor) == 0)
        skq_inotify_drain(queue);
}

/* Frees it if it has no more use. */
static void release_watch(struct queue *queue, struct inode_watch *watch)
{
    if (watch != NULL && watch->directory != NULL && list_empty(&watch->watchers)) {
        struct inode_watch *name = watch;
        watch = name->directory;
        free_watch(queue, name);
    }
    if (watch == NULL || !list_empty(&watch->watchers) || !list_empty(&watch->names))
        return;

    int descriptor = (int)watch->node.key;
    free_watch(queue, watch);
    remove_kernel_watch(queue, descriptor);
}

/* Finds or makes it. NULL without memory. */
static struct inode_watch *get_watch(struct queue *queue, uint64_t key)
{
    struct inode_watch *watch = find_key(queue, key);

    if (watch != NULL || (watch = skq_allocate(&queue->lock, sizeof(*watch))) == NULL)
        return watch;
    watch->node.key = key;
    list_init(&watch->watchers);
    list_init(&watch->names);
    if (skq_table_insert(&queue->lock, &inotify_of(queue)->watches, &watch->node) == 0)
        return watch;
    skq_deallocate(&queue->lock, watch);
    return NULL;
}

static int watch_inode(struct queue *queue, struct fd_path path, uint32_t mask,
                       struct inode_watch **watch)
{
    int error = open_inotify(queue);
    if (error != 0)
        return error;

    int descriptor =
        sys_inotify_add_watch(source_fd(&inotify_of(queue)->source), path.text, mask | IN_MASK_ADD);
    if (descriptor < 0)
        return explain_inotify_error(queue, errno);

    /* What is queued for a watch that existed happened before this watcher came. */
    if (find_watch(queue, descriptor) != NULL)
        skq_inotify_drain(queue);
    *watch = get_watch(queue, (uint64_t)descriptor);
    if (*watch == NULL) {
        remove_kernel_watch(queue, descriptor);
        return ENOMEM;
    }
    (*watch)->mask |= mask;
    return 0;
}

static int watch_name(struct queue *queue, int fd, struct inode_watch **watch)
{
    struct inode_watch *directory = NULL;
    int error = watch_inode(queue, skq_procfs_fd_path(fd, "/.."), IN_DELETE, &directory);
    if (directory == NULL)
        return error;

    skq_procfs_fd_target(fd, queue->buffer, sizeof(queue->buffer));
    const char *slash = strrchr(queue->buffer, '/');
    *watch = slash == NULL ? NULL : get_watch(queue, name_key((int)directory->node.key, slash + 1));
    if (*watch == NULL) {
        release_watch(queue, directory);
        return slash == NULL ? ENAMETOOLONG : ENOMEM;
    }
    if ((*watch)->directory == NULL)
        list_append(&directory->names, &(*watch)->names);
    (*watch)->directory = directory;
    return 0;
}

int skq_inotify_watch(struct queue *queue, struct watcher *watcher, struct knote *knote,
                      uint32_t wanted, bool parent)
{
    struct inode_watch *watch = watcher->watch;
    uint32_t mask = inotify_mask(wanted);
    int error = 0;

    /* A watch that gives enough is not asked for again, as the path may no longer work. */
    if (parent)
        error = watch_name(queue, knote_fd(knote), &watch);
    else if (watch == NULL || (mask & ~watch->mask))
        error = watch_inode(queue, skq_procfs_fd_path(knote_fd(knote), ""), mask, &watch);
    if (error != 0 || watch == NULL)
        return error;

    struct inode_watch *previous = leave_watch(watcher);
    watcher->knote = knote;
    watcher->wanted = wanted;
    join_watch(watcher, watch);
    release_watch(queue, previous);
    return 0;
}

void skq_inotify_unwatch(struct queue *queue, struct watcher *watcher)
{
    release_watch(queue, leave_watch(watcher));
}

int skq_inotify_watch_or_poll(struct queue *queue, struct watcher *watcher, struct knote *knote,
                              uint32_t wanted)
{
    int error = skq_inotify_watch(queue, watcher, knote, wanted, false);

    if (error == 0 || error == ENOMEM)
        return error;
    skq_inotify_unwatch(queue, watcher);
    watcher->knote = knote;
    watcher->wanted = wanted;
    return 0;
}

void skq_inotify_update(struct queue *queue, struct watcher *watcher)
{
    if (watcher->watch != NULL && inotify_of(queue)->drained_in != queue->scan)
        skq_inotify_drain(queue);
    if (!watcher_polls(watcher))
        return;
    watcher->events |= INODE_OVERFLOW;
    if (watcher->knote->deadline == 0) /* not at every scan */
        skq_inotify_watch(queue, watcher, watcher->knote, watcher->wanted, false);
}
