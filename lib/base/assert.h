/* Assertions. They are on under a sanitizer or with -DSKQ_CHECKS=1, and otherwise cost nothing. */
#ifndef SKQ_ASSERT_H
#define SKQ_ASSERT_H

#include "base/base.h"

#ifndef SKQ_CHECKS
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SKQ_CHECKS 1
#else
#define SKQ_CHECKS 0
#endif
#endif

#if SKQ_CHECKS
#undef NDEBUG
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#endif
