/* Socket addresses: a Unix socket's path is mapped, loopback's port 53 is the app's forwarder, and a low port may be moved. */
#include "ports.h"

enum { DNS_PORT = 53, MAX_MESSAGES = 1024 };

/* The kernel's mmsghdr. */
struct batched_message {
    struct message message;
    unsigned sent;
};

/* NULL unless it is an IPv4 loopback address, in either family's form. */
static uint8_t *loopback_host(struct address *address) {
    uint8_t *host = NULL;
    if (address->v4.family == AF_INET && address->size >= 8) host = address->v4.host;
    if (address->v6.family == AF_INET6 && address->size >= 24) {
        host = address->v6.host + 12;
        for (int i = 0; i < 12; i++) {
            if (address->v6.host[i] != (i < 10 ? 0 : 0xff)) return NULL;
        }
    }
    return host && host[0] == 127 ? host : NULL;
}

static bool redirect(struct address *address, unsigned from_port, unsigned to_port) {
    uint8_t *host = loopback_host(address);
    if (!settings.dns_port || !host || address->v4.port != __builtin_bswap16(from_port)) return false;
    address->v4.port = __builtin_bswap16(to_port);
    memcpy(host, "\x7f\0\0\1", 4);
    return true;
}

/* Loopback, or the wildcard, by which a caller reaches it too. */
static RARE bool is_this_machine(const struct address *address) {
    struct endpoint end;
    read_address(&end, address);
    wildcard_to_loopback(&end);
    if (is_v4(&end)) return end.host[12] == 127;
    for (int i = 0; i < 16; i++) {
        if (end.host[i] != (i == 15)) return false;
    }
    return true;
}

/* Between a moved port's two numbers. Another machine's port stays as it is. */
static bool move_port(struct address *address, bool is_own, bool to_real) {
    for (unsigned i = 0; i < settings.moved_port_count && is_internet(address); i++) {
        struct moved_port port = settings.moved_ports[i];
        if (address->v4.port != __builtin_bswap16(to_real ? port.shown : port.real)) continue;
        if (!is_own && !is_this_machine(address)) return false;
        address->v4.port = __builtin_bswap16(to_real ? port.real : port.shown);
        return true;
    }
    return false;
}

static bool has_path(const struct address *address) {
    return address->local.family == AF_UNIX && address->size > PATH_OFFSET && address->local.path[0];
}

static void set_path(struct address *address, const char *path) {
    address->size = PATH_OFFSET + length(path) + 1;
    memmove(address->local.path, path, length(path) + 1);
}

/* An address on its way to the kernel. */
struct destination {
    long pointer;
    struct address address;
    /* To be closed afterwards, unless it is negative. */
    long folder;
    /* Whether the address has a path whose place is only guessed, and whether a guess has failed. */
    bool is_guess, is_refuted;
};

/* The latest sockets that were bound by a shortened path, so that they can report their own. */
static struct shortened {
    char real[MAX_UNIX_PATH], shown[MAX_UNIX_PATH + 1];
} shortened[16] LARGE;
static unsigned shortened_count;

static const char *shown_path(const char *real) {
    for (unsigned age = 1; age <= COUNT(shortened); age++) {
        const struct shortened *known = &shortened[(shortened_count - age) % COUNT(shortened)];
        if (equal(known->real, real)) return known->shown;
    }
    return unmapped(real);
}

static NOINLINE long map_path(struct destination *to, enum use use) {
    struct place place;
    long path = (long)to->address.local.path;
    to->is_guess = !to->is_refuted;
    long result = to->is_guess ? guess_place(&place, AT_FDCWD, path, use) : locate(&place, AT_FDCWD, path, use);
    if (result < 0 || place.path != place.buffer) return result;
    if (length(place.path) >= MAX_UNIX_PATH) {
        /* The root's path may have used up the room, so the folder is named by a descriptor. */
        if ((to->folder = open_parent(place.folder, place.buffer)) < 0) return to->folder;
        char shorter[MAX_ADDRESS + 40];
        /* The main thread may have left, and taken /proc/self's descriptors along. */
        bool has_left = CALL(faccessat, AT_FDCWD, "/proc/self/cwd", 0) == -ENOENT;
        const char *descriptors = has_left ? "/proc/thread-self/fd/" : "/proc/self/fd/";
        put(put(put_number(put(shorter, descriptors), to->folder), "/"), base_name(place.path));
        if (length(shorter) >= MAX_UNIX_PATH) return -ENAMETOOLONG;
        put(place.buffer, shorter);
        if (use == ENTRY) {
            unsigned index = __atomic_fetch_add(&shortened_count, 1, __ATOMIC_RELAXED) % COUNT(shortened);
            put(shortened[index].shown, to->address.local.path);
            put(shortened[index].real, shorter);
        }
    }
    set_path(&to->address, place.path);
    to->pointer = (long)&to->address;
    return 0;
}

/* An address that the kernel will refuse stays as it is. */
static long translate(struct destination *to, long pointer, int size, enum use use) {
    *to = (struct destination){.pointer = pointer, .address.size = size, .folder = -1, .is_refuted = to->is_refuted};
    if (size <= 0 || size > MAX_ADDRESS || copy_in(&to->address, pointer, size) < 0) return 0;
    if (has_path(&to->address) && size <= PATH_OFFSET + MAX_UNIX_PATH) return map_path(to, use);
    if ((use != ENTRY && redirect(&to->address, DNS_PORT, settings.dns_port)) ||
        move_port(&to->address, use == ENTRY, true)) {
        to->pointer = (long)&to->address;
    }
    return 0;
}

/* Takes the result of a call with the address. True if it must be translated anew, and the call made again. */
static bool must_repeat(struct destination *to, long result) {
    if (to->folder >= 0) CALL(close, to->folder);
    return to->is_refuted = to->is_guess && (result == -ENOTDIR || result == -ENOENT);
}

/* The result of `call`, an expression over the translated address. */
#define AT_ADDRESS(to, pointer, size, use, call) \
    ({ long answer; (to)->is_refuted = false; \
       do answer = translate(to, pointer, size, use) ?: (call); while (must_repeat(to, answer)); answer; })

/* As the kernel does: as much as fits, and the whole size. */
static long give_address(struct address *address, long pointer, long size_pointer) {
    int room;
    if (copy_in(&room, size_pointer, sizeof room) < 0) return -EFAULT;
    if (room < 0) return -EINVAL;
    if (settings.private_ports && names_stand_in(address)) {
        /* Only a receive gets here with such a name, and TCP's gives no address. */
        address->size = 0;
    } else if (has_path(address)) {
        set_path(address, shown_path(address->local.path));
    } else if (!redirect(address, settings.dns_port, DNS_PORT)) {
        move_port(address, false, false);
    }
    return copy_out(pointer, address, room < address->size ? room : address->size)
               ?: copy_out(size_pointer, &address->size, sizeof address->size);
}

static long send_renamed(long socket, struct message message, const struct destination *to, long flags) {
    message.name = to->pointer;
    message.name_size = to->address.size;
    return WAIT(sendmsg, socket, &message, flags);
}

long send_message(long socket, long pointer, long flags) {
    struct message message;
    if (copy_in(&message, pointer, sizeof message) < 0) return WAIT(sendmsg, socket, pointer, flags);
    long result;
    if (message.name) {
        struct destination to;
        result = AT_ADDRESS(&to, message.name, message.name_size, FOLLOW, send_renamed(socket, message, &to, flags));
    } else {
        result = WAIT(sendmsg, socket, pointer, flags);
    }
    return result == -EACCES ? send_refused(socket, (struct part *)message.parts, message.part_count) : result;
}

long send_batch(const long *arg) {
    unsigned count = (unsigned)arg[2] < MAX_MESSAGES ? arg[2] : MAX_MESSAGES;
    struct batched_message *batch = (struct batched_message *)arg[1];
    bool has_names = false;
    if (is_readable(arg[1], count * sizeof *batch)) {
        for (unsigned i = 0; i < count; i++) has_names |= batch[i].message.name != 0;
    }
    if (!has_names) return WAIT(sendmmsg, arg[0], arg[1], arg[2], arg[3]);
    for (unsigned i = 0; i < count; i++) {
        long result = send_message(arg[0], (long)&batch[i].message, arg[3]);
        unsigned sent = result;
        if (result >= 0) result = copy_out((long)&batch[i].sent, &sent, sizeof sent);
        if (result < 0) return i ? i : result;
    }
    return count;
}

static long receive(long socket, struct message *message, long flags) {
    return may_await_links(socket) ? receive_links(socket, message, flags) : WAIT(recvmsg, socket, message, flags);
}

long receive_message(const long *arg) {
    struct message message;
    struct message *theirs = (struct message *)arg[1];
    if (copy_in(&message, arg[1], sizeof message) < 0) return WAIT(recvmsg, arg[0], arg[1], arg[2]);
    if (!message.name || message.name_size < 0) return receive(arg[0], theirs, arg[2]);
    struct address source = {0};
    message.name = (long)&source;
    message.name_size = MAX_ADDRESS;
    long size = receive(arg[0], &message, arg[2]);
    if (size < 0) return size;
    source.size = message.name_size;
    long result = give_address(&source, theirs->name, (long)&theirs->name_size)
                      ?: copy_out((long)&theirs->control_size, &message.control_size, sizeof(long) + sizeof(int));
    return result ?: size;
}

static long bind_refused(long socket, const struct address *address) {
    if (address->local.family == AF_NETLINK) {
        long result = bind_route_socket(socket, &address->netlink);
        if (result < 0) note_refusal("call", "route groups");
        return result;
    }
    if (is_internet(address)) {
        char port[24];
        put_number(port, __builtin_bswap16(address->v4.port));
        note_refusal("port", port);
    }
    return -EACCES;
}

static long bind_or_connect(long number, long socket, const struct destination *to) {
    if (settings.private_ports && is_internet(&to->address)) {
        long served = (number == __NR_bind ? bind_privately : connect_privately)(socket, &to->address);
        if (served != NOT_PRIVATE) return served;
    }
    long result = raw_wait(socket, to->pointer, to->address.size, 0, 0, OWN, number);
    return result == -EACCES && number == __NR_bind ? bind_refused(socket, &to->address) : result;
}

NOINLINE long with_address_in(const struct call *call) {
    const long *arg = call->arg;
    struct destination to;
    if (call->number == __NR_sendto) {
        long result = AT_ADDRESS(&to, arg[4], arg[5], FOLLOW, raw_wait(arg[0], arg[1], arg[2], arg[3], to.pointer,
                                                                       OWN | (unsigned)to.address.size, __NR_sendto));
        return result == -EACCES ? send_refused(arg[0], &(struct part){arg[1], arg[2]}, 1) : result;
    }
    enum use use = call->number == __NR_bind ? ENTRY : FOLLOW;
    return AT_ADDRESS(&to, arg[1], arg[2], use, bind_or_connect(call->number, arg[0], &to));
}

NOINLINE long with_address_out(const struct call *call) {
    const long *arg = call->arg;
    struct address address = {.size = MAX_ADDRESS};
    if (call->number == __NR_recvfrom) {
        /* Its sixth argument is a pointer, which has no room for the cookie. */
        long part[2] = {arg[1], arg[2]};
        struct message message = {.name = (long)&address, .name_size = MAX_ADDRESS, .parts = (long)part, .part_count = 1};
        long size = receive(arg[0], &message, arg[3]);
        address.size = message.name_size;
        return size < 0 || !arg[4] ? size : give_address(&address, arg[4], arg[5]) ?: size;
    }
    if (call->number == __NR_getsockname || call->number == __NR_getpeername) {
        long result = CALL_NUMBER(call->number, arg[0], &address, &address.size);
        if (settings.private_ports && result == 0) show_as_tcp(arg[0], call->number == __NR_getpeername, &address);
        if (call->number == __NR_getsockname) move_port(&address, true, false);
        return result ?: give_address(&address, arg[1], arg[2]);
    }
    long fd = WAIT(accept4, arg[0], &address, &address.size, call->number == __NR_accept ? 0 : arg[3]);
    if (settings.private_ports && fd >= 0) show_as_tcp(fd, true, &address);
    long result = fd < 0 || !arg[1] ? 0 : give_address(&address, arg[1], arg[2]);
    if (result < 0) CALL(close, fd);
    return result ?: fd;
}

long open_netlink(const long *arg) { return place_route_socket(CALL(socket, arg[0], arg[1], arg[2]), arg); }
