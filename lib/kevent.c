/* kevent() and kevent64(): apply the changes, then wait. */
#include "lock.h"
#include "number.h"
#include "signal/disposition.h"
#include "wait.h"

struct call {
    const void *changes;
    int change_count;
    bool collects;
    const struct timespec *timeout;
    struct scan scan;
};

/* An error or a receipt takes the next slot. With none left, the call ends there. */
static int apply_changes(struct queue *queue, struct call *call)
{
    struct scan *scan = &call->scan;

    for (int i = 0; i < call->change_count; i++) {
        struct change change;

        format_read(scan->format, call->changes, i, &change);
        if (change.filter == 0)
            continue;
        queue_catch_up(queue);
        int error = tracing() ? skq_trace_change(queue, &change) : skq_change_apply(queue, &change);
        if (error == 0 && !(change.flags & EV_RECEIPT))
            continue;

        call->collects = false;
        if (scan->room == 0) {
            scan->count = 0;
            return error;
        }
        if (scan->events == NULL)
            return EFAULT;
        change.flags = EV_ERROR;
        change.data = error;
        format_write(scan->format, scan->events, scan->count++, &change);
        scan->room--;
    }
    return 0;
}

static int collect(struct queue *queue, struct call *call)
{
    const struct timespec *timeout = call->timeout;
    uint64_t duration = NEVER;

    if (timeout != NULL) {
        if (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || (uint64_t)timeout->tv_nsec >= SECOND)
            return EINVAL;
        if (timeout->tv_sec <= INT32_MAX)
            duration = time_from_timespec(timeout);
    }
    int error = skq_wait(queue, &call->scan, duration);
    return call->scan.faulted ? EFAULT : error;
}

/* This thread is inside a lock already, so we are in a signal handler. */
COLD static int post_changes(struct queue *queue, const struct call *call)
{
    int error = call->collects ? EDEADLK : 0;

    for (int i = 0; i < call->change_count && error == 0; i++) {
        struct change change;
        format_read(call->scan.format, call->changes, i, &change);
        error = skq_mailbox_post(queue, &change);
    }
    return error;
}

static int run(struct queue *queue, struct call *call)
{
    if (call->change_count < 0 || call->scan.room < 0)
        return EINVAL;
    if (call->change_count > 0 && call->changes == NULL)
        return EFAULT;
    if (UNLIKELY(skq_locks_held != 0))
        return post_changes(queue, call);

    dispositions_settle();
    queue_lock(queue);
    int error = apply_changes(queue, call);
    if (error == 0 && call->collects)
        error = collect(queue, call);
    queue_unlock(queue);
    return error;
}

static int call_on(int kq, struct call *call)
{
    int saved_errno = errno;
    int error = EBADF;

    if (call->scan.room != 0 && skq_locks_held == 0)
        pthread_testcancel();

    struct queue *queue = number_hold_queue(kq);
    if (queue != NULL) {
        STORE_RELAXED(&queue->root, kq);
        error = run(queue, call);
        queue_release(queue);
    }
    if (UNLIKELY(error != 0)) {
        if (tracing())
            skq_trace_failure(kq, error);
        return fail_with(error);
    }
    errno = saved_errno;
    return call->scan.count;
}

EXPORT FLATTEN int kevent(int kq, const struct kevent *changelist, int nchanges,
                          struct kevent *eventlist, int nevents, const struct timespec *timeout)
{
    struct call call = {
        .changes = changelist,
        .change_count = nchanges,
        .collects = nevents != 0,
        .timeout = timeout,
        .scan = {.events = eventlist, .format = FORMAT_KEVENT, .room = nevents},
    };
    return call_on(kq, &call);
}

EXPORT FLATTEN int kevent64(int kq, const struct kevent64_s *changelist, int nchanges,
                            struct kevent64_s *eventlist, int nevents, unsigned int flags,
                            const struct timespec *timeout)
{
    static const struct timespec at_once = {0, 0};
    struct call call = {
        .changes = changelist,
        .change_count = nchanges,
        .collects = nevents != 0 && !(flags & KEVENT_FLAG_ERROR_EVENTS),
        .timeout = flags & KEVENT_FLAG_IMMEDIATE ? &at_once : timeout,
        .scan = {.events = eventlist, .format = FORMAT_KEVENT64, .room = nevents},
    };

    if (flags & ~(unsigned int)(KEVENT_FLAG_IMMEDIATE | KEVENT_FLAG_ERROR_EVENTS))
        return fail_with(EINVAL);
    return call_on(kq, &call);
}
