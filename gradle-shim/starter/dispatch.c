/* The one SIGSYS handler, for the starter's filter and Android's alike. */
#include <linux/inotify.h>
#include <linux/ioctl.h>
#include <linux/signal.h>
#include <linux/sockios.h>

#include "android.h"
#include "network.h"
#include "ports.h"
#include "proc.h"
#include "starter.h"

const void *thread_of(const struct call *call) { return call->context->uc_stack.ss_sp; }

long serve(const struct call *call) {
    const long *arg = call->arg;
    switch (call->number) {
#define ROW(name, when, ...) case __NR_##name: return __VA_ARGS__;
#include "calls.h"
#undef ROW
    default: return unavailable(call);
    }
}

void on_trap(int signal, siginfo_t *info, struct ucontext *context) {
    (void)signal;
    if (info->si_code != SYS_SECCOMP) {
        deliver_sent_sigsys(info, context);
        return;
    }
    struct call call = {info->si_syscall, ARGUMENTS(context->uc_mcontext), context};
    /* Only Android's filter traps one of the starter's own calls. */
    if (call.arg[5] >> 32 == COOKIE) {
        RESULT(context) = -ENOSYS;
        return;
    }
    /* The return from the trap installs it, and a vfork child then inherits it. */
    bool had_stack = context->uc_stack.ss_size;
    if (!had_stack && call.number != __NR_exit && call.number != __NR_rt_sigreturn) {
        give_stack(&context->uc_stack);
    }
    unsigned long held_before = signals_held_back();
    long result = serve(&call);
    if (result == RESTART) {
        PC(context) -= CALL_INSTRUCTION_SIZE;
    } else {
        RESULT(context) = result;
    }
    /* sigreturn is a quarter of a trap's cost, and needed only to install a mask or a stack. */
    bool changes_signals = call.number == __NR_rt_sigprocmask || call.number == __NR_sigaltstack;
    if (had_stack && !changes_signals && !(context->uc_stack.ss_flags & SS_AUTODISARM) &&
        signals_held_back() == held_before) {
        raw_resume(&context->uc_mcontext);
    }
}
