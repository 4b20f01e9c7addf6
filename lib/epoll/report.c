/* From epoll's reports to events and queued knotes, and the rebuild that sheds stale entries. */
#include "epoll/report.h"

#include "base/sys.h"
#include "epoll/entry.h"

/* One pass over a set, which ends when the set is empty or starts to repeat itself. */
struct pass {
    enum set_id set;
    uint64_t id;
    unsigned int sets_met;
    bool drops_edges;
    bool met_wakeup;
    bool met_stale;
    bool has_new_edge;
    bool is_complete;
};

static struct pass start_pass(struct queue *queue, enum set_id set)
{
    return (struct pass){.set = set, .id = ++sets_of(queue)->pass};
}

static void mark_met(struct pass *pass, uint64_t *last_pass)
{
    if (UNLIKELY(*last_pass == pass->id))
        pass->is_complete = true;
    *last_pass = pass->id;
}

NOINLINE static void accept_private(struct queue *queue, struct pass *pass, uint64_t token)
{
    if (token == TOKEN_SET)
        pass->is_complete |= ++pass->sets_met > SET_COUNT;
    if (token == TOKEN_WAKEUP) {
        pass->is_complete |= pass->met_wakeup;
        pass->met_wakeup = true;
        if (!pass->drops_edges)
            skq_wakeup_consumed(&queue->handle);
        return;
    }
    struct source *source = (struct source *)skq_table_find(&queue->sources, token);
    if (source == NULL)
        return;
    mark_met(pass, &source->pass);
    if (pass->drops_edges)
        return;
    source->raised_edge = false;
    source->ops->ready(queue, source);
    pass->has_new_edge |= source->raised_edge;
}

/* The entry that a report is about, if it is one that should be looked at. */
static struct entry *accept_report(struct queue *queue, struct pass *pass, uint64_t token)
{
    if (UNLIKELY(token & TOKEN_PRIVATE)) {
        accept_private(queue, pass, token);
        return NULL;
    }

    struct entry *entry = skq_entry_find(queue, pass->set, token);
    if (UNLIKELY(entry == NULL)) {
        /* The root cannot be rebuilt, and need not be: its knotes only ever ask for edges. */
        pass->met_stale = pass->set != SET_ROOT;
        return NULL;
    }
    mark_met(pass, &entry->pass);
    skq_entry_reported(queue, entry);
    entry->has_edge |= !pass->drops_edges;
    if (UNLIKELY(entry->knote.disabled || entry->knote.parked)) {
        /* If it is still armed, silencing it failed. */
        pass->met_stale |= entry->armed != 0 && pass->set != SET_ROOT;
        return NULL;
    }
    return entry;
}

static struct batch take_batch(struct queue *queue, int epoll, int room)
{
    struct batch batch = {.reports = sets_of(queue)->batch,
                          .asked = room < BATCH_SIZE ? room : BATCH_SIZE};

    ASSERT(skq_lock_is_owned(&queue->lock));
    batch.count = sys_epoll_collect(epoll, batch.reports, batch.asked);
    return batch;
}

static void queue_batch(struct queue *queue, struct pass *pass, const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        struct entry *entry = accept_report(queue, pass, batch->reports[i].data.u64);
        if (entry != NULL && !(pass->drops_edges && (entry->armed & EPOLLET)))
            skq_knote_activate(queue, &entry->knote);
    }
}

void skq_reports_requeue(struct queue *queue, const struct batch *slept)
{
    struct pass pass = start_pass(queue, slept->set);
    queue_batch(queue, &pass, slept);
}

/*
 * Without a timeout, epoll_wait() first looks at its list with no lock, and can find it empty while
 * another thread is scanning it. poll() does take the lock.
 */
static bool has_missed_reports(const struct batch *batch, int epoll)
{
    return batch->count == 0 && sys_poll_now(epoll, EPOLLIN) == EPOLLIN;
}

enum drain {
    DRAIN_KEPT,      /* what it misses stays for the next scan */
    DRAIN_DISCARDED, /* the set is about to go, so it must miss nothing */
    DRAIN_FRESH,     /* the set has just been filled, and its edges are dropped */
};

/* `epoll` has, or is to have, the entries of `set`. Returns whether any of them is stale. */
NOINLINE static bool drain_epoll(struct queue *queue, enum set_id set, int epoll, enum drain drain)
{
    struct pass pass = start_pass(queue, set);
    /* A stale entry has nowhere to be marked as met, so the count has to end such a pass. */
    size_t most = knotes_of_filter(queue, sets_of(queue)->of[set].filter)->count +
                  queue->sources.count + 64 * (size_t)BATCH_SIZE;

    pass.drops_edges = drain == DRAIN_FRESH;
    for (size_t taken = 0; taken < most && !pass.is_complete; taken += BATCH_SIZE) {
        struct batch batch = take_batch(queue, epoll, BATCH_SIZE);
        queue_batch(queue, &pass, &batch);
        if (batch.count < batch.asked &&
            !(drain == DRAIN_DISCARDED && has_missed_reports(&batch, epoll)))
            break;
    }
    return pass.met_stale;
}

static int copy_sources(struct queue *queue, int fresh)
{
    TABLE_EACH (node, &queue->sources) {
        const struct source *source = (struct source *)node;
        int error = source_is_open(source) ? skq_source_add_to(source, fresh) : 0;

        if (error != 0 && error != EEXIST)
            return error;
    }
    return 0;
}

static int copy_entries(struct queue *queue, enum set_id set, int fresh)
{
    int error = 0;

    TABLE_EACH (node, knotes_of_filter(queue, sets_of(queue)->of[set].filter)) {
        struct knote *knote = knote_of_node(node);
        /* A nested kqueue shares READ's table, but is in the root. */
        if (error == 0 && knote->has_entry && entry_of(knote)->set == set)
            error = skq_entry_copy(queue, entry_of(knote), fresh);
    }
    if (error != 0 || set != SET_READ)
        return error;
    error = copy_sources(queue, fresh);
    return error != 0 ? error : skq_wakeup_force(&queue->handle, fresh);
}

/*
 * A sleeper stays on the old file's wait queue, though ppoll() polls by number. So the old and the
 * new read set are both ready when the number changes hands, and stay so until all have left.
 */
static int swap_set(struct handle *handle, enum set_id set, struct private_fd *fresh)
{
    int fresh_number = private_number(fresh);
    int error = skq_handle_link_set(handle, fresh_number, set_fd(handle, set));

    if (error != 0)
        return error;
    skq_sleepers_restart(handle);
    if (skq_private_replace(&handle->sets[set], fresh))
        skq_handle_link_set(handle, set_fd(handle, set), fresh_number);
    skq_wakeup_update(handle);
    /* That raised an edge if the eventfd was ever signalled. Unlocking signals it if need be. */
    skq_wakeup_clear(handle);
    return 0;
}

/* Sheds the stale entries of a set, by moving all the others to a new one. */
COLD static bool rebuild_set(struct queue *queue, enum set_id set)
{
    struct private_fd fresh;

    private_init(&fresh);
    int error = skq_private_open(&queue->handle, &fresh, sys_epoll_create());
    if (error == 0)
        error = copy_entries(queue, set, private_number(&fresh));
    if (error == 0) {
        /*
         * Adding raised an edge for all that is ready, new or not, so those edges are dropped. The
         * true ones are in the old set, and any that reach both meanwhile merge on the ready list.
         */
        drain_epoll(queue, set, private_number(&fresh), DRAIN_FRESH);
        drain_epoll(queue, set, set_fd(&queue->handle, set), DRAIN_DISCARDED);
        /* A source that was ready may have opened others, and those joined the old set. */
        if (set == SET_READ)
            error = copy_sources(queue, private_number(&fresh));
    }
    if (error == 0)
        error = swap_set(&queue->handle, set, &fresh);
    skq_private_close(&fresh);
    sets_of(queue)->has_stale_entry = error != 0;
    return error == 0;
}

NOINLINE void skq_reports_drain(struct queue *queue, enum set_id set)
{
    if (drain_epoll(queue, set, set_fd(&queue->handle, set), DRAIN_KEPT))
        rebuild_set(queue, set);
}

int skq_reports_count(struct queue *queue, enum set_id set, int most)
{
    struct pass pass = start_pass(queue, set);
    struct batch batch = take_batch(queue, set_fd(&queue->handle, set), most);
    int count = 0;

    for (int i = 0; i < batch.count; i++) {
        struct entry *entry = accept_report(queue, &pass, batch.reports[i].data.u64);
        if (entry == NULL)
            continue;
        if (batch.count < most && entry->knote.repeats && !entry->knote.queued &&
            skq_entry_is_plainly_ready(entry, batch.reports[i].events) &&
            !skq_knote_is_stale(queue, &entry->knote))
            count++;
        else
            skq_knote_activate(queue, &entry->knote);
    }
    if (batch.count < most && !pass.met_stale)
        return count;
    skq_reports_drain(queue, set);
    return 0;
}

NOINLINE static bool evaluate_entry(struct queue *queue, struct entry *entry, uint32_t events,
                                    struct report *report)
{
    entry->reported = events;
    return skq_evaluate(queue, &entry->knote, report);
}

static void deliver_entry(struct queue *queue, struct scan *scan, struct entry *entry,
                          uint32_t events)
{
    struct knote *knote = &entry->knote;

    if (UNLIKELY(knote->scan == queue->scan || scan->room == 0)) {
        if (!knote->repeats)
            skq_knote_activate(queue, knote);
        return;
    }
    /*
     * A sleeper takes its batch before it has the lock, and another thread may have queued the
     * knote for a newer report since. Delivery ends both, so the filter has to poll afresh.
     */
    if (UNLIKELY(knote->queued))
        events = 0;

    struct report report = {.data = skq_entry_measure(entry, events)};
    if (report.data > 0 && !skq_knote_is_stale(queue, knote))
        skq_knote_deactivate(knote);
    else if (!evaluate_entry(queue, entry, events, &report))
        return;
    skq_deliver(queue, scan, knote, &report);
}

bool skq_reports_deliver(struct queue *queue, struct scan *scan, enum set_id set,
                         const struct batch *slept)
{
    struct pass pass = start_pass(queue, set);

    for (; scan->room > 0 && !pass.is_complete; slept = NULL) {
        struct batch batch =
            slept != NULL ? *slept : take_batch(queue, set_fd(&queue->handle, set), scan->room);

        for (int i = 0; i < batch.count; i++) {
            struct entry *entry = accept_report(queue, &pass, batch.reports[i].data.u64);
            if (entry != NULL)
                deliver_entry(queue, scan, entry, batch.reports[i].events);
        }
        if (UNLIKELY(pass.met_stale)) {
            if (slept == NULL)
                return rebuild_set(queue, set);
            /* A sleeper's report may just be older than a change, so look again. */
            pass = start_pass(queue, set);
        } else if (UNLIKELY(pass.has_new_edge)) {
            pass.has_new_edge = false;
        } else if (batch.count < batch.asked) {
            break;
        }
    }
    return false;
}

/*
 * ppoll() refuses to work under an RLIMIT_NOFILE of 0, so the root is borrowed to ask instead. This
 * can be in the middle of a batch, which it leaves alone.
 */
COLD static int poll_through_root(struct queue *queue, int fd, uint32_t events)
{
    struct pass pass = start_pass(queue, SET_ROOT);
    struct epoll_event report;
    struct batch batch = {.reports = &report, .asked = 1, .count = 1};
    int root = queue->handle.root;
    int state = 0;

    if (sys_epoll_ctl(root, EPOLL_CTL_ADD, fd, events, TOKEN_IGNORED) < 0)
        return errno == EBADF && !fd_is_open(fd) ? POLLNVAL : -1;
    while (state == 0 && !pass.is_complete && sys_epoll_collect(root, &report, 1) == 1) {
        state = report.data.u64 == TOKEN_IGNORED ? (int)report.events : 0;
        queue_batch(queue, &pass, &batch);
    }
    sys_epoll_ctl(root, EPOLL_CTL_DEL, fd, 0, 0);
    return state;
}

int skq_poll(struct queue *queue, int fd, uint32_t events)
{
    int state = sys_poll_now(fd, events);
    return UNLIKELY(state < 0) && errno == EINVAL ? poll_through_root(queue, fd, events) : state;
}
