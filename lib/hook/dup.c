/* The calls that copy a descriptor: they can give a kqueue a second name, and close the target. */
#include "fd/closing.h"
#include "hook/hook.h"

#include <fcntl.h>
#include <stdarg.h>

static int hook_dup(int from)
{
    struct handle *handle = skq_before_dup(from);
    return handle == NULL ? libc()->dup(from) : skq_after_dup(handle, libc()->dup(from));
}
OVERRIDE(dup, hook_dup);

static int replace(int from, int to, int flags, bool has_flags)
{
    int error = skq_before_replace(from, to);
    if (error != 0)
        return fail_with(error);

    struct handle *handle = skq_before_dup(from);
    int result = has_flags ? libc()->dup3(from, to, flags) : libc()->dup2(from, to);
    if (result >= 0 && from != to)
        skq_after_close(to);
    return skq_after_dup(handle, result);
}

static int hook_dup2(int from, int to)
{
    return replace(from, to, 0, false);
}
OVERRIDE(dup2, hook_dup2);

/* Linux refuses any other flag, but some versions of musl ignore it and close `to`. */
static int hook_dup3(int from, int to, int flags)
{
    return flags & ~O_CLOEXEC ? fail_with(EINVAL) : replace(from, to, flags, true);
}
OVERRIDE(dup3, hook_dup3);

static int control(int (*next)(int, int, ...), int fd, int command, void *argument)
{
    if (command != F_DUPFD && command != F_DUPFD_CLOEXEC)
        return next(fd, command, argument);

    struct handle *handle = skq_before_dup(fd);
    return skq_after_dup(handle, next(fd, command, argument));
}

/* Like libc, this passes on one word, whether or not the command takes an argument. */
#define DEFINE_FCNTL(name)                                                                         \
    static int hook_##name(int fd, int command, ...)                                               \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, command);                                                              \
        void *argument = va_arg(arguments, void *);                                                \
        va_end(arguments);                                                                         \
        return control(libc()->name, fd, command, argument);                                       \
    }

DEFINE_FCNTL(fcntl)
OVERRIDE(fcntl, hook_fcntl);

#ifdef __GLIBC__
DEFINE_FCNTL(fcntl64)
OVERRIDE(fcntl64, hook_fcntl64);
#if __GLIBC_PREREQ(2, 34) && __TIMESIZE == 32
DEFINE_FCNTL(__fcntl_time64)
OVERRIDE(__fcntl_time64, hook___fcntl_time64);
#endif
#endif
