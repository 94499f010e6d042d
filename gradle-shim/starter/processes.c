/* The folders and processes that the starter lists for itself. */
#include "starter.h"

void open_listing(struct listing *listing, const char *path) {
    listing->fd = CALL(openat, AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    listing->at = listing->size = 0;
}

const struct folder_entry *next_entry(struct listing *listing) {
    if (listing->at >= listing->size) {
        listing->at = 0;
        listing->size = CALL(getdents64, listing->fd, listing->entries, sizeof listing->entries);
        if (listing->size <= 0) return NULL;
    }
    const struct folder_entry *entry = (const void *)(listing->entries + listing->at);
    listing->at += entry->size;
    return entry;
}

long next_process(struct listing *proc) {
    for (const struct folder_entry *entry; (entry = next_entry(proc));) {
        const char *name = entry->name;
        long process = take_number(&name);
        if (process) return process;
    }
    return 0;
}

const char *process_status(long process, char text[STATUS_SIZE]) {
    put(put_number(put(text, "/proc/"), process), "/stat");
    long fd = CALL(openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) return NULL;
    long size = CALL(read, fd, text, STATUS_SIZE - 1);
    CALL(close, fd);
    if (size <= 0) return NULL;
    text[size] = 0;
    /* The line is "PID (NAME) STATE PARENT ...", and the name may hold brackets. */
    while (size > 0 && text[size] != ')') size--;
    return size > 0 ? text + size + 2 : NULL;
}

uintptr_t take_hex(const char **text) {
    uintptr_t number = 0;
    for (char digit; (digit = *(*text)++) > '/' && digit != ':';) number = number * 16 + (digit & 15) + (digit > '9') * 9;
    return number;
}
