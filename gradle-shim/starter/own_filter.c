/* A seccomp filter of the program's own. Its traps must reach its handler, so they are told from Android's and
 * the starter's, whose data is 0. The kernel reports the data of the newest filter that traps a call. */
#include <linux/bpf_common.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#include "starter.h"

#define STANDS_FOR_ZERO 0xfffe

bool has_own_filter;

RARE long add_own_filter(const struct call *call) {
    struct call real = *call;
    long *arg = real.arg;
    struct sock_fprog program;
    struct sock_filter code[BPF_MAXINSNS];
    if (copy_in(&program, arg[2], sizeof program) == 0 && program.len <= COUNT(code) &&
        copy_in(code, (long)program.filter, program.len * sizeof *code) == 0) {
        for (struct sock_filter *step = code; step < code + program.len; step++) {
            if (step->code == (BPF_RET | BPF_K) && step->k == SECCOMP_RET_TRAP) step->k |= STANDS_FOR_ZERO;
        }
        program.filter = code;
        arg[2] = (long)&program;
    }
    long result = CALL_NUMBER(call->number, arg[0], arg[1], arg[2], arg[3], arg[4]);
    if (result >= 0) has_own_filter = true;
    return result;
}

bool is_programs_trap(siginfo_t *info) {
    if (!info->si_errno) return false;
    if (info->si_errno == STANDS_FOR_ZERO) info->si_errno = 0;
    return true;
}
