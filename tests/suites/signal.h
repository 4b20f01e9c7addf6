/* What the signal suites share. */
#ifndef TESTS_SIGNAL_H
#define TESTS_SIGNAL_H

#include "support/support.h"

#include <sys/syscall.h>

#define expect_signal(number, count) expect_event(number, EVFILT_SIGNAL, EV_CLEAR, 0, count)
#define watch(number)                add(number, EVFILT_SIGNAL, 0)

/* ThreadSanitizer runs the handlers that it knows of late, and is blind to atomics in the rest. */
#define GOES_THROUGH_TSAN       (linkage().is_static || !linkage().sees_close)
#define NEEDS_PROMPT_HANDLERS() needs(!UNDER_TSAN || !GOES_THROUGH_TSAN, "TSan defers the catcher")
#define NEEDS_CATCHER_IN_SLEEP()                                                                   \
    needs(!UNDER_TSAN || GOES_THROUGH_TSAN, "TSan misreads the catcher")

static atomic_int handled;

static inline void count_it(int number)
{
    (void)number;
    handled++;
}

static inline sigset_t set_of(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void set_blocked(int number, bool is_blocked)
{
    sigset_t set = set_of(number);

    pthread_sigmask(is_blocked ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

static inline bool is_pending(int number)
{
    sigset_t set;

    must(sigpending(&set));
    return sigismember(&set, number) == 1;
}

/* A send that no override sees, as one from another process. */
static inline void send_unseen(int number, int value)
{
    require(sigqueue(getpid(), number, (union sigval){.sival_int = value}) == 0);
}

/* Lets every signal in during a sleep, in a way that no override sees. */
static inline int unblock_unseen(const struct timespec *timeout)
{
    long time[2] = {(long)timeout->tv_sec, timeout->tv_nsec};
    const uint64_t none = 0;

    return (int)syscall(SYS_ppoll, NULL, 0, time, &none, sizeof(none));
}

/* The value of the signal that is pending, which it takes; or -1. */
static inline int fetch_value(int number)
{
    sigset_t set = set_of(number);
    siginfo_t info;

    if (sigtimedwait(&set, &info, &at_once) != number)
        return -1;
    require(info.si_code == SI_QUEUE && info.si_pid == getpid() && info.si_uid == getuid());
    require(info.si_errno == 0 || !linkage().sees_close);
    return info.si_value.sival_int;
}

#endif
