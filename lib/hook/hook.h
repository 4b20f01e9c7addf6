/*
 * The libc functions that the library overrides, because Linux does not tell us of a close(), a
 * seek or a new disposition. Each override tells the core, and calls the function that it hides.
 */
#ifndef SKQ_HOOK_H
#define SKQ_HOOK_H

#include "base/libc.h"

enum {
#define FORWARDED(name) IS_LISTED_##name,
#define REPLACED(name)  IS_LISTED_##name,
#include "base/overrides.h"
};

/*
 * Exports `function` as `symbol`. The compiler never sees that name, so headers that rename or
 * redeclare it (large files, fortification, strict ISO) have no effect on it.
 */
#define EXPORT_AS(symbol, function)                                                                \
    extern __typeof__(function) skq_override_##symbol __asm__(#symbol)                             \
        __attribute__((alias(#function), visibility("default")))

/*
 * Calls of `name` come to `function`, and those that the linker's --wrap has renamed to `wrapper`.
 * A fully static program has one symbol of each name, which must stay libc's, so there the wrapped
 * calls are all that there is.
 */
#ifdef SKQ_FULLY_STATIC
#define OVERRIDE_SYMBOLS(name, function, wrapper)                                                  \
    __attribute__((unused)) static __typeof__(wrapper) *const unused_##name = wrapper;             \
    EXPORT_AS(__wrap_##name, function)
#else
#define OVERRIDE_SYMBOLS(name, function, wrapper)                                                  \
    EXPORT_AS(name, function);                                                                     \
    EXPORT_AS(__wrap_##name, wrapper)
#endif

#define OVERRIDE_WITH_WRAPPER(name, function, wrapper)                                             \
    _Static_assert(IS_LISTED_##name >= 0, "overrides.h lists every override");                     \
    OVERRIDE_SYMBOLS(name, function, wrapper)

#define OVERRIDE(name, function) OVERRIDE_WITH_WRAPPER(name, function, function)

#define OVERRIDE_WEAKLY(name, function)                                                            \
    extern __typeof__(function) skq_override_##name __asm__(#name) __attribute__((weak));          \
    OVERRIDE(name, function)

#endif
