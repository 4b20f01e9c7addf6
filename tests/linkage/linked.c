/* The program itself links the library, shared or static. */
#include "support/support.h"

struct linkage linkage(void)
{
    return (struct linkage){.sees_close = true, .sees_sigaction = true};
}
