/* A Unix socket that stands in for a TCP socket: its addresses, its options, and how it takes the other's place. */
#include <linux/eventpoll.h>

#include "ports.h"

#define TAG ".tcp-"
/* With its NUL. Each byte of the endpoint takes two letters. */
#define NAME_SIZE (sizeof TAG + 2 * sizeof(struct endpoint))
/* Linux's usual range of ephemeral ports. */
enum { FIRST_EPHEMERAL = 32768, EPHEMERAL_PORTS = 28232, LOOPBACK_SEGMENT = 65483 };

long int_option(long fd, int level, int name) {
    int value, size = sizeof value;
    return CALL(getsockopt, fd, level, name, &value, &size) ?: value;
}

static bool is_zero(const uint8_t *bytes, int size) {
    while (size && !bytes[size - 1]) size--;
    return !size;
}

bool is_v4(const struct endpoint *end) { return is_zero(end->host, 10) && (end->host[10] & end->host[11]) == 0xff; }

bool is_wildcard(const struct endpoint *end) {
    return is_zero(end->host, 16) || (is_v4(end) && is_zero(end->host + 12, 4));
}

RARE void wildcard_to_loopback(struct endpoint *end) {
    if (!is_wildcard(end)) return;
    end->host[12] = is_v4(end) ? 127 : 0;
    end->host[15] = 1;
}

RARE void read_address(struct endpoint *end, const struct address *address) {
    *end = (struct endpoint){.host = {[10] = 0xff, 0xff}, .family = address->v4.family};
    end->port = __builtin_bswap16(address->v4.port);
    if (end->family == AF_INET) memcpy(end->host + 12, address->v4.host, 4);
    if (end->family == AF_INET6) memcpy(end->host, address->v6.host, 16);
}

RARE void write_address(struct address *address, const struct endpoint *end, unsigned port) {
    *address = (struct address){.v6.family = end->family, .v6.port = __builtin_bswap16(port)};
    address->size = end->family == AF_INET ? 16 : 28;
    if (end->family == AF_INET) memcpy(address->v4.host, end->host + 12, 4);
    if (end->family == AF_INET6) memcpy(address->v6.host, end->host, 16);
}

static RARE uint32_t inode_of(long socket) {
    struct stat status;
    return CALL(fstat, socket, &status) < 0 ? 0 : status.st_ino;
}

RARE long name_stand_in(long socket, struct endpoint *end, struct address *name) {
    end->inode = inode_of(socket);
    if (!end->port) end->port = FIRST_EPHEMERAL + end->inode % EPHEMERAL_PORTS;
    char *letter = put(name->local.path + (length(name->local.path) ?: 1), TAG);
    for (size_t i = 0; i < 2 * sizeof *end; i++) *letter++ = 'a' + (((uint8_t *)end)[i / 2] >> i % 2 * 4 & 15);
    *letter++ = 0;
    name->local.family = AF_UNIX;
    name->size = letter - (char *)name;
    return CALL(bind, socket, name, name->size);
}

static RARE bool read_name(struct endpoint *end, const struct address *name) {
    if (name->local.family != AF_UNIX || name->size <= PATH_OFFSET + (int)NAME_SIZE) return false;
    const char *letter = after((const char *)name + name->size - NAME_SIZE, TAG);
    if (!letter) return false;
    for (size_t i = 0; i < sizeof *end; i++) ((uint8_t *)end)[i] = letter[2 * i] - 'a' + 16 * (letter[2 * i + 1] - 'a');
    return true;
}

bool names_stand_in(const struct address *name) { return read_name(&(struct endpoint){0}, name); }

RARE enum socket_kind identify(long fd, struct endpoint *own) {
    struct address name = {.size = MAX_ADDRESS};
    if (CALL(getsockname, fd, &name, &name.size) < 0) return OTHER_SOCKET;
    if (read_name(own, &name)) return STAND_IN;
    read_address(own, &name);
    return is_internet(&name) && int_option(fd, SOL_SOCKET, SO_TYPE) == SOCK_STREAM ? REAL_TCP : OTHER_SOCKET;
}

/* An accepted socket has its listener's name. The relay's sockets have none. */
RARE void show_as_tcp(long fd, bool is_peer, struct address *address) {
    struct endpoint own, peer;
    if (address->local.family != AF_UNIX || identify(fd, &own) != STAND_IN) return;
    struct address name = {.size = MAX_ADDRESS};
    if (!own.peer_port && CALL(getpeername, fd, &name, &name.size) == 0) {
        bool is_named = read_name(&peer, &name);
        if (is_named) memcpy(own.host, peer.host, sizeof own.host);
        own.peer_port = is_named ? peer.port : FIRST_EPHEMERAL + inode_of(fd) % EPHEMERAL_PORTS;
        wildcard_to_loopback(&own);
    }
    write_address(address, &own, is_peer ? own.peer_port : own.port);
}

RARE long open_like(long fd, int family) {
    long socket = CALL(socket, family, SOCK_STREAM | O_CLOEXEC | (CALL(fcntl, fd, F_GETFL) & O_NONBLOCK), 0);
    static const uint8_t KEPT[] = {SO_REUSEADDR, SO_KEEPALIVE, SO_LINGER, SO_RCVTIMEO, SO_SNDTIMEO};
    for (size_t i = 0; i < COUNT(KEPT) && socket >= 0; i++) {
        long value[2];
        int size = sizeof value;
        if (CALL(getsockopt, fd, SOL_SOCKET, KEPT[i], value, &size) == 0) {
            CALL(setsockopt, socket, SOL_SOCKET, KEPT[i], value, size);
        }
    }
    return socket;
}

/* The latest registration of each descriptor. It belongs to the socket, and nginx makes it before it connects. */
static struct watch {
    int epoll, fd;
    struct epoll_event event;
} watches[4096] LARGE;

long control_epoll(const long *arg) {
    long result = CALL(epoll_ctl, arg[0], arg[1], arg[2], arg[3]);
    if (result == 0 && (int)arg[1] != EPOLL_CTL_DEL) {
        watches[(unsigned)arg[2] % COUNT(watches)] = (struct watch){arg[0], arg[2], *(struct epoll_event *)arg[3]};
    }
    return result;
}

RARE long replace_socket(long fd, long socket, long result) {
    if (result == 0) {
        struct watch watch = watches[(unsigned)fd % COUNT(watches)];
        /* The removal fails if the entry is of an earlier socket. */
        bool is_watched = watch.fd == (int)fd && CALL(epoll_ctl, watch.epoll, EPOLL_CTL_DEL, fd) == 0;
        result = CALL(dup3, socket, fd, CALL(fcntl, fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
        if (is_watched) CALL(epoll_ctl, watch.epoll, EPOLL_CTL_ADD, fd, &watch.event);
    }
    CALL(close, socket);
    return result < 0 ? result : 0;
}

static bool is_tcp_or_ip(int level) { return level == IPPROTO_IP || level == IPPROTO_TCP || level == IPPROTO_IPV6; }

RARE long set_socket_option(const long *arg) {
    long result = CALL(setsockopt, arg[0], arg[1], arg[2], arg[3], arg[4]);
    bool is_tuning = is_tcp_or_ip(arg[1]) || ((int)arg[1] == SOL_SOCKET && (int)arg[2] == SO_REUSEPORT);
    return result == -EOPNOTSUPP && is_tuning && identify(arg[0], &(struct endpoint){0}) == STAND_IN ? 0 : result;
}

RARE long get_socket_option(const long *arg) {
    int level = arg[1], name = arg[2], size;
    struct endpoint own;
    bool is_about_kind = level == SOL_SOCKET && (name == SO_DOMAIN || name == SO_PROTOCOL);
    if (!(is_about_kind || is_tcp_or_ip(level)) || identify(arg[0], &own) != STAND_IN) {
        return CALL(getsockopt, arg[0], level, name, arg[3], arg[4]);
    }
    int value[64] = {0}, whole = sizeof *value;
    if (is_about_kind) *value = name == SO_DOMAIN ? own.family : IPPROTO_TCP;
    if (level == IPPROTO_IPV6 && name == IPV6_V6ONLY) *value = own.reach == BY_V6;
    if (level == IPPROTO_TCP && name == TCP_NODELAY) *value = 1;
    if (level == IPPROTO_TCP && name == TCP_MAXSEG) *value = LOOPBACK_SEGMENT;
    if (level == IPPROTO_TCP && name == TCP_INFO) whole = sizeof value;
    /* sshd drops a connection that has any. */
    if (level == IPPROTO_IP && name == IP_OPTIONS) whole = 0;
    if (copy_in(&size, arg[4], sizeof size) < 0) return -EFAULT;
    if (size < 0) return -EINVAL;
    if (size > whole) size = whole;
    return copy_out(arg[3], value, size) ?: copy_out(arg[4], &size, sizeof size);
}
