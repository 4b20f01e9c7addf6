/* What every suite uses: a fixture, and short ways to change a kqueue and to check its events. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include "support/libc.h"
#include "support/sources.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/event.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MS              INT64_C(1000000)

/*
 * Each test runs in an empty directory of its own, with a new kqueue in `kq`. Afterwards the
 * fixture closes what the test left open, and fails it if the library still has a descriptor.
 */
extern int kq;
void fixture_start(void);
void fixture_finish(void);
void fixture_remove_files(void); /* for a test that skips, and so does not finish */
#define SUITE(name) TestSuite(name, .init = fixture_start, .fini = fixture_finish, .timeout = 120)

/* How this test program got the library; see tests/linkage/. */
struct linkage {
    bool sees_close;     /* the overrides are in effect */
    bool sees_sigaction; /* they are, or the suites were linked with --wrap */
    bool is_static;      /* so it comes before a sanitizer's own overrides */
};
struct linkage linkage(void);

#define needs(condition, why)                                                                      \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fixture_remove_files();                                                                \
            cr_skip_test(why);                                                                     \
        }                                                                                          \
    } while (0)

#ifdef __SANITIZE_THREAD__
#define UNDER_TSAN true
#else
#define UNDER_TSAN false
#endif

/* Asserts that a system call succeeded, and is its result. */
#define must(call) must_succeed((long)(call), #call, __FILE__, __LINE__)
int must_succeed(long result, const char *call, const char *file, int line);

#define expect_failure(call, error)                                                                \
    do {                                                                                           \
        errno = 0;                                                                                 \
        long result_ = (long)(call);                                                               \
        int error_ = errno;                                                                        \
        cr_assert(result_ == -1 && error_ == (error), "%s gave %ld, %s; expected %s", #call,       \
                  result_, strerror(error_), #error);                                              \
    } while (0)

/* Changes */

extern const struct timespec at_once;
extern const struct timespec patience; /* for what has to happen, however busy the machine */

struct kevent make_change(uintptr_t ident, int filter, int flags, unsigned int fflags,
                          int64_t data);

/* kevent() with one change and no eventlist. */
int submit(int queue, struct kevent change);

#define try_change(ident, filter, flags, fflags, data)                                             \
    submit(kq, make_change((uintptr_t)(ident), filter, flags, fflags, data))
#define change_on(queue, ident, filter, flags, fflags, data)                                       \
    must(submit(queue, make_change((uintptr_t)(ident), filter, flags, fflags, data)))
#define change(ident, filter, flags, fflags, data) change_on(kq, ident, filter, flags, fflags, data)
#define add(ident, filter, flags)                  change(ident, filter, EV_ADD | (flags), 0, 0)
#define trigger(ident)                             change(ident, EVFILT_USER, 0, NOTE_TRIGGER, 0)
#define expect_unregistered(ident, filter)                                                         \
    expect_failure(try_change(ident, filter, EV_DELETE, 0, 0), ENOENT)

/* Events */

#define ANY_DATA      INT64_MIN
#define POSITIVE_DATA (INT64_MIN + 1)

int collect(int queue, struct kevent *events, int room);

/* Asserts that one call returns exactly this event, and returns it. */
struct kevent check_event(int queue, const struct timespec *timeout, struct kevent expected,
                          const char *file, int line);
#define expect_within(queue, timeout, ident, filter, flags, fflags, data)                          \
    check_event(queue, timeout, make_change((uintptr_t)(ident), filter, flags, fflags, data),      \
                __FILE__, __LINE__)
#define expect_event_on(queue, ...) expect_within(queue, &at_once, __VA_ARGS__)
#define expect_event(...)           expect_within(kq, &at_once, __VA_ARGS__)
#define await_event(...)            expect_within(kq, &patience, __VA_ARGS__)

/* Asserts that a call returns no event, after waiting out its whole timeout. */
void check_quiet(int queue, int milliseconds, const char *file, int line);
#define expect_quiet_on(queue)         check_quiet(queue, 0, __FILE__, __LINE__)
#define expect_quiet()                 expect_quiet_on(kq)
#define expect_quiet_for(milliseconds) check_quiet(kq, milliseconds, __FILE__, __LINE__)

/* Reads `data` bytes for each event, until one has EV_EOF. Returns how many that made. */
size_t read_to_eof(int fd, int mode);

bool is_readable(int fd);
/* For a kqueue with a recheck under way, whose deadline makes it readable until a call. */
bool goes_unreadable(int queue);
void await_poll(int fd, short events);

/* Time, threads and processes */

int64_t uptime(void);
void sleep_until(int64_t deadline);

/* Returns once the thread or process is blocked in the kernel. */
void await_asleep(pid_t task);

/* Runs `handler` for SIGALRM this often, or less often where that would leave the test no time. */
void start_interrupting(void (*handler)(int), int microseconds);
void stop_interrupting(void);

/* A thread that makes one kevent() call for one event. */
struct waiter {
    pthread_t thread;
    _Atomic(pid_t) tid;
    atomic_bool done;
    int queue;
    int result;
    int error;
    struct kevent event;
};
/* Returns once it is asleep. */
void waiter_start(struct waiter *waiter, int queue);
int waiter_join(struct waiter *waiter);

/* Criterion's assertions do not work in a forked child, which uses this instead. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            requirement_failed(#condition, __FILE__, __LINE__);                                    \
    } while (0)
_Noreturn void requirement_failed(const char *condition, const char *file, int line);

/* _exit(0), which keeps the counts of a coverage build. */
_Noreturn void leave_child(void);

/* Forks. The child runs `body`, and exits with 0 if that returns. */
pid_t start_child(void (*body)(void));
int wait_status(pid_t child);
#define expect_child_to_pass(body) cr_assert_eq(wait_status(start_child(body)), 0)

/* Has the kernel refuse it from now on, as an older one or a sandbox would. */
bool refuse_system_call(int number, int error);
/* Only where the argument at `index` is `value`. With `error` 0 it succeeds, and does nothing. */
bool refuse_system_call_with(int number, int index, unsigned int value, int error);

int count_descriptors(void);
int count_threads(void);
/* The number of the eventfd that `kq` keeps for itself. */
int find_eventfd(void);

/* Sets the soft limit on descriptors. */
void limit_descriptors(int limit);

#endif
