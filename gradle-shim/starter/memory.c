/* Has the kernel try a pointer first, so that a bad one gives EFAULT and no SIGSEGV. */
#include <linux/futex.h>

#include "starter.h"

/* No page is smaller. */
#define GRAIN 4096ul

/* setrlimit reads its 16 bytes before it refuses an unknown resource, and no filter looks at it. */
static bool can_read_page(uintptr_t address) {
    return address >= GRAIN && CALL(setrlimit, -1, address & -16ul) != -EFAULT;
}

/* Adds zero to a word, atomically, and wakes nobody. */
static bool can_write_page(uintptr_t address) {
    int unused;
    long add_zero = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, -1);
    return raw_call((long)&unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, address & -4ul, add_zero, __NR_futex) >= 0;
}

static bool every_page(bool (*is_good)(uintptr_t), uintptr_t address, size_t size) {
    uintptr_t end = address + size;
    for (uintptr_t at = address; at < end; at = (at | (GRAIN - 1)) + 1) {
        if (!is_good(at)) return false;
    }
    return end >= address;
}

bool is_readable(long address, size_t size) { return every_page(can_read_page, address, size); }

bool is_path(long address) {
    for (uintptr_t i = 0; i < PATH_MAX; i++) {
        if ((i == 0 || (address + i) % GRAIN == 0) && !can_read_page(address + i)) return false;
        if (!((const char *)address)[i]) return true;
    }
    return false;
}

long copy_in(void *to, long from, size_t size) {
    if (!is_readable(from, size)) return -EFAULT;
    memcpy(to, (const void *)from, size);
    return 0;
}

long copy_out(long to, const void *from, size_t size) {
    /* bionic tags heap pointers in their top byte, which older kernels' futex does not expect. */
#ifdef __aarch64__
    uintptr_t plain = to & ~(0xfful << 56);
#else
    uintptr_t plain = to;
#endif
    if (!every_page(can_write_page, plain, size)) return -EFAULT;
    memcpy((void *)to, from, size);
    return 0;
}
