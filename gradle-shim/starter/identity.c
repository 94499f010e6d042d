/* Android traps most calls that change a user or group. An app has one of each, so they are answered
 * as the kernel answers any process without privileges. */
#include "starter.h"

/* Notes it for a failed probe, since images often expect to start as root. */
long needs_root(const char *what) {
    if (settings.has_image) note_refusal("root", what);
    return -EPERM;
}

/* Takes fchownat's result. An owner whom the user namespace lacks gives EINVAL. */
long after_giving_away(long result) {
    if (result == -EPERM || result == -EINVAL) needs_root("change a file's owner");
    return result;
}

/* -1 leaves an id as it is. */
long only_to(long own, const long *ids, int count) {
    for (int i = 0; i < count; i++) {
        if ((int)ids[i] != -1 && (unsigned)ids[i] != own) return needs_root("change its user or group");
    }
    return 0;
}
