#include "harvest.h"

#include "entry.h"
#include "lock.h"
#include "sys.h"

/* One pass over an epoll, which ends when it is empty or starts to repeat itself. */
struct lap {
    int set;
    uint32_t id;
    uint32_t sources_met;
    bool drops_edges;
    bool complete;
    bool met_stranger; /* a report that matches no knote */
};

static struct lap lap_start(struct queue *queue, int set)
{
    return (struct lap){.set = set, .id = ++queue->serial};
}

// NOLINTBEGIN(misc-no-recursion): one level, for the except set inside the read set
static void gather(struct queue *queue, int set);

NOINLINE static void hear_source(struct queue *queue, struct lap *lap, uint64_t token)
{
    enum source source = token_source(token);

    if (source <= SOURCE_EXCEPT_SET) {
        if (lap->sources_met & 1U << source)
            lap->complete = true;
        lap->sources_met |= 1U << source;
    }
    if (lap->drops_edges)
        return;
    if (source == SOURCE_BELL)
        skq_bell_heard(queue);
    else if (source == SOURCE_TIMERFD)
        skq_alarms_heard(queue);
    else if (source == SOURCE_EXCEPT_SET)
        gather(queue, SET_EXCEPT);
    else
        skq_filter_hear(queue, source, token_key(token));
}

/* The entry that a report is about, if it is one that should be looked at. */
static struct entry *accept_report(struct queue *queue, struct lap *lap, uint64_t token)
{
    if (UNLIKELY(token & TOKEN_PRIVATE)) {
        hear_source(queue, lap, token);
        return NULL;
    }

    struct knote *knote = knote_find(queue, set_filter(lap->set), token_key(token));
    struct entry *entry = entry_of(knote);
    if (UNLIKELY(knote == NULL || !knote->has_entry || entry->token != token)) {
        lap->met_stranger = true;
        return NULL;
    }
    if (UNLIKELY(entry->lap == lap->id))
        lap->complete = true;
    entry->lap = lap->id;
    if (entry->armed & EPOLLONESHOT)
        entry_record_armed(&queue->sets[lap->set], entry, 0);
    if (UNLIKELY(knote->disabled || knote->parked)) {
        /* Silencing it failed, so its descriptor was closed unseen. */
        if (entry->armed != 0)
            lap->met_stranger = true;
        return NULL;
    }
    return entry;
}

static void activate_batch(struct queue *queue, struct lap *lap, const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        struct entry *entry = accept_report(queue, lap, batch->reports[i].data.u64);
        if (entry != NULL && !(lap->drops_edges && (entry->armed & EPOLLET)))
            knote_activate(queue, &entry->knote);
    }
}

static void deliver_batch(struct queue *queue, struct scan *scan, struct lap *lap,
                          const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++) {
        struct entry *entry = accept_report(queue, lap, batch->reports[i].data.u64);

        if (entry == NULL)
            continue;
        if (UNLIKELY(entry->knote.scan == scan->id || scan->room == 0)) {
            if (!entry->knote.repeats)
                knote_activate(queue, &entry->knote);
            continue;
        }
        entry->reported = batch->reports[i].events;
        entry->unread = batch->unread != NULL ? batch->unread[i] : 0;
        deliver(queue, scan, &entry->knote);
    }
}

void skq_batch_count_unread(struct batch *batch, int unread[BATCH_SIZE])
{
    for (int i = 0; i < batch->count; i++) {
        uint64_t token = batch->reports[i].data.u64;
        bool is_plain = !(token & TOKEN_PRIVATE) && batch->reports[i].events == EPOLLIN;
        unread[i] = is_plain ? unread_bytes((int)token_key(token)) : 0;
    }
    batch->unread = unread;
}

static void take_batch(int epoll, struct batch *batch, int room)
{
    batch->asked = batch_size_for(room);
    batch->unread = NULL;
    batch->count = sys_epoll_collect(epoll, batch->reports, batch->asked);
}

/* Whether any report was about an entry that only a rebuild can shed. */
NOINLINE static bool activate_all(struct queue *queue, int set, int epoll, enum harvest_edges edges)
{
    struct lap lap = lap_start(queue, set);
    struct batch batch;
    /* Strangers carry no mark to tell a repeat by, so count instead. */
    size_t most = queue->sets[set].entries + queue->knotes[-EVFILT_PROC].count +
                  queue->knotes[-EVFILT_PROCDESC].count + 64 * (size_t)BATCH_SIZE;

    lap.drops_edges = edges == HARVEST_DROP_EDGES;
    for (size_t taken = 0; taken < most && !lap.complete; taken += BATCH_SIZE) {
        take_batch(epoll, &batch, BATCH_SIZE);
        activate_batch(queue, &lap, &batch);
        if (batch.count < batch.asked)
            break;
    }
    return lap.met_stranger;
}

void skq_harvest_epoll(struct queue *queue, int set, int epoll, enum harvest_edges edges)
{
    activate_all(queue, set, epoll, edges);
}

COLD static bool shed_strangers(struct queue *queue, int set)
{
    queue->clogged = skq_set_rebuild(queue, set) != 0;
    return !queue->clogged;
}

static void gather(struct queue *queue, int set)
{
    if (activate_all(queue, set, set_fd(&queue->sets[set]), HARVEST_KEEP_EDGES))
        shed_strangers(queue, set);
}
// NOLINTEND(misc-no-recursion)

void skq_harvest_all(struct queue *queue)
{
    gather(queue, SET_READ);
    if (queue->sets[SET_WRITE].entries > 0 || queue->sets[SET_WRITE].suspect)
        gather(queue, SET_WRITE);
}

void skq_harvest_salvage(struct queue *queue, const struct batch *batch)
{
    struct lap lap = lap_start(queue, SET_READ);
    activate_batch(queue, &lap, batch);
}

/* An edge that epoll still has for a queued knote would come back as a second event. */
static bool may_have_edge_pending(struct queue *queue, struct knote *knote)
{
    struct report report = {0};

    if (!knote->has_entry || !(entry_of(knote)->armed & EPOLLET) || !(knote->flags & EV_CLEAR))
        return false;
    return !knote->rechecked || knote->filter->evaluate(queue, knote, &report) == VERDICT_READY;
}

NOINLINE FLATTEN void skq_harvest_ready(struct queue *queue, struct scan *scan)
{
    while (scan->room > 0 && !list_empty(&queue->ready)) {
        struct knote *knote = knote_of_link(queue->ready.next);

        if (UNLIKELY(knote->scan == scan->id)) {
            scan_defer(scan, knote);
        } else if (UNLIKELY(!scan->edges_taken && may_have_edge_pending(queue, knote))) {
            scan->edges_taken = true;
            skq_harvest_all(queue);
        } else {
            deliver(queue, scan, knote);
        }
    }
}

void skq_harvest_set(struct queue *queue, struct scan *scan, int set, struct batch *slept)
{
    struct lap lap = lap_start(queue, set);
    struct batch own;

    for (struct batch *batch = slept;; batch = NULL) {
        if (batch == NULL) {
            batch = &own;
            take_batch(set_fd(&queue->sets[set]), batch, scan->room);
        }
        if (batch->count <= 0)
            return;
        deliver_batch(queue, scan, &lap, batch);

        if (UNLIKELY(lap.met_stranger)) {
            /* A sleeper's batch may just be older than a change. Look again, under the lock. */
            if (batch == slept) {
                lap = lap_start(queue, set);
                if (scan->room > 0)
                    continue;
            } else if (shed_strangers(queue, set)) {
                /* The rebuild has moved the rest to the ready list. */
                scan->edges_taken = false;
            }
            return;
        }
        if (scan->room == 0 || batch->count < batch->asked || lap.complete)
            return;
    }
}
