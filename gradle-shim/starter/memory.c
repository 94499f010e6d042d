/* The program's pointers. A bad one faults inside raw_copy, which then gives EFAULT. */
#include "starter.h"

/* No page is smaller. */
#define GRAIN 4096ul

static bool can_read(uintptr_t address) {
    char byte;
    /* Programs pass NULL on purpose, and a fault is slow. */
    return address >= GRAIN && raw_copy(&byte, (const void *)address, 1) == 0;
}

bool is_readable(long address, size_t size) {
    uintptr_t end = address + size;
    for (uintptr_t at = address; at < end; at = (at | (GRAIN - 1)) + 1) {
        if (!can_read(at)) return false;
    }
    return end >= (uintptr_t)address;
}

bool is_path(long address) {
    for (uintptr_t i = 0; i < PATH_MAX; i++) {
        if ((i == 0 || (address + i) % GRAIN == 0) && !can_read(address + i)) return false;
        if (!((const char *)address)[i]) return true;
    }
    return false;
}

long copy_in(void *to, long from, size_t size) {
    return size && (uintptr_t)from < GRAIN ? -EFAULT : raw_copy(to, (const void *)from, size);
}

long copy_out(long to, const void *from, size_t size) {
    return size && (uintptr_t)to < GRAIN ? -EFAULT : raw_copy((void *)to, from, size);
}
