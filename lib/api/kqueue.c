/* kqueue() and its variants. */
#include "api/start.h"
#include "api/trace.h"
#include "base/cancel.h"
#include "base/sys.h"
#include "epoll/set.h"
#include "fd/number.h"
#include "fd/unhooked.h"

static int open_root(bool nocount, int *root)
{
    struct queue *queue = NULL;

    /* Opened first, so that it gets the lowest free number, as on BSD. */
    *root = sys_epoll_create();
    if (*root < 0)
        return errno;

    struct slot *slot = skq_number_opened(*root);
    int error = slot == NULL ? ENOMEM : skq_sets_open(*root, nocount, &queue);
    if (error != 0) {
        sys_close(*root);
        return error;
    }
    queue->handle.numbers = 1;
    slot->handle = &queue->handle;
    skq_slot_mark_used(*root);
    skq_handle_put(&queue->handle);
    return 0;
}

static int create_kqueue(bool nocount)
{
    int saved_errno = errno;
    int root = -1;
    int cancel_state = cancel_disable();
    int error = skq_start();

    if (error == 0) {
        skq_unhooked_check_some();
        error = open_root(nocount, &root);
    }
    cancel_restore(cancel_state);
    if (tracing())
        skq_trace_kqueue(root, error);
    if (error != 0)
        return fail_with(error);
    errno = saved_errno;
    return root;
}

static int create_with_open_flags(int flags, bool nocount)
{
    return flags & ~(O_CLOEXEC | O_NONBLOCK) ? fail_with(EINVAL) : create_kqueue(nocount);
}

EXPORT int kqueue(void)
{
    return create_kqueue(false);
}

EXPORT int kqueue1(int flags)
{
    return create_with_open_flags(flags, false);
}

EXPORT int kqueuex(unsigned int flags)
{
    if (flags & ~(unsigned int)(KQUEUE_CLOEXEC | KQUEUE_NOCOUNT))
        return fail_with(EINVAL);
    return create_kqueue((flags & KQUEUE_NOCOUNT) != 0);
}

/* What <sys/event.h> makes of the three under -DSPLITKQ_NOCOUNT. */
EXPORT int kqueue_nocount(void);
EXPORT int kqueue1_nocount(int flags);
EXPORT int kqueuex_nocount(unsigned int flags);

int kqueue_nocount(void)
{
    return create_kqueue(true);
}

int kqueue1_nocount(int flags)
{
    return create_with_open_flags(flags, true);
}

int kqueuex_nocount(unsigned int flags)
{
    return kqueuex(flags | KQUEUE_NOCOUNT);
}
