/* Traps, signals and threads. */
#pragma once

#include "system.h"

#define LAST_SIGNAL 64
#define BIT(signal) (1ul << ((signal) - 1))
/* The starter lives on these, so they always have its handler and are never really blocked. */
#define OWN_SIGNALS (BIT(SIGSYS) | BIT(SIGSEGV) | BIT(SIGBUS))

/* A program's handler, with its flags in the top byte. The kernel keeps it in the place of the restorer, which
 * the starter does not need. So each process has its own, a vfork child too, and a signal brings it along. */
typedef uintptr_t handler_word;
#define HANDLER(word) ((word) << 8 >> 8)
#define DEFAULT_HANDLER 0
#define IGNORING_HANDLER 1
#define IS_WORD (1ul << 56)
#define WANTS_STACK (1ul << 57)
#define WANTS_INFO (1ul << 58)
#define WANTS_NO_DEFER (1ul << 59)
#define WANTS_RESET (1ul << 60)
#define HAS_RESTORER (1ul << 61)
/* SA_NODEFER, and the handler's mask lacks the signal too. */
#define STAYS_OPEN (1ul << 62)

/* What the kernel puts on a stack for a handler. */
struct frame {
#ifdef __x86_64__
    uintptr_t restorer;
    struct ucontext context;
    siginfo_t info;
#else
    siginfo_t info;
    struct ucontext context;
#endif
};

/* A signal that has arrived, and whose handler has yet to run. */
struct arrival {
    handler_word word;
    /* The mask that its handler runs with. */
    uint64_t mask;
    siginfo_t info;
};

/* It lies above the thread's signal stack, which is the starter's alone. */
struct thread {
    long process;
    /* The signal stack that the program asked for. */
    stack_t stack;
    /* Those of OWN_SIGNALS that the program has blocked. */
    uint64_t hidden;
    uintptr_t robust_list;
    /* While signals are held all are blocked, and `mask` is the program's. */
    bool is_holding;
    uint64_t mask;
    size_t arrived;
    /* Each signal blocks itself as it arrives, so none comes twice. */
    struct arrival arrivals[LAST_SIGNAL];
};

/* dispatch.c */
long serve(const struct call *call);
/* Serves `call` as this other call. */
#define AS(name, ...) serve(&(struct call){__NR_##name, {__VA_ARGS__}, call->context})

/* signals.c */
void install_trap_handler(const char **envp);
void block_signals(void);
void reset_signals(void);
long serve_sigaction(const long *arg);
long serve_sigprocmask(const struct call *call);
long serve_sigreturn(const struct call *call);
/* Moves the mask's part of OWN_SIGNALS into the thread. */
void hide_signals(struct thread *thread, uint64_t *mask);
/* Where the signal's handler returns to. */
uintptr_t restorer_of(const struct arrival *arrival);
/* What the program wants blocked in its handler for SIGSYS. */
extern uint64_t sigsys_mask;
/* For one of OWN_SIGNALS, which the kernel cannot be left to reset. */
void reset_handler(int signal);
void send_to_self(const siginfo_t *info);
/* Has the signal end the process, once it is unblocked. */
void die_of(const siginfo_t *info);

/* delivery.c */
/* Wants every signal blocked. `mask` is the one that the handler is to run with. */
_Noreturn void on_signal(struct frame *frame, handler_word word, uint64_t mask);
/* Leaves a trap or a rewritten site by way of the handlers of the signals that were held. */
_Noreturn void finish_call(struct ucontext *context);

/* frames.c */
/* Does what the kernel does for a signal: saves the context on the right stack, and makes it enter the handler. */
void push_frame(struct thread *thread, struct ucontext *context, const struct arrival *arrival);
/* finish_call, for a context that lies where the next frame will. */
_Noreturn void finish_from_copy(const struct ucontext *context);

/* threads.c */
void adopt_first_thread(void);
/* Gives the calling thread a signal stack, unless `stack`, which the kernel reported, is one already. */
struct area *adopt_thread(stack_t *stack);
struct thread *thread_of(const struct call *call);
/* The thread that the context is of. The context gets that thread's own signal stack. */
struct thread *thread_in(struct ucontext *context);
bool is_on_signal_stack(const struct thread *thread, uintptr_t sp);
long set_signal_stack(struct thread *thread, stack_t wanted, uintptr_t sp);
long serve_sigaltstack(const struct call *call);
long exit_thread(const struct call *call);

/* robust.c */
long set_robust_list(const struct call *call);
long get_robust_list(const struct call *call);
void release_robust_mutexes(const struct thread *thread);

/* own_filter.c */
extern bool has_own_filter;
/* For seccomp and prctl. */
long add_own_filter(const struct call *call);
/* Whether a filter of the program's made this trap. If so, gives it the data that the program chose. */
bool is_programs_trap(siginfo_t *info);

/* The assembly. Each pair of labels bounds instructions that a signal cannot simply return to. */
extern const char raw_trap_entry[], raw_signal_entry[], raw_signal_blocked[], raw_restorer[];
extern const char raw_wait_check[], raw_wait_return[], raw_wait_again[], raw_copy_start[], raw_copy_failed[];
extern const char raw_trap_exit[], raw_trap_jump[], raw_trap_finish[], raw_outside[], raw_outside_end[];
/* Gives WAIT_AGAIN, and makes no call, unless `holds` is still `seen`. */
long raw_wait_once(long a, long b, long c, long d, long e, long f, long number, uint64_t seen);
#define WAIT_AGAIN (-513)
/* A fault in it gives EFAULT. */
long raw_copy(void *to, const void *from, size_t size);
_Noreturn void raw_signal_return(struct ucontext *context);
/* Clears *owner and ends the thread, without touching the stack in between. */
_Noreturn void raw_exit_thread(long status, uint64_t *owner, long cookie);
