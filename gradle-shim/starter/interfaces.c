/* What an app may learn of interfaces: all but their hardware, and only through an Internet socket. */
#include <linux/sockios.h>

#include "network.h"

/* Interfaces that are gone leave gaps among the indexes. Past a longer one, only addresses lead on. */
#define MAX_GAP 256

long open_inquiry(void) { return CALL(socket, AF_INET, SOCK_DGRAM | O_CLOEXEC, 0); }

static NOINLINE long next_with_address(int index) {
    long socket = CALL(socket, AF_NETLINK, SOCK_DGRAM | O_CLOEXEC, NETLINK_ROUTE);
    if (socket < 0) return socket;
    struct { struct nlmsghdr header; struct ifaddrmsg body; } request = {
        .header = {sizeof request, RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP, 0, 0},
    };
    /* The kernel's parts of a dump are no larger, unless the reader has offered more. */
    _Alignas(4) char buffer[8192];
    long size = CALL(write, socket, &request, sizeof request), lowest = 0;
    for (bool is_done = false; size > 0 && !is_done;) {
        long rest = size = CALL(read, socket, buffer, sizeof buffer);
        for (struct nlmsghdr *answer = (struct nlmsghdr *)buffer; NLMSG_OK(answer, rest); answer = NLMSG_NEXT(answer, rest)) {
            if ((is_done = answer->nlmsg_type != RTM_NEWADDR)) break;
            int found = ((struct ifaddrmsg *)NLMSG_DATA(answer))->ifa_index;
            if (found > index && (!lowest || found < lowest)) lowest = found;
        }
    }
    CALL(close, socket);
    return size < 0 ? size : lowest;
}

long next_interface(long inquiry, int index) {
    for (long next = index + 1l; next <= index + (long)MAX_GAP && next <= INT32_MAX; next++) {
        struct ifreq request;
        request.ifr_ifindex = next;
        long result = CALL(ioctl, inquiry, SIOCGIFNAME, &request);
        if (result != -ENODEV) return result ?: next;
    }
    return next_with_address(index);
}

/* libc asks through a Unix socket. */
NOINLINE long ask_about_interface(const long *arg) {
    long result = CALL(ioctl, arg[0], arg[1], arg[2]);
    if (result != -EACCES) return result;
    struct stat status;
    if (CALL(fstat, arg[0], &status) == 0 && !S_ISSOCK(status.st_mode)) return -ENOTTY;
    long inquiry = open_inquiry();
    if (inquiry < 0) return inquiry;
    result = CALL(ioctl, inquiry, arg[1], arg[2]);
    CALL(close, inquiry);
    return result;
}
