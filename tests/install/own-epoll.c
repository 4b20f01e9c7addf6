/*
 * A BSD program may carry its own epoll, inotify, timerfd and so on, built on kqueue. This one's
 * refuse to be called, while it sleeps for an event of each filter that Linux backs with them.
 */
#include <sys/event.h>

#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define OWN(name)                                                                                  \
    void own_##name(void) __asm__(#name);                                                          \
    void own_##name(void)                                                                          \
    {                                                                                              \
        errx(1, "the library called the program's %s()", #name);                                   \
    }

OWN(epoll_create)
OWN(epoll_create1)
OWN(epoll_ctl)
OWN(epoll_pwait)
OWN(epoll_pwait2)
OWN(epoll_wait)
OWN(eventfd)
OWN(eventfd_read)
OWN(eventfd_write)
OWN(inotify_add_watch)
OWN(inotify_init)
OWN(inotify_init1)
OWN(inotify_rm_watch)
OWN(ppoll)
OWN(signalfd)
OWN(timerfd_create)
OWN(timerfd_gettime)
OWN(timerfd_settime)

static int kq;

static void change(int ident, short filter, unsigned short flags, unsigned int fflags, int data)
{
    struct kevent entry;

    EV_SET(&entry, ident, filter, flags, fflags, data, NULL);
    if (kevent(kq, &entry, 1, NULL, 0, NULL) < 0)
        err(1, "changing filter %d", filter);
}

static void expect(short filter)
{
    const struct timespec patience = {60, 0};
    struct kevent event;

    if (kevent(kq, NULL, 0, &event, 1, &patience) != 1 || event.filter != filter)
        errx(1, "no event of filter %d", filter);
}

int main(void)
{
    const unsigned short once = EV_ADD | EV_ONESHOT;
    const struct timespec moment = {0, 100000};
    char path[] = "own-epoll-XXXXXX";
    int file = mkstemp(path);
    int ends[2];
    struct kevent event;
    sigset_t blocked;

    kq = kqueue();
    if (kq < 0 || file < 0 || pipe(ends) < 0)
        err(1, "setting up");

    change(ends[1], EVFILT_WRITE, once, 0, 0);
    expect(EVFILT_WRITE);
    change(ends[0], EVFILT_READ, once, 0, 0);
    if (kevent(kq, NULL, 0, &event, 1, &moment) != 0 || write(ends[1], "x", 1) != 1)
        errx(1, "an empty pipe is readable");
    expect(EVFILT_READ);

    change(1, EVFILT_TIMER, once, 0, 20);
    expect(EVFILT_TIMER);
    change(1, EVFILT_USER, once, NOTE_TRIGGER, 0);
    expect(EVFILT_USER);

    change(file, EVFILT_VNODE, once, NOTE_DELETE, 0);
    unlink(path);
    expect(EVFILT_VNODE);

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    change(SIGUSR1, EVFILT_SIGNAL, EV_ADD, 0, 0);
    raise(SIGUSR1);
    expect(EVFILT_SIGNAL);
    if (kevent(kq, NULL, 0, &event, 1, &moment) != 0)
        errx(1, "an event from nowhere");
    return close(kq);
}
