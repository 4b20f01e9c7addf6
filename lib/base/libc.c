/* Finding the functions that the overrides hide. */
#include "base/libc.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

struct libc skq_libc;
bool skq_libc_found;
bool skq_hooks_started;
bool skq_close_probed;

#ifdef SKQ_FULLY_STATIC
void skq_libc_find(void)
{
    skq_libc = skq_real_libc;
    skq_libc_found = true;
}

/* The first object is the program, and a result other than 0 ends the walk there. */
static int find_interpreter(struct dl_phdr_info *program, size_t size, void *found)
{
    (void)size;
    for (int i = 0; i < program->dlpi_phnum; i++)
        *(bool *)found |= program->dlpi_phdr[i].p_type == PT_INTERP;
    return 1;
}

/* -Bstatic picks this build for a dynamic program too, whose libraries --wrap does not reach. */
void skq_hooks_start(void)
{
    bool is_dynamic = false;

    libc();
    dl_iterate_phdr(find_interpreter, &is_dynamic);
    if (!is_dynamic)
        close(PROBE_FD);
    skq_hooks_started = true;
}
#else
/*
 * A fully static program has no next definition to find, and needs the build above. These symbols
 * exist only where there is a dynamic linker, so with this one it fails to link instead of to run.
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
    needs_shared_libc,
    needs_shared_libc_for_pie,
};

/*
 * Nothing comes next when libc was loaded before us. Its definition is then the first, but under
 * musl that also happens to a plug-in, where the first may be that of another copy of the library.
 */
BEFORE_SANITIZERS static void find(void *function, void *scope, const char *name)
{
    void *found = dlsym(scope, name);

    if (found == NULL) {
#ifdef __GLIBC__
        found = dlsym(RTLD_DEFAULT, name);
#else
        found = dlsym(dlopen("libc.so", RTLD_LAZY), name);
#endif
    }
    *(void **)function = found;
}

BEFORE_SANITIZERS void skq_libc_find(void)
{
    int saved_errno = errno;

#define FORWARDED(name) find((void *)&skq_libc.name, RTLD_NEXT, #name);
#define REPLACED(name)
#include "base/overrides.h"
    find((void *)&skq_libc.first_sigaction, RTLD_DEFAULT, "sigaction");
    find((void *)&skq_libc.first_kill, RTLD_DEFAULT, "kill");
    find((void *)&skq_libc.first_pthread_kill, RTLD_DEFAULT, "pthread_kill");
    find((void *)&skq_libc.first_raise, RTLD_DEFAULT, "raise");
    /* Leave no failed look-up behind for the program to find. */
    dlerror();
    skq_libc_found = true;
    errno = saved_errno;
}

/* Comparing addresses would not do: a sanitizer or a preloaded library may come before us. */
void skq_hooks_start(void)
{
    int (*first_close)(int);

    libc();
    find((void *)&first_close, dlopen(NULL, RTLD_LAZY), "close");
    first_close(PROBE_FD);
    skq_hooks_started = true;
}
#endif
