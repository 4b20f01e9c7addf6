/* kevent() and kevent64(): apply the changes, then wait. */
#include "api/trace.h"
#include "api/wait.h"
#include "base/cancel.h"
#include "core/mailbox.h"
#include "epoll/check.h"
#include "epoll/report.h"
#include "fd/number.h"
#include "filter/filters.h"
#include "source/disposition.h"
#include "source/interruption.h"

struct call {
    const void *changes;
    int change_count;
    bool collects;
    const struct timespec *timeout;
    struct scan scan;
};

/* An error or a receipt takes the next slot. With none left, the call ends there. */
static int apply_changes(struct queue *queue, struct call *call, bool owns_lock)
{
    struct scan *scan = &call->scan;

    for (int i = 0; i < call->change_count; i++) {
        struct change change;

        skq_format_read(scan->format, call->changes, i, &change);
        if (change.filter == 0)
            continue;
        if (owns_lock)
            skq_queue_catch_up(queue);
        const struct filter *filter = skq_filter_find(change.filter);
        int error = tracing() ? skq_trace_change(queue, filter, &change)
                              : skq_change_apply(queue, filter, &change);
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
        skq_format_write(scan->format, scan->events, scan->count++, &change);
        scan->room--;
    }
    return 0;
}

static int collect_events(struct queue *queue, struct call *call, struct caller *caller)
{
    const struct timespec *timeout = call->timeout;
    uint64_t duration = NEVER;

    if (timeout != NULL) {
        if (timeout->tv_sec < 0 || timeout->tv_nsec < 0 || (uint64_t)timeout->tv_nsec >= SECOND)
            return EINVAL;
        if (timeout->tv_sec <= INT32_MAX)
            duration = time_from_timespec(timeout);
    }
    int error = skq_wait(queue, &call->scan, duration, caller);
    return call->scan.faulted ? EFAULT : error;
}

/* This thread is inside a lock already, so we are in a signal handler. */
COLD static int post_changes(struct queue *queue, const struct call *call)
{
    int error = call->collects ? EDEADLK : 0;

    for (int i = 0; i < call->change_count && error == 0; i++) {
        struct change change;
        skq_format_read(call->scan.format, call->changes, i, &change);
        error = skq_mailbox_post(queue, skq_filter_find(change.filter), &change);
    }
    return error;
}

/* We cannot tell whether such a call comes from a signal handler, so it only borrows the lock. */
static bool only_triggers(struct queue *queue, const struct call *call)
{
    for (int i = 0; i < call->change_count; i++) {
        struct change change;

        skq_format_read(call->scan.format, call->changes, i, &change);
        if (!skq_change_is_trigger(&change) ||
            ((change.flags & EV_ADD) && skq_knote_find(queue, EVFILT_USER, change.ident) == NULL))
            return false;
    }
    return true;
}

static int run_call(struct queue *queue, struct call *call, struct caller *caller)
{
    if (call->change_count < 0 || call->scan.room < 0)
        return EINVAL;
    if (call->change_count > 0 && call->changes == NULL)
        return EFAULT;
    if (UNLIKELY(skq_lock_depth != 0))
        return post_changes(queue, call);

    dispositions_settle();
    skq_queue_borrow(queue);
    bool owns_lock = call->collects || !only_triggers(queue, call);
    if (owns_lock)
        skq_queue_own(queue);
    int error = apply_changes(queue, call, owns_lock);
    if (owns_lock && UNLIKELY(sets_of(queue)->wants_drain)) {
        sets_of(queue)->wants_drain = false;
        skq_reports_drain(queue, SET_READ);
    }
    if (error == 0 && call->collects)
        error = collect_events(queue, call, caller);
    if (owns_lock) {
        skq_queue_catch_up(queue);
        skq_check(queue);
    }
    skq_queue_give_back(queue);
    return error;
}

static int call_on(int kq, struct call *call)
{
    int saved_errno = errno;
    int error = EBADF;
    struct caller caller;

    if (call->scan.room != 0 && skq_lock_depth == 0)
        pthread_testcancel();

    caller.cancel_state = cancel_disable();
    caller.mask.is_saved = false;
    struct handle *handle = skq_number_get(kq);
    if (handle != NULL) {
        STORE_RELAXED(&handle->root, kq);
        error = run_call(queue_of(handle), call, &caller);
        skq_handle_put(handle);
    }
    cancel_restore(caller.cancel_state);
    /* Last, as a handler that now runs may leave by siglongjmp(). */
    if (caller.mask.is_saved)
        skq_interruptions_allow(&caller.mask);
    if (tracing() && error != 0)
        skq_trace_failure(kq, error);
    else if (tracing() && call->collects)
        skq_trace_events(kq, call->scan.format, call->scan.events, call->scan.count);
    errno = error != 0 ? error : saved_errno;
    return error != 0 ? -1 : call->scan.count;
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
