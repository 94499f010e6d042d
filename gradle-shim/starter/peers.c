/* Other processes that the starter runs. They have the same starter, so its variables are found in their memory. */
#include <linux/auxvec.h>
#include <linux/elf.h>

#include "starter.h"

extern const char __ehdr_start[];

static const char *file_of(long process, const char *name, char path[40]) {
    put(put(put_number(put(path, "/proc/"), process), "/"), name);
    return path;
}

static long read_file_of(long process, const char *name, void *to, size_t size, uintptr_t offset) {
    char path[40];
    long fd = CALL(openat, AT_FDCWD, file_of(process, name, path), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return fd;
    long result = CALL(pread64, fd, to, size, offset);
    CALL(close, fd);
    return result;
}

RARE bool find_peer(struct peer *peer, long process) {
    char path[40], exe[PATH_MAX];
    uintptr_t auxv[MAX_AUXV] = {0};
    *peer = (struct peer){process, 0};
    if (read_link(AT_FDCWD, file_of(process, "exe", path), exe) < 0 || !equal(exe, settings.starter)) return false;
    read_file_of(process, "auxv", auxv, sizeof auxv - 2 * sizeof *auxv, 0);
    uintptr_t entry = fact_in(auxv, AT_ENTRY);
    if (entry) peer->start = entry - ((const Elf64_Ehdr *)__ehdr_start)->e_entry;
    return entry;
}

uintptr_t peer_address(const struct peer *peer, const void *own) {
    return peer->start + ((uintptr_t)own - (uintptr_t)__ehdr_start);
}

RARE bool read_peer(const struct peer *peer, void *to, const void *own, size_t size) {
    return read_file_of(peer->process, "mem", to, size, peer_address(peer, own)) == (long)size;
}

RARE bool shares_parents_memory(void) {
    /* A parent that has its own copy has never stored this number. */
    static long asker;
    long process = asker = CALL(getpid, 0), seen = 0;
    read_file_of(CALL(getppid, 0), "mem", &seen, sizeof seen, (uintptr_t)&asker);
    return seen && (seen == process || __atomic_load_n(&asker, __ATOMIC_RELAXED) != process);
}

RARE long process_of_file(const char *path, const char *name) {
    const char *rest = after(path, "/proc/");
    if (!rest) return 0;
    long process = take_number(&rest);
    if (after(rest, "/task/")) {
        rest += length("/task/");
        process = take_number(&rest);
    }
    return *rest == '/' && equal(rest + 1, name) ? process : 0;
}

const char *program_named_by(const char *path, char buffer[PATH_MAX]) {
    struct peer peer;
    long process = after(path, "/proc/") ? process_of_file(path, "exe") : 0;
    bool is_read = process && find_peer(&peer, process) && read_peer(&peer, buffer, settings.program, PATH_MAX);
    if (is_read) buffer[PATH_MAX - 1] = 0;
    return is_read && *buffer ? buffer : NULL;
}
