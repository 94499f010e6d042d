/* The program's handlers and masks. The kernel has the starter's entry in each handler's place. */
#include "rewrite.h"
#include "starter.h"

/* As rt_sigaction takes it. */
struct action {
    uintptr_t handler;
    unsigned long flags;
    uintptr_t restorer;
    uint64_t mask;
};

/* A vfork child shares these, but has the same libc, and so the same restorer. */
static uintptr_t restorers[LAST_SIGNAL + 1];
uint64_t sigsys_mask;
static unsigned long sigsys_flags;

/* The flags that travel in a handler's word. */
static const struct { unsigned flag; handler_word bit; } CARRIED[] = {
    {SA_ONSTACK, WANTS_STACK},   {SA_SIGINFO, WANTS_INFO},    {SA_NODEFER, WANTS_NO_DEFER},
    {SA_RESETHAND, WANTS_RESET}, {SA_RESTORER, HAS_RESTORER},
};

static long exchange_action(int signal, const struct action *new, struct action *old) {
    return CALL(rt_sigaction, signal, new, old, sizeof new->mask);
}

static struct action for_kernel(int signal, struct action action) {
    bool is_kept = BIT(signal) & OWN_SIGNALS;
    if (!is_kept && action.handler <= IGNORING_HANDLER) return action;
    handler_word word = HANDLER(action.handler) | IS_WORD;
    for (size_t i = 0; i < COUNT(CARRIED); i++) word |= action.flags & CARRIED[i].flag ? CARRIED[i].bit : 0;
    if ((word & WANTS_NO_DEFER) && !(action.mask & BIT(signal))) word |= STAYS_OPEN;
    unsigned long own = SA_SIGINFO | SA_ONSTACK | SA_RESTORER;
    /* A trap may come inside a trap, and a wait in one must be open to signals. */
    if (signal == SIGSYS) return (struct action){(uintptr_t)raw_trap_entry, own | SA_NODEFER | SA_RESTART, word, 0};
    unsigned long flags = action.flags & ~(SA_NODEFER | (is_kept ? SA_RESETHAND : 0));
    return (struct action){(uintptr_t)raw_signal_entry, flags | own, word, action.mask};
}

static struct action for_program(int signal, struct action action) {
    handler_word word = action.restorer;
    if (!(word & IS_WORD) || word >> 63) return action;
    if (signal == SIGSYS) action = (struct action){action.handler, sigsys_flags, word, sigsys_mask};
    for (size_t i = 0; i < COUNT(CARRIED); i++) {
        action.flags = (action.flags & ~(unsigned long)CARRIED[i].flag) | (word & CARRIED[i].bit ? CARRIED[i].flag : 0);
    }
    /* SA_RESETHAND leaves all but the handler. */
    if (action.handler != DEFAULT_HANDLER) action.handler = HANDLER(word);
    action.restorer = word & HAS_RESTORER ? restorers[signal] : 0;
    return action;
}

long serve_sigaction(const long *arg) {
    int signal = arg[0];
    struct action new, real, old;
    if (arg[3] != sizeof new.mask) return -EINVAL;
    if (arg[1] && copy_in(&new, arg[1], sizeof new) < 0) return -EFAULT;
    if (signal < 1 || signal > LAST_SIGNAL) return -EINVAL;
    if (arg[1]) real = for_kernel(signal, new);
    if (arg[1] && (real.restorer & IS_WORD) && (new.flags & SA_RESTORER)) restorers[signal] = new.restorer;
    long result = exchange_action(signal, arg[1] ? &real : NULL, &old);
    if (result < 0) return result;
    old = for_program(signal, old);
    if (arg[1] && signal == SIGSYS) {
        sigsys_flags = new.flags;
        sigsys_mask = new.mask & ~(BIT(SIGKILL) | BIT(SIGSTOP));
    }
    return arg[2] ? copy_out(arg[2], &old, sizeof old) : 0;
}

uintptr_t restorer_of(const struct arrival *arrival) {
    return arrival->word & HAS_RESTORER ? restorers[arrival->info.si_signo] : (uintptr_t)raw_restorer;
}

void reset_handler(int signal) {
    struct action action;
    exchange_action(signal, NULL, &action);
    action.restorer -= HANDLER(action.restorer);
    exchange_action(signal, &action, NULL);
}

void send_to_self(const siginfo_t *info) { CALL(rt_tgsigqueueinfo, CALL(getpid, 0), CALL(gettid, 0), info->si_signo, info); }

void die_of(const siginfo_t *info) {
    exchange_action(info->si_signo, &(struct action){0}, NULL);
    send_to_self(info);
}

static void set_mask(uint64_t signals) { CALL(rt_sigprocmask, SIG_SETMASK, &signals, 0, sizeof signals); }

void block_signals(void) { set_mask(-1ul); }

/* An app blocks QUIT, USR1 and PIPE and ignores HUP. A program that inherited this would outlive its
 * pipe and its terminal. */
void reset_signals(void) {
    for (int signal = 1; signal <= LAST_SIGNAL; signal++) exchange_action(signal, &(struct action){0}, NULL);
    set_mask(0);
}

void install_trap_handler(const char **envp) {
    choose_rewriting(envp);
    adopt_first_thread();
    for (int signal = 1; signal <= SIGSYS; signal++) {
        if (!(BIT(signal) & OWN_SIGNALS)) continue;
        struct action action = for_kernel(signal, (struct action){0});
        exchange_action(signal, &action, NULL);
    }
}

/* Until a program blocks one of OWN_SIGNALS, no thread needs to be looked up for its mask. */
static bool may_hide;

static uint64_t changed(int how, uint64_t old, uint64_t given) {
    return how == SIG_BLOCK ? old | given : how == SIG_UNBLOCK ? old & ~given : given;
}

long serve_sigprocmask(const struct call *call) {
    const long *arg = call->arg;
    int how = arg[1] ? arg[0] : SIG_BLOCK;
    uint64_t given = 0, old;
    if (arg[3] != sizeof given) return -EINVAL;
    if (arg[1] && copy_in(&given, arg[1], sizeof given) < 0) return -EFAULT;
    uint64_t real = given & ~OWN_SIGNALS;
    long result = WAIT(rt_sigprocmask, how, &real, &old, sizeof real);
    if (result < 0) return result;
    if (call->context) MASK(call->context) = changed(how, old, real);
    if (given & OWN_SIGNALS) may_hide = true;
    if (may_hide) {
        struct thread *thread = thread_of(call);
        old |= thread->hidden;
        thread->hidden = changed(how, thread->hidden, given & OWN_SIGNALS);
    }
    return arg[2] ? copy_out(arg[2], &old, sizeof old) : 0;
}

void hide_signals(struct thread *thread, uint64_t *mask) {
    if ((thread->hidden = *mask & OWN_SIGNALS)) may_hide = true;
    *mask &= ~OWN_SIGNALS;
}

/* A signal that was held meanwhile arrives after the return, since unwinders cannot start from a restorer. */
long serve_sigreturn(const struct call *call) {
    struct ucontext *own = call->context, *saved = (struct ucontext *)(SP(own) + CONTEXT_OFFSET);
    block_signals();
    struct thread *thread = thread_of(call);
    hide_signals(thread, &MASK(saved));
    set_signal_stack(thread, saved->uc_stack, SP(saved));
    saved->uc_stack = own->uc_stack;
    if (!thread->arrived) raw_signal_return(saved);
    thread->mask = MASK(saved);
    finish_from_copy(saved);
}
