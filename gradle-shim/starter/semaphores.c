/* System V semaphores. As in the kernel, whoever changes a set completes the operations that wait on it,
 * so that they go in order and none misses a brief zero. */
#include <linux/futex.h>
#include <linux/sem.h>
#include <linux/time.h>

#include "ipc.h"

#define MAX_OPERATIONS 64
#define MAX_WAITERS 128
#define MAX_UNDOS 512
/* No call tells of a process's end, so a waiter looks this often for what that would undo. */
#define UNDO_CHECK_NANOS 50000000L
#define SECOND 1000000000L
/* A result beside 0 and the errors. */
#define MUST_WAIT 1

/* Its start tells it from a later process with the same id. Zero for an unused row. */
struct process {
    int id;
    unsigned start;
};

struct request {
    struct process process;
    int count;
    struct sembuf operations[MAX_OPERATIONS];
};

/* A set's file. */
struct set {
    unsigned next_turn;
    struct waiter {
        struct request request;
        /* A futex. */
        int result;
        unsigned turn;
        /* The operation that cannot go ahead. */
        struct sembuf blocked;
    } waiters[MAX_WAITERS];
    struct undo {
        struct process process;
        unsigned short number;
        short change;
    } undos[MAX_UNDOS];
    struct { int value, last_user; } semaphores[];
};

/* A set that is mapped, and its row in the table. */
struct open_set {
    struct ipc_object *object;
    struct set *set;
    size_t size;
};

#define EACH(row, array) for (__auto_type row = (array) + 0; row < (array) + COUNT(array); row++)

static size_t file_size(size_t count) { return sizeof(struct set) + count * sizeof *((struct set *)0)->semaphores; }

/* From /proc/ID/stat: 0 if that is hidden, and -1 if the process has ended but is not yet reaped. */
static RARE unsigned start_of(int id) {
    char text[STATUS_SIZE];
    const char *field = process_status(id, text);
    if (!field) return 0;
    bool is_zombie = *field == 'Z';
    for (int number = 3; *field && number < 22; field++) {
        /* The main thread may end before the others. */
        if (*field == ' ' && ++number == 20 && is_zombie && after(field, " 1 ")) return -1;
    }
    return take_number(&field);
}

static bool is_alive(struct process process) {
    unsigned start = start_of(process.id);
    return start == -1u ? false : start && process.start ? start == process.start : CALL(kill, process.id, 0) == 0;
}

/* The process's row for a semaphore, else an unused one, else NULL. */
static RARE struct undo *undo_row(struct set *set, struct process process, unsigned short number) {
    struct undo *unused = NULL;
    EACH(undo, set->undos) {
        if (undo->change && undo->process.id == process.id && undo->number == number) return undo;
        if (!undo->change && !unused) unused = undo;
    }
    if (unused) *unused = (struct undo){process, number, 0};
    return unused;
}

static RARE long apply_one(struct set *set, struct process process, struct sembuf operation) {
    int *value = &set->semaphores[operation.sem_num].value;
    if (operation.sem_op ? *value + operation.sem_op < 0 : *value) return operation.sem_flg & IPC_NOWAIT ? -EAGAIN : MUST_WAIT;
    if (*value + operation.sem_op > SEMVMX) return -ERANGE;
    if (operation.sem_op && (operation.sem_flg & SEM_UNDO)) {
        struct undo *undo = undo_row(set, process, operation.sem_num);
        if (!undo) return -ENOMEM;
        if (__builtin_sub_overflow(undo->change, operation.sem_op, &(short){0})) return -ERANGE;
        undo->change -= operation.sem_op;
    }
    *value += operation.sem_op;
    return 0;
}

/* All of the operations, or none. */
static RARE long apply(struct open_set *open, const struct request *request, struct sembuf *blocked) {
    int done = 0;
    long result = 0;
    while (done < request->count && !(result = apply_one(open->set, request->process, request->operations[done]))) done++;
    if (result) *blocked = request->operations[done];
    while (done--) {
        struct sembuf operation = request->operations[done];
        if (!result) open->set->semaphores[operation.sem_num].last_user = request->process.id;
        operation.sem_op = -operation.sem_op;
        if (result && operation.sem_op) apply_one(open->set, request->process, operation);
    }
    if (!result) open->object->used_at = now_seconds();
    return result;
}

static void wake(struct waiter *waiter, int result) {
    __atomic_store_n(&waiter->result, result, __ATOMIC_RELEASE);
    CALL(futex, &waiter->result, FUTEX_WAKE, 1);
}

static bool is_waiting(const struct waiter *waiter) { return waiter->request.process.id && waiter->result == MUST_WAIT; }

/* Completes what can go ahead, the longest waiting first. */
static RARE void serve_waiters(struct open_set *open) {
    for (unsigned below = -1;;) {
        struct waiter *next = NULL;
        unsigned age = 0;
        EACH(waiter, open->set->waiters) {
            unsigned own = open->set->next_turn - waiter->turn;
            if (is_waiting(waiter) && own < below && own > age) next = waiter, age = own;
        }
        if (!next) return;
        long result = apply(open, &next->request, &next->blocked);
        if (result != MUST_WAIT) wake(next, result);
        below = result ? age : -1u;
    }
}

/* Does what the kernel does when a process ends. */
static RARE void settle_ended(struct open_set *open) {
    struct set *set = open->set;
    int self = CALL(getpid, 0);
    bool has_changed = false;
    EACH(waiter, set->waiters) {
        struct process *process = &waiter->request.process;
        if (process->id && process->id != self && !is_alive(*process)) process->id = 0;
    }
    EACH(undo, set->undos) {
        if (!undo->change || is_alive(undo->process)) continue;
        int value = set->semaphores[undo->number].value + undo->change;
        set->semaphores[undo->number].value = value < 0 ? 0 : value > SEMVMX ? SEMVMX : value;
        set->semaphores[undo->number].last_user = undo->process.id;
        undo->change = 0;
        has_changed = true;
    }
    if (has_changed) serve_waiters(open);
}

static RARE long open_set(struct open_set *open, struct ipc_object *object) {
    long fd = object ? open_object(object, O_RDWR) : -EINVAL;
    if (fd < 0) return fd;
    size_t size = file_size(object->size);
    long address = map_memory(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    CALL(close, fd);
    if (address < 0) return address;
    *open = (struct open_set){object, (struct set *)address, size};
    settle_ended(open);
    return 0;
}

RARE long get_semaphores(int key, int count, int flags) {
    struct ipc_table table;
    if (count < 0 || count > SEMMSL) return -EINVAL;
    return lock_table(&table) ?: unlock_table(&table, get_object(&table, IPC_SEMAPHORES, key, count, file_size(count), flags));
}

static long nanos_now(void) {
    struct timespec now;
    CALL(clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* Sleeps until `waiter` has a result or it is time to look again. */
static long sleep_once(struct waiter *waiter, long nanos) {
    /* With a time limit the kernel never restarts the wait after a handler, as it must not restart semop. */
    long result = WAIT(futex, &waiter->result, FUTEX_WAIT, MUST_WAIT, (&(struct timespec){nanos / SECOND, nanos % SECOND}));
    return result == -EINTR || result == RESTART ? -EINTR : 0;
}

static bool has_undos(const struct set *set) {
    EACH(undo, set->undos) {
        if (undo->change) return true;
    }
    return false;
}

/* The table is locked on entry, and not on return. */
static long wait_in_turn(struct ipc_table *table, struct open_set *open, struct waiter *waiter, long deadline) {
    int id = open->object->id;
    long result = 0;
    while (waiter->result == MUST_WAIT && result == 0) {
        long left = deadline - nanos_now(), pause = has_undos(open->set) ? UNDO_CHECK_NANOS : SECOND;
        unlock_table(table, 0);
        result = left <= 0 ? -EAGAIN : sleep_once(waiter, left < pause ? left : pause);
        long locked = lock_table(table);
        if (locked < 0) {
            waiter->request.process.id = 0;
            return waiter->result == MUST_WAIT ? locked : waiter->result;
        }
        if ((open->object = find_object(table, IPC_SEMAPHORES, id))) settle_ended(open);
    }
    waiter->request.process.id = 0;
    return unlock_table(table, waiter->result == MUST_WAIT ? result : waiter->result);
}

/* The table is locked on entry, and not on return. */
static long operate(struct ipc_table *table, struct open_set *open, const struct request *request, long deadline) {
    unsigned needed = MAY_READ;
    for (int i = 0; i < request->count; i++) {
        if (request->operations[i].sem_num >= open->object->size) return unlock_table(table, -EFBIG);
        if (request->operations[i].sem_op) needed = MAY_WRITE;
    }
    struct sembuf blocked;
    long result = require_mode(open->object, needed) ?: apply(open, request, &blocked);
    if (result == 0) serve_waiters(open);
    if (result != MUST_WAIT) return unlock_table(table, result);
    EACH(waiter, open->set->waiters) {
        if (waiter->request.process.id) continue;
        *waiter = (struct waiter){*request, MUST_WAIT, open->set->next_turn++, blocked};
        return wait_in_turn(table, open, waiter, deadline);
    }
    return unlock_table(table, -ENOMEM);
}

RARE long change_semaphores(const struct call *call, long time_limit) {
    const long *arg = call->arg;
    struct timespec limit = {INT32_MAX, 0};
    int self = CALL(getpid, 0);
    struct request request = {{self, start_of(self)}, arg[2], {{0}}};
    if (time_limit && copy_in(&limit, time_limit, sizeof limit) < 0) return -EFAULT;
    if ((unsigned)arg[2] > MAX_OPERATIONS) return -E2BIG;
    if (request.count == 0) return -EINVAL;
    if (copy_in(request.operations, arg[1], request.count * sizeof *request.operations) < 0) return -EFAULT;
    if (limit.tv_sec < 0 || limit.tv_nsec < 0 || limit.tv_nsec >= SECOND) return -EINVAL;
    long deadline = nanos_now() + (limit.tv_sec < INT32_MAX ? limit.tv_sec : INT32_MAX) * SECOND + limit.tv_nsec;
    struct ipc_table table;
    struct open_set open;
    long result = lock_table(&table);
    if (result < 0) return result;
    if ((result = open_set(&open, find_object(&table, IPC_SEMAPHORES, arg[0]))) < 0) return unlock_table(&table, result);
    result = operate(&table, &open, &request, deadline);
    CALL(munmap, open.set, open.size);
    return result;
}

/* SETVAL and SETALL, which void what would have been undone. */
static RARE long set_values(struct open_set *open, size_t first, size_t count, const unsigned short *values) {
    for (size_t i = 0; i < count; i++) {
        if (values[i] > SEMVMX) return -ERANGE;
    }
    int self = CALL(getpid, 0);
    for (size_t i = 0; i < count; i++) {
        open->set->semaphores[first + i].value = values[i];
        open->set->semaphores[first + i].last_user = self;
    }
    EACH(undo, open->set->undos) {
        if (undo->number - first < count) undo->change = 0;
    }
    open->object->changed_at = now_seconds();
    serve_waiters(open);
    return 0;
}

static long count_waiters(const struct set *set, unsigned number, bool for_zero) {
    long count = 0;
    EACH(waiter, set->waiters) {
        count += is_waiting(waiter) && waiter->blocked.sem_num == number && !waiter->blocked.sem_op == for_zero;
    }
    return count;
}

static long show_status(const struct ipc_object *object, long pointer) {
    struct semid64_ds status = {.sem_perm = permissions_of(object), .sem_otime = object->used_at,
                                .sem_ctime = object->changed_at, .sem_nsems = object->size};
    return copy_out(pointer, &status, sizeof status);
}

static RARE long control(struct open_set *open, unsigned number, int command, long value) {
    struct ipc_object *object = open->object;
    struct set *set = open->set;
    bool is_for_one = command == SETVAL || (command >= GETPID && command <= GETZCNT && command != GETALL);
    bool is_for_owner = command == IPC_SET || command == IPC_RMID || command == SEM_STAT_ANY;
    long result = is_for_owner ? 0 : require_mode(object, command == SETVAL || command == SETALL ? MAY_WRITE : MAY_READ);
    if (result < 0 || (is_for_one && number >= object->size)) return result ?: -EINVAL;
    switch (command) {
    case GETVAL: return set->semaphores[number].value;
    case GETPID: return set->semaphores[number].last_user;
    case GETNCNT:
    case GETZCNT: return count_waiters(set, number, command == GETZCNT);
    case SETVAL: return (unsigned)value > SEMVMX ? -ERANGE : set_values(open, number, 1, &(unsigned short){value});
    case SETALL: return is_readable(value, 2 * object->size) ? set_values(open, 0, object->size, (void *)value) : -EFAULT;
    case GETALL:
        for (size_t i = 0; i < object->size && result == 0; i++) {
            result = copy_out(value + 2 * i, &(unsigned short){set->semaphores[i].value}, 2);
        }
        return result;
    case IPC_STAT: return show_status(object, value);
    case SEM_STAT:
    case SEM_STAT_ANY: return show_status(object, value) ?: object->id;
    case IPC_SET: return set_permissions(object, value);
    case IPC_RMID:
        EACH(waiter, set->waiters) {
            if (is_waiting(waiter)) wake(waiter, -EIDRM);
        }
        remove_object(object);
        return 0;
    default: return -EINVAL;
    }
}

static long show_totals(struct ipc_table *table, int command, long pointer) {
    struct seminfo limits = {.semmni = MAX_OBJECTS, .semmns = MAX_OBJECTS * SEMMSL, .semmsl = SEMMSL,
                             .semopm = MAX_OPERATIONS, .semume = MAX_UNDOS, .semvmx = SEMVMX, .semaem = SEMVMX};
    int sets;
    size_t semaphores;
    long last = survey_objects(table, IPC_SEMAPHORES, 1, &sets, &semaphores);
    if (command == SEM_INFO) limits.semusz = sets, limits.semaem = semaphores;
    return copy_out(pointer, &limits, sizeof limits) ?: last;
}

RARE long control_semaphores(int id, int number, int command, long value) {
    struct ipc_table table;
    struct open_set open;
    long result = id < 0 ? -EINVAL : lock_table(&table);
    if (result < 0) return result;
    if (command == IPC_INFO || command == SEM_INFO) return unlock_table(&table, show_totals(&table, command, value));
    bool by_row = command == SEM_STAT || command == SEM_STAT_ANY;
    result = open_set(&open, by_row ? object_at(&table, IPC_SEMAPHORES, id) : find_object(&table, IPC_SEMAPHORES, id));
    if (result == 0) {
        result = control(&open, number, command, value);
        CALL(munmap, open.set, open.size);
    }
    return unlock_table(&table, result);
}
