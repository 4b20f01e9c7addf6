/*
 * The libc functions that the library overrides, because Linux tells us of neither a close() nor
 * a new disposition. Each override tells the core, and then calls the function that it hides.
 */
#ifndef SKQ_HOOK_H
#define SKQ_HOOK_H

#include "base.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>

/*
 * Exports `function` as `name`. The compiler never sees that name, so headers that rename or
 * redeclare it (large files, fortification, strict ISO) have no effect on it.
 */
#define OVERRIDE(name, function)                                                                   \
    extern __typeof__(function) skq_override_##name __asm__(#name)                                 \
        __attribute__((alias(#function), visibility("default")))

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 34
#define LIBC_HAS_CLOSEFROM 1
#else
#define LIBC_HAS_CLOSEFROM 0
#endif

/* A sanitizer calls sigaction() while it starts, before its instrumentation can run. */
#define BEFORE_SANITIZERS __attribute__((no_sanitize("address", "thread")))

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
    int (*mq_close)(int);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    int (*kill)(pid_t, int);
#ifdef __GLIBC__
    int (*fcntl64)(int, int, ...);
    int (*fcntl_time64)(int, int, ...);
    FILE *(*freopen64)(const char *, const char *, FILE *);
#endif
    /* The first definitions, which reach ours only if the overrides are in effect. */
    int (*first_sigaction)(int, const struct sigaction *, struct sigaction *);
    int (*first_kill)(pid_t, int);
};

extern struct libc skq_libc;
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

/* Returns whether the close() that the process as a whole calls arrives at ours. */
bool skq_hooks_start(void);

/* The override notes a call with this number, and goes no further. */
enum { PROBE_FD = -0x5b117 };
extern bool skq_close_probed;

/* Referring to these pulls every override out of the static library. */
extern const char skq_hook_dup, skq_hook_signal, skq_hook_stream;

#endif
