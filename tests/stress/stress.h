/* What the stress tests share, beyond tests/support. */
#ifndef TESTS_STRESS_H
#define TESTS_STRESS_H

#include "support/support.h"

#ifdef __SANITIZE_ADDRESS__
#define UNDER_SANITIZER true
#else
#define UNDER_SANITIZER UNDER_TSAN
#endif

enum { AN_HOUR = 3600 * 1000 }; /* as a timer's data */
enum { DESCRIPTORS_PER_KQUEUE = 5 };

/*
 * SPLITKQ_STRESS_SECONDS makes each test of a long suite go on for at least that long, so its time
 * limit is not known when it is compiled.
 */
void long_fixture_start(void);
bool has_time_left(void);
#define LONG_SUITE(name) TestSuite(name, .init = long_fixture_start, .fini = fixture_finish)

/* Raises the soft limit on descriptors, or skips the test. */
void need_descriptors(int count);

/* Has the library give back what closed kqueues hold, which it otherwise does in its own time. */
void reclaim(void);

/* A close that no override sees. */
void close_raw(int fd);

/* From a line of numbers in /proc; 0 if there is no such file. */
long read_number(const char *path, int position);
long resident_bytes(void);

/* Below `limit`. Each thread has a sequence of its own. */
int random_below(int limit);

pthread_t start_thread(void *(*body)(void *), void *argument);
void *join_thread(pthread_t thread);

/* Waits until a count reaches `goal`, and fails if it stands still for as long as `patience`. */
void await_count(const atomic_long *count, long goal, const char *what);

struct kevent with_udata(struct kevent change, uintptr_t udata);

#endif
