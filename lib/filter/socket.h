/* Facts about a socket, found without changing it. In particular, SO_ERROR is never read. */
#ifndef SKQ_SOCKET_H
#define SKQ_SOCKET_H

#include "filter/filter.h"
#include "sys.h"

/* The SO_RCVLOWAT that applies to it, or -1 if it is not a socket. */
int skq_socket_receive_mark(int fd);

/* The connections that wait on a readable listener. 1 if Linux will not say. */
int64_t skq_socket_backlog(int fd);

/* FIONREAD stops at TCP's urgent mark. If the next byte is there, this counts what follows. */
int skq_socket_unread_past_mark(int fd);

bool skq_socket_is_unix(int fd);
bool skq_socket_is_connected(int fd);

/* Sets EV_EOF, and the pending error if `state` shows one. Always VERDICT_READY. */
enum verdict skq_socket_report_end(int fd, uint32_t state, struct report *report);

/* The free part of the send buffer, or -1. */
static inline int64_t socket_send_space(int fd)
{
    struct {
        uint32_t receive_used, receive_size, sent, send_size, forward, queued;
    } memory = {0};

    if (sys_getsockopt(fd, SOL_SOCKET, SO_MEMINFO, &memory, sizeof(memory)) < 0)
        return -1;
    /* TCP accounts for its buffer in one field, and the other protocols in the other. */
    uint32_t used = memory.queued > memory.sent ? memory.queued : memory.sent;
    return used < memory.send_size ? memory.send_size - used : 0;
}

#endif
