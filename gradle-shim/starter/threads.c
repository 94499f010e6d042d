/* Every thread has a signal stack of the starter's, since a goroutine or posix_spawn's child has too little
 * stack for a trap. The kernel never learns of the program's own signal stack, which may be in use or gone. */
#include <linux/signal.h>

#include "starter.h"

/* As large as any page. */
#define GUARD_SIZE (64 << 10)
/* Room for a frame of every signal. It ends inside a page, which its top then shares with the thread. */
#define STACK_SIZE ((384 << 10) - 512)

struct area {
    _Alignas(4096) char stack[STACK_SIZE];
    /* A vfork child inherits the area, and must not change its parent's state. It may have such a child too. */
    size_t latest;
    struct thread threads[3];
};

static struct area first_area LARGE;

/* A stack goes back here when its thread ends. A thread cannot unmap what it stands on. */
static struct slot {
    /* The process and the thread, since a forked child inherits its parent's slots. Zero if free. */
    uint64_t owner;
    struct area *area;
} slots[1 << 15] LARGE;
static size_t used_slots;

static uint64_t own_id(void) { return (uint64_t)CALL(getpid, 0) << 32 | CALL(gettid, 0); }

static struct slot *find_slot(uint64_t owner) {
    size_t used = __atomic_load_n(&used_slots, __ATOMIC_RELAXED);
    for (size_t i = 0; i < used && i < COUNT(slots); i++) {
        if (__atomic_load_n(&slots[i].owner, __ATOMIC_RELAXED) == owner) return &slots[i];
    }
    return NULL;
}

static struct slot *claim_slot(void) {
    uint64_t owner = own_id();
    struct slot *slot = find_slot(owner);
    while (!slot) {
        uint64_t nobody = 0;
        if (!(slot = find_slot(nobody))) {
            if (__atomic_fetch_add(&used_slots, 1, __ATOMIC_RELAXED) >= COUNT(slots)) return NULL;
        } else if (!__atomic_compare_exchange_n(&slot->owner, &nobody, owner, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            slot = NULL;
        }
    }
    return slot;
}

static stack_t stack_of(struct area *area) { return (stack_t){.ss_sp = area, .ss_size = STACK_SIZE}; }

static void install(struct area *area) {
    stack_t stack = stack_of(area);
    CALL(sigaltstack, &stack, 0);
}

void adopt_first_thread(void) { install(&first_area); }

static struct area *new_area(void) {
    long start = reserve_memory(0, GUARD_SIZE + sizeof(struct area), PROT_NONE);
    bool is_mapped = start >= 0 && CALL(mprotect, start + GUARD_SIZE, sizeof(struct area), PROT_READ | PROT_WRITE) == 0;
    return is_mapped ? (struct area *)(start + GUARD_SIZE) : NULL;
}

/* Signals are blocked meanwhile, since their entry would come here too. */
static RARE struct area *claim_area(void) {
    /* Without memory, such threads share one state, and run their traps on their own stacks. */
    static struct area spare LARGE;
    uint64_t all = -1ul, mask;
    CALL(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof mask);
    struct slot *slot = claim_slot();
    if (slot && !slot->area) slot->area = new_area();
    struct area *area = slot ? slot->area : NULL;
    if (area) install(area);
    CALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
    return area ?: &spare;
}

struct area *adopt_thread(stack_t *stack) {
    if (stack->ss_size == STACK_SIZE) return stack->ss_sp;
    struct area *area = claim_area();
    CALL(sigaltstack, 0, stack);
    return area;
}

static size_t index_of(const struct area *area, long process) {
    size_t index = 0;
    while (index < COUNT(area->threads) && area->threads[index].process != process) index++;
    return index;
}

/* A child starts with its parent's signal stack and mask. */
static RARE size_t inherit(struct area *area, long process) {
    size_t parent = index_of(area, CALL(getppid, 0));
    if (parent == COUNT(area->threads)) parent = area->latest;
    const struct thread *from = &area->threads[parent];
    size_t own = from->process ? (parent + 1) % COUNT(area->threads) : parent;
    struct thread *thread = &area->threads[own];
    thread->stack = from->stack;
    thread->hidden = from->hidden;
    thread->robust_list = thread->arrived = thread->is_holding = 0;
    thread->process = process;
    return own;
}

static struct thread *thread_with(stack_t *stack) {
    struct area *area = adopt_thread(stack);
    long process = CALL(getpid, 0);
    size_t index = area->threads[area->latest].process == process ? area->latest : index_of(area, process);
    return &area->threads[area->latest = index < COUNT(area->threads) ? index : inherit(area, process)];
}

struct thread *thread_in(struct ucontext *context) { return thread_with(&context->uc_stack); }

struct thread *thread_of(const struct call *call) {
    if (call->context) return thread_in(call->context);
    stack_t stack;
    CALL(sigaltstack, 0, &stack);
    return thread_with(&stack);
}

bool is_on_signal_stack(const struct thread *thread, uintptr_t sp) {
    const stack_t *stack = &thread->stack;
    return sp - (uintptr_t)stack->ss_sp - 1 < stack->ss_size && !(stack->ss_flags & SS_AUTODISARM);
}

long set_signal_stack(struct thread *thread, stack_t wanted, uintptr_t sp) {
    unsigned mode = wanted.ss_flags & ~SS_FLAG_BITS;
    if (is_on_signal_stack(thread, sp)) return -EPERM;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return -EINVAL;
    if (mode != SS_DISABLE && wanted.ss_size < MINSIGSTKSZ) return -ENOMEM;
    thread->stack = mode == SS_DISABLE ? (stack_t){.ss_flags = wanted.ss_flags} : wanted;
    return 0;
}

long serve_sigaltstack(const struct call *call) {
    struct thread *thread = thread_of(call);
    uintptr_t sp = SP(call->context);
    stack_t wanted, old = thread->stack;
    if (call->arg[0] && copy_in(&wanted, call->arg[0], sizeof wanted) < 0) return -EFAULT;
    old.ss_flags = (old.ss_flags & SS_FLAG_BITS) | (!old.ss_size ? SS_DISABLE : is_on_signal_stack(thread, sp) ? SS_ONSTACK : 0);
    long result = call->arg[0] ? set_signal_stack(thread, wanted, sp) : 0;
    return result < 0 || !call->arg[1] ? result : copy_out(call->arg[1], &old, sizeof old);
}

/* For exit and exit_group. */
long exit_thread(const struct call *call) {
    static uint64_t no_slot;
    struct thread *thread = thread_of(call);
    /* A signal that came first may have a handler that never returns. */
    uint64_t others = ~OWN_SIGNALS;
    if (WAIT(rt_sigprocmask, SIG_SETMASK, &others, 0, sizeof others) == RESTART) return RESTART;
    release_robust_mutexes(thread);
    if (call->number == __NR_exit_group) return CALL(exit_group, call->arg[0]);
    block_signals();
    struct slot *slot = find_slot(own_id());
    if (slot) memset(thread, 0, offsetof(struct thread, arrivals));
    raw_exit_thread(call->arg[0], slot ? &slot->owner : &no_slot, OWN);
}
