/* System V shared memory. A segment is a file, and attaching it maps that file. The kernel's lists of
 * mappings tell who has it attached, which stays true through a fork, an execve or a kill. */
#include "ipc.h"

#include <asm/shmbuf.h>

enum { SHM_RDONLY = 010000, SHM_RND = 020000, SHM_REMAP = 040000, SHM_EXEC = 0100000, SHM_HUGETLB = 04000 };
enum { SHM_LOCK = 11, SHM_UNLOCK, SHM_STAT, SHM_INFO, SHM_STAT_ANY };
/* In a segment's mode: it ends when nobody has it attached. */
#define SHM_DEST 01000

/* A line of /proc/PID/maps that shows a segment. */
struct attachment {
    uintptr_t start, end, offset;
    int id;
};

struct maps {
    long fd;
    size_t at, size;
    char folder[IPC_PATH_SIZE];
    char text[2048];
};

/* NULL at the end. A line too long for the buffer is no segment's, and comes in parts. */
static RARE char *next_line(struct maps *maps) {
    for (size_t end = maps->at;; end++) {
        if (end == maps->size) {
            memmove(maps->text, maps->text + maps->at, maps->size -= maps->at);
            end = maps->size %= sizeof maps->text;
            maps->at = 0;
            long count = CALL(read, maps->fd, maps->text + end, sizeof maps->text - end);
            if (count <= 0) return NULL;
            maps->size += count;
        }
        if (maps->text[end] != '\n') continue;
        char *line = maps->text + maps->at;
        maps->text[end] = 0;
        maps->at = end + 1;
        return line;
    }
}

static void open_maps(struct maps *maps, long folder, const char *path) {
    maps->fd = CALL(openat, folder, path, O_RDONLY | O_CLOEXEC);
    maps->at = maps->size = 0;
    ipc_folder(maps->folder);
}

/* Closes the list at its end. */
static RARE bool next_attachment(struct maps *maps, struct attachment *found) {
    for (const char *line; (line = next_line(maps));) {
        const char *path = line;
        while (*path && *path != '/') path++;
        const char *name = after(path, maps->folder);
        if (!name || *name < '0' || *name > '9' || path == line) continue;
        found->id = take_number(&name);
        found->start = take_hex(&line);
        found->end = take_hex(&line);
        line += sizeof "rw-s";
        found->offset = take_hex(&line);
        return true;
    }
    CALL(close, maps->fd);
    return false;
}

/* Each attachment holds a lock for as long as it is mapped. That shows those of the processes that
 * Android's /proc hides. */
static bool is_locked(const struct ipc_object *segment) {
    struct flock lock = {.l_type = F_WRLCK};
    long fd = open_object(segment, O_RDWR);
    bool found = CALL(fcntl, fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    CALL(close, fd);
    return found;
}

static RARE unsigned long count_attachments(const struct ipc_object *segment) {
    unsigned long count = 0;
    struct listing proc;
    open_listing(&proc, "/proc");
    for (long process; (process = next_process(&proc));) {
        char path[32];
        put(put_number(path, process), "/maps");
        struct maps maps;
        open_maps(&maps, proc.fd, path);
        for (struct attachment found; next_attachment(&maps, &found);) count += found.id == segment->id;
    }
    CALL(close, proc.fd);
    return count ?: is_locked(segment);
}

/* Ends a removed segment that nobody has attached any more. NULL then. */
static RARE struct ipc_object *if_alive(struct ipc_object *segment) {
    if (!segment || !(segment->mode & SHM_DEST) || is_locked(segment) || count_attachments(segment)) return segment;
    remove_object(segment);
    return NULL;
}

/* A process that ends detaches without a call, so what it leaves is found here. */
static void sweep(struct ipc_table *table) {
    for (unsigned row = 0; row < MAX_OBJECTS; row++) if_alive(object_at(table, IPC_MEMORY, row));
}

static size_t whole_pages(size_t size) { return (size + settings.page_size - 1) & -settings.page_size; }

RARE long get_segment(int key, size_t size, int flags) {
    struct ipc_table table;
    long result = flags & SHM_HUGETLB ? -EPERM : lock_table(&table);
    if (result < 0) return result;
    sweep(&table);
    return unlock_table(&table, get_object(&table, IPC_MEMORY, key, size, whole_pages(size), flags));
}

static long attach(struct ipc_object *segment, uintptr_t address, int flags) {
    if (flags & SHM_RND) address &= -settings.page_size;
    if (!segment || address % settings.page_size || (!address && (flags & SHM_REMAP))) return -EINVAL;
    bool writes = !(flags & SHM_RDONLY), executes = flags & SHM_EXEC;
    long fd = require_mode(segment, MAY_READ | writes * MAY_WRITE | executes * 0100)
                  ?: open_object(segment, writes ? O_RDWR : O_RDONLY);
    if (fd < 0) return fd;
    CALL(fcntl, fd, F_OFD_SETLK, (&(struct flock){.l_type = F_RDLCK}));
    int access = PROT_READ | writes * PROT_WRITE | executes * PROT_EXEC;
    long start = map_memory(address, segment->size, access, MAP_SHARED | (flags & SHM_REMAP ? MAP_FIXED : 0), fd, 0);
    CALL(close, fd);
    if (start < 0) return start;
    if (address && (uintptr_t)start != address) {
        CALL(munmap, start, segment->size);
        return -EINVAL;
    }
    segment->used_at = now_seconds();
    segment->last_user = CALL(getpid, 0);
    return start;
}

RARE long attach_segment(int id, uintptr_t address, int flags) {
    struct ipc_table table;
    return lock_table(&table) ?: unlock_table(&table, attach(if_alive(find_object(&table, IPC_MEMORY, id)), address, flags));
}

/* mprotect or munmap may have left the attachment in several parts. Returns the segment's id. */
static RARE long unmap_parts(uintptr_t address) {
    long id = -EINVAL;
    struct maps maps;
    open_maps(&maps, AT_FDCWD, "/proc/thread-self/maps");
    for (struct attachment found; next_attachment(&maps, &found);) {
        if (found.start - found.offset != address || (id >= 0 && found.id != id)) continue;
        id = found.id;
        CALL(munmap, found.start, found.end - found.start);
    }
    return id;
}

RARE long detach_segment(uintptr_t address) {
    struct ipc_table table;
    long id = lock_table(&table);
    if (id < 0) return id;
    id = unmap_parts(address);
    struct ipc_object *segment = if_alive(find_object(&table, IPC_MEMORY, id));
    if (segment) {
        segment->detached_at = now_seconds();
        segment->last_user = CALL(getpid, 0);
    }
    return unlock_table(&table, id < 0 ? id : 0);
}

static long show_status(const struct ipc_object *segment, long pointer) {
    struct shmid64_ds status = {
        .shm_perm = permissions_of(segment), .shm_segsz = segment->size, .shm_atime = segment->used_at,
        .shm_dtime = segment->detached_at,   .shm_ctime = segment->changed_at, .shm_cpid = segment->creator,
        .shm_lpid = segment->last_user,      .shm_nattch = count_attachments(segment),
    };
    return copy_out(pointer, &status, sizeof status);
}

static long show_totals(struct ipc_table *table, int command, long pointer) {
    /* The kernel's shm_info. How much is resident or swapped is not known. */
    struct { int count; size_t pages, unknown[4]; } used = {0};
    struct shminfo64 limits = {INT64_MAX, 1, MAX_OBJECTS, MAX_OBJECTS, INT64_MAX / settings.page_size, 0, 0, 0, 0};
    sweep(table);
    long last = survey_objects(table, IPC_MEMORY, settings.page_size, &used.count, &used.pages);
    return (command == IPC_INFO ? copy_out(pointer, &limits, sizeof limits) : copy_out(pointer, &used, sizeof used)) ?: last;
}

static RARE long control(struct ipc_table *table, int id, int command, long pointer) {
    if (id >= 0 && (command == IPC_INFO || command == SHM_INFO)) return show_totals(table, command, pointer);
    bool by_row = command == SHM_STAT || command == SHM_STAT_ANY;
    struct ipc_object *segment = if_alive(by_row ? object_at(table, IPC_MEMORY, id) : find_object(table, IPC_MEMORY, id));
    if (!segment) return -EINVAL;
    switch (command) {
    case IPC_STAT: return require_mode(segment, MAY_READ) ?: show_status(segment, pointer);
    case SHM_STAT: return require_mode(segment, MAY_READ) ?: show_status(segment, pointer) ?: segment->id;
    case SHM_STAT_ANY: return show_status(segment, pointer) ?: segment->id;
    case IPC_SET: return set_permissions(segment, pointer);
    case IPC_RMID:
        segment->key = IPC_PRIVATE;
        segment->mode |= SHM_DEST;
        if_alive(segment);
        return 0;
    /* A file's pages cannot be pinned for every process. */
    case SHM_LOCK: return -EPERM;
    case SHM_UNLOCK: return 0;
    default: return -EINVAL;
    }
}

RARE long control_segment(int id, int command, long pointer) {
    struct ipc_table table;
    return lock_table(&table) ?: unlock_table(&table, control(&table, id, command, pointer));
}
