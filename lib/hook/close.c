/* close() and the calls that close many descriptors. */
#include "closing.h"
#include "hook/hook.h"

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
    return skq_close_range(first, last, flags);
}
OVERRIDE(close_range, hook_close_range);

static void hook_closefrom(int first)
{
    skq_close_range(first < 0 ? 0 : (unsigned int)first, UINT_MAX, 0);
}
OVERRIDE(closefrom, hook_closefrom);
