/* Which registrations are queued, since when, and which of them a call has to return. */
#include "model/model.h"

static enum certainty weaker(enum certainty one, enum certainty other)
{
    return one < other ? one : other;
}

enum certainty is_due(const struct registration *registration)
{
    if (!registration->enabled || registration->queued == NO)
        return NO;
    return registration->forced ? YES : weaker(registration->queued, evaluate(registration).holds);
}

int count_due(const struct file *queue, enum certainty at_least)
{
    int count = 0;

    for (struct registration *each = NULL; next_registration(&each);)
        count += each->queue == queue && is_due(each) >= at_least;
    return count;
}

int count_visible(const struct file *queue)
{
    int count = 0;

    for (struct registration *each = NULL; next_registration(&each);)
        count += each->queue == queue && is_due(each) == YES && !is_found_by_looking(each) &&
                 !has_added_edges(each);
    return count;
}

/* A further occurrence does not move it. */
void enqueue(struct registration *registration, enum certainty queued)
{
    if (queued <= registration->queued)
        return;
    if (registration->queued == NO)
        registration->earliest = model.moment;
    registration->latest = model.moment;
    registration->queued = queued;
}

void activate(struct registration *registration, enum certainty signalled)
{
    bool holds = registration->forced || evaluate(registration).holds == YES;
    bool was_idle = registration->queued == NO;

    /* A signal that is no event yet may still hold its place until a scan discards it. */
    enqueue(registration, holds && registration->enabled ? signalled : MAYBE);
    if (!was_idle || registration->queued != YES || is_found_by_looking(registration) ||
        has_added_edges(registration) || registration->may_inherit_place)
        return;
    /* To a kqueue that watches this one, each newly queued event is a signal. */
    for (struct registration *outer = NULL; next_registration(&outer);) {
        if (outer->file == registration->queue && outer->enabled)
            enqueue(outer, YES);
    }
}

void stir(const struct file *queue)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (is_nested(each) && (queue == NULL || each->file == queue))
            enqueue(each, MAYBE);
    }
}

/* After an event under EV_CLEAR, only Linux's own wake-up brings another. */
static bool may_miss_edge(const struct registration *registration)
{
    return is_found_by_looking(registration) && (registration->stored.flags & EV_CLEAR) &&
           registration->was_reported && !registration->file->writable;
}

static void settle_one(struct registration *registration)
{
    struct evaluation now = evaluate(registration);
    enum certainty holds = now.holds;
    /* A stale entry of an inner kqueue that comes true again is not queued anew. */
    bool is_new = registration->last_condition == NO && !is_nested(registration);
    bool is_stale = (holds != YES || may_miss_edge(registration)) && !registration->forced;

    /* What was news inside an inner kqueue may be what has just left it. */
    if (is_nested(registration) && now.least_data < registration->last_data)
        is_stale = !registration->forced;
    if (registration->stored.filter == EVFILT_WRITE && registration->file->was_shut)
        registration->queue->is_shuffled = true;
    registration->last_condition = holds;
    registration->last_data = now.least_data;
    /* Nothing shows whether a stale or disabled entry has been discarded yet. */
    if (!registration->enabled || is_stale)
        registration->queued = weaker(registration->queued, MAYBE);
    if (holds != NO && !follows_offset(registration) &&
        (is_new || !(registration->stored.flags & EV_CLEAR)))
        activate(registration, may_miss_edge(registration) ? MAYBE : YES);
}

void settle(void)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (!is_nested(each))
            settle_one(each);
    }
    for (struct registration *each = NULL; next_registration(&each);) {
        if (is_nested(each))
            settle_one(each);
    }
    if (model.looks_again)
        stir(NULL);
    model.moment++;
}
