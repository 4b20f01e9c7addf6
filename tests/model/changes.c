/* What one change does to a kqueue: the REG rules, and each filter's part in them. */
#include "model/model.h"

#include "model/journal.h"

#include <errno.h>
#include <signal.h>

enum { TIMER_UNITS = NOTE_SECONDS | NOTE_MSECONDS | NOTE_USECONDS | NOTE_NSECONDS };

struct registration *find_registration(const struct file *queue, uintptr_t ident, int filter)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->queue == queue && each->stored.ident == ident && each->stored.filter == filter)
            return each;
    }
    return NULL;
}

void remove_registration(struct registration *registration)
{
    *registration = model.registrations[--model.registration_count];
}

static bool has_all(const struct kevent *change, int flags)
{
    return (change->flags & flags) == flags;
}

static struct file *file_of(const struct kevent *change)
{
    bool is_descriptor = change->filter == EVFILT_READ || change->filter == EVFILT_WRITE;
    return is_descriptor ? file_at(change->ident) : NULL;
}

static int general_error(const struct file *queue, const struct kevent *change)
{
    if (has_all(change, EV_ENABLE | EV_DISABLE) || has_all(change, EV_ADD | EV_KEEPUDATA))
        return EINVAL;
    switch (change->filter) {
    case EVFILT_READ:
    case EVFILT_WRITE:
        return file_of(change) == NULL ? EBADF : file_of(change) == queue ? EINVAL : 0;
    case EVFILT_SIGNAL:
    case EVFILT_TIMER:
    case EVFILT_USER:
        return 0;
    default:
        return EINVAL;
    }
}

/* The model keeps to two levels. */
static bool nests_too_deep(const struct file *outer, const struct file *inner)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (is_nested(each) && (each->queue == inner || each->file == outer))
            return true;
    }
    return false;
}

static bool closes_cycle(const struct file *outer, const struct file *inner)
{
    for (struct registration *each = NULL; next_registration(&each);) {
        if (each->queue == inner && each->file == outer)
            return true;
    }
    return false;
}

static int count_nested(void)
{
    int count = 0;

    for (struct registration *each = NULL; next_registration(&each);)
        count += is_nested(each);
    return count;
}

bool is_unpredictable(const struct file *queue, const struct kevent *change)
{
    const struct file *file = file_of(change);

    if (file == NULL || file->kind != QUEUE)
        return false;
    /* Without the overrides, only an add looks into whether a dup is the kqueue itself. */
    if (file == queue)
        return !model.sees_close && !(change->flags & EV_ADD);
    if (find_registration(queue, change->ident, change->filter) || closes_cycle(queue, file))
        return false;
    /* Until the library learns of a close, Linux goes on counting the nesting that it ended. */
    return nests_too_deep(queue, file) || count_nested() == MOST_NESTED ||
           (!model.sees_close && (queue->was_inner || file->was_outer));
}

static bool is_bad_timer(const struct kevent *change)
{
    unsigned int unit = change->fflags & TIMER_UNITS;

    return change->data < 0 || (unit & (unit - 1)) != 0 ||
           (change->fflags & ~(unsigned int)(TIMER_UNITS | NOTE_ABSTIME)) != 0;
}

static int filter_error(const struct file *queue, const struct kevent *change)
{
    const struct file *file = file_of(change);

    if (change->filter == EVFILT_TIMER && is_bad_timer(change))
        return EINVAL;
    if (change->filter == EVFILT_SIGNAL && (change->ident == 0 || change->ident >= NSIG))
        return EINVAL;
    if (file != NULL && file->kind == QUEUE)
        return change->filter != EVFILT_READ ? EINVAL : closes_cycle(queue, file) ? ELOOP : 0;
    return 0;
}

/* The steps set only timers that are due at once or in days. */
static void start_timer(struct registration *timer, const struct kevent *change)
{
    bool is_absolute = change->fflags & NOTE_ABSTIME;

    timer->count = is_absolute ? change->data < INT32_MAX : change->data == 0;
}

static void touch_user(struct registration *user, const struct kevent *change)
{
    unsigned int bits = change->fflags & NOTE_FFLAGSMASK;
    unsigned int operation = change->fflags & NOTE_FFCTRLMASK;

    if (operation == NOTE_FFAND)
        user->stored.fflags &= bits;
    else if (operation == NOTE_FFOR)
        user->stored.fflags |= bits;
    else if (operation == NOTE_FFCOPY)
        user->stored.fflags = bits;
    user->stored.data = change->data;
    if (change->fflags & NOTE_TRIGGER)
        user->count = 1;
    else if (change->flags & EV_CLEAR)
        user->count = 0;
}

static void take_values(struct registration *registration, const struct kevent *change)
{
    if (change->filter == EVFILT_USER) {
        touch_user(registration, change);
    } else if (change->filter != EVFILT_TIMER) {
        registration->stored.fflags = change->fflags;
        registration->stored.data = change->data;
    } else if (change->flags & EV_ADD) {
        start_timer(registration, change);
    }
    if (registration->file != NULL &&
        ((change->fflags & NOTE_LOWAT) || registration->forced || has_added_edges(registration)))
        registration->queue->is_shuffled = true;
    model.looks_again |= is_found_by_looking(registration) || has_added_edges(registration);
}

static void watch_file(struct registration *added, struct file *file)
{
    added->may_inherit_place = file->was_watched;
    file->was_watched = true;
    if (file->kind == QUEUE) {
        added->queue->was_outer = added->queue->is_shuffled = true;
        file->was_inner = file->is_shuffled = true;
    }
}

static void create(struct file *queue, const struct kevent *change)
{
    verify(model.registration_count < MOST_REGISTRATIONS, "the model is full");
    struct registration *added = &model.registrations[model.registration_count++];

    *added = (struct registration){.queue = queue, .file = file_of(change), .stored = *change};
    added->enabled = !(change->flags & EV_DISABLE);
    added->polls = (change->flags & EV_POLL) != 0;
    added->stored.flags &= EV_ONESHOT | EV_CLEAR | EV_DISPATCH | EV_RECEIPT;
    added->stored.fflags = change->filter == EVFILT_USER ? change->fflags & NOTE_FFLAGSMASK : 0;
    if (change->filter == EVFILT_SIGNAL ||
        (change->filter == EVFILT_TIMER && !(change->fflags & NOTE_ABSTIME)))
        added->stored.flags |= EV_CLEAR;
    if (added->file != NULL)
        watch_file(added, added->file);
    take_values(added, change);
    if (evaluate(added).holds != NO)
        activate(added, YES);
}

static void modify(struct registration *registration, const struct kevent *change)
{
    if (!(change->flags & EV_KEEPUDATA))
        registration->stored.udata = change->udata;
    if (change->flags & (EV_ENABLE | EV_DISABLE))
        registration->enabled = change->flags & EV_ENABLE;
    if (change->flags & EV_FORCEONESHOT) {
        registration->stored.flags |= EV_ONESHOT;
        registration->forced = true;
    }
    registration->was_reported = false;
    take_values(registration, change);
    if (registration->forced || evaluate(registration).holds != NO)
        activate(registration, YES);
}

/* Returns the errno, and leaves in `fflags` what the error or receipt entry has. */
static int apply(struct file *queue, const struct kevent *change, unsigned int *fflags)
{
    struct registration *existing = find_registration(queue, change->ident, change->filter);
    int error = general_error(queue, change);

    if (error != 0)
        return error;
    if (existing == NULL) {
        if (!(change->flags & EV_ADD))
            return ENOENT;
        *fflags = 0;
        error = filter_error(queue, change);
        if (error == 0)
            create(queue, change);
        return error;
    }
    if (change->flags & EV_DELETE) {
        remove_registration(existing);
        return 0;
    }
    if (change->filter == EVFILT_TIMER && (change->flags & EV_ADD) && is_bad_timer(change))
        return EINVAL;
    if (change->filter == EVFILT_USER)
        *fflags &= NOTE_FFLAGSMASK;
    modify(existing, change);
    return 0;
}

struct kevent model_change(struct file *queue, const struct kevent *change)
{
    struct kevent entry = *change;

    entry.flags = EV_ERROR;
    entry.data = apply(queue, change, &entry.fflags);
    /* Changing what a signalfd watches wakes every other in the process. */
    stir(change->filter == EVFILT_SIGNAL ? NULL : queue);
    settle();
    return entry;
}
