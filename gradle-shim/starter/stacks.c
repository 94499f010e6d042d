/* Every thread has a signal stack with room for the trap handler: the program's, or one of these. */
#include <linux/signal.h>

#include "starter.h"

/* Go's size. A smaller stack is remembered and reported, and never used. */
#define LEAST_USABLE (32 << 10)
/* As large as any page. */
#define GUARD_SIZE (64 << 10)
#define MAPPED_SIZE (256 << 10)
/* Above each lies the stack that the program asked for. No program asks for this odd size. */
#define STACK_SIZE (MAPPED_SIZE - 80)

/* A stack goes back here when its thread ends. A thread cannot unmap what it stands on. */
static struct slot {
    /* The process and the thread, since a forked child inherits its parent's slots. Zero if free. */
    uint64_t owner;
    char *base;
} slots[1 << 15];
static size_t used_slots;

static uint64_t this_thread(void) { return (uint64_t)CALL(getpid, 0) << 32 | CALL(gettid, 0); }

static struct slot *find_slot(uint64_t owner) {
    size_t used = __atomic_load_n(&used_slots, __ATOMIC_RELAXED);
    for (size_t i = 0; i < used && i < COUNT(slots); i++) {
        if (__atomic_load_n(&slots[i].owner, __ATOMIC_RELAXED) == owner) return &slots[i];
    }
    return NULL;
}

static struct slot *claim_slot(void) {
    uint64_t owner = this_thread();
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

static bool is_ours(const stack_t *stack) { return stack->ss_size == STACK_SIZE; }

static stack_t *asked_for(const stack_t *ours) { return (stack_t *)((char *)ours->ss_sp + STACK_SIZE); }

void give_stack(stack_t *stack) {
    struct slot *slot = claim_slot();
    if (!slot) return;
    if (!slot->base) {
        long start = reserve_memory(0, GUARD_SIZE + MAPPED_SIZE, PROT_NONE);
        if (start < 0 || CALL(mprotect, start + GUARD_SIZE, MAPPED_SIZE, PROT_READ | PROT_WRITE) < 0) return;
        slot->base = (char *)start + GUARD_SIZE;
    }
    *stack = (stack_t){.ss_sp = slot->base, .ss_size = STACK_SIZE};
    *asked_for(stack) = (stack_t){.ss_flags = SS_DISABLE};
}

static long replace_stack(stack_t *current, stack_t wanted) {
    unsigned mode = wanted.ss_flags & ~SS_FLAG_BITS;
    if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE) return -EINVAL;
    if (mode != SS_DISABLE && wanted.ss_size < MINSIGSTKSZ) return -ENOMEM;
    wanted.ss_flags &= ~SS_ONSTACK;
    if (mode == SS_DISABLE) wanted = (stack_t){.ss_flags = wanted.ss_flags};
    stack_t real = wanted;
    if (wanted.ss_size < LEAST_USABLE) {
        if (is_ours(current)) {
            real = *current;
        } else {
            give_stack(&real);
        }
        if (is_ours(&real)) *asked_for(&real) = wanted;
    }
    /* Until the trap returns, a signal would be delivered to a stack that may still be in use. */
    block_signals();
    long result = raw_set_stack(&real, OWN);
    if (result == 0) *current = real;
    return result;
}

long serve_sigaltstack(const struct call *call) {
    stack_t *current = &call->context->uc_stack;
    stack_t wanted;
    if (call->arg[0] && copy_in(&wanted, call->arg[0], sizeof wanted) < 0) return -EFAULT;
    uintptr_t depth = SP(call->context) - (uintptr_t)current->ss_sp;
    bool is_on_it = depth - 1 < current->ss_size && !(current->ss_flags & SS_AUTODISARM);
    /* A handler is told where it really stands, which Go checks. */
    stack_t old = is_ours(current) && !is_on_it ? *asked_for(current) : *current;
    old.ss_flags = (old.ss_flags & ~SS_ONSTACK) | (is_on_it ? SS_ONSTACK : 0);
    long result = !call->arg[0] ? 0 : is_on_it ? -EPERM : replace_stack(current, wanted);
    return result < 0 || !call->arg[1] ? result : copy_out(call->arg[1], &old, sizeof old);
}

void exit_thread(long status) {
    static uint64_t no_slot;
    struct slot *slot = find_slot(this_thread());
    block_signals();
    raw_exit_thread(status, slot ? &slot->owner : &no_slot, OWN);
}
