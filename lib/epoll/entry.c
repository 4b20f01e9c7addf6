/* Keeping a knote's epoll entry in step with it. */
#include "epoll/entry.h"

#include "base/sys.h"

/* A bare EPOLLONESHOT silences an entry, apart from one hang-up report. MOD is cheaper than DEL. */
static uint32_t kernel_events(uint32_t armed)
{
    return armed != 0 ? armed : EPOLLONESHOT;
}

static uint32_t wanted_events(const struct entry *entry)
{
    const struct knote *knote = &entry->knote;

    if (knote->disabled || knote->parked)
        return 0;
    if (entry->edges_only)
        return entry->interest | EPOLLET;
    if (knote->flags & (EV_ONESHOT | EV_DISPATCH))
        return entry->interest | EPOLLONESHOT;
    return knote_clears(knote) ? entry->interest | EPOLLET : entry->interest;
}

static void record_armed(struct queue *queue, struct entry *entry, uint32_t armed)
{
    size_t *count = &sets_of(queue)->of[entry->set].armed;

    ASSERT(skq_lock_is_owned(&queue->lock));
    *count = *count - (entry->armed != 0) + (armed != 0);
    queue->armed_sets &= ~(1U << entry->set);
    queue->armed_sets |= (unsigned int)(*count > 0) << entry->set;
    entry->armed = armed;
    entry->knote.repeats = armed != 0 && !(armed & (EPOLLET | EPOLLONESHOT));
}

static int entry_ctl(struct queue *queue, const struct entry *entry, int operation, uint32_t armed,
                     uint64_t token)
{
    return sys_epoll_ctl(set_fd(&queue->handle, entry->set), operation, knote_fd(&entry->knote),
                         kernel_events(armed), token) < 0
               ? errno
               : 0;
}

static int set_entry(struct queue *queue, struct entry *entry, int operation)
{
    uint64_t generation = ++sets_of(queue)->generation & ((UINT64_C(1) << SKQ_GENERATION_BITS) - 1);
    uint64_t token = generation << 32 | (uint32_t)knote_fd(&entry->knote);
    uint32_t wanted = wanted_events(entry);
    /* A silent entry may outlive its knote, and its one report must not cause a rebuild. */
    int error = entry_ctl(queue, entry, operation, wanted, wanted != 0 ? token : TOKEN_IGNORED);

    if (error == 0) {
        entry->token = token;
        record_armed(queue, entry, wanted);
    }
    return error;
}

int skq_entry_arm(struct queue *queue, struct entry *entry)
{
    int error = set_entry(queue, entry, EPOLL_CTL_MOD);

    /* The number names another file, none, one that epoll refuses, or the set itself. */
    return error == ENOENT || error == EBADF || error == EPERM || error == EINVAL ? ESTALE : error;
}

int skq_entry_sync(struct queue *queue, struct entry *entry)
{
    return entry->armed == wanted_events(entry) ? 0 : skq_entry_arm(queue, entry);
}

static int explain_epoll_error(struct queue *queue, enum set_id set, int error)
{
    /* Older kernels give EINVAL both for too deep and for too wide. Only kqueues go in the root. */
    if (error == ELOOP || (error == EINVAL && set == SET_ROOT))
        return refuse(queue, ELOOP, "kqueues in a cycle, or nested too deep or too wide");
    if (error == EINVAL)
        return refuse(queue, ENOSPC, "the file is in too many epoll sets");
    if (error == ENOSPC)
        return refuse(queue, ENOSPC, "over fs.epoll.max_user_watches");
    return error;
}

static int join_set(struct queue *queue, struct entry *entry, enum set_id set)
{
    struct knote *knote = &entry->knote;
    int error =
        private_is_open(&queue->handle.sets[set]) ? 0 : skq_handle_open_set(&queue->handle, set);

    if (error == 0)
        error = skq_knote_subscribe_to_close(queue, knote, &queue->handle.sets[set]);
    if (error != 0)
        return error;
    entry->set = (uint8_t)set;
    knote->has_entry = true;
    sets_of(queue)->of[set].filter = knote->id;
    sets_of(queue)->used |= 1U << set;
    return 0;
}

int skq_entry_attach(struct queue *queue, struct entry *entry, enum set_id set)
{
    if (entry->knote.has_entry)
        return skq_entry_arm(queue, entry);

    int error = join_set(queue, entry, set);
    if (error != 0)
        return error;
    error = set_entry(queue, entry, EPOLL_CTL_ADD);
    /* The file is back under a number that was closed unseen. */
    if (error == EEXIST)
        error = set_entry(queue, entry, EPOLL_CTL_MOD);
    return explain_epoll_error(queue, set, error);
}

struct entry *skq_entry_find(struct queue *queue, enum set_id set, uint64_t token)
{
    struct knote *knote = skq_knote_find(queue, sets_of(queue)->of[set].filter, (uint32_t)token);

    return knote != NULL && knote->has_entry && entry_of(knote)->token == token ? entry_of(knote)
                                                                                : NULL;
}

void skq_entry_reported(struct queue *queue, struct entry *entry)
{
    if (entry->armed & EPOLLONESHOT)
        record_armed(queue, entry, 0);
}

bool skq_entry_is_plainly_ready(const struct entry *entry, uint32_t events)
{
    return entry->measure != MEASURE_NONE && !entry->edges_only && events != 0 &&
           events == (entry->interest & (EPOLLIN | EPOLLOUT));
}

int64_t skq_entry_measure(const struct entry *entry, uint32_t events)
{
    int fd = knote_fd(&entry->knote);

    if (!skq_entry_is_plainly_ready(entry, events))
        return 0;
    if (entry->measure == MEASURE_UNREAD)
        return unread_bytes(fd);
    if (entry->measure == MEASURE_SEND_SPACE)
        return send_space(fd);
    return entry->measure == MEASURE_PIPE_SPACE ? pipe_space(fd) : entry->measure == MEASURE_ONE;
}

/* epoll keys an entry on (file, number), so EEXIST is the proof. A MOD would repeat edges. */
bool skq_entry_verify(struct queue *queue, struct knote *knote)
{
    /* Silencing it, which is due anyway, proves as much. */
    if (knote->parked && entry_of(knote)->armed != 0)
        return skq_entry_arm(queue, entry_of(knote)) != ESTALE;

    int error = entry_ctl(queue, entry_of(knote), EPOLL_CTL_ADD, 0, TOKEN_IGNORED);

    if (error == 0)
        entry_ctl(queue, entry_of(knote), EPOLL_CTL_DEL, 0, 0);
    return error == EEXIST;
}

int skq_entry_copy(struct queue *queue, struct entry *entry, int epoll)
{
    struct knote *knote = &entry->knote;

    if (!skq_entry_verify(queue, knote)) {
        /* It stays in the table until a change names it, or its number is seen to close. */
        skq_knote_deactivate(knote);
        knote->parked = true;
        record_armed(queue, entry, 0);
        return 0;
    }
    if (sys_epoll_ctl(epoll, EPOLL_CTL_ADD, knote_fd(knote), kernel_events(entry->armed),
                      entry->armed != 0 ? entry->token : TOKEN_IGNORED) < 0)
        return errno == EBADF ? 0 : errno;
    return 0;
}

void skq_entry_remove(struct queue *queue, struct entry *entry)
{
    entry_ctl(queue, entry, EPOLL_CTL_DEL, 0, 0);
}

bool skq_entry_never_park(struct queue *queue, struct knote *knote)
{
    skq_entry_remove(queue, entry_of(knote));
    return false;
}

void skq_entry_detach(struct queue *queue, struct knote *knote)
{
    record_armed(queue, entry_of(knote), 0);
}
