#include "support/support.h"

#include <inttypes.h>

const struct timespec at_once = {0, 0};
const struct timespec patience = {20, 0};

int must_succeed(long result, const char *call, const char *file, int line)
{
    int error = errno;

    cr_assert(result >= 0, "%s:%d: %s: %s", file, line, call, strerror(error));
    return (int)result;
}

struct kevent make_change(uintptr_t ident, int filter, int flags, unsigned int fflags, int64_t data)
{
    struct kevent change;

    EV_SET(&change, ident, (short)filter, (unsigned short)flags, fflags, data, NULL);
    return change;
}

int submit(int queue, struct kevent change)
{
    return kevent(queue, &change, 1, NULL, 0, NULL);
}

int collect(int queue, struct kevent *events, int room)
{
    return must(kevent(queue, NULL, 0, events, room, &at_once));
}

#define EVENT_FORMAT "(ident %" PRIuPTR ", filter %d, flags %#x, fflags %#x, data %" PRId64 ")"
#define EVENT_FIELDS(event)                                                                        \
    (event).ident, (event).filter, (event).flags, (event).fflags, (event).data

static bool matches(struct kevent event, struct kevent expected)
{
    return event.ident == expected.ident && event.filter == expected.filter &&
           event.flags == expected.flags && event.fflags == expected.fflags &&
           (event.data == expected.data || expected.data == ANY_DATA ||
            (expected.data == POSITIVE_DATA && event.data > 0));
}

struct kevent check_event(int queue, const struct timespec *timeout, struct kevent expected,
                          const char *file, int line)
{
    struct kevent events[8] = {0};
    int count = must_succeed(kevent(queue, NULL, 0, events, COUNT_OF(events), timeout), "kevent",
                             file, line);

    cr_assert(count == 1 && matches(events[0], expected),
              "%s:%d: expected " EVENT_FORMAT "; got %d, the first " EVENT_FORMAT, file, line,
              EVENT_FIELDS(expected), count, EVENT_FIELDS(events[0]));
    return events[0];
}

void check_quiet(int queue, int milliseconds, const char *file, int line)
{
    const struct timespec timeout = {milliseconds / 1000, milliseconds % 1000 * MS};
    struct kevent event = {0};
    int64_t start = uptime();
    int count = must_succeed(kevent(queue, NULL, 0, &event, 1, &timeout), "kevent", file, line);

    cr_assert(count == 0, "%s:%d: expected nothing; got " EVENT_FORMAT, file, line,
              EVENT_FIELDS(event));
    cr_assert(uptime() - start >= milliseconds * MS, "%s:%d: returned early", file, line);
}

bool is_readable(int fd)
{
    struct pollfd entry = {.fd = fd, .events = POLLIN};
    return must(poll(&entry, 1, 0)) == 1;
}

bool goes_unreadable(int queue)
{
    struct kevent event;

    for (int calls = 0; is_readable(queue); calls++) {
        if (calls == 8 || kevent(queue, NULL, 0, &event, 1, &at_once) != 0)
            return false;
    }
    return true;
}

void await_poll(int fd, short events)
{
    struct pollfd entry = {.fd = fd, .events = events};
    int result;

    while ((result = ppoll(&entry, 1, &patience, NULL)) < 0 && errno == EINTR)
        continue;
    cr_assert(result == 1 && (entry.revents & events), "descriptor %d did not become ready", fd);
}

size_t read_to_eof(int fd, int mode)
{
    static char buffer[1 << 20];
    struct kevent event = {0};
    size_t total = 0;

    add(fd, EVFILT_READ, mode);
    while (!(event.flags & EV_EOF)) {
        cr_assert_eq(kevent(kq, NULL, 0, &event, 1, &patience), 1, "stalled at %zu bytes", total);
        cr_assert_leq(event.data, (int64_t)sizeof(buffer));
        /* Not read(), which leaves an empty datagram where it is. */
        ssize_t count = recv(fd, buffer, (size_t)event.data, 0);
        if (count < 0 && errno == ENOTSOCK)
            count = read(fd, buffer, (size_t)event.data);
        total += count > 0 ? (size_t)count : 0;
        if (mode & (EV_ONESHOT | EV_DISPATCH))
            add(fd, EVFILT_READ, mode | EV_ENABLE);
    }
    change(fd, EVFILT_READ, EV_DELETE, 0, 0);
    return total;
}
