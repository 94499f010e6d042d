/* What the starter's files offer each other. docs/starter.md has the design. */
#pragma once

#include "system.h"

#define MAX_OPEN_PORTS 32

/* main.c: set once, before the program's first instruction. */
extern struct settings {
    /* The real path of the folder that is the program's /. */
    char root[PATH_MAX / 4];
    /* The real path of the starter's own folder. */
    char libraries[PATH_MAX];
    /* What /proc/self/exe names. */
    char program[PATH_MAX];
    unsigned dns_port;
    bool run_downloaded;
    /* Whether TCP listeners become Unix sockets, but for those on the open ports. */
    bool private_ports;
    unsigned open_port_count;
    uint16_t open_ports[MAX_OPEN_PORTS];
    size_t page_size;
} settings;

/* text.c */
void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
size_t length(const char *text);
bool equal(const char *a, const char *b);
/* The rest of the text, or NULL if it does not start with the prefix. */
const char *after(const char *text, const char *prefix);
/* The same, for a path that is the folder or lies in it. */
const char *below(const char *path, const char *folder);
const char *base_name(const char *path);
/* Both return the new end. The caller has made sure of the room. */
char *put(char *to, const char *text);
char *put_number(char *to, unsigned long number);
/* Moves *text past the digits. */
unsigned long take_number(const char **text);
void say(const char *a, const char *b, const char *c);
_Noreturn void die(const char *what, const char *path, long error);

/* memory.c: the program's pointers, which may be bad. */
bool is_readable(long address, size_t size);
/* Whether it points at a text that is shorter than PATH_MAX. */
bool is_path(long address);
long copy_in(void *to, long from, size_t size);
long copy_out(long to, const void *from, size_t size);

/* processes.c */
struct folder_entry { uint64_t inode, next; uint16_t size; uint8_t type; char name[]; };
/* The caller closes `fd`. A folder that cannot be opened lists as empty. */
struct listing {
    long fd, at, size;
    _Alignas(struct folder_entry) char entries[1024];
};
void open_listing(struct listing *listing, const char *path);
/* NULL at the end. */
const struct folder_entry *next_entry(struct listing *listing);
/* The next process in a listing of /proc; 0 at the end. */
long next_process(struct listing *proc);
#define STATUS_SIZE 512
/* The fields of /proc/PID/stat from the third, the state. NULL if the process is hidden or gone. */
const char *process_status(long process, char text[STATUS_SIZE]);

/* paths.c */
enum use {
    FOLLOW,
    NO_FOLLOW,
    /* The call makes, removes or renames the name itself. */
    ENTRY,
};
/* A path as the kernel must be given it. */
struct place {
    long folder;
    const char *path;
    char buffer[PATH_MAX];
};
/* Call it once the root and the libraries are known, before any path is mapped. */
void keep_own_folders_real(void);
/* Makes the root the working folder, if that is the real /, as it is for an app. */
void leave_real_top(void);
/* Leaves a path that the kernel will refuse as it is, so that the error is the kernel's own. */
long locate(struct place *place, long folder, long path, enum use use);
/* What to store in a link. NULL if it is too long. */
const char *link_target(const char *target, char buffer[PATH_MAX]);
/* The program's name for a real path. */
const char *unmapped(const char *real);
bool is_own_exe(const char *path);
/* Like readlinkat, with a NUL at the end. */
long read_link(long folder, const char *path, char target[PATH_MAX]);
/* Whether a link's target makes it one of the bundle's files. */
bool is_bundled(const char *target);
long real_path_of(long fd, char path[PATH_MAX]);
/* A descriptor for the folder that holds the last part of the path. */
long open_parent(long folder, char *path);

/* files.c */
enum use following(long flags);
long at_folder(const struct call *call, enum use use);
long with_path(const struct call *call, int index, enum use use);
long with_two_paths(const struct call *call);
long open_file(const long *arg);
long file_status(const long *arg);
long extended_status(const long *arg);
long show_link(const long *arg);
long show_working_folder(const long *arg);
long make_link(const long *arg);

/* sockets.c */
long open_netlink(const long *arg);
long with_address_in(const struct call *call);
long with_address_out(const struct call *call);
long send_message(long socket, long pointer, long flags);
long send_batch(const long *arg);
long receive_message(const long *arg);

/* terminal.c */
long control_terminal(const long *arg);

/* shared_memory.c and semaphores.c */
long get_segment(int key, size_t size, int flags);
long attach_segment(int id, uintptr_t address, int flags);
long detach_segment(uintptr_t address);
long control_segment(int id, int command, long pointer);
long get_semaphores(int key, int count, int flags);
long change_semaphores(const struct call *call, long time_limit);
long control_semaphores(int id, int number, int command, long value);

/* identity.c */
long only_to(long own, const long *ids, int count);

/* legacy.c */
long legacy_poll(const long *arg);
long legacy_select(const long *arg);
long legacy_alarm(unsigned seconds);
long legacy_time(long pointer);
long legacy_dup2(unsigned from, unsigned to);
long set_times(const struct call *call, long folder, long path, long pointer);

/* dispatch.c */
long serve(const struct call *call);
/* Serves `call` as this other call. */
#define AS(name, ...) serve(&(struct call){__NR_##name, {__VA_ARGS__}, call->context})
void on_trap(int signal, siginfo_t *info, struct ucontext *context);

/* signals.c */
void install_trap_handler(void);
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

/* refusals.c */
void note_refusal(const char *kind, const char *subject);
/* ENOSYS, as from a kernel that lacks the call. */
long unavailable(const struct call *call);

/* filter.c */
long install_filter(void);

/* exec.c */
/* The last variable of a starter that a trapped execve started. */
#define STATE_VARIABLE "JNIPACK_STARTER="
/* The entries before it: the root, the program's path, and the path that was asked for. */
#define STATE_ENTRIES 4
#define STATE_SIZE (96 + 6 * MAX_OPEN_PORTS)
/* An execve, with its #! lines followed and its files open. */
struct launch {
    long program;
    /* Negative for a static program. */
    long loader;
    bool is_32_bit;
    const char **argv;
    /* With room for STATE_ENTRIES more. */
    const char **envp;
    size_t variables;
    char exe[PATH_MAX];
    char asked_for[PATH_MAX + 32];
    char loader_path[PATH_MAX];
};
/* argv has room for this many more words before its start. */
#define SPARE_WORDS 8
/* `owner` tells apart the threads that may be here at once. */
long prepare_launch(struct launch **launch, const void *owner, const long execveat_arg[5]);
long execute(const void *owner, const long execveat_arg[5]);

/* load.c */
enum elf_kind { ELF_NATIVE, ELF_FOREIGN, ELF_32_BIT, ELF_UNUSABLE };
enum elf_kind elf_kind(long fd);
/* An empty path for a program that names no loader. */
long read_loader_path(long fd, char path[PATH_MAX]);
/* Maps the files, closes them, and jumps to the program. */
_Noreturn void run(long program, long loader, const char *name, const char **argv, const char **envp,
                   const uintptr_t *auxv);

/* keeper.c */
/* Exits with the program's status, once all its descendants have ended. */
_Noreturn void keep_family(long grace_millis, const char **argv, const char **envp);

/* unmapped.c */
_Noreturn void run_unmapped(const char *path, const char **argv, const char **envp,
                            const uintptr_t *auxv);
/* Returns unless this process is a program's restart of itself from `run_unmapped`. */
void restart_unmapped(const char **argv, const char **envp, const uintptr_t *auxv);
