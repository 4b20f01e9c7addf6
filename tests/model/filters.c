/* Whether a registration's condition holds now, and the values that its event would have. */
#include "model/model.h"

static struct evaluation exactly(bool holds, bool at_end, int64_t data)
{
    return (struct evaluation){
        .holds = holds || at_end ? YES : NO,
        .at_end = at_end,
        .least_data = data,
        .most_data = data,
    };
}

static struct evaluation evaluate_queue(const struct file *queue)
{
    int least = count_visible(queue);
    int most = count_due(queue, MAYBE);
    enum certainty holds = least > 0 ? YES : most > 0 ? MAYBE : NO;
    const int bound = 32;

    return (struct evaluation){.holds = holds,
                               .least_data = least < bound ? least : bound,
                               .most_data = most < bound ? most : bound};
}

static struct evaluation evaluate_read(const struct registration *registration)
{
    const struct file *file = registration->file;
    const struct kevent *stored = &registration->stored;
    int64_t threshold = stored->fflags & NOTE_LOWAT ? stored->data : 1;
    int64_t left = file->size - file->offset;

    switch (file->kind) {
    case SOCKET:
        return exactly(file->unread >= threshold, file->receiving_ended, file->unread);
    case REGULAR:
        return exactly(left != 0 || registration->polls || (stored->fflags & NOTE_FILE_POLL), false,
                       left);
    case QUEUE:
        return evaluate_queue(file);
    default:
        return exactly(file->unread > 0, file->receiving_ended, file->unread);
    }
}

static struct evaluation evaluate_write(const struct file *file, const struct kevent *stored)
{
    bool has_space = stored->fflags & NOTE_LOWAT ? file->space >= stored->data : file->writable;

    switch (file->kind) {
    case SOCKET:
        /* Linux shows the end once both directions have it. Without room, a look may find it. */
        if (file->sending_ended && !file->receiving_ended && !has_space)
            return (struct evaluation){MAYBE, true, 0, file->space, file->space};
        return exactly(has_space, file->sending_ended && file->receiving_ended, file->space);
    case REGULAR:
        return exactly(true, false, 0);
    default:
        return exactly(file->writable, file->sending_ended, file->sending_ended ? 0 : file->space);
    }
}

struct evaluation evaluate(const struct registration *registration)
{
    const struct kevent *stored = &registration->stored;
    struct evaluation user;

    switch (stored->filter) {
    case EVFILT_READ:
        return evaluate_read(registration);
    case EVFILT_WRITE:
        return evaluate_write(registration->file, stored);
    case EVFILT_USER:
        user = exactly(registration->count > 0, false, stored->data);
        user.fflags = stored->fflags;
        return user;
    default:
        return exactly(registration->count > 0, false, registration->count);
    }
}

static bool is_on(const struct registration *registration, int filter, enum kind kind)
{
    return registration->stored.filter == filter && registration->file->kind == kind;
}

bool is_nested(const struct registration *registration)
{
    return is_on(registration, EVFILT_READ, QUEUE);
}

/* The one condition that can come true without a signal from its source. */
bool follows_offset(const struct registration *registration)
{
    return is_on(registration, EVFILT_READ, REGULAR);
}

/* A call finds it at once, but from outside the kqueue it shows only in time. */
bool is_found_by_looking(const struct registration *registration)
{
    return is_on(registration, EVFILT_WRITE, SOCKET) && (registration->stored.fflags & NOTE_LOWAT);
}

/* Linux lacks some of a pipe's edges. A call finds them, in no set order. */
bool has_added_edges(const struct registration *registration)
{
    return (is_on(registration, EVFILT_READ, PIPE_READER) ||
            is_on(registration, EVFILT_WRITE, PIPE_WRITER)) &&
           (registration->stored.flags & EV_CLEAR);
}
