#include "fuzz/harness.h"

#include "fuzz/input.h"
#include "fuzz/targets.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_CALLS = 64,
    MOST_CHANGES = 8,
    /* More than an input can register, so a list this long can pass for any longer one. */
    AMPLE_ROOM = MOST_CALLS * MOST_CHANGES + 2,
    MOST_GROWTH = 32 << 20,
    WAKER = 0x5eed,
};

struct call {
    int queue;
    bool is_64;
    unsigned int flags;
    int listed; /* the changes that exist, whatever `change_count` claims */
    int change_count;
    struct kevent changes[MOST_CHANGES];
    int room;
    bool lacks_changelist;
    bool lacks_eventlist;
    bool lacks_timeout;
    struct timespec timeout;
};

static struct kevent submitted[MOST_CALLS * MOST_CHANGES];
static int submitted_count;

void harness_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: not true: %s (errno: %s)\n", file, line, condition, strerror(errno));
    abort();
}

/* Not ENOMEM, which would mean an attempt to allocate by the ident. */
static bool is_refusal(int64_t error)
{
    /* The limits on inotify are shared with the user's other programs. */
    return error == EINVAL || error == EBADF || error == ENOENT || error == ESRCH ||
           error == EACCES || error == ELOOP || error == EMFILE || error == ENOSPC;
}

static void take_lists(struct input *input, struct call *call)
{
    static const int rooms[] = {0, 1, 2, 3, 8, 8, 9, 64, 64, 256, 257, INT_MAX, INT_MAX, -1};
    int oddity = take_byte(input);

    call->change_count = call->listed = take_byte(input) % (MOST_CHANGES + 1);
    call->room = rooms[take_byte(input) % (int)(sizeof(rooms) / sizeof(rooms[0]))];
    for (int i = 0; i < call->listed; i++) {
        struct kevent *change = &call->changes[i];

        *change = take_change(input);
        confine(change);
        if (change->filter == EVFILT_TIMER && change->ident == WAKER)
            change->ident++;
        submitted[submitted_count++] = *change;
    }
    call->is_64 = oddity % 4 == 3;
    call->flags = call->is_64 && oddity >= 192 ? (unsigned int)take_extreme(input) : 0;
    call->lacks_changelist = oddity / 4 == 1 || oddity / 4 == 2;
    call->lacks_eventlist = oddity / 4 == 3;
    if (oddity / 4 == 2)
        call->change_count = INT_MAX;
    else if (oddity / 4 == 4)
        call->change_count = oddity % 2 ? -1 : INT_MIN;
    else if (oddity / 4 == 5)
        call->room = INT_MIN;
}

static void take_timeout(struct input *input, struct call *call)
{
    int shape = take_byte(input) % 8;

    call->lacks_timeout = shape == 7;
    if (shape == 5 || shape == 6)
        call->timeout.tv_sec = (time_t)take_extreme(input);
    if (shape == 4 || shape == 6)
        call->timeout.tv_nsec = (long)take_extreme(input);
}

/* A timer that no change can name ends each sleep, so any timeout is safe to try. */
static void set_waker(int queue)
{
    struct kevent waker;

    EV_SET(&waker, WAKER, EVFILT_TIMER, EV_ADD | EV_ONESHOT, NOTE_USECONDS, 30, NULL);
    insist(kevent(queue, &waker, 1, NULL, 0, NULL) == 0 || errno == EBADF);
}

static bool has_bad_timeout(const struct call *call)
{
    return !call->lacks_timeout && (call->timeout.tv_sec < 0 || call->timeout.tv_nsec < 0 ||
                                    call->timeout.tv_nsec >= 1000000000);
}

/* Whether 0 could only mean that a long timeout has wrapped around, or a bad one passed. */
static bool must_return_something(const struct call *call)
{
    for (int i = 0; i < call->listed; i++) {
        if (call->changes[i].flags & EV_RECEIPT)
            return false;
    }
    return call->room > 0 && call->flags == 0 &&
           (call->lacks_timeout || call->timeout.tv_sec > 60 || has_bad_timeout(call));
}

/* Both lists are on the heap and no longer than claimed, where a sanitizer guards their ends. */
static int make_call(const struct call *call, struct kevent *results)
{
    size_t size = call->is_64 ? sizeof(struct kevent64_s) : sizeof(struct kevent);
    int slots = call->room <= 0 ? 1 : call->room < AMPLE_ROOM ? call->room : AMPLE_ROOM;
    void *changes = calloc(call->listed > 0 ? (size_t)call->listed : 1, size);
    void *events = malloc((size_t)slots * size);
    const void *changelist = call->lacks_changelist ? NULL : changes;
    void *eventlist = call->lacks_eventlist ? NULL : events;
    const struct timespec *timeout = call->lacks_timeout ? NULL : &call->timeout;

    insist(changes != NULL && events != NULL);
    for (int i = 0; i < call->listed; i++) {
        const struct kevent *from = &call->changes[i];

        if (call->is_64)
            EV_SET64((struct kevent64_s *)changes + i, from->ident, from->filter, from->flags,
                     from->fflags, from->data, (uintptr_t)from->udata, from->ext[0], from->ext[1]);
        else
            ((struct kevent *)changes)[i] = *from;
    }
    int count = call->is_64 ? kevent64(call->queue, changelist, call->change_count, eventlist,
                                       call->room, call->flags, timeout)
                            : kevent(call->queue, changelist, call->change_count, eventlist,
                                     call->room, timeout);
    int error = errno;

    insist(count >= -1 && count <= (call->room > 0 && eventlist != NULL ? slots : 0));
    for (int i = 0; i < count; i++) {
        const struct kevent64_s *wide = (struct kevent64_s *)events + i;

        if (call->is_64)
            EV_SET(&results[i], (uintptr_t)wide->ident, wide->filter, wide->flags, wide->fflags,
                   wide->data, NULL);
        else
            results[i] = ((struct kevent *)events)[i];
    }
    free(changes);
    free(events);
    errno = error;
    return count;
}

static bool is_among(const struct kevent *event, const struct kevent *list, int count)
{
    for (int i = 0; i < count; i++) {
        if (list[i].ident == event->ident && list[i].filter == event->filter)
            return true;
    }
    return false;
}

/* Returns the count of events, apart from the waker's. */
static int check_results(const struct call *call, const struct kevent *results, int count)
{
    int events = 0;

    for (int i = 0; i < count; i++) {
        const struct kevent *entry = &results[i];

        if (entry->flags & EV_ERROR) {
            insist(entry->flags == EV_ERROR && is_among(entry, call->changes, call->listed));
            insist(entry->data == 0 || is_refusal(entry->data));
        } else if (entry->filter != EVFILT_TIMER || entry->ident != WAKER) {
            insist(is_among(entry, submitted, submitted_count) && !is_among(entry, results, i));
            events++;
        }
    }
    return events;
}

static int try_call(struct input *input)
{
    static struct kevent results[AMPLE_ROOM];
    struct call call = {.queue = choose_queue(take_byte(input))};

    take_lists(input, &call);
    take_timeout(input, &call);
    if (call.lacks_timeout || call.timeout.tv_sec != 0 || call.timeout.tv_nsec != 0)
        set_waker(call.queue);

    errno = 0;
    int count = make_call(&call, results);
    /* libFuzzer's watchdog has a signal handler. */
    insist(count >= 0 || is_refusal(errno) || errno == EINTR ||
           (errno == EFAULT && (call.lacks_changelist || call.lacks_eventlist)));
    insist(count < 0 || (call.change_count >= 0 && call.room >= 0));
    insist(count != 0 || !must_return_something(&call));
    return check_results(&call, results, count);
}

/* Counts what is mapped, touched or not, so a sparse table indexed by ident shows too. */
static int64_t writable_memory(void)
{
    FILE *file = fopen("/proc/self/statm", "r");
    char line[256];
    char *rest = line;
    int64_t pages = 0;

    insist(file != NULL && fgets(line, sizeof(line), file) != NULL);
    fclose(file);
    for (int field = 0; field < 6; field++)
        pages = strtoll(rest, &rest, 10);
    return pages * sysconf(_SC_PAGESIZE);
}

static int open_descriptors(void)
{
    DIR *listing = opendir("/proc/self/fd");
    int count = 0;

    insist(listing != NULL);
    while (readdir(listing) != NULL)
        count++;
    closedir(listing);
    return count;
}

long harness_run(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    int descriptors = open_descriptors();
    int64_t memory = writable_memory();
    long events = 0;

    submitted_count = 0;
    targets_open();
    for (int calls = 0; input.size > 0 && calls < MOST_CALLS;) {
        if (take_byte(&input) % 4 == 3) {
            disturb(take_byte(&input));
        } else {
            events += try_call(&input);
            calls++;
        }
    }
    insist(writable_memory() - memory < MOST_GROWTH);
    targets_close();
    insist(open_descriptors() == descriptors);
    return events;
}
