/* Keeps SIGSYS unblocked and its handler in place: otherwise the next trap would kill the process. */
#include "starter.h"

#define SIGNALS 64
#define BIT(signal) (1ul << ((signal) - 1))
#define DEFAULT_HANDLER 0
#define IGNORING_HANDLER 1

/* As rt_sigaction takes it. */
struct action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    uint64_t mask;
};

/* The program's handlers. The kernel has raw_signal_entry in their place, which unblocks SIGSYS
 * whichever mask was in force, be it a handler's own or that of a wait such as ppoll. */
static struct { uintptr_t handler; unsigned long flags; } handlers[SIGNALS + 1];

/* What the program believes SIGSYS does. A vfork child shares this memory with its parent, so there
 * is room for both, beside the process that the starter started. */
static struct { long process; struct action action; } sigsys[3];

static struct action *sigsys_action(bool will_change) {
    long process = CALL(getpid, 0);
    long parent = CALL(getppid, 0);
    size_t inherited = 0;
    for (size_t i = 0; i < COUNT(sigsys); i++) {
        if (sigsys[i].process == process) return &sigsys[i].action;
        if (sigsys[i].process == parent) inherited = i;
    }
    if (!will_change) return &sigsys[inherited].action;
    size_t own = inherited == 1 ? 2 : 1;
    sigsys[own].process = process;
    return &sigsys[own].action;
}

static void change_mask(int how, uint64_t signals) { CALL(rt_sigprocmask, how, &signals, 0, sizeof signals); }

void block_signals(void) { change_mask(SIG_SETMASK, -1ul); }

/* An app blocks QUIT, USR1 and PIPE and ignores HUP. A program that inherited this would outlive its
 * pipe and its terminal. */
void reset_signals(void) {
    for (int signal = 1; signal <= SIGNALS; signal++) CALL(rt_sigaction, signal, &(struct action){0}, 0, sizeof(uint64_t));
    change_mask(SIG_SETMASK, 0);
}

void install_trap_handler(const char **envp) {
    (void)envp;
    /* On a signal stack, since goroutines and posix_spawn's child have too little of their own. */
    struct action action = {.flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTORER | SA_RESTART};
    action.handler = (uintptr_t)on_trap;
    action.restorer = (uintptr_t)raw_signal_return;
    sigsys[0].process = CALL(getpid, 0);
    CALL(rt_sigaction, SIGSYS, &action, &sigsys[0].action, sizeof action.mask);
    change_mask(SIG_UNBLOCK, BIT(SIGSYS));
}

static long send_to_self(int signal, siginfo_t *info) {
    return CALL(rt_tgsigqueueinfo, CALL(getpid, 0), CALL(gettid, 0), signal, info);
}

void deliver_sent_sigsys(siginfo_t *info, struct ucontext *context) {
    struct action action = *sigsys_action(false);
    if (action.handler == DEFAULT_HANDLER) {
        CALL(rt_sigaction, SIGSYS, &action, 0, sizeof action.mask);
        send_to_self(SIGSYS, info);
    } else if (action.handler != IGNORING_HANDLER) {
        if (action.flags & SA_RESETHAND) *sigsys_action(true) = (struct action){0};
        change_mask(SIG_BLOCK, action.mask & ~BIT(SIGSYS));
        /* The last argument clears the cookie. */
        ((void (*)(int, void *, void *, long, long, long))action.handler)(SIGSYS, info, context, 0, 0, 0);
        MASK(context) &= ~BIT(SIGSYS);
    }
}

static unsigned long held_back;

unsigned long signals_held_back(void) { return __atomic_load_n(&held_back, __ATOMIC_RELAXED); }

void hold_signals(void) {
    block_signals();
    __atomic_fetch_add(&held_back, 1, __ATOMIC_RELAXED);
}

/* A signal that finds the starter waiting on the program's behalf is sent again, to arrive once the
 * program is back at its own call. Thread cancellation and garbage collectors look at where it was. */
static bool hold_back(int signal, siginfo_t *info, struct ucontext *context) {
    bool is_before_call = PC(context) == (uintptr_t)raw_wait_call;
    if (!is_before_call && PC(context) != (uintptr_t)raw_wait_return) return false;
    if (handlers[signal].flags & SA_RESETHAND) return false;
    if (handlers[signal].flags & SA_NODEFER) change_mask(SIG_BLOCK, BIT(signal));
    if (send_to_self(signal, info) < 0) return false;
    MASK(context) |= BIT(signal);
    __atomic_fetch_add(&held_back, 1, __ATOMIC_RELAXED);
    if (is_before_call) {
        PC(context) = (uintptr_t)raw_wait_return;
        RESULT(context) = RESTART;
    }
    return true;
}

static void do_nothing(void) {}

/* Called by raw_signal_entry. */
uintptr_t handler_for(int signal, siginfo_t *info, struct ucontext *context) {
    change_mask(SIG_UNBLOCK, BIT(SIGSYS));
    return hold_back(signal, info, context) ? (uintptr_t)do_nothing : handlers[signal].handler;
}

/* A handler may have blocked SIGSYS in its own frame, as qemu's does. The call is then made again with
 * the cookie, in a register that it is about to overwrite. */
long serve_sigreturn(struct ucontext *context) {
    MASK((struct ucontext *)(SP(context) + CONTEXT_OFFSET)) &= ~BIT(SIGSYS);
    SIXTH_ARGUMENT(context) = OWN;
    return RESTART;
}

static long exchange_action(int signal, struct action *new, struct action *old) {
    if (signal == SIGSYS) {
        *old = *sigsys_action(false);
        if (new) *sigsys_action(true) = *new;
        return 0;
    }
    if (signal < 1 || signal > SIGNALS) return -EINVAL;
    __auto_type before = handlers[signal];
    if (new && new->handler > IGNORING_HANDLER) {
        handlers[signal].handler = new->handler;
        handlers[signal].flags = new->flags;
        new->handler = (uintptr_t)raw_signal_entry;
        new->flags |= SA_SIGINFO;
    }
    long result = CALL(rt_sigaction, signal, new, old, sizeof old->mask);
    if (result < 0) return result;
    bool was_reset = old->handler == DEFAULT_HANDLER && (old->flags & before.flags & SA_RESETHAND);
    if (old->handler == (uintptr_t)raw_signal_entry || was_reset) {
        old->flags = (old->flags & ~SA_SIGINFO) | (before.flags & SA_SIGINFO);
        if (!was_reset) old->handler = before.handler;
    }
    return 0;
}

long serve_sigaction(const long *arg) {
    struct action new, old;
    if (arg[3] != sizeof new.mask) return -EINVAL;
    if (arg[1] && copy_in(&new, arg[1], sizeof new) < 0) return -EFAULT;
    long result = exchange_action(arg[0], arg[1] ? &new : NULL, &old);
    return result < 0 || !arg[2] ? result : copy_out(arg[2], &old, sizeof old);
}

/* The mask that counts is the one in the signal frame, which the return from the trap installs. */
long serve_sigprocmask(const struct call *call) {
    const long *arg = call->arg;
    uint64_t old = MASK(call->context);
    uint64_t given;
    if (arg[3] != sizeof given) return -EINVAL;
    if (copy_in(&given, arg[1], sizeof given) < 0) return -EFAULT;
    given &= ~BIT(SIGSYS);
    switch ((int)arg[0]) {
    case SIG_BLOCK: MASK(call->context) = old | given; break;
    case SIG_SETMASK: MASK(call->context) = given; break;
    case SIG_UNBLOCK: MASK(call->context) = old & ~given; break;
    default: return -EINVAL;
    }
    return arg[2] ? copy_out(arg[2], &old, sizeof old) : 0;
}
