/* Valid as C and as C++, and includes nothing else. Twice, to try the guard. */
#include <sys/event.h>

#include <sys/event.h> /* NOLINT(readability-duplicate-include) */

int use_header(void *udata, const struct timespec *timeout);

int use_header(void *udata, const struct timespec *timeout)
{
    struct kevent list[2];
    struct kevent *next = list;
    struct kevent64_s wide;

    EV_SET(next++, 0, EVFILT_READ, EV_ADD | EV_CLEAR, NOTE_LOWAT, 16, udata);
    EV_SET(next++, 1, EVFILT_PROC, EV_ADD | EV_EOF, NOTE_EXIT | NOTE_FORK, 0, udata);
    EV_SET64(&wide, 2, EVFILT_TIMER, EV_ADD, NOTE_SECONDS, 1, 0, 0, 0);
    return kevent(kqueue(), list, 2, list, 2, timeout) +
           kevent64(kqueuex(KQUEUE_CLOEXEC), &wide, 1, &wide, 1, KEVENT_FLAG_NONE, timeout) +
           kqueue1(0);
}
