/* close() and the calls that close many descriptors. */
#include "closing.h"
#include "hook/hook.h"
#include "process.h"
#include "sys.h"

#include <pthread.h>

bool skq_close_probed;

static int hook_close(int fd)
{
    if (UNLIKELY(fd == PROBE_FD)) {
        skq_close_probed = true;
        return fail_with(EBADF);
    }

    struct slot *slot = slot_in_use(fd);
    if (UNLIKELY(slot != NULL)) {
        /* A cancellation that is pending leaves the descriptor open, so it must come first. */
        pthread_testcancel();
        if (!skq_closing(slot, fd))
            return fail_with(EBADF);
    }
    int result = libc()->close(fd);
    after_close(fd);
    return result;
}
OVERRIDE(close, hook_close);

static int hook_mq_close(int fd)
{
    if (!before_close(fd))
        return fail_with(EBADF);
    int result = libc()->mq_close(fd);
    after_close(fd);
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

    unsigned int rest = skq_closing_range(first, last);
    int result = rest > last ? 0 : sys_close_range(rest, last, 0);
    skq_closed_range(first, last);
    return result;
}
OVERRIDE(close_range, hook_close_range);

#if LIBC_HAS_CLOSEFROM
static void hook_closefrom(int lowest)
{
    unsigned int first = lowest < 0 ? 0 : (unsigned int)lowest;

    libc()->closefrom((int)skq_closing_range(first, UINT_MAX));
    skq_closed_range(first, UINT_MAX);
}
OVERRIDE(closefrom, hook_closefrom);
#endif
