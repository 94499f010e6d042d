/* Which sites are rewritten, and how their pages are replaced. The trap stays beneath: a site that is left alone,
 * or a jump past the rewritten instruction, is served as before. */
#include "rewrite.h"

#include "starter.h"

/* A rewrite costs as much as about this many traps. */
#define HOT 100
#define NEVER 0
#define LOWEST_ADDRESS (64ul << 10)

static unsigned threshold = HOT;
static uint8_t heat[256];
/* The calls that this process's filters have trapped. */
static bool was_trapped[512];
static struct site sites[128] LARGE;
static size_t site_count;

void choose_rewriting(const char **envp) {
    for (; *envp; envp++) {
        const char *choice = after(*envp, "JNIPACK_REWRITE=");
        if (choice) threshold = equal(choice, "never") ? NEVER : equal(choice, "first") ? 1 : HOT;
    }
}

/* These read or replace the trap's context, or never give their stack back. */
static bool needs_trap(unsigned long number) {
    switch (number) {
#ifdef __x86_64__
    case __NR_fork:
#endif
    case __NR_rt_sigreturn: case __NR_sigaltstack: case __NR_exit: case __NR_exit_group: case __NR_execve:
    case __NR_execveat: case __NR_seccomp: case __NR_prctl: case __NR_ptrace: return true;
    default: return number >= COUNT(was_trapped);
    }
}

bool is_served_at_sites(const struct call *call) {
    return (unsigned long)call->number < COUNT(was_trapped) && was_trapped[call->number] && !has_own_filter && is_trapped(call);
}

#define EACH_SITE(it) \
    for (const struct site *it = sites, *last = sites + __atomic_load_n(&site_count, __ATOMIC_ACQUIRE); it < last; it++)

void leave_site(struct ucontext *context) {
    finish_site_jump(context);
    EACH_SITE(site) {
        if (site->slot && PC(context) - site->slot < SLOT_SIZE) leave_slot(site, context);
    }
}

static uintptr_t page_of(uintptr_t address) { return address & -settings.page_size; }

bool is_rewritten(uintptr_t page) {
    EACH_SITE(site) {
        /* The library may be gone, and other code in its place. */
        uint64_t found = 0;
        if (site->slot && page_of(site->start) == page && copy_in(&found, site->start, BRANCH_SIZE) == 0 &&
            found == branch_to_slot(site)) {
            return true;
        }
    }
    return false;
}

/* Gives `take` the start of each line, until it returns false. */
static void read_lines(const char *path, bool (*take)(const char *line, void *state), void *state) {
    char chunk[2048], line[96];
    long fd = CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC), size;
    size_t used = 0;
    bool goes_on = true;
    while (goes_on && (size = CALL(read, fd, chunk, sizeof chunk)) > 0) {
        for (const char *at = chunk; goes_on && at < chunk + size; at++) {
            if (*at != '\n' && used < sizeof line - 1) line[used++] = *at;
            if (*at != '\n') continue;
            line[used] = 0;
            used = 0;
            goes_on = take(line, state);
        }
    }
    CALL(close, fd);
}

static bool find_tracer(const char *line, void *is_untraced) {
    const char *tracer = after(line, "TracerPid:\t");
    if (tracer) *(bool *)is_untraced = equal(tracer, "0");
    return !tracer;
}

struct survey {
    uintptr_t site;
    bool is_files_code;
    /* The free page that is nearest to the site. */
    uintptr_t free, last_end;
};

static uintptr_t distance(uintptr_t a, uintptr_t b) { return a > b ? a - b : b - a; }

/* start-end access offset major:minor inode */
static bool survey_mapping(const char *line, void *state) {
    struct survey *survey = state;
    uintptr_t start = take_hex(&line), end = take_hex(&line);
    if (start > survey->last_end) {
        uintptr_t free = start <= survey->site ? start - settings.page_size : survey->last_end;
        if (!survey->free || distance(free, survey->site) < distance(survey->free, survey->site)) survey->free = free;
        if (start > survey->site) return false;
    }
    if (survey->site - start < end - start && (line = after(line, "r-xp "))) {
        for (int field = 0; field < 3; field++) take_hex(&line);
        /* Other anonymous code is a JIT compiler's, which may move or change it. */
        survey->is_files_code = *line != '0' || is_rewritten(page_of(survey->site));
    }
    survey->last_end = end;
    return true;
}

/* Android lets no changed page of a file be executed. A copy takes its place in one step, so that other threads
 * run either the old page or the new. On arm64 the kernel flushes the caches as the copy becomes executable. */
static bool replace_code(uintptr_t address, const void *code, size_t size) {
    size_t page_size = settings.page_size;
    long copy = reserve_memory(0, page_size, PROT_READ | PROT_WRITE);
    if (copy < 0) return false;
    bool is_done = copy_in((void *)copy, page_of(address), page_size) == 0;
    memcpy((char *)copy + address % page_size, code, size);
    is_done = is_done && CALL(mprotect, copy, page_size, PROT_READ | PROT_EXEC) == 0 &&
              CALL(mremap, copy, page_size, page_size, MREMAP_MAYMOVE | MREMAP_FIXED, page_of(address)) >= 0;
    if (!is_done) CALL(munmap, copy, page_size);
    return is_done;
}

/* After the last slot that is in reach, else in a new page. 0 if there is no room. */
static uintptr_t place_slot(const struct survey *survey) {
    uintptr_t next = 0;
    EACH_SITE(site) {
        if (site->slot && distance(site->slot, survey->site) < BRANCH_REACH) next = site->slot + SLOT_SIZE;
    }
    if (next % settings.page_size) return next;
    if (!survey->free || distance(survey->free, survey->site) >= BRANCH_REACH) return 0;
    long page = reserve_memory(survey->free, settings.page_size, PROT_READ);
    if (page >= 0 && (uintptr_t)page != survey->free) CALL(munmap, page, settings.page_size);
    return (uintptr_t)page == survey->free ? page : 0;
}

/* Go keeps its goroutine in a register, and that starts with its stack's bounds. Such a stack has no room to spare. */
static bool is_on_go_stack(const struct ucontext *context) {
    uintptr_t bounds[2];
#ifdef __x86_64__
    long goroutine = context->uc_mcontext.r14;
#else
    long goroutine = context->uc_mcontext.regs[28];
#endif
    return copy_in(bounds, goroutine, sizeof bounds) == 0 && SP(context) >= bounds[0] && SP(context) < bounds[1] &&
           bounds[1] - bounds[0] < 1ul << 31;
}

static RARE void rewrite(const struct call *call) {
    uintptr_t end = PC(call->context);
    EACH_SITE(known) {
        if (known->end == end) return;
    }
    if (site_count == COUNT(sites)) return;
    struct site *site = &sites[site_count];
    *site = (struct site){find_site_start(end, call->number), end, 0};
    struct survey survey = {site->start, .last_end = LOWEST_ADDRESS};
    /* A debugger's breakpoints are in the page, and it expects the file's bytes. */
    bool is_untraced = false;
    bool is_in_one_page = site->start && page_of(site->start) == page_of(site->start + BRANCH_SIZE - 1);
    if (is_in_one_page && !is_on_go_stack(call->context)) {
        read_lines("/proc/thread-self/status", find_tracer, &is_untraced);
    }
    if (is_untraced) read_lines("/proc/thread-self/maps", survey_mapping, &survey);
    if (survey.is_files_code) site->slot = place_slot(&survey);
    uint8_t slot[SLOT_SIZE] = {0};
    uint64_t branch = branch_to_slot(site);
    if (site->slot) write_slot(site, slot);
    /* A signal must know the slot before any thread can be in it. */
    __atomic_store_n(&site_count, site_count + 1, __ATOMIC_RELEASE);
    if (site->slot && replace_code(site->slot, slot, sizeof slot)) replace_code(site->start, &branch, BRANCH_SIZE);
}

void count_trap(const struct call *call) {
    static long counted_process;
    static bool is_rewriting;
    if (threshold == NEVER || needs_trap(call->number) || has_own_filter || settings.is_traced) return;
    was_trapped[call->number] = true;
    uint8_t *count = &heat[PC(call->context) * 0x9e3779b97f4a7c15ul >> 56];
    if (*count == threshold / 2 && !counted_process) counted_process = CALL(getpid, 0);
    if (++*count < threshold) return;
    *count = 0;
    /* Each child of a shell would otherwise inherit a nearly hot site, and pay for it just before it ends. */
    if (threshold == HOT && counted_process != CALL(getpid, 0)) {
        counted_process = 0;
        memset(heat, 0, sizeof heat);
    } else if (!__atomic_exchange_n(&is_rewriting, true, __ATOMIC_ACQUIRE)) {
        rewrite(call);
        __atomic_store_n(&is_rewriting, false, __ATOMIC_RELEASE);
    }
}
