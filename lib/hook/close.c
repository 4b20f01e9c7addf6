/* close() and the calls that close many descriptors. */
#include "base/process.h"
#include "base/sys.h"
#include "fd/closing.h"
#include "hook/hook.h"

#include <pthread.h>

FLATTEN static int hook_close(int fd)
{
    if (UNLIKELY(fd == PROBE_FD)) {
        skq_close_probed = true;
        return fail_with(EBADF);
    }

    if (UNLIKELY(skq_slot_in_use(fd) != NULL)) {
        /* A cancellation that is pending leaves the descriptor open, so it must come first. */
        pthread_testcancel();
        if (!skq_before_close(fd))
            return fail_with(EBADF);
    }
    int result = libc()->close(fd);
    skq_after_close(fd);
    return result;
}
OVERRIDE(close, hook_close);

#ifndef __GLIBC__
/* musl's calls close() directly, and ignores the flags too. */
static int hook_posix_close(int fd, int flags)
{
    (void)flags;
    return hook_close(fd);
}
OVERRIDE(posix_close, hook_posix_close);
#endif

/* libc's is the bare system call, and before glibc 2.34 it is in a library of its own. */
static int hook_mq_close(int fd)
{
    if (!skq_before_close(fd))
        return fail_with(EBADF);
    int result = (int)syscall(SYS_close, fd);
    skq_after_close(fd);
    return result;
}
OVERRIDE(mq_close, hook_mq_close);

static int hook_close_range(unsigned int first, unsigned int last, int flags)
{
    const int unshare = 1 << 1;

    /* The other threads keep their descriptors, and the library's state is theirs. */
    if ((flags & unshare) && !skq_process_is_single_threaded())
        return sys_close_range(first, last, flags);
    /* Any other flag closes nothing or is refused, as the call itself is in some sandboxes. */
    if ((flags & ~unshare) || first > last || sys_close_range(UINT_MAX, UINT_MAX, flags) < 0)
        return sys_close_range(first, last, flags);

    unsigned int rest = skq_before_close_range(first, last);
    int result = rest > last ? 0 : sys_close_range(rest, last, 0);
    skq_after_close_range(first, last);
    return result;
}
OVERRIDE(close_range, hook_close_range);

#if LIBC_HAS_CLOSEFROM
static void hook_closefrom(int lowest)
{
    unsigned int first = lowest < 0 ? 0 : (unsigned int)lowest;

    libc()->closefrom((int)skq_before_close_range(first, UINT_MAX));
    skq_after_close_range(first, UINT_MAX);
}
OVERRIDE(closefrom, hook_closefrom);
#endif
