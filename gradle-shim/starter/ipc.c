/* The table of System V objects: a file in the root, under a lock that a killed process gives up. */
#include <linux/time.h>

#include "ipc.h"

#define FOLDER "/.jnipack-ipc/"

RARE char *ipc_folder(char path[IPC_PATH_SIZE]) { return put(put(path, settings.root), FOLDER); }

long now_seconds(void) {
    struct timespec now;
    CALL(clock_gettime, CLOCK_REALTIME, &now);
    return now.tv_sec;
}

RARE long open_object(const struct ipc_object *object, int flags) {
    char path[IPC_PATH_SIZE];
    put_number(ipc_folder(path), object->id);
    return CALL(openat, AT_FDCWD, path, flags | O_CLOEXEC, 0600);
}

RARE void remove_object(struct ipc_object *object) {
    char path[IPC_PATH_SIZE];
    put_number(ipc_folder(path), object->id);
    object->kind = IPC_FREE;
    CALL(unlinkat, AT_FDCWD, path, 0);
}

/* A kernel's objects end with it, and files do not. */
static void forget_earlier_boots(struct ipc_table *table) {
    static bool is_checked;
    char boot[sizeof table->shared->boot] = {0};
    long fd = is_checked ? -1 : CALL(openat, AT_FDCWD, "/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (fd < 0) return;
    is_checked = CALL(read, fd, boot, sizeof boot - 1) > 0;
    CALL(close, fd);
    if (!is_checked || equal(boot, table->shared->boot)) return;
    for (struct ipc_object *object = table->shared->objects; object < table->shared->objects + MAX_OBJECTS; object++) {
        if (object->kind != IPC_FREE) remove_object(object);
    }
    put(table->shared->boot, boot);
}

/* The blocks are taken now, since a full disk would otherwise show as SIGBUS. */
static long set_size(long fd, size_t size, bool is_sparse) {
    long result = is_sparse ? -EOPNOTSUPP : CALL(fallocate, fd, 0, 0, size);
    return result == -EOPNOTSUPP ? CALL(ftruncate, fd, size) : result;
}

RARE long lock_table(struct ipc_table *table) {
    char path[IPC_PATH_SIZE];
    char *name = ipc_folder(path);
    CALL(mkdirat, AT_FDCWD, path, 0700);
    put(name, "table");
    if ((table->fd = CALL(openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0) return -ENOSPC;
    size_t size = sizeof *table->shared;
    struct stat status;
    long result = CALL(flock, table->fd, LOCK_EX) ?: CALL(fstat, table->fd, &status);
    if (result == 0 && (size_t)status.st_size < size) result = set_size(table->fd, size, false);
    if (result == 0) result = map_memory(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, table->fd, 0);
    table->shared = result < 0 ? NULL : (void *)result;
    if (result < 0) return unlock_table(table, -ENOMEM);
    forget_earlier_boots(table);
    return 0;
}

RARE long unlock_table(struct ipc_table *table, long result) {
    if (table->shared) CALL(munmap, table->shared, sizeof *table->shared);
    /* Closing is not enough: another thread may have forked meanwhile. */
    CALL(flock, table->fd, LOCK_UN);
    CALL(close, table->fd);
    return result;
}

struct ipc_object *object_at(struct ipc_table *table, enum ipc_kind kind, unsigned row) {
    return row < MAX_OBJECTS && table->shared->objects[row].kind == kind ? &table->shared->objects[row] : NULL;
}

struct ipc_object *find_object(struct ipc_table *table, enum ipc_kind kind, int id) {
    struct ipc_object *object = id < 0 ? NULL : object_at(table, kind, id % MAX_OBJECTS);
    return object && object->id == id ? object : NULL;
}

RARE long survey_objects(struct ipc_table *table, enum ipc_kind kind, size_t unit, int *count, size_t *units) {
    long last = *count = *units = 0;
    for (unsigned row = 0; row < MAX_OBJECTS; row++) {
        const struct ipc_object *object = object_at(table, kind, row);
        if (!object) continue;
        last = row;
        ++*count;
        *units += (object->size + unit - 1) / unit;
    }
    return last;
}

/* Every process of an app has one user, who made every object. */
long require_mode(const struct ipc_object *object, unsigned mode) { return mode & ~object->mode ? -EACCES : 0; }

RARE long get_object(struct ipc_table *table, enum ipc_kind kind, int key, size_t size, size_t file_size, int flags) {
    struct ipc_object *unused = NULL;
    for (struct ipc_object *object = table->shared->objects; object < table->shared->objects + MAX_OBJECTS; object++) {
        if (!unused && object->kind == IPC_FREE) unused = object;
        if (key == IPC_PRIVATE || object->kind != kind || object->key != key) continue;
        if ((flags & IPC_CREAT) && (flags & IPC_EXCL)) return -EEXIST;
        if (size > object->size) return -EINVAL;
        return require_mode(object, (flags | flags << 3 | flags << 6) & 0700) ?: object->id;
    }
    if (key != IPC_PRIVATE && !(flags & IPC_CREAT)) return -ENOENT;
    if (size == 0 || (long)file_size <= 0) return -EINVAL;
    if (!unused) return -ENOSPC;
    /* A row's next object has another id, so that a stale id finds nothing. */
    int id = table->shared->sequence++ % (INT32_MAX / MAX_OBJECTS) * MAX_OBJECTS + (unused - table->shared->objects);
    *unused = (struct ipc_object){IPC_FREE, id, key, CALL(geteuid, 0), CALL(getegid, 0), flags & 0777, size,
                                  .creator = CALL(getpid, 0), .changed_at = now_seconds()};
    long fd = open_object(unused, O_RDWR | O_CREAT | O_TRUNC);
    long result = fd < 0 ? fd : set_size(fd, file_size, kind == IPC_MEMORY);
    if (fd >= 0) CALL(close, fd);
    if (result < 0) {
        remove_object(unused);
        return -ENOMEM;
    }
    /* Last, so that a process that is killed before it leaves no object without a file. */
    __atomic_store_n(&unused->kind, kind, __ATOMIC_RELEASE);
    return id;
}

struct ipc64_perm permissions_of(const struct ipc_object *object) {
    return (struct ipc64_perm){.key = object->key, .uid = object->user, .gid = object->group, .mode = object->mode,
                               .cuid = CALL(geteuid, 0), .cgid = CALL(getegid, 0), .seq = object->id / MAX_OBJECTS};
}

RARE long set_permissions(struct ipc_object *object, long pointer) {
    struct ipc64_perm given;
    if (copy_in(&given, pointer, sizeof given) < 0) return -EFAULT;
    if ((int)given.uid == -1 || (int)given.gid == -1) return -EINVAL;
    object->user = given.uid;
    object->group = given.gid;
    object->mode = (object->mode & ~0777) | (given.mode & 0777);
    object->changed_at = now_seconds();
    return 0;
}
