/* The part of execve that the kernel would have done: mapping a program and its loader. */
#include <linux/auxvec.h>
#include <linux/elf.h>
#include <linux/prctl.h>

#include "android.h"
#include "starter.h"

/* The kernel's limit on the program headers. */
#define MAX_SEGMENTS (65536 / sizeof(Elf64_Phdr))

struct image {
    uintptr_t bias, entry, segments, segment_count;
};

long read_head(struct head *head, long fd) {
    head->fd = fd;
    return head->size = CALL(pread64, fd, head->bytes, sizeof head->bytes, 0);
}

static bool read_at(const struct head *head, void *to, size_t size, uint64_t offset) {
    bool is_in_head = head->size >= (long)size && offset <= head->size - size;
    if (is_in_head) memcpy(to, head->bytes + offset, size);
    return is_in_head || CALL(pread64, head->fd, to, size, offset) == (long)size;
}

enum elf_kind elf_kind(const struct head *head) {
    Elf64_Ehdr header;
    if (!read_at(head, &header, sizeof header, 0) || !after((char *)header.e_ident, ELFMAG)) return ELF_UNUSABLE;
    if (header.e_ident[EI_CLASS] == ELFCLASS32) return ELF_32_BIT;
    bool is_program = header.e_type == ET_EXEC || header.e_type == ET_DYN;
    bool has_segments = header.e_phentsize == sizeof(Elf64_Phdr) && header.e_phnum - 1ul < MAX_SEGMENTS;
    if (!is_program || !has_segments) return ELF_UNUSABLE;
    return header.e_machine == ELF_MACHINE ? ELF_NATIVE : ELF_FOREIGN;
}

long read_loader_path(const struct head *head, char path[PATH_MAX]) {
    Elf64_Ehdr header;
    Elf64_Phdr batch[16];
    *path = 0;
    if (!read_at(head, &header, sizeof header, 0)) return -ENOEXEC;
    for (size_t first = 0; first < header.e_phnum; first += COUNT(batch)) {
        size_t count = header.e_phnum - first < COUNT(batch) ? header.e_phnum - first : COUNT(batch);
        if (!read_at(head, batch, count * sizeof *batch, header.e_phoff + first * sizeof *batch)) return -ENOEXEC;
        for (const Elf64_Phdr *segment = batch; segment < batch + count; segment++) {
            if (segment->p_type != PT_INTERP) continue;
            if (segment->p_filesz < 2 || segment->p_filesz > PATH_MAX) return -ENOEXEC;
            if (!read_at(head, path, segment->p_filesz, segment->p_offset)) return -EIO;
            return path[segment->p_filesz - 1] ? -ENOEXEC : 0;
        }
    }
    return 0;
}

static uintptr_t page_start(uintptr_t address) { return address & -settings.page_size; }

static uintptr_t page_end(uintptr_t address) { return page_start(address + settings.page_size - 1); }

static long map_segment(long fd, const Elf64_Phdr *segment, uintptr_t bias) {
    int access = (segment->p_flags & PF_R ? PROT_READ : 0) | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment->p_flags & PF_X ? PROT_EXEC : 0);
    uintptr_t start = bias + segment->p_vaddr;
    uintptr_t file_end = start + segment->p_filesz;
    uintptr_t zeros = page_start(start);
    if (segment->p_filesz) {
        long offset = segment->p_offset - (start - page_start(start));
        long result = map_memory(page_start(start), file_end - page_start(start), access, MAP_PRIVATE | MAP_FIXED, fd, offset);
        if (result < 0) return result == -EINVAL ? -ENOEXEC : result;
        zeros = page_end(file_end);
        if (segment->p_memsz > segment->p_filesz && (access & PROT_WRITE)) memset((void *)file_end, 0, zeros - file_end);
    }
    uintptr_t end = page_end(start + segment->p_memsz);
    return end <= zeros ? 0 : map_memory(zeros, end - zeros, access, MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
}

static long load(long fd, struct image *image) {
    struct head head;
    Elf64_Ehdr header;
    read_head(&head, fd);
    if (!read_at(&head, &header, sizeof header, 0) || header.e_phnum - 1ul >= MAX_SEGMENTS) return -ENOEXEC;
    Elf64_Phdr segments[header.e_phnum];
    if (!read_at(&head, segments, sizeof segments, header.e_phoff)) return -ENOEXEC;
    uintptr_t low = -1, high = 0, alignment = settings.page_size;
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        if (segment->p_filesz > segment->p_memsz) return -ENOEXEC;
        if (segment->p_vaddr < low) low = page_start(segment->p_vaddr);
        if (segment->p_vaddr + segment->p_memsz > high) high = page_end(segment->p_vaddr + segment->p_memsz);
        if (segment->p_align > alignment && !(segment->p_align & (segment->p_align - 1))) alignment = segment->p_align;
    }
    if (high <= low) return -ENOEXEC;

    /* A fixed address is asked for as a hint, since kernels before 4.17 lack MAP_FIXED_NOREPLACE. */
    bool is_fixed = header.e_type == ET_EXEC;
    long start = is_fixed ? reserve_memory(low, high - low, PROT_NONE)
                          : reserve_memory(0, high - low + alignment - settings.page_size, PROT_NONE);
    if (start < 0 || (is_fixed && (uintptr_t)start != low)) return -ENOMEM;
    uintptr_t bias = is_fixed ? 0 : (start - low + alignment - 1) & -alignment;
    *image = (struct image){bias, bias + header.e_entry, 0, header.e_phnum};
    for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
        if (segment->p_type != PT_LOAD) continue;
        uintptr_t within = header.e_phoff - segment->p_offset;
        if (within < segment->p_filesz) image->segments = bias + segment->p_vaddr + within;
        long result = map_segment(fd, segment, bias);
        if (result < 0) return result;
    }
    CALL(close, fd);
    return 0;
}

static size_t count_words(const char **words) {
    size_t count = 0;
    while (words[count]) count++;
    return count;
}

void run(long program_fd, long loader_fd, const char *name, const char **argv, const char **envp,
         const uintptr_t *auxv) {
    struct image program, loader = {0};
    long result = load(program_fd, &program);
    if (result == 0 && loader_fd >= 0) result = load(loader_fd, &loader);
    if (result < 0) die("cannot map ", name, result);

    size_t arguments = count_words(argv), variables = count_words(envp), facts = 0;
    while (auxv[facts] != AT_NULL) facts += 2;
    uintptr_t *stack = __builtin_alloca_with_align((arguments + variables + facts + 5) * sizeof *stack, 128);
    stack[0] = arguments;
    memcpy(stack + 1, argv, (arguments + 1) * sizeof *stack);
    memcpy(stack + arguments + 2, envp, (variables + 1) * sizeof *stack);
    uintptr_t *fact = memcpy(stack + arguments + variables + 3, auxv, (facts + 2) * sizeof *stack);
    for (uintptr_t *kept = settings.auxv; fact[0] != AT_NULL; fact += 2) {
        switch (fact[0]) {
        case AT_PHDR: fact[1] = program.segments; break;
        case AT_PHNUM: fact[1] = program.segment_count; break;
        case AT_ENTRY: fact[1] = program.entry; break;
        case AT_BASE: fact[1] = loader.bias; break;
        case AT_EXECFN: fact[1] = (uintptr_t)name; break;
        }
        if (kept < settings.auxv + MAX_AUXV - 2) kept = (uintptr_t *)memcpy(kept, fact, 2 * sizeof *fact) + 2;
        if (fact[0] == AT_ENTRY) fact[1] = entry_after_linking(program.entry);
    }
    CALL(prctl, PR_SET_NAME, base_name(name));
    settings.stack = stack;
    settings.entry = loader_fd >= 0 ? loader.entry : program.entry;
    stop_for_tracer();
    raw_enter(stack, settings.entry);
}
