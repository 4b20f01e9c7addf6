/* The libc functions that hook/ overrides, and whether calls reach those overrides. */
#ifndef SKQ_LIBC_H
#define SKQ_LIBC_H

#include "base/base.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
#define LIBC_HAS_CLOSEFROM 1
#else
#define LIBC_HAS_CLOSEFROM 0
#endif

/* A sanitizer calls sigaction() while it starts, before its instrumentation can run. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread")))

/* The off_t of lseek() and fseeko() under those names, whatever ours is. */
#ifdef __GLIBC__
typedef __off_t plain_off_t;
#else
typedef off_t plain_off_t;
#endif

/* Their timeouts are only passed on, so they may have either size of time_t. */
typedef int signal_wait(const sigset_t *set, siginfo_t *info, const void *timeout);
typedef int masked_select(int, void *, void *, void *, const void *timeout, const sigset_t *);
typedef int masked_poll(void *, nfds_t, const void *timeout, const sigset_t *);
typedef int fortified_poll(void *, nfds_t, const void *timeout, const sigset_t *, size_t);

/* The next definition of each, after ours. */
struct libc {
    int (*close)(int);
    void (*closefrom)(int);
    int (*dup)(int);
    int (*dup2)(int, int);
    int (*dup3)(int, int, int);
    int (*fcntl)(int, int, ...);
    int (*fclose)(FILE *);
    int (*pclose)(FILE *);
    int (*endmntent)(FILE *);
    FILE *(*freopen)(const char *, const char *, FILE *);
    int (*closedir)(DIR *);
    int (*shutdown)(int, int);
    plain_off_t (*lseek)(int, plain_off_t, int);
    int (*fseek)(FILE *, long, int);
    int (*fseeko)(FILE *, plain_off_t, int);
    int (*fsetpos)(FILE *, const void *);
    void (*rewind)(FILE *);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    int (*kill)(pid_t, int);
    int (*pthread_kill)(pthread_t, int);
    int (*raise)(int);
    int (*system)(const char *);
    int (*pthread_sigmask)(int, const sigset_t *, sigset_t *);
    int (*sigpending)(sigset_t *);
    int (*sigsuspend)(const sigset_t *);
    signal_wait *sigtimedwait;
    masked_select *pselect;
    masked_poll *ppoll;
#ifdef __GLIBC__
    int (*fcntl64)(int, int, ...);
    int (*__fcntl_time64)(int, int, ...);
    FILE *(*freopen64)(const char *, const char *, FILE *);
    int64_t (*lseek64)(int, int64_t, int);
    int (*fseeko64)(FILE *, int64_t, int);
    int (*fsetpos64)(FILE *, const void *);
    signal_wait *__sigtimedwait64;
    masked_select *__pselect64;
    masked_poll *__ppoll64;
    fortified_poll *__ppoll_chk;
    fortified_poll *__ppoll64_chk;
#else
    signal_wait *__sigtimedwait_time64;
    masked_select *__pselect_time64;
    masked_poll *__ppoll_time64;
#endif
    /* The first definitions, which reach ours only if the overrides are in effect. */
    int (*first_sigaction)(int, const struct sigaction *, struct sigaction *);
    int (*first_kill)(pid_t, int);
    int (*first_pthread_kill)(pthread_t, int);
    int (*first_raise)(int);
};

extern struct libc skq_libc;
extern const struct libc skq_real_libc; /* in a fully static program; see hook/real.c */
extern bool skq_libc_found;
extern bool skq_hooks_started;

COLD void skq_libc_find(void);

/* Our constructor finds them. Only a constructor that runs before it gets here first. */
static inline const struct libc *libc(void)
{
    if (UNLIKELY(!skq_libc_found))
        skq_libc_find();
    return &skq_libc;
}

/* Finds out whether the close() that the process as a whole calls arrives at ours. */
void skq_hooks_start(void);

/* The override notes a call with this number, and goes no further. */
enum { PROBE_FD = -0x5b117 };
extern bool skq_close_probed;

static inline bool overrides_in_effect(void)
{
    return skq_close_probed;
}

#endif
