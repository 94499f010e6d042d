/* The seccomp filter that sends calls to the trap handler. Children inherit it. */
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

#include "starter.h"

static const uint16_t ALWAYS[] = {
    __NR_openat, __NR_newfstatat, __NR_statx, __NR_faccessat, __NR_readlinkat, __NR_mkdirat,
    __NR_mknodat, __NR_unlinkat, __NR_fchmodat, __NR_fchownat, __NR_utimensat, __NR_symlinkat,
    __NR_linkat, __NR_renameat, __NR_renameat2, __NR_inotify_add_watch, __NR_getcwd, __NR_chdir,
    __NR_statfs, __NR_truncate, __NR_getxattr, __NR_lgetxattr, __NR_setxattr, __NR_lsetxattr,
    __NR_listxattr, __NR_llistxattr, __NR_removexattr, __NR_lremovexattr,
#ifdef __x86_64__
    __NR_open, __NR_creat, __NR_stat, __NR_lstat, __NR_access, __NR_readlink, __NR_mkdir, __NR_mknod,
    __NR_rmdir, __NR_unlink, __NR_chmod, __NR_chown, __NR_lchown, __NR_rename, __NR_link, __NR_symlink,
    __NR_utime, __NR_utimes, __NR_futimesat,
#endif
    __NR_execve, __NR_execveat, __NR_exit, __NR_rt_sigaction, __NR_rt_sigreturn, __NR_sigaltstack,
    __NR_bind, __NR_connect, __NR_accept, __NR_getsockname, __NR_getpeername, __NR_sendmsg,
    __NR_sendmmsg, __NR_recvmsg,
    /* Refused, so that every Android release takes one path, and no path escapes the mapping. */
    __NR_clone3, __NR_openat2, __NR_faccessat2, __NR_fchmodat2, __NR_io_uring_setup,
    __NR_name_to_handle_at, __NR_setxattrat, __NR_getxattrat, __NR_listxattrat, __NR_removexattrat,
};

/* Trapped only if this argument is not NULL. */
static const struct { uint16_t number, argument; } WITH_POINTER[] = {
    {__NR_rt_sigprocmask, 1}, {__NR_sendto, 4}, {__NR_recvfrom, 4}, {__NR_accept4, 1},
};

static const uint32_t TERMINAL_REQUESTS[] = {TCGETS2, TCSETS2, TCSETSW2, TCSETSF2};

#define LOW(argument) (offsetof(struct seccomp_data, args) + 8 * (argument))
#define HIGH(argument) (LOW(argument) + 4)

/* Where a jump leads, until the filter's length is known. */
enum { TO_ALLOW = 254, TO_TRAP = 255 };

struct filter {
    struct sock_filter code[TO_ALLOW];
    unsigned short size;
};

static void add(struct filter *filter, uint16_t code, uint32_t value, uint8_t yes, uint8_t no) {
    filter->code[filter->size++] = (struct sock_filter){code, yes, no, value};
}

static void load(struct filter *filter, uint32_t offset) { add(filter, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }

static void if_equal(struct filter *filter, uint32_t value, uint8_t yes, uint8_t no) {
    add(filter, BPF_JMP | BPF_JEQ | BPF_K, value, yes, no);
}

/* The number is tested before any argument, so kernels from 5.11 skip the filter for other calls. */
long install_filter(void) {
    struct filter filter;
    filter.size = 0;
    load(&filter, offsetof(struct seccomp_data, arch));
    if_equal(&filter, OWN_ARCH, 0, TO_ALLOW);
    load(&filter, offsetof(struct seccomp_data, nr));
    for (size_t i = 0; i < COUNT(ALWAYS); i++) if_equal(&filter, ALWAYS[i], TO_TRAP, 0);
    for (size_t i = 0; i < COUNT(WITH_POINTER); i++) {
        if_equal(&filter, WITH_POINTER[i].number, 0, 4);
        load(&filter, LOW(WITH_POINTER[i].argument));
        if_equal(&filter, 0, 0, TO_TRAP);
        load(&filter, HIGH(WITH_POINTER[i].argument));
        if_equal(&filter, 0, TO_ALLOW, TO_TRAP);
    }
    if_equal(&filter, __NR_socket, 0, 2);
    load(&filter, LOW(0));
    if_equal(&filter, AF_NETLINK, TO_TRAP, TO_ALLOW);
    if_equal(&filter, __NR_ioctl, 0, TO_ALLOW);
    load(&filter, LOW(1));
    for (size_t i = 0; i < COUNT(TERMINAL_REQUESTS); i++) {
        if_equal(&filter, TERMINAL_REQUESTS[i], TO_TRAP, i + 1 < COUNT(TERMINAL_REQUESTS) ? 0 : TO_ALLOW);
    }

    int trap = filter.size;
    load(&filter, HIGH(5));
    if_equal(&filter, COOKIE, TO_ALLOW, 0);
    add(&filter, BPF_RET | BPF_K, SECCOMP_RET_TRAP, 0, 0);
    int allow = filter.size;
    add(&filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
    for (int i = 0; i < filter.size; i++) {
        struct sock_filter *step = &filter.code[i];
        if (step->jt >= TO_ALLOW) step->jt = (step->jt == TO_TRAP ? trap : allow) - i - 1;
        if (step->jf >= TO_ALLOW) step->jf = (step->jf == TO_TRAP ? trap : allow) - i - 1;
    }
    struct sock_fprog program = {filter.size, filter.code};
    return CALL(prctl, PR_SET_NO_NEW_PRIVS, 1) ?: CALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
