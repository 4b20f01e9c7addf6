/* A user's program. It succeeds only if its close() and signal() reach the library. */
#include <sys/event.h>

#include <err.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

static int pending(int kq)
{
    const struct timespec now = {0, 0};
    struct kevent event;

    return kevent(kq, NULL, 0, &event, 1, &now);
}

static void add(int kq, int ident, short filter)
{
    struct kevent change;

    EV_SET(&change, ident, filter, EV_ADD, 0, 0, NULL);
    if (kevent(kq, &change, 1, NULL, 0, NULL) < 0)
        err(1, "kevent");
}

int main(void)
{
    int kq = kqueue();
    int ends[2];

    if (kq < 0 || pipe(ends) < 0 || write(ends[1], "x", 1) != 1)
        err(1, "setting up");
    add(kq, ends[0], EVFILT_READ);
    if (pending(kq) != 1)
        errx(1, "no event for a readable pipe");

    /* The same file under the same number: only the override can tell that it was closed. */
    int copy = dup(ends[0]);
    if (copy < 0 || close(ends[0]) < 0 || dup(copy) != ends[0])
        err(1, "dup");
    if (pending(kq) != 0)
        errx(1, "close() was not seen");

    add(kq, SIGUSR1, EVFILT_SIGNAL);
    signal(SIGUSR1, SIG_IGN);
    if (raise(SIGUSR1) != 0 || pending(kq) != 1)
        errx(1, "signal() was not seen");
    return 0;
}
