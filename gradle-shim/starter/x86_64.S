/* What C cannot say, for x86_64. The headers describe each routine. */
#include <asm/unistd.h>

#include "cookie.h"

#define ROUTINE(name) .globl name; .hidden name; name:

    .text
ROUTINE(_start)
    mov %rsp, %rdi
    and $-16, %rsp
    call start

ROUTINE(raw_call)
    mov %rcx, %r10
1:  mov 8(%rsp), %rax
    syscall
    cmp $-4, %rax
    je 2f
    ret
2:  cmpq $__NR_close, 8(%rsp)
    jne 1b
    ret

ROUTINE(raw_wait_once)
    mov %rcx, %r10
    mov 8(%rsp), %rax
    mov 16(%rsp), %rcx
ROUTINE(raw_wait_check)
    cmp holds(%rip), %rcx
    jne raw_wait_again
    syscall
ROUTINE(raw_wait_return)
    ret
ROUTINE(raw_wait_again)
    mov $-513, %rax
    ret

ROUTINE(raw_copy)
ROUTINE(raw_copy_start)
1:  sub $8, %rdx
    jb 2f
    mov (%rsi), %rax
    mov %rax, (%rdi)
    add $8, %rsi
    add $8, %rdi
    jmp 1b
2:  add $8, %rdx
    jz 4f
3:  movzbl -1(%rsi,%rdx), %eax
    mov %al, -1(%rdi,%rdx)
    dec %rdx
    jnz 3b
4:  xor %eax, %eax
    ret
ROUTINE(raw_copy_failed)
    mov $-14, %rax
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
    mov %rdi, %rsp
    movabs $(COOKIE << 32), %r9
    mov $__NR_rt_sigreturn, %eax
    syscall

/* The mask that the kernel chose for the handler goes into the frame's unused uc_link. */
ROUTINE(raw_signal_entry)
    xor %edi, %edi
    lea every_signal(%rip), %rsi
    lea 16(%rsp), %rdx
    mov $8, %r10d
    movabs $(COOKIE << 32), %r9
    mov $__NR_rt_sigprocmask, %eax
    syscall
ROUTINE(raw_signal_blocked)
    mov %rsp, %rdi
    mov (%rsp), %rsi
    mov 16(%rsp), %rdx
    push %rdi
    call on_signal

/* Leaves without sigreturn, which is a quarter of a trap's cost. rcx holds the context throughout. The offsets are
 * those of its registers, and of the kernel's note in the saved FPU state. */
ROUTINE(raw_trap_entry)
    mov %rsp, %rdi
    mov (%rsp), %rsi
    push %rdi
    call on_trap
    lea 16(%rsp), %rcx
ROUTINE(raw_trap_exit)
    cmpl $0, holds(%rip)
    jne raw_trap_finish
    mov 224(%rcx), %rsi
    cmpl $0x46505853, 464(%rsi)
    jne raw_trap_finish
    mov 472(%rsi), %eax
    mov 476(%rsi), %edx
    xrstor64 (%rsi)
    pushq 176(%rcx)
    popfq
    mov 40(%rcx), %r8
    mov 48(%rcx), %r9
    mov 56(%rcx), %r10
    mov 72(%rcx), %r12
    mov 80(%rcx), %r13
    mov 88(%rcx), %r14
    mov 96(%rcx), %r15
    mov 104(%rcx), %rdi
    mov 112(%rcx), %rsi
    mov 120(%rcx), %rbp
    mov 128(%rcx), %rbx
    mov 136(%rcx), %rdx
    mov 144(%rcx), %rax
    /* Any system call overwrites rcx and r11. */
    mov 168(%rcx), %r11
    mov 160(%rcx), %rsp
ROUTINE(raw_trap_jump)
    jmp *%r11
ROUTINE(raw_trap_finish)
    mov %rcx, %rdi
    lea -16(%rcx), %rsp
    cld
    call finish_call

/* Saves a struct site_frame below the red zone. rcx is where to go on. */
ROUTINE(raw_site_entry)
    lea -128(%rsp), %rsp
    pushfq
    push %rcx
    push %rax
    push %r9
    push %r8
    push %r10
    push %rdx
    push %rsi
    push %rdi
    mov %rsp, %rdi
    push %rbx
    mov %rsp, %rbx
    and $-16, %rsp
    cld
    call on_site
    mov %rbx, %rsp
    pop %rbx
/* rsp stays at the frame throughout, so the flags come back without popf. */
ROUTINE(raw_site_exit)
    cmpl $0, holds(%rip)
    jne raw_site_finish
    btl $10, 64(%rsp) /* Only sigreturn can set the direction flag again. */
    jc raw_site_finish
    btl $11, 64(%rsp)
    setc %al
    add $0x7f, %al
    mov 64(%rsp), %ah
    sahf
    mov 0(%rsp), %rdi
    mov 8(%rsp), %rsi
    mov 16(%rsp), %rdx
    mov 24(%rsp), %r10
    mov 32(%rsp), %r8
    mov 40(%rsp), %r9
    mov 48(%rsp), %rax
    mov 56(%rsp), %rcx
    mov 64(%rsp), %r11
    lea 200(%rsp), %rsp
ROUTINE(raw_site_jump)
    jmp *%rcx
/* A held signal needs a frame of the kernel's, which any trapped call gives. */
ROUTINE(raw_site_finish)
    xor %r9d, %r9d
    mov $__NR_rt_sigreturn, %eax
    syscall
ROUTINE(raw_site_trapped)
    ud2

ROUTINE(raw_serve_on)
    push %rbx
    mov %rsp, %rbx
    mov %rsi, %rsp
    call serve
    mov %rbx, %rsp
    pop %rbx
    ret

/* These run as a part of the program, so no signal is held in them. */
ROUTINE(raw_outside)
ROUTINE(raw_restorer)
    mov $__NR_rt_sigreturn, %rax
    syscall

/* The trapped call delivers what was held meanwhile. */
ROUTINE(raw_linked_entry)
    push %rdx
    push %rdx
    call reveal_variables
    mov %rax, %r8
    xor %edi, %edi
    xor %esi, %esi
    xor %r9d, %r9d
    mov $__NR_sigaltstack, %eax
    syscall
    pop %rdx
    pop %rdx
    jmp *%r8
ROUTINE(raw_outside_end)

    .section .rodata
every_signal:
    .quad -1
