/* What every file of the library needs. Internal functions return 0 or a positive errno. */
#ifndef SKQ_BASE_H
#define SKQ_BASE_H

#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT              __attribute__((visibility("default")))
#define COLD                __attribute__((cold, noinline))
#define NOINLINE            __attribute__((noinline))
#define FLATTEN             __attribute__((flatten)) /* see hot_path.c */
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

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

/* Adds a byte to a hash of some text. */
static inline uint64_t hash_byte(uint64_t hash, char byte)
{
    return (hash ^ (unsigned char)byte) * UINT64_C(0x100000001b3);
}

/* Translates the internal convention at a public function. */
static inline int fail_with(int error)
{
    errno = error;
    return -1;
}

#endif
