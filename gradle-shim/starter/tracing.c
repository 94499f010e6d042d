/* A tracer is shown its tracee's program, and not the starter: its own starter passes over the stops that a trap
 * or a start causes, as it waits. */
#include <linux/elf.h>
#include <linux/ptrace.h>
#include <linux/uio.h>
#include <linux/wait.h>

#include "starter.h"

/* The words of NT_PRSTATUS. Those before GENERAL are zero when a program starts. */
#ifdef __x86_64__
enum { GENERAL = 15, NUMBER_AT = 15, PC_AT = 16, SP_AT = 19, REGISTERS = 27 };
#else
enum { GENERAL = 31, NUMBER_AT = 8, PC_AT = 32, SP_AT = 31, REGISTERS = 34 };
#endif

/* A stop's code is the second byte of its status, and above. */
#define HIDDEN 0
#define CALL_STOP (SIGTRAP | 0x80)
#define EXEC_STOP (SIGTRAP | PTRACE_EVENT_EXEC << 8)

/* A thread that is not here was last continued, and is owed nothing. */
static struct tracee {
    int thread;
    /* How the tracer last resumed it. */
    int request;
    /* The stop that is shown once the new program is mapped, and its message. */
    int owed_exec;
    long former_thread;
    /* Whether the tracer has seen the entry of the call that is being served. */
    bool is_owed_exit;
    long number;
    /* Whether the next stop is the exit of the starter's sigreturn. */
    bool is_leaving;
} tracees[4096] LARGE;
static size_t used_tracees;

static struct tracee *find_tracee(int thread) {
    for (size_t i = 0; i < used_tracees && i < COUNT(tracees); i++) {
        if (__atomic_load_n(&tracees[i].thread, __ATOMIC_RELAXED) == thread) return &tracees[i];
    }
    return NULL;
}

/* NULL if there is no room. */
static struct tracee *add_tracee(int thread) {
    struct tracee *tracee = find_tracee(thread);
    while (!tracee) {
        int nobody = 0;
        if (!(tracee = find_tracee(nobody))) {
            if (__atomic_fetch_add(&used_tracees, 1, __ATOMIC_RELAXED) >= COUNT(tracees)) return NULL;
        } else if (__atomic_compare_exchange_n(&tracee->thread, &nobody, thread, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) {
            *tracee = (struct tracee){.thread = thread, .request = PTRACE_CONT};
        } else {
            tracee = NULL;
        }
    }
    return tracee;
}

static void forget_tracee(int thread) {
    struct tracee *tracee = find_tracee(thread);
    if (tracee) __atomic_store_n(&tracee->thread, 0, __ATOMIC_RELEASE);
}

RARE long serve_ptrace(const struct call *call) {
    const long *arg = call->arg;
    if (arg[0] == PTRACE_TRACEME) return ask_to_be_traced(call);
    long result = CALL(ptrace, arg[0], arg[1], arg[2], arg[3]);
    if (result < 0) return result;
    struct tracee *tracee = add_tracee(arg[1]);
    if (!tracee) return 0;
    if (arg[0] == PTRACE_GETEVENTMSG) {
        return tracee->former_thread && !tracee->owed_exec ? copy_out(arg[3], &tracee->former_thread, sizeof(long)) : 0;
    }
    if (!tracee->owed_exec) tracee->former_thread = 0;
    tracee->request = arg[0];
    if (arg[0] == PTRACE_CONT) tracee->is_owed_exit = tracee->is_leaving = false;
    if (arg[0] == PTRACE_DETACH || (arg[0] == PTRACE_CONT && !tracee->owed_exec)) forget_tracee(arg[1]);
    return 0;
}

/* A stop that is being looked at. */
struct stop {
    struct tracee *tracee;
    struct peer peer;
    siginfo_t info;
    uintptr_t registers[REGISTERS];
};

static long move_registers(struct stop *stop, int request) {
    struct iovec registers = {stop->registers, sizeof stop->registers};
    return CALL(ptrace, request, stop->peer.process, NT_PRSTATUS, &registers);
}

static uintptr_t peek(const struct stop *stop, const void *own) {
    uintptr_t word = 0;
    CALL(ptrace, PTRACE_PEEKDATA, stop->peer.process, peer_address(&stop->peer, own), &word);
    return word;
}

static bool stands_between(const struct stop *stop, const void *start, const void *end) {
    return stop->registers[PC_AT] >= peer_address(&stop->peer, start) && stop->registers[PC_AT] < peer_address(&stop->peer, end);
}

static bool is_in_starter(const struct stop *stop) {
    extern const char __ehdr_start[], _etext[];
    return stands_between(stop, __ehdr_start, _etext) && !stands_between(stop, raw_outside, raw_outside_end);
}

/* For one of OWN_SIGNALS: the starter has tried a pointer, or has removed its handler to die of what was shown. */
static bool is_starters_signal(const struct stop *stop) {
    enum { FIELDS_BEFORE_CAUGHT = 31 };
    if (stop->info.si_code > 0 && stands_between(stop, raw_copy_start, raw_copy_failed)) return true;
    char text[STATUS_SIZE];
    const char *field = process_status(stop->peer.process, text);
    for (int passed = 0; field && *field && passed < FIELDS_BEFORE_CAUGHT;) passed += *field++ == ' ';
    return field && *field && !(take_number(&field) & BIT(stop->info.si_signo));
}

/* The starter is never stepped through: it is followed from call to call, up to the one by which it leaves. */
static int pass_over(const struct stop *stop, int signal) {
    const struct tracee *tracee = stop->tracee;
    if (stop->peer.start) CALL(ptrace, PTRACE_POKEDATA, tracee->thread, peer_address(&stop->peer, &settings.is_traced), 1);
    bool is_followed = tracee->request != PTRACE_CONT || tracee->owed_exec;
    CALL(ptrace, is_followed ? PTRACE_SYSCALL : PTRACE_CONT, tracee->thread, 0, signal);
    return HIDDEN;
}

static int show_as(struct stop *stop, int signal_code, int code) {
    stop->info.si_code = signal_code;
    CALL(ptrace, PTRACE_SETSIGINFO, stop->peer.process, 0, &stop->info);
    return code;
}

/* A trap that has data is of the program's own filter. */
static bool is_trap(const siginfo_t *info) {
    return info->si_signo == SIGSYS && info->si_code == SYS_SECCOMP && !info->si_errno;
}

static bool has_pending_trap(int thread) {
    siginfo_t info;
    struct ptrace_peeksiginfo_args next = {.nr = 1};
    for (; CALL(ptrace, PTRACE_PEEKSIGINFO, thread, &next, &info) == 1; next.off++) {
        if (is_trap(&info)) return true;
    }
    return false;
}

/* The tracee is entering the call of `stop_for_tracer`, which returns 0 to the program's start as execve would. */
static int finish_exec(struct stop *stop) {
    struct tracee *tracee = stop->tracee;
    int code = tracee->owed_exec;
    tracee->owed_exec = 0;
    memset(stop->registers, 0, GENERAL * sizeof *stop->registers);
    stop->registers[PC_AT] = peek(stop, &settings.entry);
    stop->registers[SP_AT] = peek(stop, &settings.stack);
    move_registers(stop, PTRACE_SETREGSET);
    if (code == EXEC_STOP) return show_as(stop, code, code);
    CALL(tkill, tracee->thread, SIGTRAP);
    return pass_over(stop, 0);
}

/* A tracee that has not yet entered its program has just come from execve. */
static int begin_exec(struct stop *stop, int code) {
    struct tracee *tracee = stop->tracee;
    tracee->owed_exec = code;
    tracee->is_owed_exit = tracee->is_leaving = false;
    if (code == EXEC_STOP) CALL(ptrace, PTRACE_GETEVENTMSG, tracee->thread, 0, &tracee->former_thread);
    if (tracee->former_thread && tracee->former_thread != tracee->thread) {
        struct tracee *former = find_tracee(tracee->former_thread);
        tracee->request = former ? former->request : PTRACE_CONT;
        forget_tracee(tracee->former_thread);
    }
    return pass_over(stop, 0);
}

/* At a call's entry or exit, or after a step. */
static int at_progress(struct stop *stop, int code, bool is_call) {
    struct tracee *tracee = stop->tracee;
    bool has_left = tracee->is_leaving;
    tracee->is_leaving = false;
    if (is_in_starter(stop)) {
        long number = is_call ? (long)stop->registers[NUMBER_AT] : -1;
        if (tracee->owed_exec && number == __NR_sched_yield && peek(stop, &settings.entry)) return finish_exec(stop);
        tracee->is_leaving = number == __NR_rt_sigreturn;
        return pass_over(stop, 0);
    }
    if (!has_left && has_pending_trap(tracee->thread)) {
        tracee->is_owed_exit = true;
        tracee->number = stop->registers[NUMBER_AT];
        return pass_over(stop, 0);
    }
    /* sigreturn erases the number on x86_64, and gdb tells an exit by it. */
    if (has_left && tracee->is_owed_exit && (long)stop->registers[NUMBER_AT] == -1 && tracee->number != __NR_rt_sigreturn) {
        stop->registers[NUMBER_AT] = tracee->number;
        move_registers(stop, PTRACE_SETREGSET);
    }
    bool is_unasked = has_left && !tracee->is_owed_exit;
    tracee->is_owed_exit = false;
    if (is_call && tracee->request == PTRACE_SINGLESTEP) return show_as(stop, TRAP_TRACE, SIGTRAP);
    return is_unasked ? pass_over(stop, 0) : code;
}

/* The code that the tracer is shown, or HIDDEN if the tracee has been resumed. */
static RARE int shown_stop(int thread, int code) {
    struct stop stop;
    const siginfo_t *info = &stop.info;
    if (CALL(ptrace, PTRACE_GETSIGINFO, thread, 0, info) < 0 || !(stop.tracee = add_tracee(thread))) return code;
    bool is_peer = find_peer(&stop.peer, thread) && move_registers(&stop, PTRACE_GETREGSET) == 0;
    if (code == SIGSYS && is_trap(info)) return pass_over(&stop, SIGSYS);
    if (!is_peer) return code;
    if (code <= LAST_SIGNAL && (BIT(code) & OWN_SIGNALS) && is_starters_signal(&stop)) return pass_over(&stop, code);
    if (code != SIGTRAP && code != CALL_STOP && code != EXEC_STOP) return code;

    bool is_sent = info->si_code <= 0;
    if ((is_sent || code == EXEC_STOP) && !peek(&stop, &settings.entry)) return begin_exec(&stop, code);
    /* After WNOWAIT, a stop that `show_as` has changed comes again. */
    if (info->si_code == EXEC_STOP) return EXEC_STOP;
    if (info->si_code == TRAP_TRACE) code = SIGTRAP;
    bool is_call = info->si_code == CALL_STOP || info->si_code == SIGTRAP;
    if (stop.tracee->owed_exec ? is_sent : stop.tracee->request == PTRACE_CONT) return code;
    return is_sent && !is_in_starter(&stop) && !has_pending_trap(thread) ? code : at_progress(&stop, code, is_call);
}

long wait_for_status(const long *arg) {
    for (;;) {
        int status;
        long child = WAIT(wait4, arg[0], &status, arg[2], arg[3]);
        if (child <= 0) return child;
        if ((status & 0xff) == 0x7f) {
            int code = shown_stop(child, status >> 8);
            if (code == HIDDEN) continue;
            status = code << 8 | 0x7f;
        } else if (status != 0xffff) {
            forget_tracee(child);
        }
        return arg[1] && copy_out(arg[1], &status, sizeof status) < 0 ? -EFAULT : child;
    }
}

long wait_for_info(const long *arg) {
    for (;;) {
        siginfo_t own, *info = arg[2] ? (siginfo_t *)arg[2] : &own;
        long result = WAIT(waitid, arg[0], arg[1], info, arg[3], arg[4]);
        if (result < 0 || !info->si_pid) return result;
        if (info->si_code <= CLD_DUMPED) forget_tracee(info->si_pid);
        if (info->si_code != CLD_TRAPPED || (info->si_status = shown_stop(info->si_pid, info->si_status)) != HIDDEN) return 0;
    }
}

void stop_for_tracer(void) {
    if (__atomic_load_n(&settings.is_traced, __ATOMIC_RELAXED)) CALL(sched_yield, 0);
}
