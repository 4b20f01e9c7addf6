/* A user's program. It succeeds only if its close(), signal() and their kin reach the library. */
#include <sys/event.h>

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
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

static int by_fclose(int fd)
{
    return fclose(fdopen(fd, "r"));
}

#ifdef POSIX_CLOSE_RESTART
static int by_posix_close(int fd)
{
    return posix_close(fd, 0);
}
#endif

/* The same file under the same number: only the override can tell that it was closed. */
static void check_closing(int kq, const char *name, int (*closer)(int))
{
    int ends[2];

    if (pipe(ends) < 0 || write(ends[1], "x", 1) != 1)
        err(1, "pipe");
    add(kq, ends[0], EVFILT_READ);
    if (pending(kq) != 1)
        errx(1, "no event for a readable pipe");

    int copy = dup(ends[0]);
    if (copy < 0 || closer(ends[0]) < 0)
        err(1, "%s", name);
    /* Not dup2(), which would drop the registration itself. */
    if (fcntl(copy, F_DUPFD, ends[0]) != ends[0])
        err(1, "fcntl");
    if (pending(kq) != 0)
        errx(1, "%s was not seen", name);
}

int main(void)
{
    int kq = kqueue();

    if (kq < 0)
        err(1, "kqueue");
    check_closing(kq, "close()", close);
    check_closing(kq, "fclose()", by_fclose);
#ifdef POSIX_CLOSE_RESTART
    check_closing(kq, "posix_close()", by_posix_close);
#endif

    add(kq, SIGUSR1, EVFILT_SIGNAL);
    signal(SIGUSR1, SIG_IGN);
    if (raise(SIGUSR1) != 0 || pending(kq) != 1)
        errx(1, "signal() was not seen");
    return 0;
}
