/* kqueue() and its variants. */
#include "census.h"
#include "number.h"
#include "sys.h"
#include "trace.h"

static int open_root(bool nocount, int *root)
{
    struct queue *queue = NULL;

    /* Opened first, so that it gets the lowest free number, as on BSD. */
    *root = epoll_create1(EPOLL_CLOEXEC);
    if (*root < 0)
        return errno;

    struct slot *slot = skq_number_opened(*root);
    int error = slot == NULL ? ENOMEM : skq_queue_open(*root, nocount, &queue);
    if (error != 0) {
        sys_close(*root);
        return error;
    }
    queue->numbers = 1;
    slot->queue = queue;
    queue_release(queue);
    return 0;
}

static int create(bool nocount)
{
    int saved_errno = errno;
    int root = -1;
    int error = skq_process_prepare();

    if (error == 0) {
        if (!overrides_in_effect())
            skq_census_check_some();
        error = open_root(nocount, &root);
    }
    if (tracing())
        skq_trace_kqueue(root, error);
    if (error != 0)
        return fail_with(error);
    errno = saved_errno;
    return root;
}

EXPORT int kqueue(void)
{
    return create(false);
}

EXPORT int kqueue1(int flags)
{
    return flags & ~(O_CLOEXEC | O_NONBLOCK) ? fail_with(EINVAL) : create(false);
}

EXPORT int kqueuex(unsigned int flags)
{
    if (flags & ~(unsigned int)(KQUEUE_CLOEXEC | KQUEUE_NOCOUNT))
        return fail_with(EINVAL);
    return create((flags & KQUEUE_NOCOUNT) != 0);
}
