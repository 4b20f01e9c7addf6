/* What every file of the library needs. Internal functions return 0 or a positive errno. */
#ifndef SKQ_BASE_H
#define SKQ_BASE_H

/* It may be in flags that are shared with programs, and would rename our own kqueue(). */
#undef SPLITKQ_NOCOUNT

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT              __attribute__((visibility("default")))
#define COLD                __attribute__((cold, noinline))
#define NOINLINE            __attribute__((noinline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/*
 * Inlines all that a function calls; the library is compiled as one unit. The kernel's mitigations
 * clear the return predictor, so each frame that is open across a system call adds 3% to it.
 */
#define FLATTEN __attribute__((flatten))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Signal handlers use these, and glibc's default model may call malloc on the first access. */
#ifdef __GLIBC__
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define THREAD_LOCAL _Thread_local
#endif

#define LOAD_RELAXED(object)         atomic_load_explicit(object, memory_order_relaxed)
#define STORE_RELAXED(object, value) atomic_store_explicit(object, value, memory_order_relaxed)

static inline uint64_t hash_text(const char *text, size_t length)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return hash;
}

/* Translates the internal convention at a public function. */
static inline int fail_with(int error)
{
    errno = error;
    return -1;
}

#endif
