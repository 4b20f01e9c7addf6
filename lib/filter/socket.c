/* Asking a socket about its queues and its state. */
#include "filter/socket.h"

#include "base/netlink.h"
#include "base/sys.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/event.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static int socket_option(int fd, int name)
{
    int value = -1;
    return sys_getsockopt(fd, SOL_SOCKET, name, &value, sizeof(value)) < 0 ? -1 : value;
}

int skq_socket_receive_mark(int fd)
{
    return socket_option(fd, SO_RCVLOWAT);
}

int skq_socket_unsent(int fd)
{
    int count = -1;
    return sys_ioctl(fd, TIOCOUTQ, &count) < 0 ? -1 : count;
}

int64_t skq_socket_send_space(int fd)
{
    int64_t space = send_space(fd);
    if (space >= 0)
        return space;

    int size = socket_option(fd, SO_SNDBUF);
    int unsent = skq_socket_unsent(fd);
    return size <= 0 || unsent < 0 ? -1 : size > unsent ? size - unsent : 0;
}

bool skq_socket_is_unix(int fd)
{
    return socket_option(fd, SO_DOMAIN) == AF_UNIX;
}

bool skq_socket_has_one_datagram(int fd, int64_t size)
{
    const int64_t least_overhead = 512;
    uint32_t used = 0; /* SO_MEMINFO's first word. A unix socket charges the sender instead. */

    sys_getsockopt(fd, SOL_SOCKET, SO_MEMINFO, &used, sizeof(used));
    return used != 0 && used - size < 2 * least_overhead;
}

bool skq_socket_counts_all(int fd)
{
    int type = socket_option(fd, SO_TYPE);

    if (type == SOCK_STREAM)
        return socket_option(fd, SO_PROTOCOL) != IPPROTO_SCTP;
    return type == SOCK_SEQPACKET && skq_socket_is_unix(fd);
}

bool skq_socket_is_stream(int fd)
{
    return socket_option(fd, SO_TYPE) == SOCK_STREAM;
}

bool skq_socket_is_datagram(int fd)
{
    return socket_option(fd, SO_TYPE) == SOCK_DGRAM;
}

bool skq_socket_is_tcp(int fd)
{
    return socket_option(fd, SO_PROTOCOL) == IPPROTO_TCP;
}

bool skq_socket_is_internet(int fd)
{
    int domain = socket_option(fd, SO_DOMAIN);
    return domain == AF_INET || domain == AF_INET6;
}

bool skq_socket_is_connected(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof(peer);
    return getpeername(fd, (struct sockaddr *)&peer, &size) == 0;
}

/* struct tcp_info as far as we need it, which is further than glibc's goes. */
struct tcp_facts {
    uint8_t state;
    uint8_t congestion_state;
    uint8_t retransmits;
    uint8_t probes;
    uint8_t skipped_to_backlog[20];
    uint32_t backlog; /* tcpi_unacked, on a listener */
    uint8_t skipped_to_round_trip[40];
    uint32_t round_trip;
    uint8_t skipped_to_bytes[48];
    uint64_t bytes_acked;
    uint64_t bytes_received;
    uint32_t segments_out;
    uint32_t segments_in;
    uint32_t bytes_waiting;
    uint8_t skipped_to_bytes_sent[52];
    uint64_t bytes_sent;
    uint64_t bytes_resent;
};
_Static_assert(offsetof(struct tcp_facts, backlog) == offsetof(struct tcp_info, tcpi_unacked) &&
                   offsetof(struct tcp_facts, round_trip) == offsetof(struct tcp_info, tcpi_rtt),
               "struct tcp_facts follows struct tcp_info");

static bool read_tcp_facts(int fd, struct tcp_facts *facts)
{
    *facts = (struct tcp_facts){0};
    return sys_getsockopt(fd, IPPROTO_TCP, TCP_INFO, facts, sizeof(*facts)) == 0;
}

/* Only sock_diag(7) has the length of a unix listener's queue. */
int64_t skq_socket_unix_backlog(int fd)
{
    enum { BY_FAMILY = 20, SHOW_QUEUE_LENGTHS = 0x10, QUEUE_LENGTHS = 4 };
    struct {
        struct netlink_header header;
        uint8_t family, protocol;
        uint16_t padding;
        uint32_t states, inode, show, cookie[2];
    } request = {
        .header = {.length = sizeof(request), .type = BY_FAMILY, .flags = NETLINK_FLAG_REQUEST},
        .family = AF_UNIX,
        .show = SHOW_QUEUE_LENGTHS,
        .cookie = {UINT32_MAX, UINT32_MAX},
    };
    struct {
        struct netlink_header header;
        uint32_t socket[4];
        uint16_t attribute_length, attribute_type;
        uint32_t waiting, limit;
    } reply = {0};
    struct stat status;

    int diag = !skq_socket_is_unix(fd) || fstat(fd, &status) < 0
                   ? -1
                   : sys_netlink(NETLINK_FAMILY_SOCK_DIAG);
    if (diag < 0)
        return -1;
    request.inode = (uint32_t)status.st_ino;
    if (sys_write(diag, &request, sizeof(request)) > 0)
        sys_read(diag, &reply, sizeof(reply));
    sys_close(diag);
    bool is_answer = reply.header.type == BY_FAMILY && reply.attribute_type == QUEUE_LENGTHS;
    return is_answer ? (int64_t)reply.waiting : -1;
}

int64_t skq_socket_tcp_backlog(int fd)
{
    struct tcp_facts facts;
    return read_tcp_facts(fd, &facts) && facts.state == TCP_LISTEN ? (int64_t)facts.backlog : -1;
}

/* A connection has sent or received a segment at least. An emulator leaves these at 0. */
static bool read_tcp_counters(int fd, struct tcp_facts *facts)
{
    return read_tcp_facts(fd, facts) && (facts->segments_out != 0 || facts->segments_in != 0);
}

bool skq_socket_traffic(int fd, struct traffic *traffic)
{
    struct tcp_facts facts;
    bool is_known = read_tcp_counters(fd, &facts);

    traffic->written = facts.bytes_sent - facts.bytes_resent + facts.bytes_waiting;
    traffic->received = facts.bytes_received;
    return is_known;
}

/* Linux has no query for this. A unix stream sends nothing for an empty write, but refuses it. */
bool skq_socket_is_shut_for_sending(int fd)
{
    struct tcp_facts facts;

    if (read_tcp_facts(fd, &facts))
        return facts.state == TCP_FIN_WAIT1 || facts.state == TCP_FIN_WAIT2 ||
               facts.state == TCP_CLOSING || facts.state == TCP_LAST_ACK;
    return skq_socket_is_unix(fd) && skq_socket_is_stream(fd) &&
           syscall(SYS_sendto, fd, NULL, 0, MSG_DONTWAIT | MSG_NOSIGNAL, NULL, 0) < 0 &&
           errno == EPIPE;
}

/* Reading SO_ERROR would clear it, and the program would take a refused connect for a good one. */
static uint32_t infer_error(int fd)
{
    /* A reset can follow a few retransmissions; a time-out follows many. */
    const uint8_t many = 4;
    struct tcp_facts facts;

    /* Linux has ECONNRESET for a unix peer that left bytes unread. On BSD that is a plain close. */
    if (!read_tcp_counters(fd, &facts))
        return skq_socket_is_unix(fd) ? 0 : ECONNRESET;
    if (facts.round_trip != 0 || facts.bytes_acked != 0 || facts.bytes_received != 0)
        return facts.retransmits >= many || facts.probes >= many ? ETIMEDOUT : ECONNRESET;
    if (facts.segments_in != 0)
        return ECONNREFUSED;
    return facts.retransmits >= many ? ETIMEDOUT : EHOSTUNREACH;
}

enum verdict skq_socket_report_end(int fd, uint32_t state, struct report *report)
{
    report->flags |= EV_EOF;
    /* Without a hang-up, an "error" is only a message on the error queue. */
    if ((state & EPOLLERR) && (state & EPOLLHUP))
        report->fflags = infer_error(fd);
    return VERDICT_READY;
}
