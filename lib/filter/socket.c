#include "filter/socket.h"

#include "filter/netlink.h"
#include "sys.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static int socket_option(int fd, int name)
{
    int value = 0;
    return sys_getsockopt(fd, SOL_SOCKET, name, &value, sizeof(value)) < 0 ? -1 : value;
}

int skq_socket_receive_mark(int fd)
{
    int mark = socket_option(fd, SO_RCVLOWAT);

    /* We can count only the first of several datagrams, so a mark could hold them back for ever. */
    return mark > 1 && socket_option(fd, SO_TYPE) == SOCK_DGRAM ? 1 : mark;
}

int skq_socket_unread_past_mark(int fd)
{
    int is_at_mark = 0;

    if (sys_ioctl(fd, SIOCATMARK, &is_at_mark) < 0 || !is_at_mark)
        return 0;
    /* With MSG_TRUNC, TCP copies nothing. */
    ssize_t count = sys_receive(fd, NULL, INT_MAX, MSG_PEEK | MSG_TRUNC, NULL, 0);
    return count > 0 ? (int)count : 0;
}

bool skq_socket_is_unix(int fd)
{
    return socket_option(fd, SO_DOMAIN) == AF_UNIX;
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
static int64_t unix_backlog(int fd)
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

    int diag = fstat(fd, &status) < 0 ? -1 : sys_netlink(NETLINK_FAMILY_SOCK_DIAG);
    if (diag < 0)
        return 1;
    request.inode = (uint32_t)status.st_ino;
    if (sys_write(diag, &request, sizeof(request)) > 0)
        sys_read(diag, &reply, sizeof(reply));
    sys_close(diag);
    return reply.header.type == BY_FAMILY && reply.attribute_type == QUEUE_LENGTHS ? reply.waiting
                                                                                   : 1;
}

int64_t skq_socket_backlog(int fd)
{
    struct tcp_facts facts;

    if (read_tcp_facts(fd, &facts))
        return facts.state == TCP_LISTEN ? facts.backlog : 1;
    return skq_socket_is_unix(fd) ? unix_backlog(fd) : 1;
}

/* Reading SO_ERROR would clear it, and the program would take a refused connect for a good one. */
static uint32_t infer_error(int fd)
{
    /* A reset can follow a few retransmissions; a time-out follows many. */
    const uint8_t many = 4;
    struct tcp_facts facts;

    /* Linux has ECONNRESET for a unix peer that left bytes unread. On BSD that is a plain close. */
    if (!read_tcp_facts(fd, &facts))
        return skq_socket_is_unix(fd) ? 0 : ECONNRESET;
    if (facts.round_trip != 0 || facts.bytes_acked != 0 || facts.bytes_received != 0)
        return facts.retransmits >= many || facts.probes >= many ? ETIMEDOUT : ECONNRESET;
    if (facts.segments_in != 0)
        return ECONNREFUSED;
    return facts.retransmits >= many ? ETIMEDOUT : EHOSTUNREACH;
}

enum verdict skq_socket_report_end(int fd, uint32_t state, struct report *report)
{
    report->flags = EV_EOF;
    /* Without a hang-up, an "error" is only a message on the error queue. */
    if ((state & EPOLLERR) && (state & EPOLLHUP))
        report->fflags = infer_error(fd);
    return VERDICT_READY;
}
