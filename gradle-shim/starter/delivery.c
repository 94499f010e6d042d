/* A served call is one step, as in a kernel: a signal that lands inside it is held until the program is back at
 * its own call. Cancellation, garbage collectors and profilers all look at where a thread was. */
#include "rewrite.h"
#include "starter.h"

/* The low half counts the threads that hold signals now, and the high half all that ever did. The assembly reads
 * it on each way out, since a rewritten site has no cheap way to its own thread. */
uint64_t holds;
#define ONE_HOLD (1ul << 32 | 1)

static bool is_between(uintptr_t pc, const char *start, const char *end) {
    return pc >= (uintptr_t)start && pc < (uintptr_t)end;
}

static bool is_in_starter(uintptr_t pc) {
    extern const char __ehdr_start[], _etext[];
    return is_between(pc, __ehdr_start, _etext) && !is_between(pc, raw_outside, raw_outside_end);
}

long raw_wait(long a, long b, long c, long d, long e, long f, long number) {
    long result;
    do {
        uint64_t seen = __atomic_load_n(&holds, __ATOMIC_ACQUIRE);
        if ((uint32_t)seen && thread_of(&(struct call){0})->is_holding) return RESTART;
        result = raw_wait_once(a, b, c, d, e, f, number, seen);
    } while (result == WAIT_AGAIN);
    return result;
}

/* Does what the kernel would have done with one of OWN_SIGNALS. Returns whether the program's handler is to run. */
static bool reaches_handler(const struct thread *thread, struct ucontext *context, const struct arrival *arrival) {
    int signal = arrival->info.si_signo;
    bool is_fault = arrival->info.si_code > 0;
    if (is_fault && is_between(PC(context), raw_copy_start, raw_copy_failed)) {
        PC(context) = (uintptr_t)raw_copy_failed;
        return false;
    }
    uintptr_t handler = HANDLER(arrival->word);
    if (handler == IGNORING_HANDLER && !is_fault) return false;
    if (handler <= IGNORING_HANDLER || (is_fault && ((thread->hidden & BIT(signal)) || is_in_starter(PC(context))))) {
        die_of(&arrival->info);
        return false;
    }
    if (arrival->word & WANTS_RESET) reset_handler(signal);
    return true;
}

/* Notes the frame's signal, after those whose frames the kernel stacked beneath it. Returns what they all interrupted. */
static struct ucontext *collect(struct thread *thread, struct frame *frame, handler_word word, uint64_t mask) {
    struct ucontext *context = &frame->context;
    if (is_between(PC(context), raw_signal_entry, raw_signal_blocked)) {
        struct frame *beneath = (struct frame *)SP(context);
#ifdef __x86_64__
        context = collect(thread, beneath, beneath->restorer, MASK(context));
#else
        context = collect(thread, beneath, context->uc_mcontext.regs[30], MASK(context));
#endif
    }
    uint64_t own = BIT(frame->info.si_signo);
    /* Only one of OWN_SIGNALS can come while the others are blocked for a hold. */
    if (thread->is_holding) mask = thread->mask | own;
    struct arrival arrival = {word, word & STAYS_OPEN ? mask & ~own : mask, frame->info};
    if (thread->arrived == LAST_SIGNAL || ((own & OWN_SIGNALS) && !reaches_handler(thread, context, &arrival))) return context;
    /* A fault's handler must find the faulting context in its frame, so it goes first. */
    size_t place = (own & OWN_SIGNALS) && frame->info.si_code > 0 ? 0 : thread->arrived;
    memmove(&thread->arrivals[place + 1], &thread->arrivals[place], (thread->arrived++ - place) * sizeof arrival);
    thread->arrivals[place] = arrival;
    return context;
}

static void hold(struct thread *thread, struct ucontext *context) {
    if (!thread->is_holding) {
        thread->is_holding = true;
        thread->mask = MASK(context);
        __atomic_fetch_add(&holds, ONE_HOLD, __ATOMIC_RELAXED);
    }
    MASK(context) = ~OWN_SIGNALS;
    /* These have looked at `holds` already. */
    uintptr_t pc = PC(context);
    if (is_between(pc, raw_wait_check, raw_wait_return)) PC(context) = (uintptr_t)raw_wait_again;
    if (is_between(pc, raw_trap_exit, raw_trap_jump)) PC(context) = (uintptr_t)raw_trap_finish;
    if (is_between(pc, raw_site_exit, raw_site_jump)) PC(context) = (uintptr_t)raw_site_finish;
}

static void deliver(struct thread *thread, struct ucontext *context) {
    if (thread->is_holding) {
        thread->is_holding = false;
        MASK(context) = thread->mask;
        __atomic_fetch_sub(&holds, 1, __ATOMIC_RELAXED);
    }
    for (size_t i = 0; i < thread->arrived; i++) push_frame(thread, context, &thread->arrivals[i]);
    thread->arrived = 0;
}

static _Noreturn void resume(struct ucontext *context) {
    struct thread *thread = thread_in(context);
#ifdef __x86_64__
    /* Every other register is the program's by now. */
    if (PC(context) == (uintptr_t)raw_trap_jump) PC(context) = context->uc_mcontext.r11;
#endif
    leave_site(context);
    if (!is_in_starter(PC(context))) {
        deliver(thread, context);
    } else if (thread->arrived) {
        hold(thread, context);
    }
    raw_signal_return(context);
}

void on_signal(struct frame *frame, handler_word word, uint64_t mask) {
    resume(collect(thread_in(&frame->context), frame, word, mask));
}

void finish_call(struct ucontext *context) {
    block_signals();
    resume(context);
}
