/*
 * System calls that must not go through libc's wrapper, because the wrapper is a cancellation
 * point (these run under a lock), is overridden in hook/, or is missing from some libc; or because
 * a BSD program may define a function of that name itself, on top of kqueue. They return -1 and set
 * errno, as the wrappers do.
 */
#ifndef SKQ_SYS_H
#define SKQ_SYS_H

#include "base/base.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Missing before glibc 2.32. Calls this new are numbered in the same order on every processor. */
#ifndef SYS_close_range
#define SYS_close_range (SYS_pidfd_open + 2)
#endif

#define KERNEL_SIGSET_SIZE ((size_t)_NSIG / 8)

/* The timespec of the classic system calls, whatever libc's time_t is. */
struct kernel_timespec {
    long seconds;
    long nanoseconds;
};

/* For the calls made once per event or change; see FLATTEN. The fault tests need libc's wrapper. */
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
    return (int)sys_call(SYS_fcntl, fd, command, argument, 0, 0);
}

static inline bool fd_is_open(int fd)
{
    return sys_fcntl(fd, F_GETFD, 0) >= 0;
}

static inline int sys_open_for_reading(const char *path)
{
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

static inline int64_t sys_seek(int fd, int64_t offset, int whence)
{
#ifdef SYS__llseek
    long high = (long)(offset >> 32);
    return syscall(SYS__llseek, fd, high, (long)offset, &offset, whence) < 0 ? -1 : offset;
#else
    return syscall(SYS_lseek, fd, offset, whence);
#endif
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

/* FIONREAD, or -1, also where an emulator lets it succeed without an answer. */
static inline int unread_bytes(int fd)
{
    int count = -1;
    return sys_ioctl(fd, FIONREAD, &count) < 0 ? -1 : count;
}

static inline int sys_getsockopt(int fd, int level, int name, void *value, socklen_t size)
{
    return (int)sys_call(SYS_getsockopt, fd, level, name, (long)value, (long)&size);
}

/* The free part of a socket's send buffer, or -1. */
static inline int64_t send_space(int fd)
{
    struct {
        uint32_t receive_used, receive_size, sent, send_size, forward, queued;
    } memory = {0};

    if (sys_getsockopt(fd, SOL_SOCKET, SO_MEMINFO, &memory, sizeof(memory)) < 0 ||
        memory.send_size == 0)
        return -1;
    /* TCP accounts for its buffer in one field, and the other protocols in the other. */
    uint32_t used = memory.queued > memory.sent ? memory.queued : memory.sent;
    return used < memory.send_size ? memory.send_size - used : 0;
}

/* The free part of a pipe; not above 0 if Linux will not say. */
static inline int64_t pipe_space(int fd)
{
    int unread = unread_bytes(fd);
    return unread < 0 ? -1 : (int64_t)sys_fcntl(fd, F_GETPIPE_SZ, 0) - unread;
}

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

static inline int sys_inotify_add_watch(int inotify, const char *path, uint32_t mask)
{
    return (int)syscall(SYS_inotify_add_watch, inotify, path, mask);
}

static inline int sys_inotify_rm_watch(int inotify, int watch)
{
    return (int)syscall(SYS_inotify_rm_watch, inotify, watch);
}

/* The number that mountinfo has for the mount that `fd` is on. */
static inline int sys_mount_id(int fd, uint64_t *id)
{
    const uint32_t mount_id = 0x1000; /* STATX_MNT_ID */
    struct {
        uint32_t mask, before[35];
        uint64_t mount_id, after[13];
    } status = {0};

    if (syscall(SYS_statx, fd, "", AT_EMPTY_PATH, mount_id, &status) < 0)
        return -1;
    *id = status.mount_id;
    return status.mask & mount_id ? 0 : fail_with(EOPNOTSUPP);
}

static inline int sys_timerfd_create(clockid_t clock)
{
    return (int)syscall(SYS_timerfd_create, clock, O_CLOEXEC);
}

/* To expire once, after `delay`. */
static inline int sys_timerfd_set(int timerfd, struct timespec delay)
{
    const struct kernel_timespec setting[] = {{0, 0}, {(long)delay.tv_sec, delay.tv_nsec}};
    return (int)syscall(SYS_timerfd_settime, timerfd, 0, setting, NULL);
}

static inline int sys_netlink(int family)
{
    return (int)syscall(SYS_socket, AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, family);
}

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

static inline int sys_epoll_pwait(int epoll, struct epoll_event *events, int room, int milliseconds,
                                  const sigset_t *mask)
{
    return (int)syscall(SYS_epoll_pwait, epoll, events, room, milliseconds, mask,
                        KERNEL_SIGSET_SIZE);
}

/* With no `timeout`, it waits for as long as it takes. */
static inline int sys_ppoll(struct pollfd *entries, nfds_t count, const struct timespec *timeout,
                            const sigset_t *mask)
{
    struct kernel_timespec left = {0, 0}; /* the kernel writes to it */

    if (timeout != NULL)
        left = (struct kernel_timespec){(long)timeout->tv_sec, timeout->tv_nsec};
    return (int)syscall(SYS_ppoll, entries, count, timeout == NULL ? NULL : &left, mask,
                        KERNEL_SIGSET_SIZE);
}

/* What holds for `fd` now, in epoll's bits, which are poll()'s; or -1. */
static inline int sys_poll_now(int fd, uint32_t events)
{
    struct pollfd entry = {.fd = fd, .events = (short)events};
    /* EINTR says that nothing was ready. */
    if (sys_ppoll(&entry, 1, &(struct timespec){0}, NULL) < 0)
        return errno == EINTR ? 0 : -1;
    return entry.revents;
}

/* select() for reading, without waiting. `set` has `count` bits. */
static inline int sys_select_now(int count, unsigned long *set)
{
    struct kernel_timespec zero = {0, 0};
    return (int)syscall(SYS_pselect6, count, set, NULL, NULL, &zero, NULL);
}

/* Sleeps while `*word` is `value`, or until a signal handler has run. */
static inline void sys_futex_wait(atomic_int *word, int value)
{
    const int wait_private = 128;
    syscall(SYS_futex, word, wait_private, value, NULL);
}

/* The same, for less than a second at most. */
static inline void sys_futex_wait_for(atomic_int *word, int value, long nanoseconds)
{
    const int wait_private = 128;
    syscall(SYS_futex, word, wait_private, value, &(struct kernel_timespec){0, nanoseconds});
}

static inline void sys_futex_wake(atomic_int *word)
{
    const int wake_private = 129;
    syscall(SYS_futex, word, wake_private, INT_MAX);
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

/* Sends signal 0. EBADF for what is no pidfd. */
static inline int sys_pidfd_probe(int pidfd)
{
    return (int)syscall(SYS_pidfd_send_signal, pidfd, 0, NULL, 0);
}

/* Whether the process is gone for good: not running, and not a zombie either. */
static inline bool pidfd_is_reaped(int pidfd)
{
    return sys_pidfd_probe(pidfd) < 0 && errno == ESRCH;
}

/* Reads how a child ended, and leaves it a zombie. */
static inline int sys_peek_child(int pidfd, siginfo_t *info)
{
    const int by_pidfd = 3;
    return (int)syscall(SYS_waitid, by_pidfd, pidfd, info, WEXITED | WNOWAIT | WNOHANG, NULL);
}

#endif
