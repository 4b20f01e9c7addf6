/* The suites are a shared library, linked as splitkq.pc says. The program knows nothing of us. */
#include "support/support.h"

struct linkage linkage(void)
{
    return (struct linkage){.sees_close = false, .sees_sigaction = true};
}
