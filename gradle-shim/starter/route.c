/* Route netlink. From Android 11 an app may not bind such a socket or send RTM_GETLINK, but it may ask
 * for addresses.
 *
 * Only the kernel can put a message into the socket. So for each link it is sent a marker: an empty
 * RTM_GETADDR, which it acknowledges by quoting its header. A receive that finds such a quotation gives
 * the link instead. The socket thus stays real, and poll and MSG_PEEK need nothing more. */
#include <asm/socket.h>
#include <linux/sockios.h>

#include "network.h"

enum { MSG_PEEK = 2, MSG_TRUNC = 0x20, MSG_DONTWAIT = 0x40, ARPHRD_LOOPBACK = 772, ARPHRD_VOID = 0xffff, MAX_PARTS = 1024 };

/* A marker's flags, in bits that netlink leaves free. Its nlmsg_pid is the link's index. */
enum marker { ONE_LINK = 0x9000, LISTED_LINK = 0xa000, END_OF_LIST = 0xb000 };
#define MARKER_BITS 0xf000

/* The descriptors that were sent a marker. One that has been closed since is noticed at its next receive. */
static uint8_t awaiting[1 << 13] LARGE;

bool may_await_links(long socket) {
    return __atomic_load_n(&awaiting[(uint16_t)socket / 8], __ATOMIC_RELAXED) >> (uint16_t)socket % 8 & 1;
}

static bool is_route_socket(long socket) {
    int domain = 0, protocol = -1, size = sizeof(int);
    return CALL(getsockopt, socket, SOL_SOCKET, SO_DOMAIN, &domain, &size) == 0 && domain == AF_NETLINK &&
           CALL(getsockopt, socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &size) == 0 && protocol == NETLINK_ROUTE;
}

static bool is_in_range(long fd) { return (fd & ROUTE_DESCRIPTOR_MASK) == FIRST_ROUTE_DESCRIPTOR; }

long place_route_socket(long socket, const long *arg) {
    if (socket < 0 || (int)arg[2] != NETLINK_ROUTE) return socket;
    for (long moved = socket; !is_in_range(moved);) {
        long next_range = ((moved + 16) & -1024) + FIRST_ROUTE_DESCRIPTOR;
        if ((moved = CALL(fcntl, socket, arg[1] & O_CLOEXEC ? F_DUPFD_CLOEXEC : F_DUPFD, next_range)) < 0) break;
        CALL(close, is_in_range(moved) ? socket : moved);
        if (is_in_range(moved)) return moved;
    }
    return socket;
}

static long send_empty(long socket, uint16_t flags, uint32_t sequence, uint32_t index) {
    struct nlmsghdr header = {sizeof header, RTM_GETADDR, NLM_F_REQUEST | flags, sequence, index};
    long size = CALL(write, socket, &header, sizeof header);
    return size < 0 ? size : 0;
}

/* The first send gives a socket its address. No app can join a group, so that refusal stands. */
NOINLINE long bind_route_socket(long socket, const struct sockaddr_nl *address) {
    struct sockaddr_nl own;
    int size = sizeof own;
    bool is_bound = !address->nl_groups && is_route_socket(socket) && send_empty(socket, 0, 0, 0) == 0 &&
                    CALL(getsockname, socket, &own, &size) == 0 && (!address->nl_pid || address->nl_pid == own.nl_pid);
    return is_bound ? 0 : -EACCES;
}

static long list_links(long socket, long inquiry, uint32_t sequence) {
    long index = 0, result = 0;
    while (result == 0 && (index = next_interface(inquiry, index)) > 0) {
        result = send_empty(socket, NLM_F_ACK | LISTED_LINK, sequence, index);
    }
    return result ?: index ?: send_empty(socket, NLM_F_ACK | END_OF_LIST, sequence, 0);
}

struct link_request {
    struct nlmsghdr header;
    struct ifinfomsg body;
    char attributes[224];
};

static long send_one_link(long socket, long inquiry, const struct link_request *request, long size) {
    int index = request->body.ifi_index;
    long rest = size - (long)offsetof(struct link_request, attributes);
    for (const struct rtattr *it = (struct rtattr *)request->attributes; index <= 0 && RTA_OK(it, rest); it = RTA_NEXT(it, rest)) {
        struct ifreq named = {0};
        if (it->rta_type != IFLA_IFNAME || RTA_PAYLOAD(it) > IFNAMSIZ) continue;
        memcpy(named.ifr_name, RTA_DATA(it), RTA_PAYLOAD(it));
        if (CALL(ioctl, inquiry, SIOCGIFINDEX, &named) == 0) index = named.ifr_ifindex;
    }
    uint32_t sequence = request->header.nlmsg_seq;
    struct ifreq numbered = {.ifr_ifindex = index};
    bool wants_ack = request->header.nlmsg_flags & NLM_F_ACK && CALL(ioctl, inquiry, SIOCGIFNAME, &numbered) == 0;
    return send_empty(socket, NLM_F_ACK | ONE_LINK, sequence, index) ?: wants_ack ? send_empty(socket, NLM_F_ACK, sequence, 0) : 0;
}

/* Copies between a buffer and the program's parts, as far as both go. Returns the parts' whole size. */
static long copy_parts(char *buffer, size_t size, const struct part *parts, size_t count, bool is_out) {
    if (count > MAX_PARTS) return -EMSGSIZE;
    if (!is_readable((long)parts, count * sizeof *parts)) return -EFAULT;
    size_t done = 0;
    for (const struct part *part = parts; part < parts + count; done += part++->size) {
        if (done >= size) continue;
        size_t step = part->size < size - done ? part->size : size - done;
        if ((is_out ? copy_out(part->start, buffer + done, step) : copy_in(buffer + done, part->start, step)) < 0) return -EFAULT;
    }
    return done;
}

static long answer_request(long socket, const struct part *parts, size_t count) {
    struct link_request request = {0};
    long size = copy_parts((char *)&request, sizeof request, parts, count, false);
    if (size < request.header.nlmsg_len || request.header.nlmsg_type != RTM_GETLINK) return -EACCES;
    long inquiry = open_inquiry();
    if (inquiry < 0) return inquiry;
    __atomic_fetch_or(&awaiting[(uint16_t)socket / 8], 1 << (uint16_t)socket % 8, __ATOMIC_RELAXED);
    size_t known = request.header.nlmsg_len < sizeof request ? request.header.nlmsg_len : sizeof request;
    long result = request.header.nlmsg_flags & NLM_F_DUMP ? list_links(socket, inquiry, request.header.nlmsg_seq)
                                                          : send_one_link(socket, inquiry, &request, known);
    CALL(close, inquiry);
    return result ?: size;
}

NOINLINE long send_refused(long socket, const struct part *parts, size_t count) {
    return is_route_socket(socket) ? answer_request(socket, parts, count) : -EACCES;
}

struct acknowledgement {
    struct nlmsghdr header;
    struct nlmsgerr body;
};

struct link {
    struct nlmsghdr header;
    struct ifinfomsg body;
    struct rtattr mtu_header;
    int mtu;
    struct rtattr name_header;
    char name[IFNAMSIZ];
};

/* Gives the message its body and size. */
static long describe_link(struct link *link, int index) {
    long inquiry = open_inquiry();
    if (inquiry < 0) return inquiry;
    struct ifreq request = {.ifr_ifindex = index};
    long result = CALL(ioctl, inquiry, SIOCGIFNAME, &request) ?: CALL(ioctl, inquiry, SIOCGIFFLAGS, &request);
    uint16_t flags = request.ifr_flags;
    if (result == 0) result = CALL(ioctl, inquiry, SIOCGIFMTU, &request);
    CALL(close, inquiry);
    if (result < 0) return result;
    link->body.ifi_type = flags & IFF_LOOPBACK ? ARPHRD_LOOPBACK : ARPHRD_VOID;
    link->body.ifi_index = index;
    /* The request has room for 16 flags. An interface that runs has a carrier. */
    link->body.ifi_flags = flags | (flags & IFF_RUNNING ? IFF_LOWER_UP : 0);
    link->mtu_header = (struct rtattr){RTA_LENGTH(sizeof link->mtu), IFLA_MTU};
    link->mtu = request.ifr_mtu;
    link->name_header = (struct rtattr){RTA_LENGTH(put(link->name, request.ifr_name) + 1 - link->name), IFLA_IFNAME};
    link->header.nlmsg_len = offsetof(struct link, name_header) + RTA_ALIGN(link->name_header.rta_len);
    return 0;
}

/* Turns a marker's acknowledgement into what it stands for. */
static void expand(struct link *answer, const struct acknowledgement *marked) {
    enum marker marker = marked->body.msg.nlmsg_flags & MARKER_BITS;
    answer->header = marked->header;
    answer->header.nlmsg_flags = marker == ONE_LINK ? 0 : NLM_F_MULTI;
    long result = marker == END_OF_LIST ? 0 : describe_link(answer, marked->body.msg.nlmsg_pid);
    if (marker == END_OF_LIST) {
        answer->header.nlmsg_type = NLMSG_DONE;
        answer->header.nlmsg_len = NLMSG_LENGTH(sizeof(int));
    } else if (result == 0) {
        answer->header.nlmsg_type = RTM_NEWLINK;
    } else if (result == -ENODEV && marker == LISTED_LINK) {
        answer->header.nlmsg_type = NLMSG_NOOP;
    } else {
        struct acknowledgement failure = *marked;
        failure.body.error = result;
        failure.body.msg.nlmsg_type = RTM_GETLINK;
        memcpy(answer, &failure, sizeof failure);
    }
}

NOINLINE long receive_links(long socket, struct message *message, long flags) {
    if (!is_route_socket(socket)) {
        __atomic_fetch_and(&awaiting[(uint16_t)socket / 8], ~(1 << (uint16_t)socket % 8), __ATOMIC_RELAXED);
        return WAIT(recvmsg, socket, message, flags);
    }
    struct acknowledgement next;
    struct part part = {(long)&next, sizeof next};
    struct message peek = {.parts = (long)&part, .part_count = 1};
    long size = WAIT(recvmsg, socket, &peek, MSG_PEEK | MSG_TRUNC | (flags & MSG_DONTWAIT));
    if (size < 0) return size;
    if (size != sizeof next || next.header.nlmsg_type != NLMSG_ERROR || next.body.msg.nlmsg_len != NLMSG_HDRLEN ||
        next.body.msg.nlmsg_type != RTM_GETADDR || (next.body.msg.nlmsg_flags & MARKER_BITS) < ONE_LINK) {
        return WAIT(recvmsg, socket, message, flags);
    }
    /* The kernel fills in the sender and the flags, and takes the message unless this is a peek. */
    if ((size = CALL(recvmsg, socket, message, flags | MSG_DONTWAIT)) < 0) return size;
    struct link answer = {0};
    expand(&answer, &next);
    size = answer.header.nlmsg_len;
    long room = copy_parts((char *)&answer, size, (struct part *)message->parts, message->part_count, true);
    message->flags = (message->flags & ~MSG_TRUNC) | (room < size ? MSG_TRUNC : 0);
    return room < 0 || (room < size && !(flags & MSG_TRUNC)) ? room : size;
}
