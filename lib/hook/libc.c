/* Finding the functions that the overrides hide. */
#include "hook/hook.h"

#include <dlfcn.h>

struct libc skq_libc;
bool skq_libc_found;
bool skq_hooks_started;

/*
 * A fully static program has no next definition to find. These symbols exist only where there is
 * a dynamic linker, so such a program fails to link instead of failing to run.
 */
extern const char needs_shared_libc[] __asm__("_DYNAMIC");
#if defined(__GLIBC__) && defined(__x86_64__)
extern const char needs_shared_libc_for_pie[] __asm__("__tls_get_addr");
#elif !defined(__GLIBC__)
extern const char needs_shared_libc_for_pie[] __asm__("_dl_debug_addr"); /* musl */
#else
#define needs_shared_libc_for_pie needs_shared_libc
#endif

__attribute__((used)) static const char *const link_requirements[] = {
    needs_shared_libc, needs_shared_libc_for_pie, &skq_hook_dup, &skq_hook_signal, &skq_hook_stream,
};

/* Nothing comes next when libc was loaded before us. It is then the first definition. */
BEFORE_SANITIZERS static void find(void *function, void *scope, const char *name)
{
    void *found = dlsym(scope, name);

    if (found == NULL)
        found = dlsym(RTLD_DEFAULT, name);
    *(void **)function = found;
}

#define FIND_NEXT(name) find((void *)&skq_libc.name, RTLD_NEXT, #name)

BEFORE_SANITIZERS void skq_libc_find(void)
{
    int saved_errno = errno;

    FIND_NEXT(close);
    FIND_NEXT(dup);
    FIND_NEXT(dup2);
    FIND_NEXT(dup3);
    FIND_NEXT(fcntl);
    FIND_NEXT(fclose);
    FIND_NEXT(pclose);
    FIND_NEXT(endmntent);
    FIND_NEXT(freopen);
    FIND_NEXT(closedir);
    FIND_NEXT(mq_close);
    FIND_NEXT(sigaction);
    FIND_NEXT(kill);
#if LIBC_HAS_CLOSEFROM
    FIND_NEXT(closefrom);
#endif
#ifdef __GLIBC__
    FIND_NEXT(fcntl64);
    FIND_NEXT(freopen64);
#if __TIMESIZE == 32
    find((void *)&skq_libc.fcntl_time64, RTLD_NEXT, "__fcntl_time64");
#endif
#endif
    find((void *)&skq_libc.first_sigaction, RTLD_DEFAULT, "sigaction");
    find((void *)&skq_libc.first_kill, RTLD_DEFAULT, "kill");
    /* Leave no failed look-up behind for the program to find. */
    dlerror();
    skq_libc_found = true;
    errno = saved_errno;
}

/* Comparing addresses would not do: a sanitizer or a preloaded library may come before us. */
bool skq_hooks_start(void)
{
    int (*first_close)(int);

    libc();
    find((void *)&first_close, dlopen(NULL, RTLD_LAZY), "close");
    first_close(PROBE_FD);
    skq_hooks_started = true;
    return skq_close_probed;
}
