/* The two ways to an answer: the SIGSYS handler, for the starter's filter and Android's alike, and a rewritten site. */
#include <linux/inotify.h>
#include <linux/ioctl.h>
#include <linux/prctl.h>
#include <linux/signal.h>
#include <linux/sockios.h>

#include "android.h"
#include "network.h"
#include "ports.h"
#include "proc.h"
#include "rewrite.h"
#include "starter.h"

long serve(const struct call *call) {
    const long *arg = call->arg;
    switch (call->number) {
#define ROW(name, when, ...) case __NR_##name: return __VA_ARGS__;
#include "calls.h"
#undef ROW
    default: return unavailable(call);
    }
}

/* Called by raw_trap_entry. */
void on_trap(struct frame *frame, handler_word word) {
    struct ucontext *context = &frame->context;
    siginfo_t *info = &frame->info;
    bool is_trap = info->si_code == SYS_SECCOMP;
    if (is_trap && take_site_registers(context)) finish_call(context);
    struct call call = {info->si_syscall, ARGUMENTS(context->uc_mcontext), context};
    /* The starter's own filter lets its calls pass. */
    if (is_trap && call.arg[5] >> 32 == COOKIE) {
        RESULT(context) = -ENOSYS;
        return;
    }
    if (!is_trap || is_programs_trap(info)) {
        leave_site(context);
        if (is_trap) info->si_call_addr = (void *)PC(context);
        block_signals();
        on_signal(frame, word, MASK(context) | sigsys_mask | BIT(SIGSYS));
    }
    adopt_thread(&context->uc_stack);
    leave_site(context);
    count_trap(&call);
    long result = serve(&call);
    if (result == RESTART) {
        PC(context) -= CALL_INSTRUCTION_SIZE;
    } else {
        RESULT(context) = result;
    }
    /* A tracer's starter hides the stops of a trap up to its sigreturn. */
    if (settings.is_traced) finish_call(context);
}

/* Stacks for rewritten sites, whose callers may have little of their own. A call takes any free one. */
static struct { _Alignas(64) bool is_taken; } claims[32];
static _Alignas(4096) char stacks[COUNT(claims)][64 << 10] LARGE;

/* Called by raw_site_entry. What it does not serve goes to the kernel after all. */
void on_site(struct site_frame *frame) {
    const long *r = frame->registers;
    struct call call = {r[SITE_NUMBER], {r[0], r[1], r[2], r[3], r[4], r[5]}, NULL};
    long result = RESTART;
    if (is_served_at_sites(&call)) {
        /* Threads' stacks lie apart, so each thread tends to a claim of its own. */
        size_t first = ((uintptr_t)frame >> 17) * 0x9e3779b97f4a7c15ul >> 32;
        for (size_t tried = 0; tried < COUNT(claims); tried++) {
            size_t i = (first + tried) % COUNT(claims);
            if (__atomic_exchange_n(&claims[i].is_taken, true, __ATOMIC_ACQUIRE)) continue;
            result = raw_serve_on(&call, stacks[i] + sizeof stacks[i]);
            __atomic_store_n(&claims[i].is_taken, false, __ATOMIC_RELEASE);
            break;
        }
    }
    if (result == RESTART) {
        frame->resume += TO_REAL_CALL;
    } else {
        frame->registers[SITE_RESULT] = result;
    }
}
