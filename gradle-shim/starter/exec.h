/* Starting a program, and what each start inherits. */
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
