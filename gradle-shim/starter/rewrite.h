/* Hot call sites are rewritten to reach `serve` with no signal. A site branches to a slot near it, and that to
 * raw_site_entry. */
#pragma once

#include "system.h"

#define SLOT_SIZE 64

struct site {
    /* The instruction that becomes a branch, and the end of the call's own. */
    uintptr_t start, end;
    /* 0 for a site that is left alone. */
    uintptr_t slot;
};

/* The caller's registers, as raw_site_entry saves them. The arguments come first. */
struct site_frame {
#ifdef __x86_64__
    long registers[7];
#define SITE_NUMBER 6
#define SITE_RESULT 6
/* From `resume` to a system call instruction: the site's own, which is still there. */
#define TO_REAL_CALL (-2)
#define BRANCH_SIZE 5
#define BRANCH_REACH (2000l << 20)
#else
    long registers[18];
#define SITE_NUMBER 8
#define SITE_RESULT 0
/* The slot has one. */
#define TO_REAL_CALL 8
#define BRANCH_SIZE 4
#define BRANCH_REACH (127l << 20)
#endif
    uintptr_t resume, flags;
};

/* rewrite.c */
void choose_rewriting(const char **envp);
/* Rewrites the call's site once it is hot, if that is plainly safe. */
void count_trap(const struct call *call);
bool is_served_at_sites(const struct call *call);
/* If the context stands in a slot, moves it to the same point of the site. */
void leave_site(struct ucontext *context);
/* Whether the page is an anonymous copy of a file's. */
bool is_rewritten(uintptr_t page);

/* sites.c: each processor's instructions. */
/* The start of the site whose call ends at `end`. 0 if it cannot be told. */
uintptr_t find_site_start(uintptr_t end, long number);
void write_slot(const struct site *site, uint8_t slot[SLOT_SIZE]);
uint64_t branch_to_slot(const struct site *site);
void leave_slot(const struct site *site, struct ucontext *context);
/* Completes the last jump of raw_site_exit. */
void finish_site_jump(struct ucontext *context);
/* For the trap of raw_site_finish: makes the context the one that raw_site_exit would have left. */
bool take_site_registers(struct ucontext *context);

extern const char raw_site_entry[], raw_site_exit[], raw_site_jump[], raw_site_finish[], raw_site_trapped[];
long raw_serve_on(const struct call *call, char *stack_top);
