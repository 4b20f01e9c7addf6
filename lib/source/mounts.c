/* Reading mountinfo, and finding how it has changed. */
#include "source/mounts.h"

#include "base/sys.h"
#include "epoll/set.h"

#include <stdlib.h>
#include <string.h>

struct mount {
    uint64_t id;
    uint64_t hash; /* of its device, root and mount point, as ids are reused */
};

struct mount_table {
    struct mount *mounts; /* sorted by id */
    size_t count;
};

/* The watchers of one mount, so that an unmount costs nothing for the files on the others. */
struct mount_group {
    struct table_node node; /* its key is the mount's id, or ANY_MOUNT_ID */
    struct list watchers;
};

#define ANY_MOUNT_ID UINT64_MAX

struct mountinfo {
    struct source source;
    struct mount_table table;
    struct table groups;
    bool expects_edge; /* for a change that we have read already */
};

static int compare_mounts(const void *left, const void *right)
{
    const struct mount *a = left;
    const struct mount *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static const struct mount *find_mount(const struct mount_table *table, uint64_t id)
{
    const struct mount key = {.id = id};
    return bsearch(&key, table->mounts, table->count, sizeof(key), compare_mounts);
}

/* The whole file as a string; NULL with errno on failure. */
static char *read_mountinfo(int fd)
{
    enum { CHUNK = 16384 };
    char *text = NULL;
    size_t size = 0;
    ssize_t length = sys_seek(fd, 0, SEEK_SET) < 0 ? -1 : 0;

    for (char *grown; length >= 0 && (grown = realloc(text, size + CHUNK)) != NULL;
         size += (size_t)length) {
        text = grown;
        length = sys_read(fd, text + size, CHUNK);
        if (length == 0) {
            text[size] = '\0';
            return text;
        }
    }
    free(text);
    return NULL;
}

static const char *skip_fields(const char *at, int count)
{
    for (; count > 0; count--) {
        at += strcspn(at, " \n");
        at += *at == ' ';
    }
    return at;
}

/* Each line begins: id, parent's id, device, root, mount point. */
static int parse_mountinfo(const char *text, struct mount_table *table)
{
    size_t lines = 0;

    for (const char *at = text; (at = strchr(at, '\n')) != NULL; at++)
        lines++;
    *table = (struct mount_table){calloc(lines + 1, sizeof(struct mount)), lines};
    if (table->mounts == NULL)
        return ENOMEM;
    for (size_t i = 0; i < lines; i++, text += strcspn(text, "\n") + 1) {
        const char *device = skip_fields(text, 2);
        size_t length = (size_t)(skip_fields(device, 3) - device);
        table->mounts[i] = (struct mount){strtoull(text, NULL, 10), hash_text(device, length)};
    }
    qsort(table->mounts, lines, sizeof(struct mount), compare_mounts);
    return 0;
}

/* Polling the file tells of a change once, but leaves epoll's edge for it. */
static bool mounts_have_changed(const struct mountinfo *info)
{
    return sys_poll_now(source_fd(&info->source), EPOLLPRI) > 0;
}

static int read_mounts(struct queue *queue, struct mountinfo *info, struct mount_table *table)
{
    skq_lock_lend(&queue->lock);
    char *text = read_mountinfo(source_fd(&info->source));
    int error = text == NULL ? errno : parse_mountinfo(text, table);
    free(text);
    skq_lock_reclaim(&queue->lock);

    info->expects_edge |= error == 0 && mounts_have_changed(info);
    return error;
}

static void notify_group(struct queue *queue, struct mountinfo *info, uint64_t id, uint32_t notes)
{
    struct mount_group *group = (struct mount_group *)skq_table_find(&info->groups, id);

    if (group == NULL)
        return;
    LIST_EACH (link, &group->watchers) {
        struct mount_watcher *watcher = CONTAINER_OF(link, struct mount_watcher, link);
        watcher->changed(queue, watcher, notes);
    }
}

/* Tells the watchers of each mount that has gone, and returns the notes for the whole change. */
static uint32_t compare_tables(struct queue *queue, struct mountinfo *info,
                               const struct mount_table *now)
{
    uint32_t notes = 0;
    size_t kept = 0;

    for (size_t i = 0; i < info->table.count; i++) {
        const struct mount *old = &info->table.mounts[i];
        const struct mount *mount = find_mount(now, old->id);

        kept += mount != NULL;
        if (mount == NULL) {
            notes |= VQ_UNMOUNT;
            notify_group(queue, info, old->id, VQ_UNMOUNT);
        } else if (mount->hash != old->hash) {
            notes |= VQ_MOUNT | VQ_UNMOUNT;
        }
    }
    return notes | (now->count > kept ? VQ_MOUNT : 0);
}

/* Reads the table and tells the watchers. Returns whether it has changed. */
static bool update_mounts(struct queue *queue, struct mountinfo *info, bool must_have_changed)
{
    struct mount_table now = {0};

    if (read_mounts(queue, info, &now) != 0 || now.mounts == NULL)
        return false;
    uint32_t notes = compare_tables(queue, info, &now);
    /* A mount has come and gone. */
    if (notes == 0 && must_have_changed)
        notes = VQ_MOUNT | VQ_UNMOUNT;
    notify_group(queue, info, ANY_MOUNT_ID, notes);
    skq_deallocate(&queue->lock, info->table.mounts);
    info->table = now;
    return notes != 0;
}

static void mountinfo_ready(struct queue *queue, struct source *source)
{
    struct mountinfo *info = (struct mountinfo *)source;
    bool was_expected = info->expects_edge;

    info->expects_edge = false;
    update_mounts(queue, info, !was_expected);
}

static void mountinfo_destroy(struct queue *queue, struct source *source)
{
    skq_deallocate(&queue->lock, ((struct mountinfo *)source)->table.mounts);
    skq_table_take_all(&queue->lock, &((struct mountinfo *)source)->groups);
}

static const struct source_ops mountinfo_ops = {
    .size = sizeof(struct mountinfo),
    .ready = mountinfo_ready,
    .destroy = mountinfo_destroy,
};

static int open_mountinfo(struct queue *queue, struct mountinfo *info)
{
    int error =
        skq_source_open(queue, &info->source, sys_open_for_reading("/proc/thread-self/mountinfo"));

    if (error == 0)
        error = read_mounts(queue, info, &info->table);
    if (error != 0)
        skq_source_close(queue, &info->source);
    if (error == ENOENT || error == EPERM)
        return refuse(queue, EOPNOTSUPP, "watching mounts needs a mountinfo that epoll accepts");
    return error;
}

static int join_group(struct queue *queue, struct mountinfo *info, struct mount_watcher *watcher,
                      uint64_t id)
{
    struct mount_group *group = (struct mount_group *)skq_table_find(&info->groups, id);

    if (group == NULL) {
        group = skq_allocate(&queue->lock, sizeof(*group));
        if (group == NULL)
            return ENOMEM;
        group->node.key = id;
        list_init(&group->watchers);
        if (skq_table_insert(&queue->lock, &info->groups, &group->node) != 0) {
            skq_deallocate(&queue->lock, group);
            return ENOMEM;
        }
    }
    list_append(&group->watchers, &watcher->link);
    watcher->group = group;
    return 0;
}

/* The table leaves out what is beyond a chroot(), so one that has watchers is not new either. */
static bool is_new_mount(const struct mountinfo *info, uint64_t id)
{
    return skq_table_find(&info->groups, id) == NULL && find_mount(&info->table, id) == NULL;
}

int skq_mounts_watch(struct queue *queue, struct mount_watcher *watcher, int fd,
                     mount_callback *changed)
{
    uint64_t id = ANY_MOUNT_ID;
    if (fd != ALL_MOUNTS && sys_mount_id(fd, &id) < 0)
        return errno;

    struct mountinfo *info = (struct mountinfo *)skq_source_get(queue, &mountinfo_ops);
    if (info == NULL)
        return ENOMEM;

    /* The file is always readable, so it gives an edge for being added as well as for a change. */
    bool has_edge = info->table.mounts == NULL;
    int error = has_edge ? open_mountinfo(queue, info) : 0;
    if (error != 0)
        return error;
    /* Polling alone would not do, as whoever polls the kqueue may have taken that answer. */
    if (!has_edge && (fd == ALL_MOUNTS || is_new_mount(info, id)))
        has_edge = update_mounts(queue, info, mounts_have_changed(info));
    info->expects_edge |= has_edge;
    sets_of(queue)->wants_drain |= has_edge;
    watcher->changed = changed;
    return join_group(queue, info, watcher, id);
}

void skq_mounts_unwatch(struct queue *queue, struct mount_watcher *watcher)
{
    struct mount_group *group = watcher->group;

    if (group == NULL)
        return;
    list_remove(&watcher->link);
    watcher->group = NULL;
    if (list_empty(&group->watchers)) {
        struct mountinfo *info = (struct mountinfo *)skq_source_find(queue, &mountinfo_ops);
        skq_table_remove(&queue->lock, &info->groups, &group->node);
        skq_deallocate(&queue->lock, group);
    }
}
