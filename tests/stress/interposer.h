/*
 * Counts and fails the calls that the library makes. libinterposed.so is the library's own objects
 * linked with wrappers.c, so a test's calls never show here. Counts and faults are per thread.
 */
#ifndef TESTS_INTERPOSER_H
#define TESTS_INTERPOSER_H

#include <stdbool.h>

/* For wrappers.c */

/* How Linux can fail a call. */
enum {
    NEVER_FAILS = 0,
    MAY_ENOMEM = 1 << 0,
    MAY_EMFILE = 1 << 1,
    MAY_ENOSPC = 1 << 2,
    MAY_EINTR = 1 << 3,
    MAY_ENOSYS = 1 << 4,
};

/* Counts a call. True, with errno set, if it has to fail. Every allocation is named "malloc". */
bool intercept(const char *name, int failures);
void call_returned(const char *name);
void heap_changed(long blocks, long bytes);

/* Counts */

void calls_forget(void);
long calls_to(const char *name);
long system_calls(void);
/* As in "epoll_wait 1, ioctl 64", by name, or "none". It lasts until the thread asks again. */
const char *calls_per_round(int rounds);

/* What the library has allocated and not freed, in all threads. */
long heap_blocks(void);
long heap_bytes(void);

/* Faults */

/* Of the calls that can give `error`, the first `spared` work and the next `burst` fail. */
struct fault {
    int error;
    int spared;
    int burst;
    int injected;
    const char *first_victim;
};

/* NULL for none. */
void fault_plan(struct fault *fault);

/* Runs `action` once, when the library has chosen the arguments of its next such call. */
void run_before(const char *name, void (*action)(void));
/* Runs `action` once, between the next such call of libc's and what the library does next. */
void run_after(const char *name, void (*action)(void));

#endif
