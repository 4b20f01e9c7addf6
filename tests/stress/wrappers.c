/*
 * The library's ways into libc and the kernel, and how Linux can fail each. A function that is
 * added here also goes into wrappers.ldflags.
 */
#include "stress/interposer.h"
#include "support/libc.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <malloc.h>
#include <poll.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)

enum { OPENS = MAY_EMFILE | MAY_ENOMEM };

#define WRAPPER(type, symbol, parameters)                                                          \
    type __real_##symbol parameters;                                                               \
    type __wrap_##symbol parameters;                                                               \
    type __wrap_##symbol parameters

#define WRAP_AS(name, type, symbol, parameters, arguments, failures)                               \
    WRAPPER(type, symbol, parameters)                                                              \
    {                                                                                              \
        type result = intercept(name, failures) ? (type)-1 : __real_##symbol arguments;            \
        call_returned(name);                                                                       \
        return result;                                                                             \
    }
#define WRAP(type, symbol, ...) WRAP_AS(#symbol, type, symbol, __VA_ARGS__)

/* The library is built for large files, for which glibc has other names. */
#ifdef __GLIBC__
#define WRAP_LARGE(type, symbol, ...) WRAP_AS(#symbol, type, symbol##64, __VA_ARGS__)
#define REAL_LARGE(symbol)            __real_##symbol##64
#else
#define WRAP_LARGE         WRAP
#define REAL_LARGE(symbol) __real_##symbol
#endif

/* clang-format off */
WRAP(int, bind, (int fd, const void *to, unsigned int size), (fd, to, size), MAY_ENOMEM)
WRAP(int, getpeername, (int fd, void *peer, void *size), (fd, peer, size), NEVER_FAILS)
WRAP(pid_t, getpid, (void), (), NEVER_FAILS)
WRAP(uid_t, getuid, (void), (), NEVER_FAILS)
WRAP(int, isatty, (int fd), (fd), NEVER_FAILS)
WRAP(int, munmap, (void *start, size_t size), (start, size), NEVER_FAILS)
WRAP(ssize_t, readlink, (const char *path, char *text, size_t size), (path, text, size), MAY_ENOMEM)
WRAP(int, setsockopt, (int fd, int level, int name, const void *value, unsigned int size),
     (fd, level, name, value, size), NEVER_FAILS)
WRAP_LARGE(int, fstat, (int fd, void *status), (fd, status), MAY_ENOMEM)
WRAP_LARGE(int, fstatat, (int fd, const char *name, void *status, int flags),
           (fd, name, status, flags), MAY_ENOMEM)
WRAP_LARGE(int, stat, (const char *path, void *status), (path, status), MAY_ENOMEM)
WRAP_LARGE(int, fstatfs, (int fd, void *status), (fd, status), NEVER_FAILS)
WRAP_LARGE(int, getrlimit, (int resource, void *limit), (resource, limit), NEVER_FAILS)
WRAP_LARGE(intptr_t, mmap, (void *at, size_t size, int access, int flags, int fd, int64_t offset),
           (at, size, access, flags, fd, offset), MAY_ENOMEM)
#ifdef __GLIBC__
WRAP_AS("readlink", ssize_t, __readlink_chk, (const char *path, char *to, size_t size, size_t room),
        (path, to, size, room), MAY_ENOMEM)

/* Only a coverage build's runtime calls it by this name. */
WRAPPER(void *, mmap, (void *at, size_t size, int access, int flags, int fd, long offset))
{
    return __real_mmap(at, size, access, flags, fd, offset);
}
#endif
#if defined(__GLIBC__) && __GLIBC_MINOR__ < 33
WRAP_AS("fstat", int, __fxstat64, (int abi, int fd, void *status), (abi, fd, status), MAY_ENOMEM)
WRAP_AS("fstatat", int, __fxstatat64, (int abi, int fd, const char *name, void *status, int flags),
        (abi, fd, name, status, flags), MAY_ENOMEM)
WRAP_AS("stat", int, __xstat64, (int abi, const char *path, void *status), (abi, path, status),
        MAY_ENOMEM)
#endif
/* clang-format on */

/* Memory */

static void *record(void *block)
{
    if (block != NULL)
        heap_changed(1, (long)malloc_usable_size(block));
    return block;
}

WRAPPER(void *, malloc, (size_t size))
{
    return intercept("malloc", MAY_ENOMEM) ? NULL : record(__real_malloc(size));
}

WRAPPER(void *, calloc, (size_t count, size_t size))
{
    return intercept("malloc", MAY_ENOMEM) ? NULL : record(__real_calloc(count, size));
}

WRAPPER(void *, realloc, (void *block, size_t size))
{
    long old_size = (long)malloc_usable_size(block);
    void *moved = intercept("malloc", MAY_ENOMEM) ? NULL : __real_realloc(block, size);

    if (moved != NULL && old_size > 0)
        heap_changed(-1, -old_size);
    return record(moved);
}

WRAPPER(void *, reallocarray, (void *block, size_t count, size_t size))
{
    return __wrap_realloc(block, count * size);
}

WRAPPER(void, free, (void *block))
{
    if (block != NULL)
        heap_changed(-1, -(long)malloc_usable_size(block));
    __real_free(block);
}

/* syscall() */

long __real_syscall(long number, ...);

static const struct raw_call {
    long number;
    const char *name;
    int failures;
} raw_calls[] = {
#ifdef SYS_epoll_wait
    {SYS_epoll_wait, "epoll_wait", NEVER_FAILS},
#endif
#ifdef SYS__llseek
    {SYS__llseek, "lseek", NEVER_FAILS},
#endif
    {SYS_lseek, "lseek", NEVER_FAILS},
    {SYS_pselect6, "select", MAY_EINTR | MAY_ENOMEM},
    {SYS_ioctl, "ioctl", NEVER_FAILS},
    {SYS_close, "close", NEVER_FAILS},
    {SYS_close_range, "close_range", NEVER_FAILS},
    {SYS_dup3, "dup3", NEVER_FAILS},
    {SYS_epoll_create1, "epoll_create1", OPENS},
    {SYS_eventfd2, "eventfd", OPENS},
    {SYS_inotify_init1, "inotify_init1", OPENS | MAY_ENOSYS},
    {SYS_inotify_add_watch, "inotify_add_watch", MAY_ENOMEM | MAY_ENOSPC},
    {SYS_inotify_rm_watch, "inotify_rm_watch", NEVER_FAILS},
    {SYS_timerfd_create, "timerfd_create", OPENS},
    {SYS_timerfd_settime, "timerfd_settime", NEVER_FAILS},
    {SYS_socket, "socket", OPENS},
    {SYS_futex, "futex", NEVER_FAILS},
    {SYS_getdents64, "getdents", NEVER_FAILS},
    {SYS_getpid, "getpid", NEVER_FAILS},
    {SYS_getsockopt, "getsockopt", NEVER_FAILS},
    {SYS_gettid, "gettid", NEVER_FAILS},
    {SYS_openat, "open", OPENS},
    {SYS_pidfd_open, "pidfd_open", OPENS | MAY_ENOSYS},
    {SYS_pidfd_send_signal, "pidfd_send_signal", MAY_ENOSYS},
    {SYS_recvfrom, "recvfrom", NEVER_FAILS},
    {SYS_rt_sigpending, "sigpending", NEVER_FAILS},
    {SYS_rt_sigprocmask, "sigprocmask", NEVER_FAILS},
    {SYS_rt_sigqueueinfo, "sigqueueinfo", NEVER_FAILS},
    {SYS_rt_sigtimedwait, "sigtimedwait", NEVER_FAILS},
    {SYS_rt_tgsigqueueinfo, "tgsigqueueinfo", NEVER_FAILS},
    {SYS_statx, "statx", MAY_ENOMEM},
    {SYS_tgkill, "tgkill", NEVER_FAILS},
    {SYS_waitid, "waitid", NEVER_FAILS},
};

/* /proc and netlink allocate to answer. An eventfd or inotify, which has no inode, does not. */
static int transfer_failures(int fd)
{
    struct statfs status;

    if (REAL_LARGE(fstatfs)(fd, &status) < 0 || status.f_type == ANON_INODE_FS_MAGIC)
        return NEVER_FAILS;
    return MAY_ENOMEM;
}

/* These two are judged after the real call, as Linux gives their other answers first. */
static long finish_epoll_ctl(long result, const long *word)
{
    bool has_added = result == 0 && (int)word[1] == EPOLL_CTL_ADD;

    if (!intercept("epoll_ctl", has_added ? MAY_ENOMEM | MAY_ENOSPC : NEVER_FAILS))
        return result;
    __real_syscall(SYS_epoll_ctl, word[0], EPOLL_CTL_DEL, word[2], NULL);
    return -1;
}

static long finish_ppoll(long result)
{
    return intercept("ppoll", MAY_ENOMEM | (result == 0 ? MAY_EINTR : 0)) ? -1 : result;
}

static bool intercept_raw(long number, const long *word)
{
    if (number == SYS_read || number == SYS_write)
        return intercept(number == SYS_read ? "read" : "write", transfer_failures((int)word[0]));
    if (number == SYS_epoll_pwait)
        return intercept("epoll_wait", (int)word[3] != 0 ? MAY_EINTR : NEVER_FAILS);
    if (number == SYS_signalfd4)
        return intercept("signalfd", (int)word[0] < 0 ? OPENS : NEVER_FAILS);
    if (number == SYS_fcntl)
        return intercept("fcntl", (int)word[1] == F_DUPFD_CLOEXEC ? MAY_EMFILE : NEVER_FAILS);
    for (size_t i = 0; i < sizeof(raw_calls) / sizeof(raw_calls[0]); i++) {
        if (raw_calls[i].number == number)
            return intercept(raw_calls[i].name, raw_calls[i].failures);
    }
    return intercept("unnamed", NEVER_FAILS);
}

/* Like libc's, this reads six words whatever was passed, and the last may be on the stack. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...);

WRAPPER(long, syscall, (long number, ...))
{
    va_list arguments;
    long word[6];

    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        word[i] = va_arg(arguments, long);
    va_end(arguments);

    if (number != SYS_epoll_ctl && number != SYS_ppoll && intercept_raw(number, word))
        return -1;
    long result = __real_syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
    if (number == SYS_epoll_pwait)
        call_returned("epoll_wait");
    if (number == SYS_epoll_ctl)
        return finish_epoll_ctl(result, word);
    return number == SYS_ppoll ? finish_ppoll(result) : result;
}

/* The functions that the overrides hide, which the library calls through pointers. */

/* A sanitizer calls sigaction() while it starts, before any instrumented code can run. */
#define UNINSTRUMENTED __attribute__((no_sanitize("address", "thread")))

static bool has_started;

__attribute__((constructor)) static void start(void)
{
    has_started = true;
}

#define PASS_ON(name, parameters, arguments, failures)                                             \
    static int(*next_##name) parameters;                                                           \
    UNINSTRUMENTED static int pass_on_##name parameters                                            \
    {                                                                                              \
        return has_started && intercept(#name, failures) ? -1 : next_##name arguments;             \
    }

PASS_ON(close, (int fd), (fd), NEVER_FAILS)
PASS_ON(dup, (int fd), (fd), MAY_EMFILE)
PASS_ON(dup2, (int from, int to), (from, to), NEVER_FAILS)
PASS_ON(kill, (pid_t pid, int number), (pid, number), NEVER_FAILS)
PASS_ON(pthread_sigmask, (int how, const void *set, void *old), (how, set, old), NEVER_FAILS)
PASS_ON(sigaction, (int number, const void *action, void *old), (number, action, old), NEVER_FAILS)

#define DIVERT(name)                                                                               \
    if (strcmp(symbol, #name) == 0) {                                                              \
        *(void **)&next_##name = found;                                                            \
        return (void *)pass_on_##name;                                                             \
    }

UNINSTRUMENTED void *__wrap_dlsym(void *scope, const char *symbol);

WRAPPER(void *, dlsym, (void *scope, const char *symbol))
{
    void *found = __real_dlsym(scope, symbol);

    /* Under musl nothing comes after a library that was opened, and it would ask this next. */
    if (!ON_GLIBC && scope == RTLD_NEXT && found == NULL)
        found = __real_dlsym(dlopen("libc.so", RTLD_LAZY), symbol);
    if (scope == RTLD_NEXT && found != NULL) {
        DIVERT(close)
        DIVERT(dup)
        DIVERT(dup2)
        DIVERT(kill)
        DIVERT(pthread_sigmask)
        DIVERT(sigaction)
    }
    return found;
}

// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)
