/* The program itself links the library, shared or static. */
#include "support/support.h"

#include <dlfcn.h>

struct linkage linkage(void)
{
    bool is_static = dlsym(RTLD_NEXT, "kqueue") == NULL;
    return (struct linkage){.sees_close = true, .sees_sigaction = true, .is_static = is_static};
}
