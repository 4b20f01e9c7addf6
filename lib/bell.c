#include "bell.h"

#include "lock.h"
#include "set.h"
#include "sys.h"

int skq_bell_open(struct queue *queue)
{
    return source_open(queue, SOURCE_BELL, sys_eventfd());
}

void skq_bell_strike(struct queue *queue)
{
    const uint64_t one = 1;
    sys_write(source_fd(queue, SOURCE_BELL), &one, sizeof(one));
}

void skq_bell_heard(struct queue *queue)
{
    /* A level-triggered bell goes on ringing until it is hushed. */
    queue->bell_rung = queue->bell_is_level;
}

void skq_bell_hush(struct queue *queue)
{
    uint64_t rings;

    sys_read(source_fd(queue, SOURCE_BELL), &rings, sizeof(rings));
    queue->bell_rung = false;
    /* A signal handler may have just posted, and taken the bell for rung. */
    if (queue_has_post(queue))
        bell_ring(queue);
}

static bool set_trigger(struct queue *queue, int epoll, uint32_t events)
{
    int bell = source_fd(queue, SOURCE_BELL);
    uint64_t token = source_token(SOURCE_BELL, 0);

    /* Only the read set has an entry for it, and not under a number that it has just moved to. */
    return sys_epoll_ctl(epoll, EPOLL_CTL_MOD, bell, events, token) == 0 ||
           sys_epoll_ctl(epoll, EPOLL_CTL_ADD, bell, events, token) == 0;
}

void skq_bell_make_level(struct queue *queue)
{
    if (queue->bell_is_level || !set_trigger(queue, set_fd(&queue->sets[SET_READ]), EPOLLIN))
        return;
    queue->sources[SOURCE_BELL].events = EPOLLIN;
    queue->bell_is_level = true;
    /* We may just have undone the jam of a close. */
    if (queue_is_closed(queue))
        skq_bell_jam(queue, set_fd(&queue->sets[SET_READ]));
}

void skq_bell_jam(struct queue *queue, int epoll)
{
    /* An eventfd is always writable. */
    set_trigger(queue, epoll, EPOLLOUT);
}

void skq_bell_follow_move(struct queue *queue, int old_number)
{
    int epoll = set_fd(&queue->sets[SET_READ]);

    if (set_trigger(queue, epoll, queue->bell_is_level ? EPOLLIN : EPOLLIN | EPOLLET))
        sys_epoll_ctl(epoll, EPOLL_CTL_DEL, old_number, 0, 0);
}
