/* Every call that the starter serves. filter.c makes the filter of this table, and dispatch.c the
 * handler, so no call is trapped without an answer or answered without a trap.
 *
 * ROW(name, when, answer): `answer` is an expression over `call` and its arguments, `arg`. `when` is
 *   ALWAYS
 *   IF_SET(n)             argument n is not NULL
 *   IF_SET_OR_ROUTE(n)    the same, or the first argument is a descriptor that route sockets get
 *   IF_BOTH_ZERO(n)       the low halves of argument n and the next are 0
 *   IF_ANY(n, values...)  the low half of argument n is one of the values
 *   IF_PRIVATE_PORTS      always under --private-ports, and else never
 *   BY_ANDROID            only Android's filter traps it
 * A call that Android traps and that has no row gets ENOSYS. */

#include "calls/files.h"
#include "calls/processes.h"
#include "calls/sockets.h"

/* signals.c, threads.c, robust.c and own_filter.c */
ROW(rt_sigaction, ALWAYS, serve_sigaction(arg))
ROW(rt_sigprocmask, ALWAYS, serve_sigprocmask(call))
ROW(rt_sigreturn, ALWAYS, serve_sigreturn(call))
ROW(sigaltstack, ALWAYS, serve_sigaltstack(call))
ROW(exit, ALWAYS, exit_thread(call))
ROW(exit_group, ALWAYS, exit_thread(call))
ROW(set_robust_list, BY_ANDROID, set_robust_list(call))
ROW(get_robust_list, BY_ANDROID, get_robust_list(call))
ROW(seccomp, IF_ANY(0, SECCOMP_SET_MODE_FILTER), add_own_filter(call))
/* User dispatch would take the starter's own calls too. arm64's kernels lack it, and give this answer. */
ROW(prctl, IF_ANY(0, PR_SET_SECCOMP, PR_SET_SYSCALL_USER_DISPATCH),
    (int)arg[0] == PR_SET_SECCOMP ? add_own_filter(call) : -EINVAL)

/* terminal.c and harmless.c */
ROW(ioctl,
    IF_ANY(1, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2, TCSETS, TCSETSW, TCSETSF, TCFLSH, TCSBRK, TCSBRKP, TCXONC,
           TIOCGWINSZ, TIOCSWINSZ, TIOCGPGRP, TIOCSPGRP, TIOCSCTTY, TIOCNOTTY, TIOCGSID, TIOCGPTN, TIOCGETD, TIOCEXCL,
           FICLONE, FICLONERANGE, FS_IOC_FIEMAP, SIOCGIFNAME, SIOCGIFINDEX, SIOCGIFFLAGS, SIOCGIFMTU, SIOCGIFCONF),
    _IOC_TYPE(arg[1]) == 'T'             ? control_terminal(arg)
    : _IOC_TYPE(arg[1]) == SOCK_IOC_TYPE ? ask_about_interface(arg)
                                         : share_extents(call))

/* shared_memory.c and semaphores.c */
ROW(shmget, BY_ANDROID, get_segment(arg[0], arg[1], arg[2]))
ROW(shmat, BY_ANDROID, attach_segment(arg[0], arg[1], arg[2]))
ROW(shmdt, BY_ANDROID, detach_segment(arg[0]))
ROW(shmctl, BY_ANDROID, control_segment(arg[0], arg[1], arg[2]))
ROW(semget, BY_ANDROID, get_semaphores(arg[0], arg[1], arg[2]))
ROW(semop, BY_ANDROID, change_semaphores(call, 0))
ROW(semtimedop, BY_ANDROID, change_semaphores(call, arg[3]))
ROW(semctl, BY_ANDROID, control_semaphores(arg[0], arg[1], arg[2], arg[3]))

/* identity.c */
ROW(setuid, BY_ANDROID, (int)arg[0] == -1 ? -EINVAL : only_to(CALL(getuid, 0), arg, 1))
ROW(setgid, BY_ANDROID, (int)arg[0] == -1 ? -EINVAL : only_to(CALL(getgid, 0), arg, 1))
ROW(setreuid, BY_ANDROID, only_to(CALL(getuid, 0), arg, 2))
ROW(setregid, BY_ANDROID, only_to(CALL(getgid, 0), arg, 2))
ROW(setresgid, BY_ANDROID, only_to(CALL(getgid, 0), arg, 3))
ROW(setfsuid, BY_ANDROID, CALL(geteuid, 0))
ROW(setfsgid, BY_ANDROID, CALL(getegid, 0))
ROW(setgroups, BY_ANDROID, needs_root("change its user or group"))

/* Refused, so that every Android release takes one path, and no path escapes the mapping. */
ROW(clone3, ALWAYS, unavailable(call))
ROW(openat2, ALWAYS, unavailable(call))
ROW(faccessat2, ALWAYS, unavailable(call))
ROW(fchmodat2, ALWAYS, unavailable(call))
ROW(io_uring_setup, ALWAYS, unavailable(call))
ROW(name_to_handle_at, ALWAYS, unavailable(call))
ROW(setxattrat, ALWAYS, unavailable(call))
ROW(getxattrat, ALWAYS, unavailable(call))
ROW(listxattrat, ALWAYS, unavailable(call))
ROW(removexattrat, ALWAYS, unavailable(call))

/* x86_64's older calls, which arm64 never had. AS serves the newer sibling, and legacy.c the rest. */
#ifdef __x86_64__
ROW(open, ALWAYS, AS(openat, AT_FDCWD, arg[0], arg[1], arg[2]))
ROW(creat, ALWAYS, AS(openat, AT_FDCWD, arg[0], O_CREAT | O_WRONLY | O_TRUNC, arg[1]))
ROW(stat, ALWAYS, AS(newfstatat, AT_FDCWD, arg[0], arg[1], 0))
ROW(lstat, ALWAYS, AS(newfstatat, AT_FDCWD, arg[0], arg[1], AT_SYMLINK_NOFOLLOW))
ROW(access, ALWAYS, AS(faccessat, AT_FDCWD, arg[0], arg[1]))
ROW(readlink, ALWAYS, AS(readlinkat, AT_FDCWD, arg[0], arg[1], arg[2]))
ROW(mkdir, ALWAYS, AS(mkdirat, AT_FDCWD, arg[0], arg[1]))
ROW(mknod, ALWAYS, AS(mknodat, AT_FDCWD, arg[0], arg[1], arg[2]))
ROW(rmdir, ALWAYS, AS(unlinkat, AT_FDCWD, arg[0], AT_REMOVEDIR))
ROW(unlink, ALWAYS, AS(unlinkat, AT_FDCWD, arg[0], 0))
ROW(chmod, ALWAYS, AS(fchmodat, AT_FDCWD, arg[0], arg[1]))
ROW(chown, ALWAYS, AS(fchownat, AT_FDCWD, arg[0], arg[1], arg[2], 0))
ROW(lchown, ALWAYS, AS(fchownat, AT_FDCWD, arg[0], arg[1], arg[2], AT_SYMLINK_NOFOLLOW))
ROW(rename, ALWAYS, AS(renameat, AT_FDCWD, arg[0], AT_FDCWD, arg[1]))
ROW(link, ALWAYS, AS(linkat, AT_FDCWD, arg[0], AT_FDCWD, arg[1], 0))
ROW(symlink, ALWAYS, AS(symlinkat, arg[0], AT_FDCWD, arg[1]))
ROW(utime, ALWAYS, set_times(call, AT_FDCWD, arg[0], arg[1]))
ROW(utimes, ALWAYS, set_times(call, AT_FDCWD, arg[0], arg[1]))
ROW(futimesat, ALWAYS, set_times(call, arg[0], arg[1], arg[2]))
ROW(fork, BY_ANDROID, WAIT(clone, SIGCHLD))
ROW(pipe, BY_ANDROID, CALL(pipe2, arg[0], 0))
ROW(dup2, BY_ANDROID, legacy_dup2(arg[0], arg[1]))
ROW(getpgrp, BY_ANDROID, CALL(getpgid, 0))
ROW(eventfd, BY_ANDROID, CALL(eventfd2, arg[0], 0))
ROW(signalfd, BY_ANDROID, CALL(signalfd4, arg[0], arg[1], arg[2], 0))
ROW(inotify_init, BY_ANDROID, CALL(inotify_init1, 0))
ROW(epoll_create, BY_ANDROID, (int)arg[0] <= 0 ? -EINVAL : CALL(epoll_create1, 0))
ROW(epoll_wait, BY_ANDROID, WAIT(epoll_pwait, arg[0], arg[1], arg[2], arg[3], 0))
ROW(pause, BY_ANDROID, WAIT(ppoll, 0))
ROW(poll, BY_ANDROID, legacy_poll(arg))
ROW(select, BY_ANDROID, legacy_select(arg))
ROW(alarm, BY_ANDROID, legacy_alarm(arg[0]))
ROW(time, BY_ANDROID, legacy_time(arg[0]))
#endif
