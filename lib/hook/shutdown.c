/* shutdown(), because Linux tells no poller that a full unix socket has been shut for sending. */
#include "base/sys.h"
#include "fd/slot.h"
#include "hook/hook.h"

static int hook_shutdown(int fd, int how)
{
    int result = libc()->shutdown(fd, how);
    int saved_errno = errno;

    if (result == 0 && how == SHUT_WR && sys_poll_now(fd, POLLOUT) <= 0) {
        struct slot *slot = skq_slot_make(fd);
        /* The flag first: an add that subscribes too late for the notice then sees it. */
        if (slot != NULL) {
            slot->was_shut = true;
            skq_slot_notify(slot);
        }
    }
    errno = saved_errno;
    return result;
}
OVERRIDE(shutdown, hook_shutdown);
