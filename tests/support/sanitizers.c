/* What the sanitizers need in order to run these tests at all. Nothing here hides a report. */
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifdef __SANITIZE_ADDRESS__
/* Keeps locals off the real stack, which cancelling a thread would leave poisoned. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "detect_stack_use_after_return=1";
}
#endif

#ifdef __SANITIZE_THREAD__

const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return " halt_on_error=1 atexit_sleep_ms=0";
}

/*
 * Criterion maps its arenas at 0x2000'0000'0000 plus a random multiple of 16 MB. This steers them
 * to the part of that range which ThreadSanitizer leaves to programs.
 */
int rand_r(unsigned int *seed)
{
    *seed = *seed * 1103515245 + 12345;
    return (int)(0x350000 + (*seed >> 16) % 0x4000);
}
#endif
// NOLINTEND(bugprone-reserved-identifier)
