/* Android traps most calls that change a user or group. An app has one of each, so they are answered
 * as the kernel answers any process without privileges. */
#include "starter.h"

/* -1 leaves an id as it is. */
static long only_to(long own, const long *ids, int count) {
    for (int i = 0; i < count; i++) {
        if ((int)ids[i] != -1 && (unsigned)ids[i] != own) return -EPERM;
    }
    return 0;
}

long serve_identity_call(const struct call *call) {
    const long *arg = call->arg;
    switch (call->number) {
    case __NR_setuid: return (int)arg[0] == -1 ? -EINVAL : only_to(CALL(getuid, 0), arg, 1);
    case __NR_setgid: return (int)arg[0] == -1 ? -EINVAL : only_to(CALL(getgid, 0), arg, 1);
    case __NR_setreuid: return only_to(CALL(getuid, 0), arg, 2);
    case __NR_setregid: return only_to(CALL(getgid, 0), arg, 2);
    case __NR_setresgid: return only_to(CALL(getgid, 0), arg, 3);
    case __NR_setfsuid: return CALL(geteuid, 0);
    case __NR_setfsgid: return CALL(getegid, 0);
    case __NR_setgroups: return -EPERM;
    default: return NOT_MINE;
    }
}
