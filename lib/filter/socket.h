/* Facts about a socket, found without changing it. In particular, SO_ERROR is never read. */
#ifndef SKQ_SOCKET_H
#define SKQ_SOCKET_H

#include "core/filter.h"

/* Its SO_RCVLOWAT; -1 if it is not a socket, or will not say. */
int skq_socket_receive_mark(int fd);

/* The connections that wait on a listener of that kind; -1 if it is none, or will not say. */
int64_t skq_socket_tcp_backlog(int fd);
/* This one walks every unix socket in the network namespace. */
int64_t skq_socket_unix_backlog(int fd);

/* What has been sent and not yet taken by the other end, or -1. */
int skq_socket_unsent(int fd);
/* The free part of its send buffer by any means, or -1. */
int64_t skq_socket_send_space(int fd);

/* The bytes that have gone through a TCP socket. */
struct traffic {
    uint64_t written; /* by the program, whether sent or not */
    uint64_t received;
};

/* False if it is not TCP's, or will not say. */
bool skq_socket_traffic(int fd, struct traffic *traffic);

/* After shutdown(), which poll() shows only once both directions have ended. */
bool skq_socket_is_shut_for_sending(int fd);

/* True only if the memory in use leaves no room for a second, after a first of `size` bytes. */
bool skq_socket_has_one_datagram(int fd, int64_t size);

/* Whether FIONREAD counts all that is queued, and not just the first message. */
bool skq_socket_counts_all(int fd);

bool skq_socket_is_stream(int fd);
bool skq_socket_is_datagram(int fd);
bool skq_socket_is_unix(int fd);
bool skq_socket_is_tcp(int fd);
bool skq_socket_is_internet(int fd);
bool skq_socket_is_connected(int fd);

/* Sets EV_EOF, and the pending error if `state` shows one. Always VERDICT_READY. */
enum verdict skq_socket_report_end(int fd, uint32_t state, struct report *report);

#endif
