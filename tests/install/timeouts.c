/* The library reads a timeout as the program wrote it, whatever the size of each one's time_t. */
#include <sys/event.h>

#include <err.h>
#include <errno.h>
#include <string.h>
#include <time.h>

enum { MILLISECOND = 1000000, SECOND = 1000000000 };

typedef int waiter(int kq, const struct timespec *timeout);

static int by_kevent(int kq, const struct timespec *timeout)
{
    struct kevent event;
    return kevent(kq, NULL, 0, &event, 1, timeout);
}

static int by_kevent64(int kq, const struct timespec *timeout)
{
    struct kevent64_s event;
    return kevent64(kq, NULL, 0, &event, 1, 0, timeout);
}

static int64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

/* Returns 0 if the timeout ends the wait, 1 if a timer of `limit` ms does, or else -errno. */
static int wait_for(waiter *wait, int64_t seconds, long nanoseconds, int limit)
{
    /* Neither the padding nor what follows the timeout may be read. */
    struct timespec timeouts[2];
    struct kevent timer;
    int kq = kqueue();

    memset(timeouts, 0x7f, sizeof(timeouts));
    timeouts[0].tv_sec = (time_t)seconds;
    timeouts[0].tv_nsec = nanoseconds;
    EV_SET(&timer, 1, EVFILT_TIMER, EV_ADD, 0, limit, NULL);
    if (kevent(kq, &timer, 1, NULL, 0, NULL) < 0)
        err(1, "adding a timer");

    int result = wait(kq, timeouts);
    return result < 0 ? -errno : result;
}

static void check(waiter *wait)
{
    const int never = 60000;
    const int64_t beyond_32_bits = INT64_C(1) << 32;
    int64_t start = now();

    if (wait_for(wait, 0, 20L * MILLISECOND, never) != 0 || now() - start < 20L * MILLISECOND)
        errx(1, "a wait of 20 ms");
    if (wait_for(wait, 1000, 0, 20) != 1)
        errx(1, "a wait of 1000 s");
    if (wait_for(wait, 0, SECOND, never) != -EINVAL || wait_for(wait, -1, 0, never) != -EINVAL)
        errx(1, "an invalid timeout");
    if (sizeof(time_t) == sizeof(int64_t) && (wait_for(wait, beyond_32_bits, 0, 20) != 1 ||
                                              wait_for(wait, -beyond_32_bits, 0, never) != -EINVAL))
        errx(1, "seconds beyond 32 bits");
}

int main(void)
{
    check(by_kevent);
    check(by_kevent64);
    return 0;
}
