/*
 * On a 32-bit system glibc has two sizes of time_t, and <sys/event.h> picks the symbols that match
 * the program's. Ours, which the library's own build picked, are in kevent.c. These are the others.
 */
#include "base/clock.h"

#include <sys/event.h>
#include <time.h>

#if defined(__TIMESIZE) && __TIMESIZE == 32

#ifdef __USE_TIME_BITS64
#define OTHER_SYMBOL(name) __asm__(#name)
struct other_timespec {
    int32_t seconds;
    int32_t nanoseconds;
};
#else
#define OTHER_SYMBOL(name) __asm__(#name "_time64")
struct other_timespec {
    int64_t seconds;
    int64_t nanoseconds; /* the high half is padding, and may hold anything */
};
#endif

/* 68 years is as good as longer, and every negative time is as wrong as another. */
static const struct timespec *from_other(const struct other_timespec *other, struct timespec *ours)
{
    if (other == NULL)
        return NULL;
    ours->tv_sec = other->seconds < 0 ? -1 : (time_t)time_min((uint64_t)other->seconds, INT32_MAX);
    ours->tv_nsec = (long)other->nanoseconds;
    return ours;
}

EXPORT int skq_other_kevent(int kq, const struct kevent *changelist, int nchanges,
                            struct kevent *eventlist, int nevents,
                            const struct other_timespec *timeout) OTHER_SYMBOL(kevent);
EXPORT int skq_other_kevent64(int kq, const struct kevent64_s *changelist, int nchanges,
                              struct kevent64_s *eventlist, int nevents, unsigned int flags,
                              const struct other_timespec *timeout) OTHER_SYMBOL(kevent64);

int skq_other_kevent(int kq, const struct kevent *changelist, int nchanges,
                     struct kevent *eventlist, int nevents, const struct other_timespec *timeout)
{
    struct timespec ours;
    return kevent(kq, changelist, nchanges, eventlist, nevents, from_other(timeout, &ours));
}

int skq_other_kevent64(int kq, const struct kevent64_s *changelist, int nchanges,
                       struct kevent64_s *eventlist, int nevents, unsigned int flags,
                       const struct other_timespec *timeout)
{
    struct timespec ours;
    return kevent64(kq, changelist, nchanges, eventlist, nevents, flags,
                    from_other(timeout, &ours));
}

#endif
