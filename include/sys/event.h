/* splitkq: BSD's kqueue interface for Linux. The contract is in kqueue(2) and kevent(2). */
#ifndef SPLITKQ_SYS_EVENT_H
#define SPLITKQ_SYS_EVENT_H

#include <stdint.h>
#include <sys/types.h>

/* BSD programs count on getting this too. musl has none. */
#ifdef __has_include
#if __has_include(<sys/queue.h>)
#include <sys/queue.h>
#endif
#endif

struct timespec;

struct kevent {
    uintptr_t ident;      /* what is watched: a descriptor, pid, signal or number of your own */
    short filter;         /* EVFILT_ */
    unsigned short flags; /* EV_ */
    unsigned int fflags;  /* NOTE_, by filter */
    int64_t data;         /* by filter; an errno under EV_ERROR */
    void *udata;          /* comes back untouched */
    uint64_t ext[4];      /* come back as the first add gave them */
};

/* The form that kevent64() takes, from macOS. */
struct kevent64_s {
    uint64_t ident;
    int16_t filter;
    uint16_t flags;
    uint32_t fflags;
    int64_t data;
    uint64_t udata;
    uint64_t ext[2];
};

/* An integer or a pointer as a uintptr_t, and back as a pointer, with no warning in any mode. */
/* NOLINTBEGIN(performance-no-int-to-ptr) */
#ifdef __cplusplus
extern "C++" {
template <bool is_class> struct splitkq_unless_ {
    typedef uintptr_t word;
};
template <> struct splitkq_unless_<true> {
};
template <class T> struct splitkq_if_scalar_ : splitkq_unless_<__is_class(T)> {
};

template <class T> inline typename splitkq_if_scalar_<T>::word splitkq_word_(T scalar)
{
    return uintptr_t(scalar);
}

/* For a class that converts to one or the other, and perhaps cannot be copied, like std::atomic. */
inline uintptr_t splitkq_word_(const volatile void *pointer)
{
    return reinterpret_cast<uintptr_t>(pointer);
}
inline uintptr_t splitkq_word_(uintptr_t integer)
{
    return integer;
}
}
#define SPLITKQ_WORD_(value)    splitkq_word_(value)
#define SPLITKQ_POINTER_(value) reinterpret_cast<void *>(splitkq_word_(value))
#else
#define SPLITKQ_WORD_(value)    ((uintptr_t)((void)0, (value)))
#define SPLITKQ_POINTER_(value) ((void *)SPLITKQ_WORD_(value))
#endif
/* NOLINTEND(performance-no-int-to-ptr) */

/* Both macros evaluate each argument once, and the arguments may read the target. */
#define EV_SET(kev_, ident_, filter_, flags_, fflags_, data_, udata_)                              \
    do {                                                                                           \
        struct kevent ev_set_;                                                                     \
        ev_set_.ident = SPLITKQ_WORD_(ident_);                                                     \
        ev_set_.filter = (filter_);                                                                \
        ev_set_.flags = (flags_);                                                                  \
        ev_set_.fflags = (fflags_);                                                                \
        ev_set_.data = (data_);                                                                    \
        ev_set_.udata = SPLITKQ_POINTER_(udata_);                                                  \
        ev_set_.ext[0] = ev_set_.ext[1] = ev_set_.ext[2] = ev_set_.ext[3] = 0;                     \
        *(kev_) = ev_set_;                                                                         \
    } while (0)

#define EV_SET64(kev_, ident_, filter_, flags_, fflags_, data_, udata_, ext0_, ext1_)              \
    do {                                                                                           \
        struct kevent64_s ev_set_;                                                                 \
        ev_set_.ident = (ident_);                                                                  \
        ev_set_.filter = (filter_);                                                                \
        ev_set_.flags = (flags_);                                                                  \
        ev_set_.fflags = (fflags_);                                                                \
        ev_set_.data = (data_);                                                                    \
        ev_set_.udata = (udata_);                                                                  \
        ev_set_.ext[0] = (ext0_);                                                                  \
        ev_set_.ext[1] = (ext1_);                                                                  \
        *(kev_) = ev_set_;                                                                         \
    } while (0)

/* Filters. Those marked "refused" exist so that programs compile; a change fails with EINVAL. */
#define EVFILT_READ     (-1)
#define EVFILT_WRITE    (-2)
#define EVFILT_AIO      (-3) /* refused */
#define EVFILT_VNODE    (-4)
#define EVFILT_PROC     (-5)
#define EVFILT_SIGNAL   (-6)
#define EVFILT_TIMER    (-7)
#define EVFILT_PROCDESC (-8) /* takes a pidfd */
#define EVFILT_FS       (-9)
#define EVFILT_LIO      (-10) /* refused */
#define EVFILT_USER     (-11)
#define EVFILT_SENDFILE (-12) /* refused */
#define EVFILT_EMPTY    (-13)
#define EVFILT_SYSCOUNT 13    /* counts FreeBSD's filters, above */
#define EVFILT_EXCEPT   (-16) /* macOS, OpenBSD */

/* Actions */
#define EV_ADD          0x0001
#define EV_DELETE       0x0002
#define EV_ENABLE       0x0004
#define EV_DISABLE      0x0008
#define EV_FORCEONESHOT 0x0100
#define EV_KEEPUDATA    0x0200

/* Modes, fixed by the first add */
#define EV_ONESHOT  0x0010
#define EV_CLEAR    0x0020
#define EV_RECEIPT  0x0040
#define EV_DISPATCH 0x0080

/* Set by the library, and dropped from a change */
#define EV_SYSFLAGS 0xf000
#define EV_DROP     0x1000
#define EV_FLAG1    0x2000
#define EV_FLAG2    0x4000
#define EV_ERROR    0x4000
#define EV_EOF      0x8000

/* From macOS, for EVFILT_READ. Two of the bits above mean this on a first add. */
#define EV_POLL   0x1000 /* a file is readable at its end too, as for poll() */
#define EV_OOBAND 0x2000 /* urgent data alone is an event; in an event, there is some */

/* EVFILT_READ, EVFILT_WRITE and EVFILT_EXCEPT */
#define NOTE_LOWAT     0x0001
#define NOTE_FILE_POLL 0x0002
#define NOTE_EOF       0x0004 /* OpenBSD */
#define NOTE_OOB       0x0008 /* macOS, OpenBSD */

/* EVFILT_VNODE */
#define NOTE_NONE        0x0000 /* macOS */
#define NOTE_DELETE      0x0001
#define NOTE_WRITE       0x0002
#define NOTE_EXTEND      0x0004
#define NOTE_ATTRIB      0x0008
#define NOTE_LINK        0x0010
#define NOTE_RENAME      0x0020
#define NOTE_REVOKE      0x0040
#define NOTE_OPEN        0x0080
#define NOTE_CLOSE       0x0100
#define NOTE_CLOSE_WRITE 0x0200
#define NOTE_READ        0x0400
#define NOTE_TRUNCATE    0x8000 /* OpenBSD */

/* EVFILT_PROC and EVFILT_PROCDESC */
#define NOTE_EXIT       0x80000000
#define NOTE_FORK       0x40000000
#define NOTE_EXEC       0x20000000
#define NOTE_EXITSTATUS 0x02000000 /* macOS */
#define NOTE_PCTRLMASK  0xf0000000
#define NOTE_PDATAMASK  0x000fffff
#define NOTE_TRACK      0x00000001
#define NOTE_TRACKERR   0x00000002
#define NOTE_CHILD      0x00000004

/* EVFILT_TIMER */
#define NOTE_SECONDS    0x00000001
#define NOTE_MSECONDS   0x00000002
#define NOTE_USECONDS   0x00000004
#define NOTE_NSECONDS   0x00000008
#define NOTE_ABSTIME    0x00000010
#define NOTE_ABSOLUTE   0x00020000 /* macOS: NOTE_ABSTIME with EV_ONESHOT */
#define NOTE_LEEWAY     0x00040000 /* macOS: three hints that allow a timer to be late */
#define NOTE_CRITICAL   0x00080000
#define NOTE_BACKGROUND 0x00200000

#define NOTE_MACH_CONTINUOUS_TIME 0x00000080 /* macOS: time in suspend counts */
#define NOTE_MACHTIME             0x00000100 /* macOS: nanoseconds; an absolute time is an uptime */

/* EVFILT_USER */
#define NOTE_FFNOP      0x00000000
#define NOTE_FFAND      0x40000000
#define NOTE_FFOR       0x80000000
#define NOTE_FFCOPY     0xc0000000
#define NOTE_FFCTRLMASK 0xc0000000
#define NOTE_FFLAGSMASK 0x00ffffff
#define NOTE_TRIGGER    0x01000000

/* EVFILT_FS. The BSDs have these in <sys/mount.h>. */
#define VQ_MOUNT   0x0008
#define VQ_UNMOUNT 0x0010

/* kqueuex() */
#define KQUEUE_CLOEXEC 0x00000001
#define KQUEUE_NOCOUNT 0x00010000 /* splitkq: data is 1 for sockets and pipes */

/* kevent64() */
#define KEVENT_FLAG_NONE         0x0
#define KEVENT_FLAG_IMMEDIATE    0x1
#define KEVENT_FLAG_ERROR_EVENTS 0x2

/* With -DSPLITKQ_NOCOUNT, every kqueue that the file creates has KQUEUE_NOCOUNT. */
#ifdef SPLITKQ_NOCOUNT
#define SPLITKQ_BY_COUNT_(name) __asm__(#name "_nocount")
#else
#define SPLITKQ_BY_COUNT_(name)
#endif

/* On a 32-bit system glibc has two sizes of time_t, and so of struct timespec. */
#if defined(__USE_TIME_BITS64) && defined(__TIMESIZE) && __TIMESIZE == 32
#define SPLITKQ_BY_TIME_(name) __asm__(#name "_time64")
#else
#define SPLITKQ_BY_TIME_(name)
#endif

#ifdef __cplusplus
extern "C" {
#endif

int kqueue(void) SPLITKQ_BY_COUNT_(kqueue);
int kqueue1(int flags) SPLITKQ_BY_COUNT_(kqueue1);
int kqueuex(unsigned int flags) SPLITKQ_BY_COUNT_(kqueuex);
int kevent(int kq, const struct kevent *changelist, int nchanges, struct kevent *eventlist,
           int nevents, const struct timespec *timeout) SPLITKQ_BY_TIME_(kevent);
int kevent64(int kq, const struct kevent64_s *changelist, int nchanges,
             struct kevent64_s *eventlist, int nevents, unsigned int flags,
             const struct timespec *timeout) SPLITKQ_BY_TIME_(kevent64);

#ifdef __cplusplus
}
#endif

#endif
