/* Private ports: a TCP socket that is bound becomes a Unix socket in the root, and connections to its port follow.
 * Its file is PORT-REACH, since IPv4 and IPv6 may each have a listener. PORT is a link to one of them. */
#include "ports.h"

#define FOLDER "/.jnipack-ports"
/* A full queue fails a non-blocking connect, where TCP would try again. The kernel lowers this to its limit. */
enum { BACKLOG = 4096, MAX_TRIES = 100, FILE_NAME_SIZE = 16 };

static bool is_open(unsigned port) {
    for (unsigned i = 0; i < settings.open_port_count; i++) {
        if (settings.open_ports[i] == port) return true;
    }
    return false;
}

static RARE long open_folder(void) {
    char path[sizeof settings.root + sizeof FOLDER];
    put(put(path, settings.root), FOLDER);
    long folder = CALL(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder != -ENOENT) return folder;
    CALL(mkdirat, AT_FDCWD, path, 0700);
    return CALL(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static RARE long lock_folder(void) {
    long folder = open_folder();
    if (folder >= 0) CALL(flock, folder, LOCK_EX);
    return folder;
}

/* Closing is not enough: another thread may have forked meanwhile. */
static RARE void unlock_folder(long folder) {
    CALL(flock, folder, LOCK_UN);
    CALL(close, folder);
}

/* By the folder's descriptor, since the root's path may not fit an address. */
static RARE void address_in(struct address *address, long folder, const char *name) {
    address->local.family = AF_UNIX;
    char *end = put(put(put_number(put(address->local.path, "/proc/thread-self/fd/"), folder), "/"), name);
    address->size = end + 1 - (char *)address;
}

static RARE char *file_name(char name[FILE_NAME_SIZE], unsigned port, enum reach reach) {
    put(put_number(name, port), reach == BY_V4 ? "-v4" : reach == BY_V6 ? "-v6" : "-both");
    return name;
}

/* A file outlives its socket. A caller of the wrong type finds out which it is, and the server sees nothing. */
static RARE bool is_bound(long folder, const char *name) {
    struct address address;
    address_in(&address, folder, name);
    long caller = CALL(socket, AF_UNIX, SOCK_DGRAM | O_CLOEXEC, 0);
    long result = caller < 0 ? caller : CALL(connect, caller, &address, address.size);
    CALL(close, caller);
    return result != -ECONNREFUSED && result != -ENOENT;
}

/* Finds the file of a socket that has the port for any of these callers. */
static RARE bool find_holder(long folder, unsigned port, enum reach callers, char name[FILE_NAME_SIZE]) {
    for (enum reach reach = BY_V4; reach <= BY_BOTH; reach++) {
        if ((reach & callers) && is_bound(folder, file_name(name, port, reach))) return true;
    }
    return false;
}

/* Fails as bind does unless the host is this machine. A socket that never listens is open to nobody. */
static RARE long spare_port(struct address address) {
    address.v4.port = 0;
    long trial = CALL(socket, address.v4.family, SOCK_STREAM | O_CLOEXEC, 0);
    if (trial < 0) return trial;
    long result = CALL(bind, trial, &address, address.size) ?: CALL(getsockname, trial, &address, &address.size);
    CALL(close, trial);
    return result ?: __builtin_bswap16(address.v4.port);
}

static RARE long choose_port(long folder, const struct address *address, const struct endpoint *wanted) {
    char name[FILE_NAME_SIZE];
    for (int i = 0; i < MAX_TRIES; i++) {
        long port = spare_port(*address);
        if (port < 0) return port;
        if (wanted->port) return find_holder(folder, wanted->port, wanted->reach, name) ? -EADDRINUSE : wanted->port;
        if (!is_open(port) && !find_holder(folder, port, BY_BOTH, name)) return port;
    }
    return -EADDRINUSE;
}

/* The socket keeps the name that it was bound to, and the rename replaces a stale file. */
static RARE long publish(long folder, long socket, struct endpoint *own) {
    struct address bound;
    char name[FILE_NAME_SIZE], link[FILE_NAME_SIZE];
    address_in(&bound, folder, "");
    file_name(name, own->port, own->reach);
    long result = name_stand_in(socket, own, &bound) ?: CALL(renameat, AT_FDCWD, bound.local.path, folder, name);
    put_number(link, own->port);
    if (result < 0 || is_bound(folder, link)) return result;
    CALL(unlinkat, folder, link, 0);
    return CALL(symlinkat, name, folder, link);
}

static RARE long become_stand_in(long fd, const struct address *address) {
    struct endpoint own;
    read_address(&own, address);
    own.reach = is_v4(&own) ? BY_V4 : is_wildcard(&own) && !int_option(fd, IPPROTO_IPV6, IPV6_V6ONLY) ? BY_BOTH : BY_V6;
    long folder = lock_folder();
    if (folder < 0) return folder;
    long result = choose_port(folder, address, &own);
    own.port = result;
    if (result >= 0) result = open_like(fd, AF_UNIX);
    if (result >= 0) result = replace_socket(fd, result, publish(folder, result, &own));
    unlock_folder(folder);
    return result;
}

static bool suits(const struct address *address, const struct endpoint *own) {
    return address->v4.family == own->family && address->size >= (own->family == AF_INET ? 16 : 24);
}

/* Not as late as listen, since processes may share the socket by then, as uvicorn's workers do. */
RARE long bind_privately(long fd, const struct address *address) {
    struct endpoint own;
    if (identify(fd, &own) != REAL_TCP || !suits(address, &own)) return NOT_PRIVATE;
    return is_open(__builtin_bswap16(address->v4.port)) ? NOT_PRIVATE : become_stand_in(fd, address);
}

static bool is_connected(long fd) {
    struct address peer = {.size = MAX_ADDRESS};
    return CALL(getpeername, fd, &peer, &peer.size) == 0;
}

/* However a real socket got here, it listens only on an open port. */
RARE long listen_privately(long fd, int backlog) {
    struct endpoint own;
    enum socket_kind kind = identify(fd, &own);
    if (kind == OTHER_SOCKET || (kind == REAL_TCP && is_open(own.port))) return CALL(listen, fd, backlog);
    if (kind == REAL_TCP) {
        struct address address;
        write_address(&address, &own, own.port);
        long result = is_connected(fd) ? -EINVAL : become_stand_in(fd, &address);
        if (result < 0) return result;
    }
    return CALL(listen, fd, BACKLOG);
}

static RARE long connect_stand_in(long fd, struct endpoint *own, const struct address *holder) {
    long socket = open_like(fd, AF_UNIX);
    if (socket < 0) return socket;
    long result = name_stand_in(socket, own, &(struct address){0}) ?: WAIT(connect, socket, holder, holder->size);
    return replace_socket(fd, socket, result);
}

/* For a client that chose its own address before it connects to the outside. */
static RARE long become_real(long fd, const struct endpoint *own) {
    struct address address;
    write_address(&address, own, own->port);
    long socket = open_like(fd, own->family);
    if (socket < 0) return socket;
    /* As the stand-in reported. Whether the program asked for it is not known. */
    CALL(setsockopt, socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return replace_socket(fd, socket, CALL(bind, socket, &address, address.size)) ?: NOT_PRIVATE;
}

RARE long connect_privately(long fd, const struct address *address) {
    struct endpoint own, next;
    enum socket_kind kind = identify(fd, &own);
    if (kind == OTHER_SOCKET || !suits(address, &own)) return NOT_PRIVATE;
    if (is_connected(fd) || int_option(fd, SOL_SOCKET, SO_ACCEPTCONN)) return kind == STAND_IN ? -EISCONN : NOT_PRIVATE;
    read_address(&next, address);
    wildcard_to_loopback(&next);
    next.peer_port = next.port;
    next.port = own.port;
    long folder = open_folder(), result = NOT_PRIVATE;
    if (folder < 0) return folder;
    char name[FILE_NAME_SIZE];
    if (find_holder(folder, next.peer_port, is_v4(&next) ? BY_V4 : BY_V6, name) && spare_port(*address) >= 0) {
        struct address holder;
        address_in(&holder, folder, name);
        result = connect_stand_in(fd, &next, &holder);
    }
    CALL(close, folder);
    return result == NOT_PRIVATE && kind == STAND_IN ? become_real(fd, &own) : result;
}

RARE void remove_stale_ports(void) {
    struct listing files = {.fd = lock_folder()};
    if (files.fd < 0) die("cannot keep ports private in ", settings.root, files.fd);
    for (const struct folder_entry *file; (file = next_entry(&files));) {
        if (length(file->name) < MAX_UNIX_PATH - 24 && !is_bound(files.fd, file->name)) {
            CALL(unlinkat, files.fd, file->name, 0);
        }
    }
    unlock_folder(files.fd);
}
