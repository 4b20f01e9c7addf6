/* splitkq: BSD's kqueue interface for Linux. The contract is in kqueue(2) and kevent(2). */
#ifndef SPLITKQ_SYS_EVENT_H
#define SPLITKQ_SYS_EVENT_H

#include <stdint.h>
#include <sys/types.h>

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

/* Both macros evaluate each argument once, and the arguments may read the target. */
#define EV_SET(kev_, ident_, filter_, flags_, fflags_, data_, udata_)                              \
    do {                                                                                           \
        struct kevent ev_set_;                                                                     \
        ev_set_.ident = (ident_);                                                                  \
        ev_set_.filter = (filter_);                                                                \
        ev_set_.flags = (flags_);                                                                  \
        ev_set_.fflags = (fflags_);                                                                \
        ev_set_.data = (data_);                                                                    \
        ev_set_.udata = (udata_);                                                                  \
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
#define EVFILT_EMPTY    (-13) /* refused */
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

/* EVFILT_READ, EVFILT_WRITE and EVFILT_EXCEPT */
#define NOTE_LOWAT     0x0001
#define NOTE_FILE_POLL 0x0002
#define NOTE_EOF       0x0004 /* OpenBSD */
#define NOTE_OOB       0x0008 /* macOS, OpenBSD */

/* EVFILT_VNODE */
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

#ifdef __cplusplus
extern "C" {
#endif

int kqueue(void);
int kqueue1(int flags);
int kqueuex(unsigned int flags);
int kevent(int kq, const struct kevent *changelist, int nchanges, struct kevent *eventlist,
           int nevents, const struct timespec *timeout);
int kevent64(int kq, const struct kevent64_s *changelist, int nchanges,
             struct kevent64_s *eventlist, int nevents, unsigned int flags,
             const struct timespec *timeout);

#ifdef __cplusplus
}
#endif

#endif
