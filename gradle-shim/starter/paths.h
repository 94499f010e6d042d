/* Paths, and the calls that take or return them. */
#pragma once

#include "system.h"

/* paths.c */
enum use {
    FOLLOW,
    NO_FOLLOW,
    /* The call makes, removes or renames the name itself. */
    ENTRY,
    /* The call follows a link, and makes a file where there is none. */
    CREATE,
};
/* A path as the kernel must be given it. */
struct place {
    long folder;
    const char *path;
    enum use use;
    /* A guess stands unless the call fails. ENOENT refutes only a doubtful one. */
    enum { GUESSED, DOUBTFUL, SETTLED } certainty;
    /* Whether it lies across a border or in /system, where the kernel alone would not have led. */
    bool is_diverted;
    char buffer[PATH_MAX];
};
/* Call it once the root and the libraries are known, before any path is mapped. */
void keep_own_folders_real(void);
/* Makes the root the working folder, if that is the real /, as it is for an app. */
void leave_real_top(void);
/* Where a path nearly always leads, mostly without a call. A path that the kernel will refuse stays as it is, so that
 * the error is the kernel's own. */
long guess_place(struct place *place, long folder, long path, enum use use);
/* Takes the result of a call on the place. True if the place has changed, and the call must be made again. */
bool correct_place(struct place *place, long *result);
/* The result of `call`, an expression over a guessed place. */
#define AT_PLACE(place, call) \
    ({ long answer; do answer = (call); while (answer < 0 && correct_place(place, &answer)); answer; })
/* The place for certain, at the cost of a lookup. */
long locate(struct place *place, long folder, long path, enum use use);
/* What to store in a link at this place. NULL if it is too long. */
const char *link_target(const struct place *link, const char *target, char buffer[PATH_MAX]);
/* False if a link whose target has this size surely looks the same to a program. */
bool may_be_disguised(size_t target_size);
/* The program's name for a real path, or for what a link stores. */
const char *unmapped(const char *real);
/* The program that a /proc/PID/exe stands for, or NULL. */
const char *program_at(const char *path, char buffer[PATH_MAX]);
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
long list_folder(const long *arg);
long list_folder_as_of_old(const long *arg);
long make_link(const long *arg);

/* sockets.c */
long open_netlink(const long *arg);
long with_address_in(const struct call *call);
long with_address_out(const struct call *call);
long send_message(long socket, long pointer, long flags);
long send_batch(const long *arg);
long receive_message(const long *arg);
