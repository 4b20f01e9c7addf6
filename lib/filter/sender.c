/* Finding out that a TCP sender has written, at little cost to those that do not care. */
#include "filter/sender.h"

#include "core/recheck.h"

/* Each delay is four times the one before: 1 ms to 256 ms. */
enum { SENDER_STEPS = 5, STEP_AFTER_IDLE = 2, TRUSTED_STREAK = 4, MOST_SAVED_LOOKS = 16 };
/* Among more than this many, one that keeps writing backs off further, to 4 s. */
enum { SENDER_CROWD = 64, STEPS_IN_CROWD = 7 };

#define IDLE_LOOK_INTERVAL (16 * MILLISECOND)
#define BLIND_INTERVAL     (64 * MILLISECOND)

/* A queue's idle senders share one look for each IDLE_LOOK_INTERVAL, which scans spend in turn. */
struct idle_senders {
    struct source source; /* never open */
    struct probe probe;   /* is run while there are senders */
    struct list senders;
    uint64_t spent_until;
};

static const struct source_ops idle_senders_ops = {.size = sizeof(struct idle_senders)};

static void look_at_idle_senders(struct queue *queue, struct probe *probe)
{
    struct idle_senders *idle = CONTAINER_OF(probe, struct idle_senders, probe);
    const struct list *last = idle->senders.prev;
    uint64_t now = skq_queue_now(queue);
    uint64_t saved = time_min((now - idle->spent_until) / IDLE_LOOK_INTERVAL, MOST_SAVED_LOOKS);

    if (saved == 0) {
        /* This may be the last scan before a long sleep. */
        struct knote *knote = CONTAINER_OF(idle->senders.next, struct sender, link)->knote;
        if (knote->deadline == 0)
            skq_deadline_set(queue, knote, now + MOST_SAVED_LOOKS * IDLE_LOOK_INTERVAL);
        return;
    }
    /* Half is kept, so that the scans which end a sleep leave nothing to wake up for again. */
    uint64_t kept = saved / 2;
    for (struct list *link = NULL; saved > kept && link != last; saved--) {
        link = idle->senders.next;
        list_remove(link);
        list_append(&idle->senders, link);
        skq_knote_activate(queue, CONTAINER_OF(link, struct sender, link)->knote);
    }
    idle->spent_until = now - saved * IDLE_LOOK_INTERVAL;
}

static bool join_idle_senders(struct queue *queue, struct sender *sender)
{
    struct idle_senders *idle = (struct idle_senders *)skq_source_get(queue, &idle_senders_ops);

    if (idle == NULL)
        return false;
    if (idle->probe.run == NULL) {
        idle->probe.run = look_at_idle_senders;
        list_init(&idle->senders);
    }
    if (list_empty(&idle->senders))
        list_append(&queue->probes, &idle->probe.link);
    if (list_empty(&sender->link))
        list_append(&idle->senders, &sender->link);
    return true;
}

static void leave_idle_senders(struct queue *queue, struct sender *sender)
{
    if (list_empty(&sender->link))
        return;
    list_remove(&sender->link);

    struct idle_senders *idle = (struct idle_senders *)skq_source_find(queue, &idle_senders_ops);
    if (list_empty(&idle->senders))
        list_remove(&idle->probe.link);
}

void skq_sender_start(struct queue *queue, struct sender *sender, struct knote *knote)
{
    const struct traffic before = sender->at_event;

    skq_sender_stop(queue, sender);
    sender->is_blind = !skq_socket_traffic(knote_fd(knote), &sender->at_event);
    if (sender->is_blind && !skq_socket_is_tcp(knote_fd(knote)))
        return;
    sender->knote = knote;
    sender->written = sender->at_event.written;
    sender->receives = sender->at_event.received != before.received;
    sender->only_sends = sender->written != before.written && !sender->receives;
    sender->step = 0;
    list_init(&sender->link);
    skq_recheck_later(queue, knote);
}

void skq_sender_stop(struct queue *queue, struct sender *sender)
{
    if (sender->knote == NULL)
        return;
    leave_idle_senders(queue, sender);
    skq_deadline_cancel(queue, sender->knote);
    sender->knote = NULL;
}

/* Not by a recheck, which every scan would pay for. Rounded, so that many share a few wakeups. */
static void look_again_after(struct queue *queue, struct sender *sender, uint64_t delay)
{
    uint64_t time = skq_queue_now(queue) + delay;

    skq_recheck_cancel(queue, sender->knote);
    skq_deadline_set(queue, sender->knote, time - time % (delay / 4));
}

/*
 * Most programs that register WRITE on every connection write in answer to what they read, and have
 * no use for an event after each write. So one that also receives gets its event once it has
 * stopped writing, unless it has shown that it writes once for each event.
 */
static bool waits_for_event(struct sender *sender, const struct traffic *now)
{
    bool has_written = now->written != sender->at_event.written;
    bool has_stopped = now->written == sender->written;

    if (has_stopped == (sender->step == 0))
        sender->streak = 0;
    else if (sender->step == 0 && sender->streak < TRUSTED_STREAK)
        sender->streak++;
    return has_written && (has_stopped || sender->streak == TRUSTED_STREAK ||
                           (!sender->receives && now->received == sender->at_event.received));
}

static size_t count_senders(struct queue *queue, const struct sender *sender)
{
    return knotes_of_filter(queue, sender->knote->id)->count;
}

bool skq_sender_look(struct queue *queue, struct sender *sender)
{
    struct traffic now;

    if (sender->is_blind) {
        /* The event is repeated, at a rate that all of the queue's senders share. */
        if (sender->step++ > 0)
            return true;
        look_again_after(queue, sender, BLIND_INTERVAL * count_senders(queue, sender));
        return false;
    }
    if (!skq_socket_traffic(knote_fd(sender->knote), &now) || waits_for_event(sender, &now))
        return true;

    bool is_writing = now.written != sender->written;
    sender->written = now.written;
    /* In a crowd, the early deadlines are kept for those that have shown a use for them. */
    bool is_crowd = count_senders(queue, sender) > SENDER_CROWD;
    if (is_crowd && sender->step == 0 && !is_writing && !sender->only_sends)
        sender->step = SENDER_STEPS - 1;
    if (sender->step >= SENDER_STEPS && !is_writing && join_idle_senders(queue, sender))
        return false;
    if (!list_empty(&sender->link))
        sender->step = STEP_AFTER_IDLE;
    else if (sender->step >= (is_crowd ? STEPS_IN_CROWD : SENDER_STEPS))
        sender->step--;
    leave_idle_senders(queue, sender);
    look_again_after(queue, sender, MILLISECOND << 2 * sender->step++);
    return false;
}
