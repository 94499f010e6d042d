/* The instructions of a rewritten site and of its slot, for each processor. */
#include "rewrite.h"
#include "starter.h"

/* A slot first writes 448 bytes down the stack, which is more than it takes. An overflow so faults in the slot,
 * and reaches the program's handler as the site's. */

#ifdef __x86_64__

/* `syscall` is too short for a jump, so one of the moves before it becomes the jump, and the slot repeats the
 * moves from there on. They stay in the site too, for whatever jumps among them. */
#define LONGEST_RUN 32
#define RED_ZONE 128

/* The size of a mov, lea or xor that works at any address. 0 for any other instruction. */
static size_t move_size(const uint8_t *code) {
    size_t prefix = code[0] >> 4 == 4;
    uint8_t opcode = code[prefix], mode = code[prefix + 1] >> 6, base = code[prefix + 1] & 7;
    if (opcode >> 3 == 0xb8 >> 3) return prefix + (prefix && (code[0] & 8) ? 9 : 5);
    if (opcode != 0x89 && opcode != 0x8b && opcode != 0x8d && opcode != 0x63 && opcode != 0x31) return 0;
    if (mode == 3) return prefix + 2;
    bool has_index = base == 4;
    if (mode == 0 && (has_index ? code[prefix + 2] & 7 : base) == 5) return 0;
    return prefix + 2 + has_index + (mode == 1 ? 1 : mode == 2 ? 4 : 0);
}

/* Code cannot be decoded backwards, so only two unmistakable instructions are taken for a start. */
static bool is_start(const uint8_t *code, uint32_t number) {
    /* A move between a register and the stack, as in the stubs of cancellation. */
    if ((code[0] & ~4) == 0x48 && (code[1] & ~2) == 0x89 && (code[2] & 0xc7) == 0x44 && code[3] == 0x24) return true;
    /* A move of this call's number, unless it may be the tail of another register's, or of one to memory. */
    uint32_t operand;
    memcpy(&operand, code + 1, sizeof operand);
    bool may_be_tail = code[-1] == 0x41 || code[-1] == 0x48 || code[-1] == 0x49 || code[-2] == 0xc7 || code[-3] == 0xc7;
    return code[0] >> 3 == 0xb8 >> 3 && operand == number && !may_be_tail;
}

uintptr_t find_site_start(uintptr_t end, long number) {
    uint8_t code[3 + LONGEST_RUN + CALL_INSTRUCTION_SIZE], *call = code + 3 + LONGEST_RUN;
    if (copy_in(code, end - sizeof code, sizeof code) < 0 || call[0] != 0x0f || call[1] != 0x05) return 0;
    for (size_t run = BRANCH_SIZE; run <= LONGEST_RUN; run++) {
        const uint8_t *at = call - run;
        if (!is_start(at, number)) continue;
        for (size_t size; at < call - 1 && (size = move_size(at));) at += size;
        if (at == call) return end - CALL_INSTRUCTION_SIZE - run;
    }
    return 0;
}

static uint8_t *emit(uint8_t *to, const char *opcode, uintptr_t operand, size_t operand_size) {
    to = (uint8_t *)memcpy(to, opcode, length(opcode)) + length(opcode);
    return (uint8_t *)memcpy(to, &operand, operand_size) + operand_size;
}

/* Any system call overwrites rcx and r11. */
void write_slot(const struct site *site, uint8_t slot[SLOT_SIZE]) {
    size_t run = site->end - CALL_INSTRUCTION_SIZE - site->start;
    memcpy(slot, (const void *)site->start, run);
    uint8_t *at = emit(slot + run, "\x4c\x89\x9c\x24", -448, 4); /* mov %r11, -448(%rsp) */
    at = emit(at, "\x48\xb9", site->end, 8);                     /* movabs $end, %rcx */
    at = emit(at, "\x49\xbb", (uintptr_t)raw_site_entry, 8);     /* movabs $entry, %r11 */
    emit(at, "\x41\xff\xe3", 0, 0);                              /* jmp *%r11 */
}

uint64_t branch_to_slot(const struct site *site) {
    return 0xe9 | (uint64_t)(uint32_t)(site->slot - site->start - BRANCH_SIZE) << 8;
}

void leave_slot(const struct site *site, struct ucontext *context) {
    uintptr_t pc = site->start + (PC(context) - site->slot), call = site->end - CALL_INSTRUCTION_SIZE;
    PC(context) = pc < call ? pc : call;
}

void finish_site_jump(struct ucontext *context) {
    if (PC(context) == (uintptr_t)raw_site_jump) PC(context) = context->uc_mcontext.rcx;
}

static void restore(struct sigcontext *to, const struct site_frame *frame) {
    const long *r = frame->registers;
    to->rdi = r[0], to->rsi = r[1], to->rdx = r[2], to->r10 = r[3], to->r8 = r[4], to->r9 = r[5], to->rax = r[6];
    to->eflags = to->r11 = frame->flags;
    to->rcx = frame->resume;
    to->rsp += RED_ZONE;
}

#else

#define SUPERVISOR_CALL 0xd4000001
/* The slot's instructions. No register is free, so two go on the stack, clear of what Go keeps below it. */
enum { TRY_STACK, SAVE, LOAD_ENTRY, ENTER, RESTORE, GO_BACK, RESTORE_FOR_CALL, REAL_CALL, GO_BACK_FROM_CALL, ENTRY_ADDRESS };
#define SAVED_SIZE 32
#define CONDITION_FLAGS 0xf0000000ul

uintptr_t find_site_start(uintptr_t end, long number) {
    (void)number;
    uint32_t instruction;
    return copy_in(&instruction, end - 4, 4) == 0 && instruction == SUPERVISOR_CALL ? end - 4 : 0;
}

static uint32_t branch_between(uintptr_t from, uintptr_t to) { return 0x14000000 | ((to - from) >> 2 & 0x3ffffff); }

void write_slot(const struct site *site, uint8_t slot[SLOT_SIZE]) {
    uint32_t code[] = {
        [TRY_STACK] = 0xa9247fff,        /* stp xzr, xzr, [sp, -448] */
        [SAVE] = 0xa9be7bf0,             /* stp x16, x30, [sp, -32]! */
        [LOAD_ENTRY] = 0x580000f0,       /* ldr x16, ENTRY_ADDRESS */
        [ENTER] = 0xd63f0200,            /* blr x16 */
        [RESTORE] = 0xa8c27bf0,          /* ldp x16, x30, [sp], 32 */
        [GO_BACK] = branch_between(site->slot + 4 * GO_BACK, site->end),
        [RESTORE_FOR_CALL] = 0xa8c27bf0,
        [REAL_CALL] = SUPERVISOR_CALL,
        [GO_BACK_FROM_CALL] = branch_between(site->slot + 4 * GO_BACK_FROM_CALL, site->end),
        [ENTRY_ADDRESS] = (uintptr_t)raw_site_entry, (uintptr_t)raw_site_entry >> 32,
    };
    memcpy(slot, code, sizeof code);
}

uint64_t branch_to_slot(const struct site *site) { return branch_between(site->start, site->slot); }

void leave_slot(const struct site *site, struct ucontext *context) {
    size_t at = (PC(context) - site->slot) / 4;
    if (at == LOAD_ENTRY || at == ENTER || at == RESTORE || at == RESTORE_FOR_CALL) {
        const uintptr_t *saved = (const uintptr_t *)SP(context);
        context->uc_mcontext.regs[16] = saved[0];
        context->uc_mcontext.regs[30] = saved[1];
        SP(context) += SAVED_SIZE;
    }
    PC(context) = at == RESTORE || at == GO_BACK || at == GO_BACK_FROM_CALL ? site->end : site->start;
}

void finish_site_jump(struct ucontext *context) {
    if (PC(context) == (uintptr_t)raw_site_jump) PC(context) = context->uc_mcontext.regs[30];
}

static void restore(struct sigcontext *to, const struct site_frame *frame) {
    memcpy(to->regs, frame->registers, sizeof frame->registers);
    to->pstate = (to->pstate & ~CONDITION_FLAGS) | frame->flags;
}

#endif

bool take_site_registers(struct ucontext *context) {
    if (PC(context) != (uintptr_t)raw_site_trapped) return false;
    const struct site_frame *frame = (const struct site_frame *)SP(context);
    restore(&context->uc_mcontext, frame);
    PC(context) = frame->resume;
    SP(context) += sizeof *frame;
    return true;
}
