/* Reading the clocks. */
#include "base/clock.h"

#include <dlfcn.h>

/* musl's dlsym() chooses the name by itself. */
#if defined(__GLIBC__) && defined(__USE_TIME_BITS64) && __TIMESIZE == 32
#define CLOCK_GETTIME_SYMBOL "__clock_gettime64"
#else
#define CLOCK_GETTIME_SYMBOL "clock_gettime"
#endif

typedef int clock_function(clockid_t clock, struct timespec *now);

static clock_function *kernel_clock = clock_gettime; /* constant once the library has started */

/* libc's own passes by whatever is preloaded, and unlike the system call it uses the vDSO. */
void skq_clock_start(void)
{
#ifndef SKQ_FULLY_STATIC
    void *library = dlopen("libc.so.6", RTLD_LAZY | RTLD_NOLOAD); /* musl answers to this too */
    void *own = library == NULL ? NULL : dlsym(library, CLOCK_GETTIME_SYMBOL);

    if (own != NULL)
        *(void **)&kernel_clock = own;
#endif
}

static uint64_t read_clock_with(clock_function *function, clockid_t clock)
{
    struct timespec now;

    function(clock, &now);
    return time_from_timespec(&now);
}

uint64_t skq_clock_read(clockid_t clock)
{
    return read_clock_with(kernel_clock, clock);
}

uint64_t skq_clock_read_as_program(clockid_t clock)
{
    return read_clock_with(clock_gettime, clock);
}
