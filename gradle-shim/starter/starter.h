/* What the starter's files offer each other. docs/starter.md has the design. */
#pragma once

#include "exec.h"
#include "paths.h"
#include "signals.h"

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
/* A field of a line of maps. Takes its separator too. */
uintptr_t take_hex(const char **text);
#define STATUS_SIZE 512
/* The fields of /proc/PID/stat from the third, the state. NULL if the process is hidden or gone. */
const char *process_status(long process, char text[STATUS_SIZE]);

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
long needs_root(const char *what);
long after_giving_away(long result);
long only_to(long own, const long *ids, int count);

/* legacy.c */
long legacy_poll(const long *arg);
long legacy_select(const long *arg);
long legacy_alarm(unsigned seconds);
long legacy_time(long pointer);
long legacy_dup2(unsigned from, unsigned to);
long set_times(const struct call *call, long folder, long path, long pointer);

/* refusals.c */
void note_refusal(const char *kind, const char *subject);
/* For a real path at which nothing was found. */
void note_if_trimmed(const char *real);
/* ENOSYS, as from a kernel that lacks the call. */
long unavailable(const struct call *call);

/* filter.c */
long install_filter(void);
bool is_trapped(const struct call *call);

/* keeper.c */
/* Exits with the program's status, once all its descendants have ended. */
_Noreturn void keep_family(long grace_millis, const char **argv, const char **envp);

/* unmapped.c */
_Noreturn void run_unmapped(const char *path, const char **argv, const char **envp,
                            const uintptr_t *auxv);
/* Returns unless this process is a program's restart of itself from `run_unmapped`. */
void restart_unmapped(const char **argv, const char **envp, const uintptr_t *auxv);
