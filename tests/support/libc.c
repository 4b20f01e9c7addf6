/* What the tests use of glibc 2.34, on a libc that lacks it. */
#include "support/support.h"

#include <malloc.h>

#ifdef LIBC_LACKS_CLOSE_RANGE
/* The library's override is then the only definition, where there is one. */
extern int override_of_close_range(unsigned int first, unsigned int last,
                                   int flags) __asm__("close_range") __attribute__((weak));

int close_range(unsigned int first, unsigned int last, int flags)
{
    if (override_of_close_range != NULL && linkage().sees_close)
        return override_of_close_range(first, last, flags);
    return (int)syscall(SYS_close_range, first, last, flags);
}

void closefrom(int lowest)
{
    if (close_range((unsigned int)lowest, ~0U, 0) == 0)
        return;
    for (int fd = lowest, limit = getdtablesize(); fd < limit; fd++)
        close(fd);
}
#endif

size_t heap_in_use(void)
{
#if !defined(__GLIBC__)
    char text[128] = "";
    size_t pages = 0;
    int fd = must(open("/proc/self/statm", O_RDONLY));

    must(read(fd, text, sizeof(text) - 1));
    close(fd);
    cr_assert_eq(sscanf(text, "%*s %*s %*s %*s %*s %zu", &pages), 1);
    return pages * (size_t)getpagesize();
#elif __GLIBC_MINOR__ < 33
    return (size_t)mallinfo().uordblks;
#else
    return mallinfo2().uordblks;
#endif
}
