/* The little of libc that the starter needs, and its messages. */
#include "starter.h"

/* Both processors read and write a word at any address. */
typedef uint64_t __attribute__((aligned(1))) word;

void *memmove(void *to, const void *from, size_t size) {
    char *target = to;
    const char *source = from;
    if ((uintptr_t)target - (uintptr_t)source >= size) {
        size_t at = 0;
        for (; at + sizeof(word) <= size; at += sizeof(word)) *(word *)(target + at) = *(const word *)(source + at);
        for (; at < size; at++) target[at] = source[at];
    } else {
        while (size--) target[size] = source[size];
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

void *memset(void *to, int byte, size_t size) {
    char *target = to;
    for (; size >= sizeof(word); size -= sizeof(word), target += sizeof(word)) {
        *(word *)target = (uint8_t)byte * 0x0101010101010101ul;
    }
    while (size--) *target++ = byte;
    return to;
}

size_t length(const char *text) {
    size_t size = 0;
    while (text[size]) size++;
    return size;
}

const char *after(const char *text, const char *prefix) {
    while (*prefix) {
        if (*text++ != *prefix++) return NULL;
    }
    return text;
}

bool equal(const char *a, const char *b) {
    const char *rest = after(a, b);
    return rest && !*rest;
}

const char *below(const char *path, const char *folder) {
    const char *rest = after(path, folder);
    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

const char *base_name(const char *path) {
    const char *name = path;
    while (*path) {
        if (*path++ == '/') name = path;
    }
    return name;
}

char *put(char *to, const char *text) {
    while ((*to = *text++)) to++;
    return to;
}

char *put_number(char *to, unsigned long number) {
    if (number > 9) to = put_number(to, number / 10);
    *to++ = '0' + number % 10;
    *to = 0;
    return to;
}

unsigned long take_number(const char **text) {
    unsigned long number = 0;
    while (**text >= '0' && **text <= '9') number = number * 10 + *(*text)++ - '0';
    return number;
}

/* In one write, so that other output cannot split the line. */
void say(const char *a, const char *b, const char *c) {
    char line[length(a) + length(b) + length(c) + 16];
    char *end = put(put(put(put(put(line, "jnipack: "), a), b), c), "\n");
    CALL(write, 2, line, end - line);
}

/* The statuses are a shell's. */
void die(const char *what, const char *path, long error) {
    char why[160];
    if (error == -ENOENT) {
        put(why, ": it, its #! interpreter or its loader does not exist");
    } else if (error == -EACCES) {
        put(why, ": permission denied. A file needs its execute bit, and a program that the app "
                 "wrote needs `run-downloaded = true`");
    } else if (error == -ENOEXEC) {
        put(why, ": it is no script, and no program for this processor and page size");
    } else {
        put_number(put(why, ": errno "), -error);
    }
    say(what, path, why);
    for (;;) CALL(exit_group, error == -ENOENT ? 127 : 126);
}
