/* Opening, moving and closing the descriptors that a kqueue keeps for itself. */
#include "fd/private.h"

#include "base/process.h"
#include "base/sys.h"
#include "fd/number.h"

enum {
    LOWEST_PRIVATE = 3, /* a daemon that closed its standard streams expects to get them back */
    /*
     * A program can close our descriptor unseen, and reuse the number. F_SETSIG labels our files,
     * with a signal that libc keeps for itself and that is never sent, so that we never close
     * one of the program's.
     */
    PRIVATE_LABEL = 32,
};

/* A masked lock, held while a descriptor changes its number. */
static atomic_int renumbering;

static bool has_private_label(int fd)
{
    return sys_fcntl(fd, F_GETSIG, 0) == PRIVATE_LABEL;
}

bool skq_is_private(int fd)
{
    struct slot *slot = skq_slot_find(fd);
    return slot != NULL && slot->private_fd != NULL && has_private_label(fd);
}

int skq_private_open(struct handle *owner, struct private_fd *private_fd, int fd)
{
    if (fd < 0)
        return errno;
    if (fd < LOWEST_PRIVATE) {
        int low = fd;
        fd = sys_fcntl(low, F_DUPFD_CLOEXEC, LOWEST_PRIVATE);
        sys_close(low);
        if (fd < 0)
            return EMFILE;
    }
    struct slot *slot = skq_number_opened(fd);
    if (slot == NULL) {
        sys_close(fd);
        return ENOMEM;
    }
    sys_fcntl(fd, F_SETSIG, PRIVATE_LABEL);
    private_fd->owner = owner;
    list_append(&owner->privates, &private_fd->link);
    private_fd->fd = fd;
    slot->private_fd = private_fd;
    skq_slot_mark_used(fd);
    return 0;
}

/* Closing races with eviction. Whichever takes the descriptor out of its slot goes first. */
static bool try_close_private(struct private_fd *private_fd)
{
    int fd = private_number(private_fd);
    struct private_fd *expected = private_fd;

    if (fd < 0)
        return true;
    if (!atomic_compare_exchange_strong(&skq_slot_find(fd)->private_fd, &expected, NULL))
        return false;
    private_fd->fd = -1;
    if (has_private_label(fd))
        sys_close(fd);
    return true;
}

void skq_private_close(struct private_fd *private_fd)
{
    sigset_t mask;

    list_remove(&private_fd->link);
    if (try_close_private(private_fd))
        return;
    skq_masked_lock(&renumbering, &mask);
    try_close_private(private_fd);
    skq_masked_unlock(&renumbering, &mask);
}

static void take_number(struct private_fd *private_fd, int fd)
{
    skq_slot_find(fd)->private_fd = private_fd;
    private_fd->fd = fd;
    skq_slot_mark_used(fd);
}

bool skq_private_replace(struct private_fd *private_fd, struct private_fd *from)
{
    sigset_t mask;

    skq_masked_lock(&renumbering, &mask);
    int old = private_number(private_fd);
    int new = private_number(from);
    /* dup3() refuses a number that RLIMIT_NOFILE has been lowered below. */
    bool swaps = old >= 0 && new >= 0 && sys_dup3(new, old, O_CLOEXEC) < 0;
    if (swaps) {
        take_number(private_fd, new);
        take_number(from, old);
    }
    skq_masked_unlock(&renumbering, &mask);
    return !swaps;
}

static int move_private(struct private_fd *private_fd, int fd)
{
    int moved = sys_fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_PRIVATE);

    if (moved >= 0 && skq_slot_make(moved) != NULL) {
        take_number(private_fd, moved);
        return 0;
    }
    take_number(private_fd, fd);
    if (moved < 0)
        return EMFILE;
    sys_close(moved);
    return ENOMEM;
}

int skq_private_evict(struct slot *slot, int fd)
{
    struct handle *owner = NULL;
    int error = 0;
    sigset_t mask;

    skq_masked_lock(&renumbering, &mask);
    struct private_fd *private_fd = atomic_exchange(&slot->private_fd, NULL);
    if (private_fd != NULL) {
        owner = skq_handle_try_get(private_fd->owner) ? private_fd->owner : NULL;
        error = move_private(private_fd, fd);
        if (error == 0 && owner != NULL)
            skq_handle_follow_move(owner, private_fd, fd);
    }
    skq_masked_unlock(&renumbering, &mask);

    if (owner != NULL) {
        /* Other threads may have the old number in hand, and ppoll() looks it up at each wake. */
        owner->ops->synchronize(owner);
        if (private_fd == &owner->wakeup.eventfd)
            skq_wakeup_await_writers(owner);
        skq_sleepers_restart_and_wait(owner);
        skq_handle_put(owner);
    }
    return error;
}

void skq_private_disown(struct slot *slot)
{
    sigset_t mask;

    skq_masked_lock(&renumbering, &mask);
    struct private_fd *private_fd = atomic_exchange(&slot->private_fd, NULL);
    if (private_fd != NULL)
        private_fd->fd = -1;
    skq_masked_unlock(&renumbering, &mask);
}

void skq_privates_disinherit(bool closes)
{
    renumbering = 0;
    FOR_EACH_NUMBER_IN_USE (fd, 0, INT_MAX) {
        struct slot *slot = skq_slot_find(fd);
        struct private_fd *private_fd = slot->private_fd;

        if (private_fd == NULL)
            continue;
        if (closes && private_number(private_fd) == fd)
            try_close_private(private_fd);
        else if (!closes)
            private_fd->fd = -1;
        slot->private_fd = NULL;
    }
}
