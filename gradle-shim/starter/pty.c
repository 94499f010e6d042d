/* Runs a program on a pseudo-terminal. Its output goes to stdout, and stdin brings frames of input, whose format
 * is in docs/terminal.md. Neither direction ever waits for the other, so Ctrl-C gets through a flood. */
#include "pty.h"

#include <asm/ioctls.h>
#include <asm/poll.h>
#include <asm/termios.h>
#include <linux/signalfd.h>
#include <linux/time.h>
#include <linux/wait.h>

#define BIT(signal) (1ul << ((signal) - 1))
/* Input that the program has not read yet. A new size overtakes this much of a paste. */
#define INPUT_BYTES (1 << 20)
/* More than a terminal holds. A descendant that prints on after the program's end is cut off here. */
#define LAST_BYTES (256 << 10)
/* The programs' time to save their work after a hangup, before the keeper ends them. */
#define HANGUP_SECONDS 2
/* The time from SIGTERM to the hangup. A shell ends only at the second, and vim drops its swap file if both
 * come at once. */
#define STOP_MILLIS 500

struct queue {
    char *bytes;
    size_t room, start, end;
};

struct terminal {
    long master, program;
    /* Gives SIGCHLD and SIGTERM. */
    long signals;
    bool is_stopping;
    /* As a shell reports it, or -1 while the program runs. */
    int status;
    struct queue input, output;
    uint8_t header[5];
    size_t header_size, data_left;
};

static _Noreturn void leave(int status) {
    for (;;) CALL(exit_group, status);
}

static _Noreturn void usage(void) {
    say("usage: libjnipack.so --terminal ROWS COLUMNS PROGRAM [ARG...]", "", "");
    leave(2);
}

static long required(long result, const char *step) {
    if (result >= 0) return result;
    char why[32];
    put_number(put(why, ": errno "), -result);
    say("cannot open a terminal: ", step, why);
    leave(126);
}

static unsigned side_length(const char *text) {
    unsigned long number = length(text) <= 5 ? take_number(&text) : 0;
    if (*text || number < 1 || number > UINT16_MAX) usage();
    return number;
}

static long set_size(long fd, unsigned rows, unsigned columns) {
    return CALL(ioctl, fd, TIOCSWINSZ, (&(struct winsize){.ws_row = rows, .ws_col = columns}));
}

/* By its number, as bionic does it: SELinux allows that at every API level. */
static long open_program_side(long master) {
    int number, locked = 0;
    char path[32];
    required(CALL(ioctl, master, TIOCSPTLCK, &locked), "TIOCSPTLCK");
    required(CALL(ioctl, master, TIOCGPTN, &number), "TIOCGPTN");
    put_number(put(path, "/dev/pts/"), number);
    long side = required(CALL(openat, AT_FDCWD, path, O_RDWR | O_NOCTTY | O_CLOEXEC), path);
    struct termios modes;
    required(CALL(ioctl, side, TCGETS, &modes), "TCGETS");
    modes.c_iflag |= IUTF8;
    required(CALL(ioctl, side, TCSETS, &modes), "TCSETS");
    return side;
}

static _Noreturn void become_program(long side, const char **argv, const char **envp) {
    required(CALL(setsid, 0), "setsid");
    required(CALL(ioctl, side, TIOCSCTTY, 0), "TIOCSCTTY");
    for (int fd = 0; fd <= 2; fd++) required(CALL(dup3, side, fd, 0), "dup3");
    reset_signals();
    die("cannot start ", *argv, CALL(execve, *argv, argv, envp));
}

static void reap(struct terminal *terminal) {
    siginfo_t child = {0};
    if (CALL(waitid, P_PID, terminal->program, &child, WEXITED | WNOHANG) < 0 || !child.si_pid) return;
    terminal->status = child.si_status + (child.si_code == CLD_EXITED ? 0 : 128);
}

static void take_signal(struct terminal *terminal) {
    struct signalfd_siginfo signal = {0};
    CALL(read, terminal->signals, &signal, sizeof signal);
    terminal->is_stopping |= signal.ssi_signo == SIGTERM;
    reap(terminal);
}

/* The kernel sends the program SIGHUP when the master closes. */
static _Noreturn void hang_up(struct terminal *terminal) {
    CALL(close, terminal->master);
    CALL(nanosleep, (&(struct timespec){HANGUP_SECONDS, 0}));
    reap(terminal);
    leave(terminal->status < 0 ? 128 + SIGHUP : terminal->status);
}

static long fill(struct queue *queue, long fd, size_t most) {
    size_t room = queue->room - queue->end;
    long size = CALL(read, fd, queue->bytes + queue->end, room < most ? room : most);
    if (size > 0) queue->end += size;
    return size;
}

static long flush(struct queue *queue, long fd) {
    long size = CALL(write, fd, queue->bytes + queue->start, queue->end - queue->start);
    if (size > 0) queue->start += size;
    if (queue->start == queue->end) queue->start = queue->end = 0;
    return size;
}

static void follow_header(struct terminal *terminal) {
    const uint8_t *header = terminal->header;
    unsigned high = header[1] << 8 | header[2], low = header[3] << 8 | header[4];
    terminal->header_size = 0;
    if (header[0] == 'd') {
        terminal->data_left = high << 16 | low;
    } else if (header[0] == 's') {
        set_size(terminal->master, high, low);
    } else {
        say("a terminal's input must be frames that start with d or s: write it through Terminal.java", "", "");
        leave(2);
    }
}

/* One read, which gives a part of a header or of the data behind it. */
static long read_frame(struct terminal *terminal) {
    if (terminal->data_left) {
        long size = fill(&terminal->input, 0, terminal->data_left);
        if (size > 0) terminal->data_left -= size;
        return size;
    }
    size_t had = terminal->header_size;
    long size = CALL(read, 0, terminal->header + had, sizeof terminal->header - had);
    if (size > 0 && (terminal->header_size += size) == sizeof terminal->header) follow_header(terminal);
    return size;
}

static bool has_closed(long result) { return result <= 0 && result != -EAGAIN && result != -EINTR; }

static void copy_until_exit(struct terminal *terminal) {
    struct queue *input = &terminal->input, *output = &terminal->output;
    /* ppoll counts it down. */
    struct timespec until_stop = {0, STOP_MILLIS * 1000000};
    while (terminal->status < 0) {
        if (!until_stop.tv_nsec) leave(128 + SIGTERM);
        enum { FROM_APP, TO_APP, MASTER, SIGNALS };
        struct pollfd ends[] = {
            [FROM_APP] = {0, input->end < input->room ? POLLIN : 0, 0},
            [TO_APP] = {1, output->end ? POLLOUT : 0, 0},
            [MASTER] = {terminal->master, (output->end ? 0 : POLLIN) | (input->end ? POLLOUT : 0), 0},
            [SIGNALS] = {terminal->signals, POLLIN, 0},
        };
        if (CALL(ppoll, ends, COUNT(ends), terminal->is_stopping ? &until_stop : NULL) < 0) continue;
        short from_app = ends[FROM_APP].revents, to_app = ends[TO_APP].revents;
        if (from_app & POLLIN ? has_closed(read_frame(terminal)) : from_app) hang_up(terminal);
        if (to_app & POLLOUT ? has_closed(flush(output, 1)) : to_app) hang_up(terminal);
        if (input->end) flush(input, terminal->master);
        if (ends[MASTER].revents & POLLIN) fill(output, terminal->master, output->room);
        if (ends[SIGNALS].revents) take_signal(terminal);
    }
}

/* A read waits for what the kernel still has on its way, so EAGAIN means that nothing is left. */
static void copy_last_output(struct terminal *terminal) {
    struct queue *output = &terminal->output;
    for (long copied = 0, size = 1; size > 0 && copied < LAST_BYTES; copied += size) {
        if (!output->end && fill(output, terminal->master, output->room) <= 0) return;
        CALL(ppoll, (&(struct pollfd){1, POLLOUT, 0}), 1, NULL);
        size = flush(output, 1);
    }
}

_Noreturn void run_on_terminal(const char **words, const char **envp) {
    if (!words[0] || !words[1] || !words[2]) usage();
    unsigned rows = side_length(words[0]), columns = side_length(words[1]);
    reset_signals();
    uint64_t awaited = BIT(SIGCHLD) | BIT(SIGTERM), blocked = awaited | BIT(SIGPIPE);
    CALL(rt_sigprocmask, SIG_BLOCK, &blocked, NULL, sizeof blocked);

    /* A pipe that polls as writable takes this much without blocking. */
    char output[PIPE_BUF];
    struct terminal terminal = {.status = -1, .output = {output, sizeof output, 0, 0}, .input.room = INPUT_BYTES};
    terminal.input.bytes = (char *)required(reserve_memory(0, INPUT_BYTES, PROT_READ | PROT_WRITE), "mmap");
    terminal.signals = required(CALL(signalfd4, -1, &awaited, sizeof awaited, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
    terminal.master =
        required(CALL(openat, AT_FDCWD, "/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK), "/dev/ptmx");
    /* It stays open here too, so the master works on while a program has closed its streams. */
    long side = open_program_side(terminal.master);
    required(set_size(side, rows, columns), "TIOCSWINSZ");
    terminal.program = required(CALL(clone, SIGCHLD), "clone");
    if (terminal.program == 0) become_program(side, words + 2, envp);

    copy_until_exit(&terminal);
    copy_last_output(&terminal);
    leave(terminal.status);
}
