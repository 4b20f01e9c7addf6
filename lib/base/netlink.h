/* The little of netlink that we use. musl has no copy of the kernel's headers. */
#ifndef SKQ_NETLINK_H
#define SKQ_NETLINK_H

#include "base/base.h"

#include <sys/socket.h>

enum { NETLINK_FAMILY_SOCK_DIAG = 4, NETLINK_FAMILY_CONNECTOR = 11 };
enum { NETLINK_TYPE_DONE = 3, NETLINK_FLAG_REQUEST = 1 };

struct netlink_address {
    sa_family_t family;
    uint16_t padding;
    uint32_t port; /* 0 is the kernel */
    uint32_t groups;
};

struct netlink_header {
    uint32_t length;
    uint16_t type;
    uint16_t flags;
    uint32_t sequence;
    uint32_t port;
};

#endif
