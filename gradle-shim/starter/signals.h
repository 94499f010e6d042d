/* Traps, signals and threads. */
#pragma once

#include "system.h"

/* dispatch.c */
/* Tells the calling thread from others. A vfork child counts as the thread that made it. */
const void *thread_of(const struct call *call);
long serve(const struct call *call);
/* Serves `call` as this other call. */
#define AS(name, ...) serve(&(struct call){__NR_##name, {__VA_ARGS__}, call->context})
void on_trap(int signal, siginfo_t *info, struct ucontext *context);

/* signals.c */
void install_trap_handler(const char **envp);
void block_signals(void);
/* Blocks them until the return from this trap. */
void hold_signals(void);
void reset_signals(void);
long serve_sigaction(const long *arg);
long serve_sigprocmask(const struct call *call);
long serve_sigreturn(struct ucontext *context);
/* How many signals have been blocked until the return from a trap, in any thread. */
unsigned long signals_held_back(void);
/* For a SIGSYS that some process sent. */
void deliver_sent_sigsys(siginfo_t *info, struct ucontext *context);

/* stacks.c */
/* Leaves *stack as it is if there is no memory. */
void give_stack(stack_t *stack);
long serve_sigaltstack(const struct call *call);
_Noreturn void exit_thread(long status);
