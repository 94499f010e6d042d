/* What sockets.c, interfaces.c and route.c offer each other. */
#pragma once

#include <asm/socket.h>
#include <linux/rtnetlink.h>

#include "starter.h"

/* A filter cannot tell a route socket from another, and must let the others' send and recv pass. So route
 * sockets are moved to the descriptors 992 to 1007, or the same ones of a later 1024. The sandbox of
 * `--emulate` watches that range too. */
#define FIRST_ROUTE_DESCRIPTOR 992
#define ROUTE_DESCRIPTOR_MASK 0x3f0

/* From sys/socket.h and netinet/, which need a libc. */
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, SOCK_STREAM = 1, SOCK_DGRAM = 2, MAX_UNIX_PATH = 108 };
enum { IPPROTO_IP = 0, IP_OPTIONS = 4, IPPROTO_IPV6 = 41, IPV6_V6ONLY = 26 };
enum { IPPROTO_TCP = 6, TCP_NODELAY = 1, TCP_MAXSEG = 2, TCP_INFO = 11 };

struct address {
    union {
        struct { uint16_t family; char path[126 + 1]; } local;
        struct { uint16_t family, port; uint8_t host[4]; } v4;
        struct { uint16_t family, port; uint32_t flow; uint8_t host[16]; } v6;
        struct sockaddr_nl netlink;
    };
    int size;
};
#define MAX_ADDRESS 128
#define PATH_OFFSET 2

static inline bool is_internet(const struct address *address) {
    return address->v4.family == AF_INET || address->v4.family == AF_INET6;
}

/* From linux/if.h, which needs a libc. */
enum { IFNAMSIZ = 16, IFF_LOOPBACK = 8, IFF_RUNNING = 0x40, IFF_LOWER_UP = 0x10000 };
struct ifreq {
    char ifr_name[IFNAMSIZ];
    union {
        int ifr_ifindex, ifr_mtu;
        uint16_t ifr_flags;
        long whole[3];
    };
};

/* The kernel's user_msghdr and iovec. */
struct message {
    long name;
    int name_size;
    long parts, part_count, control, control_size;
    unsigned flags;
};
struct part {
    long start;
    size_t size;
};

/* interfaces.c */
/* A socket that may be asked about interfaces. */
long open_inquiry(void);
/* The lowest index above `index` that an interface has, or 0. */
long next_interface(long inquiry, int index);
long ask_about_interface(const long *arg);

/* route.c */
/* Takes the result and the arguments of `socket`. */
long place_route_socket(long socket, const long *arg);
/* Both are for a call that got EACCES, and give that again if they cannot help. */
long bind_route_socket(long socket, const struct sockaddr_nl *address);
long send_refused(long socket, const struct part *parts, size_t count);
/* Makes no call, and is false for nearly every other socket. */
bool may_await_links(long socket);
/* recvmsg. */
long receive_links(long socket, struct message *message, long flags);
