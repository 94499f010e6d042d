/* What C cannot say, for arm64. The headers describe each routine. */
#include <asm/unistd.h>

#include "cookie.h"

#define ROUTINE(name) .globl name; .hidden name; name:
#define SET_COOKIE movz x5, COOKIE >> 16, lsl 48; movk x5, COOKIE & 0xffff, lsl 32

    .text
ROUTINE(_start)
    mov x0, sp
    bl start

ROUTINE(raw_call)
    mov x8, x6
    mov x9, x0
1:  mov x0, x9
    svc 0
    cmp x8, __NR_close
    ccmn x0, 4, 0, ne
    b.eq 1b
    ret

ROUTINE(raw_wait_once)
    mov x8, x6
    adrp x9, holds
ROUTINE(raw_wait_check)
    ldr x10, [x9, :lo12:holds]
    cmp x10, x7
    b.ne raw_wait_again
    svc 0
ROUTINE(raw_wait_return)
    ret
ROUTINE(raw_wait_again)
    mov x0, -513
    ret

ROUTINE(raw_copy)
ROUTINE(raw_copy_start)
1:  cmp x2, 8
    b.lo 2f
    ldr x3, [x1], 8
    str x3, [x0], 8
    sub x2, x2, 8
    b 1b
2:  cbz x2, 3f
    sub x2, x2, 1
    ldrb w3, [x1, x2]
    strb w3, [x0, x2]
    b 2b
3:  mov x0, 0
    ret
ROUTINE(raw_copy_failed)
    mov x0, -14
    ret

ROUTINE(raw_exit_thread)
    mov x5, x2
    stlr xzr, [x1]
    mov x8, __NR_exit
    svc 0

/* A stale cookie in x5 would let the program's next call pass the filter. */
ROUTINE(raw_enter)
    mov sp, x0
    mov x16, x1
    mov x0, 0
    mov x5, 0
    mov x29, 0
    mov x30, 0
    br x16

ROUTINE(raw_signal_return)
    sub sp, x0, 128
    SET_COOKIE
    mov x8, __NR_rt_sigreturn
    svc 0

/* The mask that the kernel chose for the handler goes into the frame's unused uc_link. x30 has the handler's word. */
ROUTINE(raw_signal_entry)
    mov x0, 0
    adrp x1, every_signal
    add x1, x1, :lo12:every_signal
    add x2, sp, 136
    mov x3, 8
    SET_COOKIE
    mov x8, __NR_rt_sigprocmask
    svc 0
ROUTINE(raw_signal_blocked)
    mov x0, sp
    mov x1, x30
    ldr x2, [sp, 136]
    bl on_signal

/* No register is free to jump through, so a trap leaves by sigreturn. */
ROUTINE(raw_trap_entry)
    mov x0, sp
    mov x1, x30
    bl on_trap
ROUTINE(raw_trap_exit)
    adrp x0, holds
    ldr w0, [x0, :lo12:holds]
    cbnz w0, raw_trap_finish
    SET_COOKIE
    mov x8, __NR_rt_sigreturn
    svc 0
ROUTINE(raw_trap_jump)
ROUTINE(raw_trap_finish)
    add x0, sp, 128
    bl finish_call

/* Saves a struct site_frame. x30 is where to go on. */
ROUTINE(raw_site_entry)
    sub sp, sp, 160
    stp x0, x1, [sp, 0]
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    stp x8, x9, [sp, 64]
    stp x10, x11, [sp, 80]
    stp x12, x13, [sp, 96]
    stp x14, x15, [sp, 112]
    stp x16, x17, [sp, 128]
    mrs x0, nzcv
    stp x30, x0, [sp, 144]
    mov x0, sp
    bl on_site
/* sp stays at the frame throughout. */
ROUTINE(raw_site_exit)
    adrp x0, holds
    ldr w0, [x0, :lo12:holds]
    cbnz w0, raw_site_finish
    ldp x30, x0, [sp, 144]
    msr nzcv, x0
    ldp x0, x1, [sp, 0]
    ldp x2, x3, [sp, 16]
    ldp x4, x5, [sp, 32]
    ldp x6, x7, [sp, 48]
    ldp x8, x9, [sp, 64]
    ldp x10, x11, [sp, 80]
    ldp x12, x13, [sp, 96]
    ldp x14, x15, [sp, 112]
    ldp x16, x17, [sp, 128]
    add sp, sp, 160
ROUTINE(raw_site_jump)
    ret
/* A held signal needs a frame of the kernel's, which any trapped call gives. */
ROUTINE(raw_site_finish)
    mov x5, 0
    mov x8, __NR_rt_sigreturn
    svc 0
ROUTINE(raw_site_trapped)
    udf 0

ROUTINE(raw_serve_on)
    stp x19, x30, [sp, -16]!
    mov x19, sp
    mov sp, x1
    bl serve
    mov sp, x19
    ldp x19, x30, [sp], 16
    ret

/* These run as a part of the program, so no signal is held in them. */
ROUTINE(raw_outside)
    nop
/* Unwinders know a signal frame by these two instructions. */
ROUTINE(raw_restorer)
    mov x8, __NR_rt_sigreturn
    svc 0

/* The trapped call delivers what was held meanwhile. */
ROUTINE(raw_linked_entry)
    stp x0, x30, [sp, -16]!
    bl reveal_variables
    mov x16, x0
    mov x0, 0
    mov x1, 0
    mov x5, 0
    mov x8, __NR_sigaltstack
    svc 0
    ldp x0, x30, [sp], 16
    br x16
ROUTINE(raw_outside_end)

    .section .rodata
every_signal:
    .quad -1
