/* Time as nanoseconds in one word. Sums saturate at NEVER, so nothing wraps into the past. */
#ifndef SKQ_CLOCK_H
#define SKQ_CLOCK_H

#include "base/base.h"

#include <time.h>

#define NEVER       UINT64_MAX
#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND      UINT64_C(1000000000)

static inline uint64_t time_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? NEVER : sum;
}

static inline uint64_t time_multiply(uint64_t count, uint64_t unit)
{
    uint64_t product;
    return __builtin_mul_overflow(count, unit, &product) ? NEVER : product;
}

static inline uint64_t time_until(uint64_t deadline, uint64_t now)
{
    return deadline > now ? deadline - now : 0;
}

static inline uint64_t time_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t time_from_timespec(const struct timespec *time)
{
    return time_add(time_multiply((uint64_t)time->tv_sec, SECOND), (uint64_t)time->tv_nsec);
}

static inline bool times_differ(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec || a.tv_nsec != b.tv_nsec;
}

/* Capped at 68 years, which every time_t holds. */
static inline struct timespec time_to_timespec(uint64_t time)
{
    return (struct timespec){.tv_sec = (time_t)time_min(time / SECOND, INT32_MAX),
                             .tv_nsec = (long)(time % SECOND)};
}

void skq_clock_start(void);

/* The kernel's time, which its timers and timeouts keep to. */
uint64_t skq_clock_read(clockid_t clock);

/* The time that the program sees. That differs under a library such as libfaketime. */
uint64_t skq_clock_read_as_program(clockid_t clock);

#endif
