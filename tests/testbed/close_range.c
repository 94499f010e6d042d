/* An x86_64 program with no libc: it calls close_range on no open descriptor, and exits 0. */
void _start(void) {
    /* As data, the number is known only at run time. */
    static volatile long close_range = 436;
    long result = close_range;
    __asm__ volatile("syscall" : "+a"(result) : "D"(900L), "S"(901L), "d"(0L) : "rcx", "r11", "memory");
    __asm__ volatile("syscall" : : "a"(231L), "D"(0L));
}
