/* Starting a program, and what each start inherits. */
#pragma once

#include <linux/ptrace.h>

#include "system.h"

#define MAX_OPEN_PORTS 32
#define MAX_MOVED_PORTS 16
/* More words than any kernel's auxiliary vector has. */
#define MAX_AUXV 96

/* main.c: set once, before the program's first instruction. */
extern struct settings {
    unsigned dns_port;
    bool run_downloaded;
    /* Whether TCP listeners become Unix sockets, but for those on the open ports. */
    bool private_ports;
    unsigned open_port_count;
    uint16_t open_ports[MAX_OPEN_PORTS];
    /* Whether the root is a container image's, and has the folders of image_folders.h. */
    bool has_image;
    /* The ports below 1024 that programs use, and where each really is. */
    unsigned moved_port_count;
    struct moved_port { uint16_t shown, real; } moved_ports[MAX_MOVED_PORTS];
    size_t page_size;
    /* Set by a tracer's starter, at any time. */
    long is_traced;
    /* Where the program begins, and with what. Zero until it is mapped. */
    uintptr_t entry, *stack, auxv[MAX_AUXV];
    /* The real paths of the folder that is the program's /, of the starter, and of its folder. */
    char root[PATH_MAX / 4], starter[PATH_MAX / 4], libraries[PATH_MAX / 4];
    /* What /proc/self/exe names. */
    char program[PATH_MAX];
} settings;
/* Zero if the vector has no such fact. */
uintptr_t fact_in(const uintptr_t *auxv, uintptr_t type);

/* exec.c */
/* The last variable of a starter that a trapped execve started. */
#define STATE_VARIABLE "JNIPACK_STARTER="
/* The entries before it: the root, the program's path, and the path that was asked for. */
#define STATE_ENTRIES 4
#define STATE_SIZE (104 + 6 * MAX_OPEN_PORTS + 12 * MAX_MOVED_PORTS)
/* An execve, with its #! lines followed and its files open. */
struct launch {
    long program;
    /* Negative for a static program. */
    long loader;
    bool is_32_bit;
    /* The process that has asked to be traced from its next execve. */
    long to_be_traced;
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
/* The owner's `to_be_traced`. NULL if there is no memory. */
long *asker_of_tracing(const void *owner);

/* load.c */
enum elf_kind { ELF_NATIVE, ELF_FOREIGN, ELF_32_BIT, ELF_UNUSABLE };
/* A file's start, which nearly always holds all that execve looks at. */
struct head {
    long fd, size;
    char bytes[1024];
};
long read_head(struct head *head, long fd);
enum elf_kind elf_kind(const struct head *head);
/* An empty path for a program that names no loader. */
long read_loader_path(const struct head *head, char path[PATH_MAX]);
/* Maps the files, closes them, and jumps to the program. */
_Noreturn void run(long program, long loader, const char *name, const char **argv, const char **envp,
                   const uintptr_t *auxv);

/* peers.c */
/* A process or thread, and the address of its starter. */
struct peer {
    long process;
    uintptr_t start;
};
/* False unless this same starter runs it. */
bool find_peer(struct peer *peer, long process);
/* `own` is the address of the same thing in this process. */
uintptr_t peer_address(const struct peer *peer, const void *own);
bool read_peer(const struct peer *peer, void *to, const void *own, size_t size);
/* True in the child of a vfork. */
bool shares_parents_memory(void);
/* The number in /proc/PID/NAME or /proc/PID/task/TID/NAME; 0 for any other path. */
long process_of_file(const char *path, const char *name);
/* The program that /proc/PID/exe stands for. NULL for any other path, or a process without the starter. */
const char *program_named_by(const char *path, char buffer[PATH_MAX]);

/* tracing.c */
long serve_ptrace(const struct call *call);
long wait_for_status(const long *arg);
long wait_for_info(const long *arg);
/* The last call before a program's start, at which a tracer's starter shows the execve. */
void stop_for_tracer(void);

/* traced.c */
long ask_to_be_traced(const struct call *call);
bool is_to_be_traced(const long *asker);
/* For kill, tkill and tgkill. */
long send_stop(const struct call *call);
/* A postponed PTRACE_TRACEME, with the signal that execve would have sent. */
void begin_tracing(void);
