/* The kernel's interface. There is no libc here: every call returns a negative errno on failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <asm/errno.h>
#include <asm/sigcontext.h>
#include <asm/siginfo.h>
#include <asm/signal.h>
#include <asm/stat.h>
#include <asm/ucontext.h>
#include <asm/unistd.h>
#include <linux/fcntl.h>
#include <linux/limits.h>
#include <linux/mman.h>
#include <linux/stat.h>

#include "cookie.h"

/* Hidden symbols are reached without relocations, which nothing would apply. */
#pragma GCC visibility push(hidden)

#define OWN ((long)COOKIE << 32)

/* Repeats any call but close after EINTR: the signal is held by then, and the program's call goes on. */
long raw_call(long a, long b, long c, long d, long e, long f, long number);
/* For a call that may block, or that must not follow a signal's arrival. It gives RESTART if one is held. */
long raw_wait(long a, long b, long c, long d, long e, long f, long number);
_Noreturn void raw_enter(uintptr_t *stack, uintptr_t entry);

#define WITH_COOKIE(raw, number, a, b, c, d, e, ...) \
    raw((long)(a), (long)(b), (long)(c), (long)(d), (long)(e), OWN, number)
#define CALL_NUMBER(number, ...) WITH_COOKIE(raw_call, number, __VA_ARGS__, 0, 0, 0, 0, 0)
#define CALL(name, ...) CALL_NUMBER(__NR_##name, __VA_ARGS__)
#define WAIT(name, ...) WITH_COOKIE(raw_wait, __NR_##name, __VA_ARGS__, 0, 0, 0, 0, 0)

/* A result that has the program make its call again, after a signal handler has run. */
#define RESTART (-512)

#define COUNT(array) (sizeof(array) / sizeof *(array))
/* For a large static table: see layout.ld. */
#define LARGE __attribute__((section(".bss.LARGE")))
/* Keeps a large buffer out of the frame of every other call. */
#define NOINLINE __attribute__((noinline))
/* Compiled for size, and kept out of the frame of every other call. */
#define RARE __attribute__((noinline, minsize))

static inline long map_memory(uintptr_t at, size_t size, int access, int flags, long fd, long from) {
    return raw_call(at, size, access, flags, fd, from, __NR_mmap);
}

/* Address space that costs memory only where it is touched. */
static inline long reserve_memory(uintptr_t at, size_t size, int access) {
    return map_memory(at, size, access, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

#define AF_NETLINK 16

/* A call of the program's. */
struct call {
    long number;
    long arg[6];
    /* NULL if it came from a rewritten site, with no signal. */
    struct ucontext *context;
};

#if defined(__x86_64__)
#define ELF_MACHINE EM_X86_64
#define OWN_ARCH AUDIT_ARCH_X86_64
#define TRIPLET "x86_64-linux-gnu"
#define CALL_INSTRUCTION_SIZE 2
#define ARGUMENTS(r) {(r).rdi, (r).rsi, (r).rdx, (r).r10, (r).r8, (r).r9}
#define SIXTH_ARGUMENT(context) (context)->uc_mcontext.r9
/* Where a signal frame has its context, from the stack pointer at sigreturn. */
#define CONTEXT_OFFSET 0
#define RESULT(context) (context)->uc_mcontext.rax
#define PC(context) (context)->uc_mcontext.rip
#define SP(context) (context)->uc_mcontext.rsp
#elif defined(__aarch64__)
#define ELF_MACHINE EM_AARCH64
#define OWN_ARCH AUDIT_ARCH_AARCH64
#define TRIPLET "aarch64-linux-gnu"
#define CALL_INSTRUCTION_SIZE 4
#define ARGUMENTS(r) {(r).regs[0], (r).regs[1], (r).regs[2], (r).regs[3], (r).regs[4], (r).regs[5]}
#define SIXTH_ARGUMENT(context) (context)->uc_mcontext.regs[5]
#define CONTEXT_OFFSET sizeof(siginfo_t)
#define RESULT(context) (context)->uc_mcontext.regs[0]
#define PC(context) (context)->uc_mcontext.pc
#define SP(context) (context)->uc_mcontext.sp
#endif
#define MASK(context) (*(uint64_t *)&(context)->uc_sigmask)
