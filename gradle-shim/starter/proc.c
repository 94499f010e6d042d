/* Gives a program a file of /proc as a memfd, which is written at the open and at each rewind. */
#include <linux/fs.h>
#include <linux/memfd.h>
#include <linux/resource.h>

#include "proc.h"

/* The memfd's name holds the path, so that it survives dup and execve. */
#define NAME_PREFIX "jnipack:"
#define MAX_PATH 64
/* Only files in memory have seals, which makes them a quick first test. */
#define SEALS F_SEAL_SEAL

static void flush(struct output *output) {
    /* A write past RLIMIT_FSIZE would raise SIGXFSZ. */
    if (output->written + output->used > output->limit) output->error = -EFBIG;
    if (!output->error && output->used) {
        long size = CALL(pwrite64, output->fd, output->buffer, output->used, output->written);
        if (size != (long)output->used) output->error = size < 0 ? size : -ENOMEM;
    }
    output->written += output->used;
    output->used = 0;
}

static void print_bytes(struct output *output, const char *bytes, size_t size) {
    for (; size; size--) {
        if (output->used == sizeof output->buffer) flush(output);
        output->buffer[output->used++] = *bytes++;
    }
}

void print(struct output *output, const char *text) { print_bytes(output, text, length(text)); }

void print_number(struct output *output, unsigned long number) {
    char text[24];
    put_number(text, number);
    print(output, text);
}

static bool is_maps(const char *path) { return equal(base_name(path), "maps") || equal(base_name(path), "smaps"); }

static bool is_auxv(const char *path) { return equal(base_name(path), "auxv"); }

/* The kernel's file describes the starter, and an app may not use PR_SET_MM. */
static RARE void print_auxv(struct output *output, long process) {
    uintptr_t auxv[MAX_AUXV] = {0};
    struct peer peer;
    if (process == CALL(getpid, 0)) {
        memcpy(auxv, settings.auxv, sizeof auxv);
    } else if (find_peer(&peer, process)) {
        read_peer(&peer, auxv, settings.auxv, sizeof auxv);
    }
    size_t words = 0;
    while (words < MAX_AUXV - 2 && auxv[words]) words += 2;
    if (!words) output->error = -ESRCH;
    print_bytes(output, (const char *)auxv, (words + 2) * sizeof *auxv);
}

/* `source` is the kernel's file, if that could be opened. */
static NOINLINE long fill(long fd, const char *path, long source) {
    struct rlimit64 limit = {RLIM64_INFINITY, 0};
    CALL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    struct output output = {.fd = fd, .limit = limit.rlim_cur};
    if (is_auxv(path)) {
        print_auxv(&output, process_of_file(path, "auxv"));
    } else if (source >= 0) {
        print_maps(&output, source, path);
    } else {
        print_figures(&output, path);
    }
    flush(&output);
    return output.error ?: CALL(ftruncate, fd, output.written);
}

static long make_file(const char *path, int flags, long source) {
    char name[sizeof NAME_PREFIX + MAX_PATH];
    put(put(name, NAME_PREFIX), path);
    long fd = CALL(memfd_create, name, MFD_ALLOW_SEALING | (flags & O_CLOEXEC ? MFD_CLOEXEC : 0));
    if (fd < 0) return fd;
    long result = fill(fd, path, source) ?: CALL(fcntl, fd, F_ADD_SEALS, SEALS);
    if (result < 0) CALL(close, fd);
    return result ?: fd;
}

/* The kernel's name for a descriptor, if it is short and starts with the prefix. */
static bool is_named(long fd, const char *prefix, char *name, size_t room) {
    char link[48];
    put_number(put(link, "/proc/thread-self/fd/"), fd);
    long size = CALL(readlinkat, AT_FDCWD, link, name, room);
    if (size < 0 || (size_t)size == room) return false;
    name[size] = 0;
    return after(name, prefix);
}

/* The kernel's file stays in place if no copy can be made. */
static NOINLINE void replace_file(long fd, int flags) {
    char path[MAX_PATH];
    if (!is_named(fd, "/proc/", path, sizeof path)) return;
    long copy = make_file(path, O_CLOEXEC, fd);
    if (copy < 0) {
        CALL(lseek, fd, 0, SEEK_SET);
        return;
    }
    CALL(dup3, copy, fd, flags & O_CLOEXEC);
    CALL(close, copy);
}

/* The file itself may not be looked at, so its folder gives the plain path. */
static NOINLINE bool find_figures(const struct place *place, char path[MAX_PATH]) {
    if (!is_path((long)place->path) || length(place->path) >= MAX_PATH) return false;
    const char *name = base_name(place->path);
    put(path, place->path);
    if (print_figures(NULL, path)) return true;
    long folder = open_parent(place->folder, path);
    if (folder < 0) return false;
    bool is_in_proc = is_named(folder, "/proc", path, MAX_PATH - length(name) - 1);
    CALL(close, folder);
    if (is_in_proc) put(put(path + length(path), "/"), name);
    return is_in_proc && print_figures(NULL, path);
}

long after_open(const struct place *place, int flags, long result) {
    if (flags & (O_ACCMODE | O_PATH | O_DIRECTORY | O_TRUNC)) return result;
    char path[MAX_PATH];
    if (result == -EACCES && find_figures(place, path)) return make_file(path, flags, -1);
    if (result < 0) return result;
    if (is_maps(place->path) || is_auxv(place->path)) {
        replace_file(result, flags);
    } else {
        remember_library(place->path);
    }
    return result;
}

/* An app may read /proc/meminfo, which has the same owner, mode and size. */
bool find_stand_in(struct place *place, long result) {
    char path[MAX_PATH];
    if (result != -EACCES || !find_figures(place, path)) return false;
    place->path = "/proc/meminfo";
    return true;
}

static NOINLINE long refill(long fd) {
    char name[MAX_PATH + 32];
    if (!is_named(fd, "/memfd:" NAME_PREFIX, name, sizeof name)) return 0;
    char *path = (char *)after(name, "/memfd:" NAME_PREFIX), *end = path;
    while (*end && *end != ' ') end++;
    *end = 0;
    if (!is_maps(path)) return print_figures(NULL, path) ? fill(fd, path, -1) : 0;
    long source = CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (source < 0) return source == -ENOENT ? CALL(ftruncate, fd, 0) : source;
    long result = fill(fd, path, source);
    CALL(close, source);
    return result;
}

long rewind_file(const long *arg) {
    long result = CALL(lseek, arg[0], arg[1], arg[2]);
    return result == 0 && CALL(fcntl, arg[0], F_GET_SEALS) == SEALS ? refill(arg[0]) : result;
}
