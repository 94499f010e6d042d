/* The calls that take or return a file's path. */
#include <linux/fs.h>

#include "proc.h"

enum use following(long flags) { return flags & AT_SYMLINK_NOFOLLOW ? NO_FOLLOW : FOLLOW; }

/* A folder and a path come first, and the rest needs no change. */
NOINLINE long at_folder(const struct call *call, enum use use) {
    const long *arg = call->arg;
    struct place place;
    long result = guess_place(&place, arg[0], arg[1], use)
                      ?: AT_PLACE(&place, CALL_NUMBER(call->number, place.folder, place.path, arg[2], arg[3], arg[4]));
    if (call->number == __NR_faccessat && find_stand_in(&place, result)) {
        return CALL(faccessat, AT_FDCWD, place.path, arg[2]);
    }
    return result;
}

/* The argument with this index is a path from the working folder. */
NOINLINE long with_path(const struct call *call, int index, enum use use) {
    const long *arg = call->arg;
    struct place place;
    return guess_place(&place, AT_FDCWD, arg[index], use)
               ?: AT_PLACE(&place, CALL_NUMBER(call->number, index == 0 ? (long)place.path : arg[0],
                                               index == 1 ? (long)place.path : arg[1], arg[2], arg[3], arg[4]));
}

/* A link into the library folder stands for the file itself, so that a program finds its data
 * beside the path that it knows. Otherwise this is the size of the target as the program sees it. */
#define BUNDLED (-4096)
static NOINLINE long link_size(const struct place *place) {
    char target[PATH_MAX];
    long size = read_link(place->folder, place->path, target);
    if (size < 0) return size;
    return is_bundled(target) ? BUNDLED : (long)length(unmapped(target));
}

static long open_place(const struct place *place, int flags, long mode) {
    if ((flags & O_NOFOLLOW) && (flags & O_PATH) && link_size(place) == BUNDLED) flags &= ~O_NOFOLLOW;
    return WAIT(openat, place->folder, place->path, flags, mode);
}

static enum use opening(int flags) {
    if ((flags & (O_CREAT | O_PATH)) == O_CREAT) return flags & (O_EXCL | O_NOFOLLOW) ? ENTRY : CREATE;
    return flags & O_NOFOLLOW ? NO_FOLLOW : FOLLOW;
}

NOINLINE long open_file(const long *arg) {
    int flags = arg[2];
    struct place place;
    long result = guess_place(&place, arg[0], arg[1], opening(flags));
    if (result < 0) return result;
    result = AT_PLACE(&place, open_place(&place, flags, arg[3]));
    if (result == -ELOOP && link_size(&place) == BUNDLED) {
        return CALL(openat, place.folder, place.path, flags & ~O_NOFOLLOW, arg[3]);
    }
    result = after_open(&place, flags, result);
    if (result == -EACCES) note_refusal("denied", unmapped(place.path));
    return result;
}

NOINLINE long file_status(const long *arg) {
    struct stat *status = (struct stat *)arg[2];
    struct place place;
    long result = guess_place(&place, arg[0], arg[1], following(arg[3]))
                      ?: AT_PLACE(&place, CALL(newfstatat, place.folder, place.path, status, arg[3]));
    if (find_stand_in(&place, result)) return CALL(newfstatat, AT_FDCWD, place.path, status, 0);
    if (result < 0 || !S_ISLNK(status->st_mode) || !may_be_disguised(status->st_size)) return result;
    long size = link_size(&place);
    if (size == BUNDLED) return CALL(newfstatat, place.folder, place.path, status, 0);
    if (size >= 0 && size < status->st_size) status->st_size = size;
    return 0;
}

NOINLINE long extended_status(const long *arg) {
    /* Before Android 11 the starter's own call is trapped too, which need not be learnt twice. */
    static bool is_refused;
    if (is_refused) return -ENOSYS;
    struct statx *status = (struct statx *)arg[4];
    struct place place;
    long result = guess_place(&place, arg[0], arg[1], following(arg[2]))
                      ?: AT_PLACE(&place, CALL(statx, place.folder, place.path, arg[2], arg[3], status));
    if (result == -ENOSYS) is_refused = true;
    if (find_stand_in(&place, result)) return CALL(statx, AT_FDCWD, place.path, 0, arg[3], status);
    if (result < 0 || !S_ISLNK(status->stx_mode) || !may_be_disguised(status->stx_size)) return result;
    long size = link_size(&place);
    if (size == BUNDLED) return CALL(statx, place.folder, place.path, 0, arg[3], status);
    if (size >= 0 && (uint64_t)size < status->stx_size) status->stx_size = size;
    return 0;
}

NOINLINE long show_link(const long *arg) {
    int room = arg[3];
    if (room <= 0) return -EINVAL;
    struct place place;
    char target[PATH_MAX];
    long result = guess_place(&place, arg[0], arg[1], NO_FOLLOW)
                      ?: AT_PLACE(&place, read_link(place.folder, place.path, target));
    if (result < 0) return result;
    if (is_bundled(target)) return -EINVAL;
    const char *shown = program_at(place.path, target) ?: unmapped(target);
    size_t size = length(shown) < (size_t)room ? length(shown) : (size_t)room;
    return copy_out(arg[2], shown, size) ?: (long)size;
}

NOINLINE long show_working_folder(const long *arg) {
    char real[PATH_MAX];
    long result = CALL(getcwd, real, sizeof real);
    if (result < 0) return result;
    const char *shown = unmapped(real);
    size_t size = length(shown) + 1;
    if (size > (size_t)arg[1]) return -ERANGE;
    return copy_out(arg[0], shown, size) ?: (long)size;
}

enum { TYPE_SHIFT = 12, LINK_TYPE = S_IFLNK >> TYPE_SHIFT };

static NOINLINE bool is_in_root(long folder) {
    char real[PATH_MAX];
    return real_path_of(folder, real) < 0 || below(real, settings.root);
}

static NOINLINE void show_if_bundled(long folder, struct folder_entry *entry) {
    char target[PATH_MAX];
    struct stat status;
    if (read_link(folder, entry->name, target) < 0 || !is_bundled(target)) return;
    if (CALL(newfstatat, folder, entry->name, &status, 0) < 0) return;
    entry->inode = status.st_ino;
    entry->type = status.st_mode >> TYPE_SHIFT;
}

/* A listing without links costs no further call, and one outside the root costs one. */
long list_folder(const long *arg) {
    long size = CALL(getdents64, arg[0], arg[1], arg[2]);
    bool may_have_bundled = false;
    struct folder_entry *entry;
    for (long at = 0; at < size; at += entry->size) {
        entry = (struct folder_entry *)(arg[1] + at);
        if (entry->type != LINK_TYPE) continue;
        if (!may_have_bundled && !(may_have_bundled = is_in_root(arg[0]))) break;
        show_if_bundled(arg[0], entry);
    }
    return size;
}

/* x86_64's getdents has entries of the same size, with the type in their last byte. */
long list_folder_as_of_old(const long *arg) {
    long size = list_folder(arg);
    struct folder_entry *entry;
    for (long at = 0; at < size; at += entry->size) {
        entry = (struct folder_entry *)(arg[1] + at);
        uint8_t type = entry->type;
        memmove(&entry->type, entry->name, length(entry->name) + 1);
        ((uint8_t *)entry)[entry->size - 1] = type;
    }
    return size;
}

static long link_at(const struct place *place, long target) {
    char buffer[PATH_MAX];
    if (is_path(target) && !(target = (long)link_target(place, (const char *)target, buffer))) return -ENAMETOOLONG;
    return CALL(symlinkat, target, place->folder, place->path);
}

NOINLINE long make_link(const long *arg) {
    struct place place;
    return guess_place(&place, arg[1], arg[2], ENTRY) ?: AT_PLACE(&place, link_at(&place, arg[0]));
}

static bool is_shared_memory(const struct place *place) {
    return place->path == place->buffer && after(unmapped(place->path), "/dev/shm/");
}

/* By the temporary names of glibc and musl. */
static bool is_new_semaphore(const struct place *place) {
    return is_shared_memory(place) && (after(base_name(place->path), "sem.") || after(base_name(place->path), "tmp-"));
}

/* sem_open makes a file, links it to its name, and removes the first name. Android refuses the link,
 * and a rename gives the one inode that it is after. Elsewhere the refusal stands. */
static long link_semaphore(const struct place *from, const struct place *to) {
    long result = CALL(renameat2, AT_FDCWD, from->path, AT_FDCWD, to->path, RENAME_NOREPLACE);
    return result ?: CALL(symlinkat, to->path, AT_FDCWD, from->path);
}

NOINLINE long with_two_paths(const struct call *call) {
    const long *arg = call->arg;
    bool is_link = call->number == __NR_linkat;
    enum use source = !is_link ? ENTRY : arg[4] & AT_SYMLINK_FOLLOW ? FOLLOW : NO_FOLLOW;
    struct place from, to;
    long result = guess_place(&from, arg[0], arg[1], source) ?: guess_place(&to, arg[2], arg[3], ENTRY);
    if (result < 0) return result;
    do {
        result = CALL_NUMBER(call->number, from.folder, from.path, to.folder, to.path, arg[4]);
    } while (correct_place(&from, &result) || correct_place(&to, &result));
    if (is_link && result == -EACCES && is_new_semaphore(&from) && is_shared_memory(&to)) {
        return link_semaphore(&from, &to);
    }
    if (is_link && result == -EACCES) note_refusal("link", unmapped(to.path));
    return result;
}
