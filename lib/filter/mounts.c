#include "filter/mounts.h"

#include "harvest.h"
#include "set.h"
#include "sys.h"

#include <stdlib.h>

struct mount {
    uint64_t id;
    uint64_t hash; /* of its device, root and mount point, as ids are reused */
};

struct mount_list {
    size_t count;
    size_t capacity;
    struct mount mounts[]; /* by id */
};

/* Where we are in a line of mountinfo, whose first field is the id and next four say what it is. */
struct parser {
    struct mount mount;
    int field;
};

static int by_id(const void *left, const void *right)
{
    const struct mount *a = left;
    const struct mount *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static const struct mount *find(const struct mount_list *list, uint64_t id)
{
    const struct mount key = {.id = id};
    return bsearch(&key, list->mounts, list->count, sizeof(key), by_id);
}

bool skq_mount_list_has(const struct mount_list *list, uint64_t id)
{
    return find(list, id) != NULL;
}

/* Frees the list if it cannot grow. */
static struct mount_list *with_room(struct mount_list *list)
{
    if (list != NULL && list->count < list->capacity)
        return list;

    struct mount_list header = {.count = list == NULL ? 0 : list->count};
    header.capacity = header.count * 2 + 32;
    struct mount_list *grown =
        realloc(list, sizeof(*list) + header.capacity * sizeof(struct mount));
    if (grown == NULL)
        free(list);
    else
        *grown = header;
    return grown;
}

static struct mount_list *parse(struct mount_list *list, struct parser *parser, char next)
{
    if (next == '\n') {
        list->mounts[list->count++] = parser->mount;
        *parser = (struct parser){0};
        return with_room(list);
    }
    if (next == ' ')
        parser->field++;
    else if (parser->field == 0)
        parser->mount.id = parser->mount.id * 10 + (uint64_t)(next - '0');
    else if (parser->field >= 2 && parser->field <= 4)
        parser->mount.hash = hash_byte(parser->mount.hash, next);
    return list;
}

static int read_table(struct queue *queue, struct mount_list **table)
{
    int fd = source_fd(queue, SOURCE_MOUNTS);
    struct mount_list *list = with_room(NULL);
    struct parser parser = {0};
    char text[4096];
    ssize_t length = lseek(fd, 0, SEEK_SET);

    while (list != NULL && length >= 0 && (length = sys_read(fd, text, sizeof(text))) > 0) {
        for (ssize_t i = 0; i < length && list != NULL; i++)
            list = parse(list, &parser, text[i]);
    }
    if (list == NULL || length < 0) {
        int error = list == NULL ? ENOMEM : errno;
        free(list);
        return error;
    }
    qsort(list->mounts, list->count, sizeof(struct mount), by_id);
    queue->mounts_edge_due |= sys_poll_now(fd, EPOLLPRI) > 0;
    *table = list;
    return 0;
}

int skq_mounts_open(struct queue *queue)
{
    if (queue->mounts != NULL) {
        if (sys_poll_now(source_fd(queue, SOURCE_MOUNTS), EPOLLPRI) != 0)
            skq_harvest_all(queue);
        return 0;
    }

    int error =
        source_open(queue, SOURCE_MOUNTS, sys_open_for_reading("/proc/thread-self/mountinfo"));
    if (error != 0)
        return error == ENOENT ? refuse(queue, EOPNOTSUPP, "watching mounts needs /proc") : error;
    /* The file is always readable and gives an edge for each change, and one for being added. */
    queue->mounts_edge_due = true;
    skq_harvest_all(queue);
    error = read_table(queue, &queue->mounts);
    if (error != 0)
        skq_private_close(&queue->sources[SOURCE_MOUNTS]);
    return error;
}

void skq_mounts_free(struct queue *queue)
{
    free(queue->mounts);
    queue->mounts = NULL;
}

void skq_mounts_heard(struct queue *queue)
{
    struct mount_list *before = queue->mounts;
    struct mount_list *now = NULL;
    bool was_due = queue->mounts_edge_due;

    queue->mounts_edge_due = false;
    if (before == NULL || read_table(queue, &now) != 0 || now == NULL)
        return;

    size_t stayed = 0;
    size_t gone = 0;
    bool moved = false;
    for (size_t i = 0; i < before->count; i++) {
        const struct mount *mount = find(now, before->mounts[i].id);
        if (mount == NULL) {
            before->mounts[gone++] = before->mounts[i];
        } else {
            moved |= mount->hash != before->mounts[i].hash;
            stayed++;
        }
    }
    before->count = gone;

    uint32_t notes = (now->count > stayed ? VQ_MOUNT : 0) | (gone > 0 ? VQ_UNMOUNT : 0);
    /* An edge that changed nothing is a mount that came and went, unless we read ahead of it. */
    if (moved || (notes == 0 && !was_due))
        notes = VQ_MOUNT | VQ_UNMOUNT;
    skq_fs_hear(queue, notes);
    if (gone > 0)
        skq_vnodes_hear_unmount(queue, before);
    free(before);
    queue->mounts = now;
}
