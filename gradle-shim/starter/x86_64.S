/* What C cannot say, for x86_64. system.h describes each routine. */
#include <asm/unistd.h>
#define ROUTINE(name) .globl name; .hidden name; name:

    .text
ROUTINE(_start)
    mov %rsp, %rdi
    and $-16, %rsp
    call start

ROUTINE(raw_call)
    mov %rcx, %r10
    mov 8(%rsp), %rax
    syscall
    ret

ROUTINE(raw_wait)
    mov %rcx, %r10
    mov 8(%rsp), %rax
ROUTINE(raw_wait_call)
    syscall
ROUTINE(raw_wait_return)
    ret

ROUTINE(raw_set_stack)
    mov %rsi, %r9
    xor %esi, %esi
    mov %rsp, %rdx
    xor %esp, %esp
    mov $__NR_sigaltstack, %eax
    syscall
    mov %rdx, %rsp
    ret

ROUTINE(raw_exit_thread)
    mov %rdx, %r9
    movq $0, (%rsi)
    mov $__NR_exit, %eax
    syscall

/* A stale cookie in r9 would let the program's next call pass the filter. */
ROUTINE(raw_enter)
    mov %rdi, %rsp
    xor %edx, %edx
    xor %ebp, %ebp
    xor %r9d, %r9d
    jmp *%rsi

ROUTINE(raw_signal_return)
    mov $__NR_rt_sigreturn, %rax
    syscall

/* Jumps to the program's handler, so that an unwinder sees only the kernel's frame above it. */
ROUTINE(raw_signal_entry)
    push %rdi
    push %rsi
    push %rdx
    call handler_for
    pop %rdx
    pop %rsi
    pop %rdi
    mov %rax, %r11
    xor %eax, %eax
    xor %r9d, %r9d
    jmp *%r11
