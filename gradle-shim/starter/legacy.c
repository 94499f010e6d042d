/* x86_64's older calls, which arm64 never had and Android traps. Each has a newer sibling. */
#include "starter.h"

#ifdef __x86_64__

#define AS(name, ...) serve(&(struct call){__NR_##name, {__VA_ARGS__}, call->context})

/* A timespec or a timeval. */
struct time {
    long seconds, fraction;
};

static long poll(const long *arg) {
    int milliseconds = arg[2];
    struct time limit = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    return WAIT(ppoll, arg[0], arg[1], milliseconds < 0 ? NULL : &limit);
}

static long select(const long *arg) {
    struct time limit = {0};
    if (arg[4] && copy_in(&limit, arg[4], sizeof limit) < 0) return -EFAULT;
    limit = (struct time){limit.seconds + limit.fraction / 1000000, limit.fraction % 1000000 * 1000};
    long result = raw_wait(arg[0], arg[1], arg[2], arg[3], arg[4] ? (long)&limit : 0, 0, __NR_pselect6);
    limit.fraction /= 1000;
    if (arg[4] && result != -EINVAL) copy_out(arg[4], &limit, sizeof limit);
    return result;
}

static long alarm(unsigned seconds) {
    struct time new[2] = {{0}, {seconds, 0}}, old[2];
    CALL(setitimer, 0, new, old);
    struct time left = old[1];
    return left.seconds + (left.fraction >= 500000 || (!left.seconds && left.fraction));
}

static long time(long pointer) {
    struct time now;
    CALL(gettimeofday, &now, 0);
    return (pointer ? copy_out(pointer, &now.seconds, sizeof now.seconds) : 0) ?: now.seconds;
}

static long set_times(const struct call *call, long folder, long path, long pointer) {
    struct time times[2];
    if (!pointer) return AS(utimensat, folder, path, 0, 0);
    if (call->number == __NR_utime) {
        long seconds[2];
        if (copy_in(seconds, pointer, sizeof seconds) < 0) return -EFAULT;
        for (int i = 0; i < 2; i++) times[i] = (struct time){seconds[i], 0};
    } else {
        if (copy_in(times, pointer, sizeof times) < 0) return -EFAULT;
        for (int i = 0; i < 2; i++) {
            if (times[i].fraction < 0 || times[i].fraction >= 1000000) return -EINVAL;
            times[i].fraction *= 1000;
        }
    }
    return AS(utimensat, folder, path, (long)times, 0);
}

static long dup2(unsigned from, unsigned to) {
    if (from != to) return CALL(dup3, from, to, 0);
    return CALL(fcntl, from, F_GETFD) < 0 ? -EBADF : (long)to;
}

long serve_legacy_call(const struct call *call) {
    const long *arg = call->arg;
    switch (call->number) {
    case __NR_open: return AS(openat, AT_FDCWD, arg[0], arg[1], arg[2]);
    case __NR_creat: return AS(openat, AT_FDCWD, arg[0], O_CREAT | O_WRONLY | O_TRUNC, arg[1]);
    case __NR_stat: return AS(newfstatat, AT_FDCWD, arg[0], arg[1], 0);
    case __NR_lstat: return AS(newfstatat, AT_FDCWD, arg[0], arg[1], AT_SYMLINK_NOFOLLOW);
    case __NR_access: return AS(faccessat, AT_FDCWD, arg[0], arg[1]);
    case __NR_readlink: return AS(readlinkat, AT_FDCWD, arg[0], arg[1], arg[2]);
    case __NR_mkdir: return AS(mkdirat, AT_FDCWD, arg[0], arg[1]);
    case __NR_mknod: return AS(mknodat, AT_FDCWD, arg[0], arg[1], arg[2]);
    case __NR_rmdir: return AS(unlinkat, AT_FDCWD, arg[0], AT_REMOVEDIR);
    case __NR_unlink: return AS(unlinkat, AT_FDCWD, arg[0], 0);
    case __NR_chmod: return AS(fchmodat, AT_FDCWD, arg[0], arg[1]);
    case __NR_chown: return AS(fchownat, AT_FDCWD, arg[0], arg[1], arg[2], 0);
    case __NR_lchown: return AS(fchownat, AT_FDCWD, arg[0], arg[1], arg[2], AT_SYMLINK_NOFOLLOW);
    case __NR_rename: return AS(renameat, AT_FDCWD, arg[0], AT_FDCWD, arg[1]);
    case __NR_link: return AS(linkat, AT_FDCWD, arg[0], AT_FDCWD, arg[1], 0);
    case __NR_symlink: return AS(symlinkat, arg[0], AT_FDCWD, arg[1]);
    case __NR_utime:
    case __NR_utimes: return set_times(call, AT_FDCWD, arg[0], arg[1]);
    case __NR_futimesat: return set_times(call, arg[0], arg[1], arg[2]);
    case __NR_fork: return CALL(clone, SIGCHLD);
    case __NR_pipe: return CALL(pipe2, arg[0], 0);
    case __NR_dup2: return dup2(arg[0], arg[1]);
    case __NR_getpgrp: return CALL(getpgid, 0);
    case __NR_eventfd: return CALL(eventfd2, arg[0], 0);
    case __NR_signalfd: return CALL(signalfd4, arg[0], arg[1], arg[2], 0);
    case __NR_inotify_init: return CALL(inotify_init1, 0);
    case __NR_epoll_create: return (int)arg[0] <= 0 ? -EINVAL : CALL(epoll_create1, 0);
    case __NR_epoll_wait: return WAIT(epoll_pwait, arg[0], arg[1], arg[2], arg[3], 0);
    case __NR_pause: return WAIT(ppoll, 0);
    case __NR_poll: return poll(arg);
    case __NR_select: return select(arg);
    case __NR_alarm: return alarm(arg[0]);
    case __NR_time: return time(arg[0]);
    default: return NOT_MINE;
    }
}

#else

long serve_legacy_call(const struct call *call) {
    (void)call;
    return NOT_MINE;
}

#endif
