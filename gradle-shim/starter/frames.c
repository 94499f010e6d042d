/* Signal frames for the program's handlers. The kernel builds each on the starter's stack, where a trap is safe
 * whatever the program does with its own; this copies it to where the program expects it. */
#include <linux/signal.h>

#include "starter.h"

/* A fault cannot be caught here, so the kernel tries the frame's lowest word. */
static bool fits(struct frame *frame, uintptr_t bottom) {
    return (uintptr_t)frame >= bottom && CALL(rt_sigprocmask, SIG_BLOCK, 0, frame, sizeof(uint64_t)) == 0;
}

#ifdef __x86_64__

#define RED_ZONE 128
#define TRAP_DIRECTION_AND_RESUME_FLAGS 0x10500

/* Copies the context into a frame below `top`. NULL if that has no room. */
static struct frame *save(const struct ucontext *context, uintptr_t top, uintptr_t bottom) {
    struct _fpstate *floats = context->uc_mcontext.fpstate;
    size_t size = floats->sw_reserved.magic1 == FP_XSTATE_MAGIC1 ? floats->sw_reserved.extended_size : sizeof *floats;
    uintptr_t saved_floats = (top - size) & -64ul;
    struct frame *frame = (struct frame *)(((saved_floats - sizeof *frame) & -16ul) - 8);
    if (!fits(frame, bottom)) return NULL;
    raw_copy((void *)saved_floats, floats, size);
    frame->context = *context;
    frame->context.uc_mcontext.fpstate = (void *)saved_floats;
    return frame;
}

static void enter(struct sigcontext *registers, struct frame *frame, uintptr_t restorer) {
    frame->restorer = restorer;
    registers->fpstate->cwd = 0x37f;
    registers->fpstate->swd = registers->fpstate->twd = 0;
    registers->fpstate->mxcsr = 0x1f80;
    registers->eflags &= ~TRAP_DIRECTION_AND_RESUME_FLAGS;
    registers->rax = 0;
    registers->rdi = frame->info.si_signo;
    registers->rsi = (uintptr_t)&frame->info;
    registers->rdx = (uintptr_t)&frame->context;
}

#else

#define RED_ZONE 0
#define BRANCH_TYPE_AND_TAG_OVERRIDE 0x2000c00

static struct frame *save(const struct ucontext *context, uintptr_t top, uintptr_t bottom) {
    /* Long vectors need more room than the frame has, and follow it. */
    struct _aarch64_ctx *record = (struct _aarch64_ctx *)context->uc_mcontext.__reserved;
    while (record->magic && record->magic != EXTRA_MAGIC) record = (void *)((char *)record + record->size);
    struct extra_context *extra = record->magic ? (void *)record : NULL;
    size_t used = extra ? extra->datap + extra->size - (uintptr_t)context : (size_t)((char *)(record + 1) - (char *)context);
    size_t size = used > sizeof *context ? used : sizeof *context;
    struct frame *frame = (struct frame *)((top - size - sizeof frame->info) & -16ul);
    if (!fits(frame, bottom)) return NULL;
    raw_copy(&frame->context, context, used);
    uintptr_t moved = (uintptr_t)&frame->context - (uintptr_t)context;
    if (extra) ((struct extra_context *)((uintptr_t)extra + moved))->datap += moved;
    return frame;
}

static void enter(struct sigcontext *registers, struct frame *frame, uintptr_t restorer) {
    /* The record of a frame pointer's chain. The context has the two registers side by side. */
    registers->regs[29] = (uintptr_t)&frame->context.uc_mcontext.regs[29];
    /* A handler starts with no more than the first record, and so outside SME's streaming mode. */
    *(struct _aarch64_ctx *)(registers->__reserved + sizeof(struct fpsimd_context)) = (struct _aarch64_ctx){0};
    registers->pstate &= ~BRANCH_TYPE_AND_TAG_OVERRIDE;
    registers->regs[0] = frame->info.si_signo;
    registers->regs[1] = (uintptr_t)&frame->info;
    registers->regs[2] = (uintptr_t)&frame->context;
    registers->regs[30] = restorer;
}

#endif

NOINLINE void push_frame(struct thread *thread, struct ucontext *context, const struct arrival *arrival) {
    uintptr_t top = SP(context) - RED_ZONE, bottom = 0, here = (uintptr_t)__builtin_frame_address(0);
    stack_t stack = thread->stack;
    if (is_on_signal_stack(thread, SP(context))) {
        bottom = (uintptr_t)stack.ss_sp;
    } else if ((arrival->word & WANTS_STACK) && stack.ss_size) {
        bottom = (uintptr_t)stack.ss_sp;
        top = bottom + stack.ss_size;
    } else if (here - (uintptr_t)context->uc_stack.ss_sp >= context->uc_stack.ss_size && top > here - 1024) {
        /* A thread's first signal or trap runs on its own stack. */
        top = here - 1024;
    }
    struct frame *frame = save(context, top, bottom);
    if (!frame) {
        siginfo_t overflow = {.si_signo = SIGSEGV, .si_code = SI_KERNEL};
        return arrival->info.si_signo == SIGSEGV ? die_of(&overflow) : send_to_self(&overflow);
    }
    frame->info = arrival->info;
    frame->context.uc_link = NULL;
    frame->context.uc_stack = stack.ss_size ? stack : (stack_t){.ss_flags = SS_DISABLE};
    MASK(&frame->context) |= thread->hidden;
    if (stack.ss_flags & SS_AUTODISARM) thread->stack = (stack_t){0};

    MASK(context) = arrival->mask | thread->hidden;
    hide_signals(thread, &MASK(context));
    enter(&context->uc_mcontext, frame, restorer_of(arrival));
    SP(context) = (uintptr_t)frame;
    PC(context) = HANDLER(arrival->word);
    /* A cookie would let the handler's calls pass the filter. */
    SIXTH_ARGUMENT(context) = 0;
}

NOINLINE void finish_from_copy(const struct ucontext *context) {
    /* SME's largest state has 64 KiB. */
    char room[96 << 10];
    finish_call(&save(context, (uintptr_t)room + sizeof room, 0)->context);
}
