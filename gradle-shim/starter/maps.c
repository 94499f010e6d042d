/* /proc/PID/maps and smaps with the paths that programs know. The kernel names a bundled file by its
 * place in the library folder, so the way back is found among the links that lead there. */
#include "proc.h"
#include "rewrite.h"

#define MAX_NAME 248
/* Where loaders are, whatever links lead on from there: programs tell their libc by these names. */
#ifdef __x86_64__
#define MUSL_LOADER "/lib/ld-musl-x86_64.so.1"
#define GLIBC_LOADER "/lib64/ld-linux-x86-64.so.2"
#else
#define MUSL_LOADER "/lib/ld-musl-aarch64.so.1"
#define GLIBC_LOADER "/lib/ld-linux-aarch64.so.1"
#endif
static const char USUAL_FOLDERS[] = "/usr/lib/" TRIPLET "\0/usr/lib\0/usr/bin\0/usr/sbin\0";

/* The libraries that this process has opened. The inode is looked up when it is first needed. */
static struct library {
    uint64_t inode;
    char path[MAX_NAME];
} opened[1024] LARGE;
static unsigned long opened_count;

static bool is_library_name(const char *name) {
    for (; *name; name++) {
        if (*name == '.' && (equal(name, ".so") || after(name, ".so.") || equal(name, ".node"))) return true;
    }
    return false;
}

/* It makes no call, since every open comes here. */
void remember_library(const char *real) {
    if (!is_library_name(base_name(real))) return;
    const char *path = unmapped(real);
    if (path == real || length(path) >= MAX_NAME) return;
    unsigned long index = __atomic_fetch_add(&opened_count, 1, __ATOMIC_RELAXED);
    if (index < COUNT(opened)) put(opened[index].path, path);
}

struct lookup {
    /* The library folder's, on which inodes are compared. */
    uint64_t device;
    bool is_own_process;
    uint64_t program, musl, glibc;
    /* A file has several lines in a row. */
    char last_real[NAME_MAX + 1];
    const char *last_shown;
    char found[MAX_NAME];
    /* The last mapping, if it is of a file and not writable: its end, the offset there, and its line from the device. */
    uintptr_t file_end, file_offset;
    char file[PATH_MAX / 4];
};

/* Of a path in the root. -1 unless the file is on the library folder's device. */
static uint64_t inode_of(const struct lookup *lookup, const char *path) {
    char real[sizeof settings.root + MAX_NAME];
    struct stat status;
    if (length(path) >= MAX_NAME) return -1;
    put(put(real, settings.root), path);
    return CALL(newfstatat, AT_FDCWD, real, &status, 0) == 0 && status.st_dev == lookup->device ? status.st_ino : -1ul;
}

static NOINLINE bool search_folder(struct lookup *lookup, const char *folder, const char *staged) {
    enum { DT_LNK = 10 };
    char real[sizeof settings.root + 64], target[NAME_MAX + 32];
    put(put(real, settings.root), folder);
    struct listing listing;
    open_listing(&listing, real);
    bool is_found = false;
    for (const struct folder_entry *entry; !is_found && (entry = next_entry(&listing));) {
        if (entry->type != DT_LNK || length(folder) + 1 + length(entry->name) >= MAX_NAME) continue;
        long end = CALL(readlinkat, listing.fd, entry->name, target, sizeof target - 1);
        target[end < 0 ? 0 : end] = 0;
        is_found = is_bundled(target) && equal(base_name(target), staged);
        if (is_found) put(put(put(lookup->found, folder), "/"), entry->name);
    }
    CALL(close, listing.fd);
    return is_found;
}

/* NULL if no path in the root is known to lead to the file. */
static const char *find_path(struct lookup *lookup, const char *real) {
    struct stat status;
    if (CALL(newfstatat, AT_FDCWD, real, &status, 0) < 0) return NULL;
    if (!lookup->program) {
        lookup->device = status.st_dev;
        lookup->program = inode_of(lookup, settings.program);
        lookup->musl = inode_of(lookup, MUSL_LOADER);
        lookup->glibc = inode_of(lookup, GLIBC_LOADER);
    }
    if (status.st_ino == lookup->program) return settings.program;
    if (status.st_ino == lookup->musl) return MUSL_LOADER;
    if (status.st_ino == lookup->glibc) return GLIBC_LOADER;
    unsigned long count = __atomic_load_n(&opened_count, __ATOMIC_RELAXED);
    for (struct library *library = opened; library < opened + count && library < opened + COUNT(opened); library++) {
        if (!library->inode && *library->path) library->inode = inode_of(lookup, library->path);
        if (library->inode == status.st_ino) return library->path;
    }
    /* Many programs read their own maps as they start, so the search is left to the rare reader. */
    if (lookup->is_own_process && count <= COUNT(opened)) return NULL;
    for (const char *folder = USUAL_FOLDERS; *folder; folder += length(folder) + 1) {
        if (search_folder(lookup, folder, base_name(real))) return lookup->found;
    }
    return NULL;
}

static const char *shown_path(struct lookup *lookup, const char *real) {
    const char *staged = below(real, settings.libraries);
    if (!staged || length(staged) > NAME_MAX || below(real, settings.root)) return unmapped(real);
    if (!equal(staged, lookup->last_real)) {
        put(lookup->last_real, staged);
        lookup->last_shown = find_path(lookup, real);
    }
    return lookup->last_shown ?: real;
}

/* A path is a line's last column, and no other column has a slash. */
static void print_line(struct output *output, struct lookup *lookup, char *line) {
    char *path = line;
    while (*path && *path != '/') path++;
    char first = *path;
    *path = 0;
    print(output, line);
    *path = first;
    if (first) print(output, shown_path(lookup, path));
    print(output, "\n");
}

static void print_offset(struct output *output, uintptr_t offset) {
    char text[17] = "", *digit = text + 16;
    for (; offset || digit > text + 8; offset /= 16) *--digit = "0123456789abcdef"[offset % 16];
    print(output, digit);
}

/* A page with a rewritten site is an anonymous copy, and is shown as the part of its file that it replaces.
 * A mapping's line is: start-end access offset device inode path */
static void print_mapping(struct output *output, struct lookup *lookup, char *line) {
    const char *field = line;
    uintptr_t start = take_hex(&field), end = take_hex(&field);
    char *access = (char *)field;
    field += length("r-xp ");
    uintptr_t offset = take_hex(&field);
    if (start == lookup->file_end && after(field, "00:00 0 ") && is_rewritten(start)) {
        access[length("r-xp ")] = 0;
        print(output, line);
        print_offset(output, offset = lookup->file_offset);
        print(output, " ");
        line = lookup->file;
    } else if (access[1] != 'w' && !after(field, "00:00 0 ") && length(field) < sizeof lookup->file) {
        put(lookup->file, field);
    } else {
        end = 0;
    }
    lookup->file_end = end;
    lookup->file_offset = offset + (end - start);
    print_line(output, lookup, line);
}

void print_maps(struct output *output, long source, const char *path) {
    const char *process = path + length("/proc/");
    struct lookup lookup = {.is_own_process = (long)take_number(&process) == CALL(getpid, 0)};
    char buffer[PATH_MAX + 256];
    size_t kept = 0;
    long size;
    while ((size = CALL(read, source, buffer + kept, sizeof buffer - kept)) > 0) {
        char *line = buffer, *end = buffer + kept + size;
        for (char *at = buffer + kept; at < end; at++) {
            if (*at != '\n') continue;
            *at = 0;
            /* The other lines of smaps start with a capital. */
            bool is_mapping = *line < 'A' || *line > 'Z';
            (is_mapping && lookup.is_own_process ? print_mapping : print_line)(output, &lookup, line);
            line = at + 1;
        }
        memmove(buffer, line, kept = end - line);
    }
    if (size < 0 || kept) output->error = size ?: -ENAMETOOLONG;
}
