/*
 * Makes the library rebuild an epoll set. That is its only way to shed the entry of a descriptor
 * that was closed unseen, while a duplicate keeps the file open and ready.
 */
#include "conservation/actions.h"
#include "conservation/waiters.h"
#include "conservation/watch.h"

#include <sys/syscall.h>

static struct pair pair = {-1, -1};

void rebuilds_tidy(void)
{
    if (pair.ours < 0)
        return;
    must(close(pair.ours));
    must(close(pair.theirs));
    pair.ours = -1;
}

/* The library goes on using the number, so a thread sanitizer must never see that being opened. */
static int duplicate_of(int fd)
{
    return must(syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC, UNDER_TSAN ? getdtablesize() - 1 : 0));
}

void force_a_rebuild(void)
{
    int filter = plan.has[WITH_WRITES] && one_in(2) ? EVFILT_WRITE : EVFILT_READ;

    rebuilds_tidy();
    pair = unix_pair();
    int duplicate = duplicate_of(pair.ours);
    add_decoy(draw_queue(), duplicate, filter, 0);
    close_raw(duplicate);
    put(pair.theirs, 1);
    /* A rebuild by a thread that then leaves has to bring the sleepers over to the new set. */
    for (int calls = below(4); calls > 0; calls--)
        collect_in_passing();
}
