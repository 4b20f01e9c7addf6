/* What the tests use of glibc 2.34, on a libc that lacks it. */
#ifndef TESTS_LIBC_H
#define TESTS_LIBC_H

#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __GLIBC__
#define ON_GLIBC 1
#else
#define ON_GLIBC 0
#endif

#ifndef SYS_close_range
#define SYS_close_range (SYS_pidfd_open + 2)
#endif

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 34
#define LIBC_LACKS_CLOSE_RANGE
#define CLOSE_RANGE_UNSHARE (1U << 1)
#define CLOSE_RANGE_CLOEXEC (1U << 2)
#define close_range         portable_close_range
#define closefrom           portable_closefrom
int close_range(unsigned int first, unsigned int last, int flags);
void closefrom(int lowest);
#endif

#if ON_GLIBC && __GLIBC_MINOR__ < 34
#define _Fork() ((pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
#endif

/* Bytes that malloc() has handed out, or that it has mapped if it does not say. */
size_t heap_in_use(void);

#endif
