/* The program does not link the library, but opens it. preload.sh has it loaded beforehand. */
#include "support/support.h"

#include <dlfcn.h>

static void *library;

static void load(void)
{
    library = dlopen(getenv("SPLITKQ_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
    if (library == NULL) {
        fprintf(stderr, "SPLITKQ_LIBRARY: %s\n", dlerror());
        exit(99);
    }
    /* The shell that some tests start may be glibc's, which would die of musl's library. */
    if (!ON_GLIBC)
        unsetenv("LD_PRELOAD");
}

struct linkage linkage(void)
{
    bool is_preloaded = getenv("SPLITKQ_PRELOADED") != NULL;
    return (struct linkage){.sees_close = is_preloaded, .sees_sigaction = is_preloaded};
}

/* Looked up beforehand, as signal handlers call these too. */
#define FORWARD(name, parameters, arguments)                                                       \
    static int(*loaded_##name) parameters;                                                         \
    __attribute__((constructor(101))) static void find_##name(void)                                \
    {                                                                                              \
        load();                                                                                    \
        *(void **)&loaded_##name = dlsym(library, #name);                                          \
    }                                                                                              \
    __attribute__((visibility("hidden"))) int name parameters                                      \
    {                                                                                              \
        return loaded_##name arguments;                                                            \
    }

FORWARD(kqueue, (void), ())
FORWARD(kqueue1, (int flags), (flags))
FORWARD(kqueuex, (unsigned int flags), (flags))
FORWARD(kevent,
        (int kq, const struct kevent *changelist, int nchanges, struct kevent *eventlist,
         int nevents, const struct timespec *timeout),
        (kq, changelist, nchanges, eventlist, nevents, timeout))
FORWARD(kevent64,
        (int kq, const struct kevent64_s *changelist, int nchanges, struct kevent64_s *eventlist,
         int nevents, unsigned int flags, const struct timespec *timeout),
        (kq, changelist, nchanges, eventlist, nevents, flags, timeout))
