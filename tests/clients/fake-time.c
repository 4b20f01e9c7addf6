/* Runs each kind of timer, and a timeout. Fails if one is early, and hangs if one never ends. */
#include <err.h>
#include <sys/event.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

enum { DELAY_MS = 100 };

/* libfaketime leaves times() alone. */
static long real_milliseconds(void)
{
    struct tms unused;
    return (long)(times(&unused) % 100000000) * (1000 / sysconf(_SC_CLK_TCK));
}

static void wait_for(const char *what, const struct kevent *timer, const struct timespec *timeout)
{
    int timers = timer != NULL;
    int kq = kqueue();
    long start = real_milliseconds();
    struct kevent event;

    if (kevent(kq, timer, timers, &event, 1, timeout) != timers ||
        (timers && event.flags & EV_ERROR))
        errx(1, "%s failed", what);
    if (real_milliseconds() - start < DELAY_MS / 2)
        errx(1, "%s was early", what);
    if (timers && event.data > 1 + (real_milliseconds() - start) / DELAY_MS)
        errx(1, "%s counted too many expiries", what);
    close(kq);
}

int main(void)
{
    struct kevent timer;
    struct timespec now;

    EV_SET(&timer, 1, EVFILT_TIMER, EV_ADD, 0, DELAY_MS, NULL);
    wait_for("a timer", &timer, NULL);
    timer.fflags = NOTE_MACH_CONTINUOUS_TIME;
    wait_for("a continuous timer", &timer, NULL);
    wait_for("a timeout", NULL, &(struct timespec){0, DELAY_MS * 1000000L});

    /* On a fast clock this one is rightly due sooner, so it only has to come. */
    clock_gettime(CLOCK_REALTIME, &now);
    EV_SET(&timer, 1, EVFILT_TIMER, EV_ADD, NOTE_ABSTIME,
           (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000 + DELAY_MS, NULL);
    return kevent(kqueue(), &timer, 1, &timer, 1, NULL) != 1 || (timer.flags & EV_ERROR);
}
