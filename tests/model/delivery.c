/* Judges the events that a call returned, and does what delivering them does. */
#include "model/model.h"

#include "model/journal.h"

#include <string.h>

enum { UNORDERED = 0 };

void verify_same(const struct kevent *event, const struct kevent *expected)
{
    if (event->ident == expected->ident && event->filter == expected->filter &&
        event->flags == expected->flags && event->fflags == expected->fflags &&
        event->data == expected->data && event->udata == expected->udata &&
        memcmp(event->ext, expected->ext, sizeof(event->ext)) == 0)
        return;
    note_event("expected", expected);
    disagree("an entry has the wrong values");
}

static _Noreturn void disagree_about(const struct kevent *event, const char *complaint)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->queue == file_at(event->ident) && is_due(each) == YES)
            note_event("due inside:", &each->stored);
    }
    note_event("about", event);
    disagree("%s", complaint);
}

static void verify_values(const struct registration *registration, const struct kevent *event)
{
    struct evaluation now = evaluate(registration);
    struct kevent expected = registration->stored;
    int64_t least = now.least_data;

    if (is_nested(registration) && least == 0 && !registration->forced)
        least = 1;
    /* BSD does not define data when only the force makes it an event. */
    if (now.holds == NO && event->data == 0)
        least = now.most_data = 0;
    expected.flags |= now.at_end ? EV_EOF : 0;
    expected.fflags = now.fflags;
    expected.data = event->data >= least && event->data <= now.most_data ? event->data : least;
    verify_same(event, &expected);
}

/* Order holds among USER events, and in each direction among those of pipes and sockets. */
static int group_of(const struct registration *registration)
{
    const struct file *file = registration->file;

    if (registration->forced)
        return UNORDERED;
    if (file == NULL)
        return registration->stored.filter == EVFILT_USER ? EVFILT_USER : UNORDERED;
    if (file->kind == REGULAR || registration->queue->is_shuffled)
        return UNORDERED;
    return registration->stored.filter;
}

static void verify_turn(const struct registration *returned)
{
    if (group_of(returned) == UNORDERED || returned->may_inherit_place)
        return;
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->queue == returned->queue && group_of(each) == group_of(returned) &&
            each->latest < returned->earliest && is_due(each) == YES)
            disagree_about(&each->stored, "an event was overtaken");
    }
}

static void consume(struct registration *registration)
{
    int flags = registration->stored.flags;

    registration->queued = NO;
    registration->may_inherit_place = false;
    registration->was_reported = true;
    if (flags & EV_ONESHOT) {
        remove_registration(registration);
        return;
    }
    if (flags & EV_CLEAR)
        registration->count = 0;
    if (flags & EV_DISPATCH)
        registration->enabled = false;
}

/* Counting the events of an inner kqueue can wake whatever else watches it. */
static void stir_other_watchers(const struct file *queue)
{
    for (struct registration *own = NULL; next_registration(&own);) {
        if (own->queue != queue || !is_nested(own))
            continue;
        for (struct registration *other = NULL; next_registration(&other);) {
            if (other != own && other->file == own->file)
                enqueue(other, MAYBE);
        }
    }
}

void model_deliver(struct file *queue, const struct kevent *events, int count, int room)
{
    /* Beforehand too, as delivery may delete the one that did the counting. */
    stir_other_watchers(queue);
    for (int i = 0; i < count; i++) {
        struct registration *returned = find_registration(queue, events[i].ident, events[i].filter);

        if (returned == NULL)
            disagree_about(&events[i], "an event has no registration");
        if (is_due(returned) == NO)
            disagree_about(&events[i], "an event is stale or doubled");
        verify_values(returned, &events[i]);
        verify_turn(returned);
        consume(returned);
    }
    /* A call with room to spare has seen everything. */
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->queue == queue && count < room) {
            if (is_due(each) == YES)
                disagree_about(&each->stored, "an event was lost");
            if (each->enabled)
                each->queued = NO;
        }
    }
    for (int i = 0; i < count; i++) {
        struct registration *kept = find_registration(queue, events[i].ident, events[i].filter);

        if (kept != NULL && !(kept->stored.flags & (EV_CLEAR | EV_DISPATCH)))
            enqueue(kept, YES);
    }
    /* The news that an outer kqueue has yet to report may just have been collected. */
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->file == queue && each->queued == YES && count > 0)
            each->queued = MAYBE;
    }
    stir(queue);
    stir_other_watchers(queue);
    settle();
}
