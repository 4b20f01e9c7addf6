/*
 * System calls that must not go through libc's wrapper, because the wrapper is a cancellation
 * point (these run under a lock), is overridden in hook/, is missing from some libc, or for a
 * reason given in place. They return -1 and set errno, as the wrappers do.
 */
#ifndef SKQ_SYS_H
#define SKQ_SYS_H

#include "base.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define KERNEL_SIGSET_SIZE ((size_t)_NSIG / 8)

/* The timespec of the classic system calls, whatever libc's time_t is. */
struct kernel_timespec {
    long seconds;
    long nanoseconds;
};

/*
 * For the calls made once per event or change. On x86-64 a frame that is open across a system call
 * costs 3% of it (see hot_path.c), and libc's wrapper is one. The fault tests need that wrapper.
 */
static inline long sys_call(long number, long a, long b, long c, long d, long e)
{
#if defined(__x86_64__) && defined(__LP64__) && !defined(SKQ_NO_INLINE_SYSCALLS)
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    long result;

    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8)
                     : "rcx", "r11", "memory");
    return UNLIKELY(result < 0) ? fail_with((int)-result) : result;
#else
    return syscall(number, a, b, c, d, e);
#endif
}

static inline void sys_close(int fd)
{
    syscall(SYS_close, fd);
}

static inline int sys_close_range(unsigned int first, unsigned int last, int flags)
{
    return (int)syscall(SYS_close_range, first, last, flags);
}

static inline int sys_dup3(int from, int to, int flags)
{
    return (int)syscall(SYS_dup3, from, to, flags);
}

static inline int sys_fcntl(int fd, int command, long argument)
{
    return (int)syscall(SYS_fcntl, fd, command, argument);
}

static inline bool fd_is_open(int fd)
{
    return sys_fcntl(fd, F_GETFD, 0) >= 0;
}

static inline int sys_open_for_reading(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

static inline ssize_t sys_read(int fd, void *buffer, size_t size)
{
    return syscall(SYS_read, fd, buffer, size);
}

static inline ssize_t sys_write(int fd, const void *buffer, size_t size)
{
    return sys_call(SYS_write, fd, (long)buffer, (long)size, 0, 0);
}

static inline ssize_t sys_receive(int fd, void *buffer, size_t size, int flags, void *from,
                                  socklen_t length)
{
    return syscall(SYS_recvfrom, fd, buffer, size, flags | MSG_DONTWAIT, from, &length);
}

static inline int sys_ioctl(int fd, unsigned long request, void *argument)
{
    return (int)sys_call(SYS_ioctl, fd, (long)request, (long)argument, 0, 0);
}

/* FIONREAD, or -1. */
static inline int unread_bytes(int fd)
{
    int count = 0;
    return sys_ioctl(fd, FIONREAD, &count) < 0 ? -1 : count;
}

static inline int sys_getsockopt(int fd, int level, int name, void *value, socklen_t size)
{
    return (int)sys_call(SYS_getsockopt, fd, level, name, (long)value, (long)&size);
}

/* A thread sanitizer that saw these open, and never sees sys_close(), would report races. */
static inline int sys_epoll_create(void)
{
    return (int)syscall(SYS_epoll_create1, EPOLL_CLOEXEC);
}

static inline int sys_eventfd(void)
{
    return (int)syscall(SYS_eventfd2, 0, O_CLOEXEC | O_NONBLOCK);
}

static inline int sys_signalfd(int fd, const sigset_t *set)
{
    return (int)syscall(SYS_signalfd4, fd, set, KERNEL_SIGSET_SIZE, O_CLOEXEC);
}

static inline int sys_inotify_init(void)
{
    return (int)syscall(SYS_inotify_init1, O_CLOEXEC | O_NONBLOCK);
}

static inline int sys_netlink(int family)
{
    return (int)syscall(SYS_socket, AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, family);
}

/* Thread sanitizers take libc's epoll_ctl() beside another thread's close() for a race. */
static inline int sys_epoll_ctl(int epoll, int operation, int fd, uint32_t events, uint64_t token)
{
    struct epoll_event event = {.events = events, .data.u64 = token};
    return (int)sys_call(SYS_epoll_ctl, epoll, operation, fd, (long)&event, 0);
}

/* Collects what is ready now. */
static inline int sys_epoll_collect(int epoll, struct epoll_event *events, int room)
{
#ifdef SYS_epoll_wait
    return (int)sys_call(SYS_epoll_wait, epoll, (long)events, room, 0, 0);
#else
    return (int)syscall(SYS_epoll_pwait, epoll, events, room, 0, NULL, KERNEL_SIGSET_SIZE);
#endif
}

/* What holds for `fd` now, in epoll's bits, which are poll()'s; or -1. */
static inline int sys_poll_now(int fd, uint32_t events)
{
    struct pollfd entry = {.fd = fd, .events = (short)events};
    struct kernel_timespec zero = {0, 0};
    /* EINTR says that nothing was ready. */
    if (syscall(SYS_ppoll, &entry, 1, &zero, NULL, KERNEL_SIGSET_SIZE) < 0)
        return errno == EINTR ? 0 : -1;
    return entry.revents;
}

/* Lets another thread finish a few instructions, whatever its priority. */
static inline void sys_nap(void)
{
    struct kernel_timespec nap = {0, 100000};
    syscall(SYS_nanosleep, &nap, NULL);
}

/* Unlike libc's, this blocks the cancellation signal too. */
static inline void sys_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    syscall(SYS_rt_sigprocmask, how, set, old, KERNEL_SIGSET_SIZE);
}

/* Takes a pending signal out of `set`, without waiting. */
static inline int sys_take_signal(const sigset_t *set, siginfo_t *info)
{
    struct kernel_timespec zero = {0, 0};
    return (int)syscall(SYS_rt_sigtimedwait, set, info, &zero, KERNEL_SIGSET_SIZE);
}

static inline pid_t sys_gettid(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static inline int sys_pidfd_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

/* Whether the process is gone for good: not running, and not a zombie either. */
static inline bool pidfd_is_reaped(int pidfd)
{
    return syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0) < 0 && errno == ESRCH;
}

/* Reads how a child ended, and leaves it a zombie. */
static inline int sys_peek_child(int pidfd, siginfo_t *info)
{
    const int by_pidfd = 3;
    return (int)syscall(SYS_waitid, by_pidfd, pidfd, info, WEXITED | WNOWAIT | WNOHANG, NULL);
}

#endif
