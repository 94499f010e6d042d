/* What ports.c and stand_ins.c offer each other and sockets.c. docs/ports.md has the design. */
#pragma once

#include "network.h"

/* Which callers a listener takes. */
enum reach { BY_V4 = 1, BY_V6 = 2, BY_BOTH = 3 };

/* The TCP socket that a Unix socket stands in for. It is kept in that socket's name, and so follows the descriptor
 * through fork, execve and SCM_RIGHTS. */
struct endpoint {
    /* An IPv4 host has its mapped form. */
    uint8_t host[16];
    uint16_t family, reach, port;
    /* 0 unless it has connected. */
    uint16_t peer_port;
    /* Makes the name unique. */
    uint32_t inode;
};

/* stand_ins.c */
enum socket_kind { OTHER_SOCKET, REAL_TCP, STAND_IN };
/* Also gives its own address. */
enum socket_kind identify(long fd, struct endpoint *own);
long int_option(long fd, int level, int name);
void read_address(struct endpoint *end, const struct address *address);
void write_address(struct address *address, const struct endpoint *end, unsigned port);
bool is_v4(const struct endpoint *end);
bool is_wildcard(const struct endpoint *end);
void wildcard_to_loopback(struct endpoint *end);
/* Gives the socket its name, in the folder whose path `name` holds, or in none. Without a port, `end` gets one. */
long name_stand_in(long socket, struct endpoint *end, struct address *name);
bool names_stand_in(const struct address *name);
/* Turns what getsockname, getpeername or accept said of a stand-in into its TCP address. */
void show_as_tcp(long fd, bool is_peer, struct address *address);
/* A new stream socket with the flags and options of `fd`. */
long open_like(long fd, int family);
/* Puts `socket` in the place of `fd` unless `result` is an error, closes it, and returns the result. */
long replace_socket(long fd, long socket, long result);
long set_socket_option(const long *arg);
long get_socket_option(const long *arg);
long control_epoll(const long *arg);

/* ports.c */
/* A result that leaves the call to the kernel. */
#define NOT_PRIVATE 1
long bind_privately(long fd, const struct address *address);
long connect_privately(long fd, const struct address *address);
long listen_privately(long fd, int backlog);
void remove_stale_ports(void);
