/* Paths, and the calls that take or return them. */
#pragma once

#include "system.h"

/* paths.c */
enum use {
    FOLLOW,
    NO_FOLLOW,
    /* The call makes, removes or renames the name itself. */
    ENTRY,
};
/* A path as the kernel must be given it. */
struct place {
    long folder;
    const char *path;
    char buffer[PATH_MAX];
};
/* Call it once the root and the libraries are known, before any path is mapped. */
void keep_own_folders_real(void);
/* Makes the root the working folder, if that is the real /, as it is for an app. */
void leave_real_top(void);
/* Leaves a path that the kernel will refuse as it is, so that the error is the kernel's own. */
long locate(struct place *place, long folder, long path, enum use use);
/* What to store in a link. NULL if it is too long. */
const char *link_target(const char *target, char buffer[PATH_MAX]);
/* The program's name for a real path. */
const char *unmapped(const char *real);
bool is_own_exe(const char *path);
/* Like readlinkat, with a NUL at the end. */
long read_link(long folder, const char *path, char target[PATH_MAX]);
/* Whether a link's target makes it one of the bundle's files. */
bool is_bundled(const char *target);
long real_path_of(long fd, char path[PATH_MAX]);
/* A descriptor for the folder that holds the last part of the path. */
long open_parent(long folder, char *path);

/* files.c */
enum use following(long flags);
long at_folder(const struct call *call, enum use use);
long with_path(const struct call *call, int index, enum use use);
long with_two_paths(const struct call *call);
long open_file(const long *arg);
long file_status(const long *arg);
long extended_status(const long *arg);
long show_link(const long *arg);
long show_working_folder(const long *arg);
long make_link(const long *arg);

/* sockets.c */
long open_netlink(const long *arg);
long with_address_in(const struct call *call);
long with_address_out(const struct call *call);
long send_message(long socket, long pointer, long flags);
long send_batch(const long *arg);
long receive_message(const long *arg);
