#include "private.h"

#include "number.h"
#include "process.h"
#include "set.h"
#include "slot.h"
#include "sys.h"
#include "wait.h"

enum {
    LOWEST_NUMBER = 3, /* a daemon that closed its standard streams expects to get them back */
    /*
     * A program can close our descriptor unseen, and reuse the number. F_SETSIG labels our files,
     * with a signal that libc keeps for itself and that is never sent, so that we never close
     * one of the program's.
     */
    LABEL = 32,
};

static void label(int fd)
{
    sys_fcntl(fd, F_SETSIG, LABEL);
}

static bool is_still_ours(int fd)
{
    return sys_fcntl(fd, F_GETSIG, 0) == LABEL;
}

static int raise_above_standard_streams(int fd)
{
    if (fd < 0 || fd >= LOWEST_NUMBER)
        return fd;
    int raised = sys_fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_NUMBER);
    sys_close(fd);
    return raised < 0 ? fail_with(EMFILE) : raised;
}

int skq_private_adopt(struct queue *queue, struct private_fd *private_fd, int fd, uint32_t events,
                      uint64_t token)
{
    fd = raise_above_standard_streams(fd);
    if (fd < 0)
        return errno;
    struct slot *slot = skq_number_opened(fd);
    if (slot == NULL) {
        sys_close(fd);
        return ENOMEM;
    }

    label(fd);
    private_fd->events = events;
    private_fd->token = token;
    private_fd->queue = queue;
    list_append(&queue->privates, &private_fd->link);
    private_fd->fd = fd;
    slot->private_fd = private_fd;

    if (events != 0 &&
        sys_epoll_ctl(set_fd(&queue->sets[SET_READ]), EPOLL_CTL_ADD, fd, events, token) < 0) {
        int error = errno;
        skq_private_close(private_fd);
        return error;
    }
    return 0;
}

void skq_private_replace(struct private_fd *private_fd, int fd)
{
    label(fd);
    sys_dup3(fd, private_number(private_fd), O_CLOEXEC);
}

/* Whoever takes a private descriptor out of its slot decides its fate. */
static bool try_close(struct private_fd *private_fd)
{
    int fd = private_number(private_fd);
    struct private_fd *expected = private_fd;

    if (fd < 0)
        return true;
    if (!atomic_compare_exchange_strong(&slot_find(fd)->private_fd, &expected, NULL))
        return false;
    private_fd->fd = -1;
    if (is_still_ours(fd))
        sys_close(fd);
    return true;
}

void skq_private_close(struct private_fd *private_fd)
{
    list_remove(&private_fd->link);
    if (try_close(private_fd))
        return;

    /* Another thread is moving or disowning it, under the process lock. */
    sigset_t mask;
    skq_process_lock(&mask);
    try_close(private_fd);
    skq_process_unlock(&mask);
}

bool skq_number_is_private(int fd)
{
    struct slot *slot = slot_find(fd);
    return slot != NULL && slot->private_fd != NULL && is_still_ours(fd);
}

static int move(struct private_fd *private_fd, struct slot *from, int fd)
{
    int moved = sys_fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_NUMBER);
    struct slot *to = moved < 0 ? NULL : skq_slot_make(moved);

    if (to == NULL) {
        if (moved >= 0)
            sys_close(moved);
        from->private_fd = private_fd;
        return moved < 0 ? EMFILE : ENOMEM;
    }
    /* Its epoll entry lasts as long as the file does, under the old number. */
    to->private_fd = private_fd;
    private_fd->fd = moved;
    return 0;
}

int skq_private_evict(struct slot *slot, int fd)
{
    struct queue *held = NULL;
    int error = 0;
    sigset_t mask;

    skq_process_lock(&mask);
    struct private_fd *private_fd = atomic_exchange(&slot->private_fd, NULL);
    if (private_fd != NULL) {
        if (queue_try_hold(private_fd->queue))
            held = private_fd->queue;
        error = move(private_fd, slot, fd);
        if (error == 0 && held != NULL)
            skq_set_follow_move(held, private_fd, fd);
    }
    skq_process_unlock(&mask);

    if (held != NULL) {
        skq_wait_renumber(held);
        queue_release(held);
    }
    return error;
}

void skq_private_disown(struct slot *slot)
{
    sigset_t mask;

    skq_process_lock(&mask);
    struct private_fd *private_fd = atomic_exchange(&slot->private_fd, NULL);
    if (private_fd != NULL)
        private_fd->fd = -1;
    skq_process_unlock(&mask);
}

void skq_private_close_inherited(struct slot *slot, int fd)
{
    struct private_fd *private_fd = slot->private_fd;

    if (private_fd != NULL && private_number(private_fd) == fd)
        try_close(private_fd);
    slot->private_fd = NULL;
}
