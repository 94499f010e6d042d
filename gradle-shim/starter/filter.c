/* The seccomp filter that sends calls to the trap handler. Children inherit it. */
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <linux/audit.h>
#include <linux/fiemap.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <linux/sockios.h>

#include "network.h"

/* A row of calls.h is its call's number, its condition, the count of values, and the values. */
enum { NEVER, EVERY_TIME, WHEN_PRIVATE, WHEN_SET, WHEN_SET_OR_ROUTE, WHEN_BOTH_ZERO, WHEN_ANY };
#define CONDITION(kind, argument) (kind) << 8 | (argument)
#define VALUES(...) COUNT(((uint32_t[]){__VA_ARGS__}))
#define BY_ANDROID CONDITION(NEVER, 0), 0
#define ALWAYS CONDITION(EVERY_TIME, 0), 0
#define IF_PRIVATE_PORTS CONDITION(WHEN_PRIVATE, 0), 0
#define IF_SET(argument) CONDITION(WHEN_SET, argument), 0
#define IF_SET_OR_ROUTE(argument) CONDITION(WHEN_SET_OR_ROUTE, argument), 0
#define IF_BOTH_ZERO(argument) CONDITION(WHEN_BOTH_ZERO, argument), 0
#define IF_ANY(argument, ...) CONDITION(WHEN_ANY, argument), VALUES(__VA_ARGS__), __VA_ARGS__
static const uint32_t ROWS[] = {
#define ROW(name, when, ...) __NR_##name, when,
#include "calls.h"
#undef ROW
};

/* The instructions that each row takes, and those around the rows. */
#define STEPS_BY_ANDROID 0
#define STEPS_ALWAYS 1
#define STEPS_IF_PRIVATE_PORTS 1
#define STEPS_IF_SET(argument) 5
#define STEPS_IF_SET_OR_ROUTE(argument) 8
#define STEPS_IF_BOTH_ZERO(argument) 5
#define STEPS_IF_ANY(argument, ...) (2 + VALUES(__VA_ARGS__))
enum {
    STEPS = 8
#define ROW(name, when, ...) +STEPS_##when
#include "calls.h"
#undef ROW
};

#define LOW(argument) (offsetof(struct seccomp_data, args) + 8 * (argument))
#define HIGH(argument) (LOW(argument) + 4)

/* Where a jump leads, until the filter's length is known. */
enum { TO_ALLOW = 254, TO_TRAP = 255 };
_Static_assert((int)STEPS < (int)TO_ALLOW, "a jump in the filter has 8 bits");

struct filter {
    struct sock_filter code[STEPS];
    unsigned short size;
};

static void add(struct filter *filter, uint16_t code, uint32_t value, uint8_t yes, uint8_t no) {
    filter->code[filter->size++] = (struct sock_filter){code, yes, no, value};
}

static void load(struct filter *filter, uint32_t offset) { add(filter, BPF_LD | BPF_W | BPF_ABS, offset, 0, 0); }

static void if_equal(struct filter *filter, uint32_t value, uint8_t yes, uint8_t no) {
    add(filter, BPF_JMP | BPF_JEQ | BPF_K, value, yes, no);
}

/* Returns the next row. */
static const uint32_t *add_row(struct filter *filter, const uint32_t *row) {
    uint32_t number = row[0], kind = row[1] >> 8, argument = row[1] & 0xff, count = row[2];
    const uint32_t *values = row + 3;
    if (kind == EVERY_TIME || (kind == WHEN_PRIVATE && settings.private_ports)) {
        if_equal(filter, number, TO_TRAP, 0);
    } else if (kind == WHEN_SET || kind == WHEN_SET_OR_ROUTE) {
        if_equal(filter, number, 0, kind == WHEN_SET ? 4 : 7);
        if (kind == WHEN_SET_OR_ROUTE) {
            load(filter, LOW(0));
            add(filter, BPF_ALU | BPF_AND | BPF_K, ROUTE_DESCRIPTOR_MASK, 0, 0);
            if_equal(filter, FIRST_ROUTE_DESCRIPTOR, TO_TRAP, 0);
        }
        load(filter, LOW(argument));
        if_equal(filter, 0, 0, TO_TRAP);
        load(filter, HIGH(argument));
        if_equal(filter, 0, TO_ALLOW, TO_TRAP);
    } else if (kind == WHEN_BOTH_ZERO) {
        if_equal(filter, number, 0, 4);
        load(filter, LOW(argument));
        if_equal(filter, 0, 0, TO_ALLOW);
        load(filter, LOW(argument + 1));
        if_equal(filter, 0, TO_TRAP, TO_ALLOW);
    } else if (kind == WHEN_ANY) {
        if_equal(filter, number, 0, 1 + count);
        load(filter, LOW(argument));
        for (uint32_t i = 0; i < count; i++) if_equal(filter, values[i], TO_TRAP, i + 1 < count ? 0 : TO_ALLOW);
    }
    return values + count;
}

static bool is_among(uint32_t value, const uint32_t *values, size_t count) {
    while (count && values[count - 1] != value) count--;
    return count;
}

/* What the filter decides for a call that it has a row for, or that Android traps. */
bool is_trapped(const struct call *call) {
    const long *arg = call->arg;
    switch (call->number) {
#undef BY_ANDROID
#undef ALWAYS
#undef IF_PRIVATE_PORTS
#undef IF_SET
#undef IF_SET_OR_ROUTE
#undef IF_BOTH_ZERO
#undef IF_ANY
#define BY_ANDROID true
#define ALWAYS true
#define IF_PRIVATE_PORTS settings.private_ports
#define IF_SET(argument) arg[argument]
#define IF_SET_OR_ROUTE(argument) arg[argument] || ((uint32_t)arg[0] & ROUTE_DESCRIPTOR_MASK) == FIRST_ROUTE_DESCRIPTOR
#define IF_BOTH_ZERO(argument) !(uint32_t)(arg[argument] | arg[argument + 1])
#define IF_ANY(argument, ...) ({ static const uint32_t values[] = {__VA_ARGS__}; is_among(arg[argument], values, COUNT(values)); })
#define ROW(name, when, ...) case __NR_##name: return when;
#include "calls.h"
#undef ROW
    default: return false;
    }
}

/* The number is tested before any argument, so kernels from 5.11 skip the filter for other calls. */
long install_filter(void) {
    struct filter filter;
    filter.size = 0;
    load(&filter, offsetof(struct seccomp_data, arch));
    if_equal(&filter, OWN_ARCH, 0, TO_ALLOW);
    load(&filter, offsetof(struct seccomp_data, nr));
    for (const uint32_t *row = ROWS; row < ROWS + COUNT(ROWS);) row = add_row(&filter, row);
    add(&filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);

    int trap = filter.size;
    load(&filter, HIGH(5));
    if_equal(&filter, COOKIE, TO_ALLOW, 0);
    add(&filter, BPF_RET | BPF_K, SECCOMP_RET_TRAP, 0, 0);
    int allow = filter.size;
    add(&filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
    for (int i = 0; i < filter.size; i++) {
        struct sock_filter *step = &filter.code[i];
        if (step->jt >= TO_ALLOW) step->jt = (step->jt == TO_TRAP ? trap : allow) - i - 1;
        if (step->jf >= TO_ALLOW) step->jf = (step->jf == TO_TRAP ? trap : allow) - i - 1;
    }
    struct sock_fprog program = {filter.size, filter.code};
    return CALL(prctl, PR_SET_NO_NEW_PRIVS, 1) ?: CALL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
