/* PTRACE_TRACEME. A parent that waits for its child's execve cannot pass over the stop of that call's trap, so
 * both would wait for ever. Such a child is traced only from its new starter on. */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "starter.h"

/* A spawner's descriptors are the lowest free ones. */
#define DESCRIPTORS 256
enum { SOCKET_LEVEL = 1, SOCKET_TYPE = 3, PACKETS_IN_SEQUENCE = 5 };

/* The inode of a pipe that is open in this way, and that execve will close; else 0. */
static uint64_t pipe_at(int fd, int mode) {
    struct stat status;
    bool is_so = CALL(fcntl, fd, F_GETFD) == FD_CLOEXEC && (CALL(fcntl, fd, F_GETFL) & O_ACCMODE) == mode;
    return is_so && CALL(fstat, fd, &status) == 0 && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

/* After a fork, spawners read a pipe until execve closes its other end. Rust's has a socket for that. */
static bool is_awaited_through(int fd) {
    int type = 0, size = sizeof type;
    if (CALL(fcntl, fd, F_GETFD) != FD_CLOEXEC) return false;
    if (CALL(getsockopt, fd, SOCKET_LEVEL, SOCKET_TYPE, &type, &size) == 0) return type == PACKETS_IN_SEQUENCE;
    uint64_t written = pipe_at(fd, O_WRONLY);
    for (int other = 0; written && other < DESCRIPTORS; other++) {
        if (pipe_at(other, O_RDONLY) == written) return false;
    }
    return written;
}

static bool is_awaited(void) {
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        if (is_awaited_through(fd)) return true;
    }
    return false;
}

/* Such a descriptor may be there by chance, in a child that goes on to stop itself for its tracer. */
static long trap_stopping(void) {
#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, yes, no) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, yes, no)
    struct sock_filter code[] = {
        LOAD(arch),
        IF_EQUAL(OWN_ARCH, 0, 11),
        LOAD(nr),
        IF_EQUAL(__NR_kill, 4, 0),
        IF_EQUAL(__NR_tkill, 3, 0),
        IF_EQUAL(__NR_tgkill, 0, 7),
        LOAD(args[2]),
        BPF_STMT(BPF_JMP | BPF_JA, 1),
        LOAD(args[1]),
        IF_EQUAL(SIGSTOP, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[5]) + 4),
        IF_EQUAL(COOKIE, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {COUNT(code), code};
    return CALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

bool is_to_be_traced(const long *asker) { return *asker && *asker == CALL(getpid, 0); }

RARE long ask_to_be_traced(const struct call *call) {
    long *asker = asker_of_tracing(thread_of(call));
    if (!asker) return -ENOMEM;
    if (is_to_be_traced(asker)) return -EPERM;
    if (!shares_parents_memory() && !(is_awaited() && trap_stopping() == 0)) return CALL(ptrace, PTRACE_TRACEME);
    *asker = CALL(getpid, 0);
    return 0;
}

RARE long send_stop(const struct call *call) {
    long *asker = asker_of_tracing(thread_of(call));
    if (asker && is_to_be_traced(asker) && CALL(ptrace, PTRACE_TRACEME) == 0) *asker = 0;
    return CALL_NUMBER(call->number, call->arg[0], call->arg[1], call->arg[2]);
}

void begin_tracing(void) {
    if (CALL(ptrace, PTRACE_TRACEME) == 0) CALL(kill, CALL(getpid, 0), SIGTRAP);
}
