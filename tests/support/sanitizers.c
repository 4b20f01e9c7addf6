/* What the sanitizers need in order to run these tests at all. Nothing here hides a report. */
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
#ifdef __SANITIZE_ADDRESS__
/*
 * ASan's own sigaltstack() trips over the stack of a cancelled thread, and glibc's longjmp() finds
 * clean-up handlers only on the real stack. A leak is found after its test has passed, when
 * Criterion heeds only a crash.
 */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "use_sigaltstack=0 detect_stack_use_after_return=0 abort_on_error=1";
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
