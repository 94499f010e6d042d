/* Android refuses set_robust_list, so the starter walks the list when its thread exits. */
#include <linux/futex.h>

#include "starter.h"

long set_robust_list(const struct call *call) {
    if (call->arg[1] != sizeof(struct robust_list_head)) return -EINVAL;
    thread_of(call)->robust_list = call->arg[0];
    return 0;
}

long get_robust_list(const struct call *call) {
    const long *arg = call->arg;
    if ((int)arg[0] && (int)arg[0] != CALL(gettid, 0)) return -EPERM;
    size_t size = sizeof(struct robust_list_head);
    return copy_out(arg[2], &size, sizeof size) ?: copy_out(arg[1], &thread_of(call)->robust_list, sizeof(uintptr_t));
}

/* An entry's low bit marks priority inheritance, whose waiters the kernel wakes by itself. */
static void release(uintptr_t entry, long offset) {
    uint32_t *lock = (uint32_t *)((entry & ~1ul) + offset), seen;
    if ((uintptr_t)lock % 4 || copy_in(&seen, (long)lock, sizeof seen) < 0) return;
    do {
        if ((seen & FUTEX_TID_MASK) != CALL(gettid, 0)) return;
    } while (!__atomic_compare_exchange_n(lock, &seen, (seen & FUTEX_WAITERS) | FUTEX_OWNER_DIED, false,
                                          __ATOMIC_RELEASE, __ATOMIC_RELAXED));
    if (!(entry & 1) && (seen & FUTEX_WAITERS)) CALL(futex, lock, FUTEX_WAKE, 1);
}

void release_robust_mutexes(const struct thread *thread) {
    struct { uintptr_t next; long offset; uintptr_t pending; } head;
    if (!thread->robust_list || copy_in(&head, thread->robust_list, sizeof head) < 0) return;
    uintptr_t entry = head.next, next;
    for (int left = ROBUST_LIST_LIMIT; left-- && (entry & ~1ul) != thread->robust_list; entry = next) {
        if (copy_in(&next, entry & ~1ul, sizeof next) < 0) break;
        release(entry, head.offset);
    }
    if (head.pending) release(head.pending, head.offset);
}
