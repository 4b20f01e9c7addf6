#include "entry.h"

#include "sys.h"

/* A bare EPOLLONESHOT silences an entry, apart from one hang-up report. MOD is cheaper than DEL. */
static uint32_t kernel_events(uint32_t armed)
{
    return armed != 0 ? armed : EPOLLONESHOT;
}

static int control(struct queue *queue, struct entry *entry, int operation)
{
    struct set *set = entry_set(queue, entry);
    int fd = knote_fd(&entry->knote);
    uint32_t wanted = entry_wanted(entry);
    uint64_t token = entry_token(++queue->serial, fd);

    if (sys_epoll_ctl(set_fd(set), operation, fd, kernel_events(wanted), token) < 0)
        return errno;
    entry->token = token;
    entry_record_armed(set, entry, wanted);
    return 0;
}

int skq_entry_arm(struct queue *queue, struct entry *entry)
{
    int error = control(queue, entry, EPOLL_CTL_MOD);
    return error == ENOENT || error == EBADF || error == EPERM ? ESTALE : error;
}

static int explain(struct queue *queue, int error)
{
    if (error == ELOOP)
        return refuse(queue, ELOOP, "kqueues in a cycle, or nested more than two deep");
    if (error == EINVAL)
        return refuse(queue, ENOSPC, "the file is in too many epoll sets");
    if (error == ENOSPC)
        return refuse(queue, ENOSPC, "over fs.epoll.max_user_watches");
    return error;
}

int skq_entry_attach(struct queue *queue, struct entry *entry, bool *is_new_file)
{
    struct knote *knote = &entry->knote;
    int error;

    *is_new_file = false;
    if (knote->has_entry) {
        error = skq_entry_arm(queue, entry);
        if (error != ESTALE)
            return error;
    } else {
        error = skq_knote_tie_to_descriptor(queue, knote, set_of_filter(knote->id));
        if (error != 0)
            return error;
        knote->has_entry = true;
        entry_set(queue, entry)->entries++;
    }

    *is_new_file = true;
    error = control(queue, entry, EPOLL_CTL_ADD);
    /* The file is back under a number that was closed unseen. */
    if (error == EEXIST)
        error = control(queue, entry, EPOLL_CTL_MOD);
    return explain(queue, error);
}

void skq_entry_remove(struct queue *queue, struct entry *entry)
{
    struct set *set = entry_set(queue, entry);

    if (sys_epoll_ctl(set_fd(set), EPOLL_CTL_DEL, knote_fd(&entry->knote), 0, 0) == 0)
        entry_record_armed(set, entry, 0);
}

/* epoll keys an entry on (file, number), so EEXIST is the proof. A MOD would repeat edges. */
bool skq_entry_is_current(struct queue *queue, struct knote *knote)
{
    struct entry *entry = entry_of(knote);
    int epoll = set_fd(entry_set(queue, entry));

    if (sys_epoll_ctl(epoll, EPOLL_CTL_ADD, knote_fd(knote), kernel_events(0), 0) < 0)
        return errno == EEXIST;
    sys_epoll_ctl(epoll, EPOLL_CTL_DEL, knote_fd(knote), 0, 0);
    return false;
}

int skq_entry_copy(struct queue *queue, struct entry *entry, int epoll)
{
    struct knote *knote = &entry->knote;

    if (!skq_entry_is_current(queue, knote)) {
        /* It stays in the table until a change names it, or its number is seen to close. */
        knote_deactivate(knote);
        knote->parked = true;
        entry_record_armed(entry_set(queue, entry), entry, 0);
        return 0;
    }
    if (sys_epoll_ctl(epoll, EPOLL_CTL_ADD, knote_fd(knote), kernel_events(entry->armed),
                      entry->token) < 0)
        return errno == EBADF ? 0 : errno;
    return 0;
}

void skq_entry_detach(struct queue *queue, struct knote *knote)
{
    struct entry *entry = entry_of(knote);
    struct set *set = entry_set(queue, entry);

    if (!knote->has_entry)
        return;
    set->suspect |= entry->armed != 0 || !overrides_in_effect();
    entry_record_armed(set, entry, 0);
    set->entries--;
}
