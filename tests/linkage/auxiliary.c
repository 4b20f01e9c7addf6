/* The suites are a shared library, linked as splitkq-library.pc says. The program has only that. */
#include "support/support.h"

struct linkage linkage(void)
{
    return (struct linkage){.sees_close = true, .sees_sigaction = true};
}
