/* The eventfd that wakes a kqueue's sleepers, and the count of those sleepers. */
#include "fd/wakeup.h"

#include "base/clock.h"
#include "base/sys.h"
#include "fd/handle.h"

/* Where this thread counts as asleep. A signal handler that finds it so has ended that sleep. */
static THREAD_LOCAL struct {
    struct handle *handle;
    enum sleep_method method;
} own_sleep;

/* Not 0 in a signal handler that has interrupted this thread while it counts as a writer. */
static THREAD_LOCAL volatile int own_writes;

static int wakeup_fd(const struct handle *handle)
{
    return private_number(&handle->wakeup.eventfd);
}

static int control_wakeup(struct handle *handle, int epoll, int operation, uint32_t events)
{
    return sys_epoll_ctl(epoll, operation, wakeup_fd(handle), events, TOKEN_WAKEUP) < 0 ? errno : 0;
}

int skq_wakeup_open(struct handle *handle)
{
    int error = skq_private_open(handle, &handle->wakeup.eventfd, sys_eventfd());

    return error != 0
               ? error
               : control_wakeup(handle, set_fd(handle, SET_READ), EPOLL_CTL_ADD, EPOLLIN | EPOLLET);
}

/* A level wakeup is written each time, as the outer kqueue may want an edge for each arrival. */
void skq_wakeup_signal(struct handle *handle)
{
    struct wakeup *wakeup = &handle->wakeup;
    const uint64_t one = 1;

    if ((wakeup->is_pending || atomic_exchange(&wakeup->is_pending, true)) && !wakeup->is_level)
        return;
    own_writes++;
    wakeup->writers++;
    sys_write(wakeup_fd(handle), &one, sizeof(one));
    wakeup->writers--;
    own_writes--;
}

/*
 * A writer counts itself and then reads the number; the mover changes the number and then comes
 * here. So a writer is either waited for or has the new one. A handler cannot wait for its own
 * thread.
 */
void skq_wakeup_await_writers(struct handle *handle)
{
    while (own_writes == 0 && handle->wakeup.writers > 0)
        sys_ppoll(NULL, 0, &(struct timespec){0, MILLISECOND}, NULL);
}

/*
 * A level wakeup stays pending until it is cleared. If it has been, either this report was taken
 * before that, or a write came after it. Clearing it again is right for both.
 */
void skq_wakeup_consumed(struct handle *handle)
{
    if (!handle->wakeup.is_level)
        handle->wakeup.is_pending = false;
    else if (!handle->wakeup.is_pending)
        skq_wakeup_clear(handle);
}

NOINLINE void skq_wakeup_clear(struct handle *handle)
{
    uint64_t count;

    sys_read(wakeup_fd(handle), &count, sizeof(count));
    handle->wakeup.is_pending = false;
}

static uint32_t wanted_wakeup_events(const struct handle *handle)
{
    /* An eventfd is always writable, so this wakes every thread that is or will be asleep. */
    if (skq_handle_is_closed(handle) || handle->wakeup.restart != 0)
        return EPOLLOUT;
    return handle->wakeup.is_level ? EPOLLIN : EPOLLIN | EPOLLET;
}

/* Callers race with one another, so each repeats until what it set last is still what is wanted. */
COLD bool skq_wakeup_update(struct handle *handle)
{
    uint32_t events;
    bool is_set;

    do {
        events = wanted_wakeup_events(handle);
        /* It has no entry yet under a number that it has just moved to. */
        is_set = control_wakeup(handle, set_fd(handle, SET_READ), EPOLL_CTL_MOD, events) == 0 ||
                 control_wakeup(handle, set_fd(handle, SET_READ), EPOLL_CTL_ADD, events) == 0;
    } while (events != wanted_wakeup_events(handle));
    return is_set;
}

int skq_wakeup_force(struct handle *handle, int epoll)
{
    return control_wakeup(handle, epoll, EPOLL_CTL_ADD, EPOLLOUT);
}

void skq_wakeup_make_level(struct handle *handle)
{
    if (LOAD_RELAXED(&handle->wakeup.is_level))
        return;
    handle->wakeup.is_level = true;
    skq_wakeup_update(handle);
}

static bool has_sleepers(const struct handle *handle)
{
    return handle->wakeup.sleepers[SLEEP_EPOLL] > 0 || handle->wakeup.sleepers[SLEEP_POLL] > 0;
}

/*
 * The last sleeper to leave races with a further restart, which may be for a sleeper that has come
 * since. So the restart's number is read before the sleepers, and only that one is ended.
 */
COLD static void finish_restart(struct handle *handle)
{
    int restart = handle->wakeup.restart;

    if (has_sleepers(handle) ||
        !atomic_compare_exchange_strong(&handle->wakeup.restart, &restart, 0))
        return;
    skq_wakeup_update(handle);
    sys_futex_wake(&handle->wakeup.restart);
}

void skq_sleeper_enter(struct handle *handle, enum sleep_method method)
{
    skq_sleeper_leave();
    if (method == SLEEP_NAP)
        return;
    handle->wakeup.sleepers[method]++;
    own_sleep.method = method;
    own_sleep.handle = handle;
}

void skq_sleeper_leave(void)
{
    struct handle *handle = own_sleep.handle;

    if (handle == NULL)
        return;
    own_sleep.handle = NULL;
    handle->wakeup.sleepers[own_sleep.method]--;
    if (UNLIKELY(handle->wakeup.restart != 0))
        finish_restart(handle);
}

COLD void skq_sleepers_restart(struct handle *handle)
{
    static atomic_uint restarts;

    if (!has_sleepers(handle))
        return;
    handle->wakeup.restart = (int)(restarts++ % INT_MAX) + 1;
    skq_wakeup_update(handle);
    /* They may all have left before they could see that. */
    finish_restart(handle);
}

void skq_sleepers_restart_and_wait(struct handle *handle)
{
    skq_sleeper_leave();
    skq_sleepers_restart(handle);
    for (int restart; (restart = handle->wakeup.restart) != 0;)
        sys_futex_wait(&handle->wakeup.restart, restart);
}

void skq_sleepers_leave_epoll(void)
{
    FOR_EACH_HANDLE (handle) {
        if (handle->wakeup.sleepers[SLEEP_EPOLL] > 0)
            skq_sleepers_restart(handle);
    }
}
