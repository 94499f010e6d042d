/* execve becomes an execve of the starter, since the new program would have the filter and no handler.
 * Every error must be found before that call, as shells and execvp go on after one. */
#include "android.h"
#include "starter.h"

/* The kernel's limits: BINPRM_BUF_SIZE, scripts that name scripts, links, and 6 MiB of pointers. */
#define HEAD_SIZE 256
#define MAX_SCRIPTS 5
#define MAX_LINKS 40
#define MAX_WORDS (768 << 10)
#define MAX_EMULATOR_WORDS 24
#define FIRST_WORD (SPARE_WORDS + MAX_EMULATOR_WORDS + 2 * MAX_SCRIPTS + 4)
#define EMULATOR_FILE "/.jnipack-emulator"
#define X_OK 1

/* Too large for a signal stack. A vfork child leaves it mapped in its parent, so it is used again. */
struct workspace {
    struct workspace *next;
    const void *owner;
    struct launch launch;
    struct place place;
    struct head head;
    char target[PATH_MAX];
    char joined[2 * PATH_MAX];
    char emulator[2 * PATH_MAX];
    char heads[MAX_SCRIPTS + 1][HEAD_SIZE + 1];
    const char *words[FIRST_WORD + MAX_WORDS + STATE_ENTRIES + 4];
};

static struct workspace *workspace_of(const void *owner) {
    static struct workspace *first;
    struct workspace *space = __atomic_load_n(&first, __ATOMIC_ACQUIRE);
    while (space && space->owner != owner) space = space->next;
    if (space) return space;
    long address = reserve_memory(0, sizeof *space, PROT_READ | PROT_WRITE);
    if (address < 0) return NULL;
    space = (struct workspace *)address;
    space->owner = owner;
    while (!__atomic_compare_exchange_n(&first, &space->next, space, false, __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {}
    return space;
}

/* The number of pointers before the NULL. The kernel checks the texts themselves. */
static long copy_words(const char **to, long from, long room) {
    for (long count = 0; count < room; count++) {
        long at = from + count * sizeof *to;
        bool is_new_page = count == 0 || (at + sizeof *to - 1) % 4096 < sizeof *to;
        if (from && is_new_page && !is_readable(at, sizeof *to)) return -EFAULT;
        if (!(to[count] = from ? *(const char **)at : NULL)) return count;
    }
    return -E2BIG;
}

static long open_executable(const struct place *place) {
    struct stat status;
    long result = CALL(newfstatat, place->folder, place->path, &status, 0);
    if (result == 0 && !S_ISREG(status.st_mode)) result = -EACCES;
    if (result == 0) result = CALL(faccessat, place->folder, place->path, X_OK);
    return result ?: CALL(openat, place->folder, place->path, O_RDONLY | O_CLOEXEC);
}

/* Follows the links at the path's end as the program sees them. True if it ends at a bundled file. */
static bool follow_links(struct workspace *space) {
    struct place *place = &space->place;
    for (int i = 0; i < MAX_LINKS && read_link(place->folder, place->path, space->target) > 0; i++) {
        if (is_bundled(space->target)) return true;
        if (place->path != space->joined) put(space->joined, place->path);
        char *name = *space->target == '/' ? space->joined : (char *)base_name(space->joined);
        put(name, unmapped(space->target));
        if (locate(place, place->folder, (long)space->joined, FOLLOW) < 0) break;
    }
    return false;
}

/* Also finds what /proc/self/exe will name. */
static long open_program(struct workspace *space, long folder, const char *path) {
    struct place *place = &space->place;
    char *exe = space->launch.exe;
    long fd = locate(place, folder, (long)path, FOLLOW) ?: open_executable(place);
    if (fd < 0 && fd != -ENOENT) return fd;
    bool is_bundled_file = follow_links(space);
    /* The kernel cannot follow a link to a name that only /system/bin has. */
    if (fd < 0 && (fd = open_executable(place)) < 0) return fd;
    long parent = -1;
    if (is_bundled_file) {
        if (place->path != space->joined) put(space->joined, place->path);
        parent = open_parent(place->folder, space->joined);
    }
    long size = real_path_of(parent < 0 ? fd : parent, exe);
    if (parent >= 0) {
        CALL(close, parent);
        if (size >= 0 && size < PATH_MAX - NAME_MAX - 2) put(put(exe + size, "/"), base_name(space->joined));
    }
    if (size < 0) {
        CALL(close, fd);
        return size;
    }
    put(exe, unmapped(exe));
    return fd;
}

static bool may_execute(const char *real) {
    return settings.run_downloaded || is_in_system(real) || below(real, "/data/app") || below(real, settings.libraries);
}

/* `verify-device --emulate` leaves qemu's command in the root, as words that each end in a NUL.
 * Returns their size: 0 in an app, which has no such file. */
static long read_emulator(struct workspace *space) {
    put(put(space->emulator, settings.root), EMULATOR_FILE);
    long fd = CALL(openat, AT_FDCWD, space->emulator, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return 0;
    long size = CALL(read, fd, space->emulator, sizeof space->emulator);
    CALL(close, fd);
    return size > 0 && !space->emulator[size - 1] ? size : 0;
}

/* Puts the emulator in the program's place, as binfmt_misc would. */
static long open_emulator(struct workspace *space, long size) {
    struct launch *launch = &space->launch;
    const char *name = *launch->argv;
    *launch->argv = launch->exe;
    *--launch->argv = name;
    *--launch->argv = "-0";
    int words = 0;
    for (const char *word = space->emulator + size; word-- > space->emulator;) {
        if (word > space->emulator && word[-1]) continue;
        if (++words > MAX_EMULATOR_WORDS) return -E2BIG;
        *--launch->argv = word;
    }
    CALL(close, launch->program);
    space->place.folder = AT_FDCWD;
    space->place.path = space->emulator;
    launch->program = open_executable(&space->place);
    if (launch->program < 0) return launch->program;
    if (real_path_of(launch->program, space->target) < 0 || !may_execute(space->target)) return -EACCES;
    read_head(&space->head, launch->program);
    return elf_kind(&space->head) == ELF_NATIVE ? 0 : -ENOEXEC;
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

/* Splits a #! line in place as the kernel does: the interpreter, and all the rest as one argument. */
static long parse_script(char *head, const char **interpreter, const char **argument) {
    char *end = head;
    while (end < head + HEAD_SIZE && *end != '\n') end++;
    bool is_cut = end == head + HEAD_SIZE;
    if (is_cut) end--;
    char *name = head + 2;
    while (name < end && is_blank(*name)) name++;
    char *rest = name;
    while (rest < end && *rest && !is_blank(*rest)) rest++;
    if (name == end || (is_cut && *rest && !is_blank(*rest))) return -ENOEXEC;
    while (is_blank(end[-1])) end--;
    *end = 0;
    while (rest < end && is_blank(*rest)) *rest++ = 0;
    *interpreter = name;
    *argument = *rest ? rest : NULL;
    return 0;
}

static long open_loader(struct workspace *space) {
    struct launch *launch = &space->launch;
    enum elf_kind kind = elf_kind(&space->head);
    if (kind == ELF_UNUSABLE) return -ENOEXEC;
    char *real = space->target;
    if (real_path_of(launch->program, real) < 0 || !may_execute(real)) {
        note_refusal("exec", launch->exe);
        return -EACCES;
    }
    if ((launch->is_32_bit = kind == ELF_32_BIT)) return 0;
    long emulator_size = kind == ELF_NATIVE && is_in_system(real) ? 0 : read_emulator(space);
    if (kind == ELF_FOREIGN && !emulator_size) return -ENOEXEC;
    long result = emulator_size ? open_emulator(space, emulator_size) : 0;
    if (result == 0) result = read_loader_path(&space->head, launch->loader_path);
    if (result < 0 || !*launch->loader_path) return result;
    launch->loader = locate(&space->place, AT_FDCWD, (long)launch->loader_path, FOLLOW)
                         ?: open_executable(&space->place);
    if (launch->loader < 0) return launch->loader;
    read_head(&space->head, launch->loader);
    return elf_kind(&space->head) == ELF_NATIVE ? 0 : -ELIBBAD;
}

/* Leaves launch->program at the ELF file that will run. */
static long follow_scripts(struct workspace *space, bool is_unreachable) {
    struct launch *launch = &space->launch;
    const char *script = launch->asked_for;
    for (int depth = 0; depth <= MAX_SCRIPTS; depth++) {
        long result = read_head(&space->head, launch->program);
        if (result < 0) return result;
        if (result < 2 || !after(space->head.bytes, "#!")) return open_loader(space);
        char *head = memset(space->heads[depth], 0, HEAD_SIZE + 1);
        memcpy(head, space->head.bytes, result < HEAD_SIZE ? result : HEAD_SIZE);
        const char *interpreter, *argument;
        if ((result = parse_script(head, &interpreter, &argument)) < 0) return result;
        if (is_unreachable) return -ENOENT;
        *launch->argv = script;
        if (argument) *--launch->argv = argument;
        script = *--launch->argv = interpreter;
        CALL(close, launch->program);
        launch->program = open_program(space, AT_FDCWD, *interpreter ? interpreter : ".");
        if (launch->program < 0) return launch->program;
    }
    return -ELOOP;
}

static long copy_arguments(struct workspace *space, long argv, long envp) {
    struct launch *launch = &space->launch;
    launch->argv = space->words + FIRST_WORD;
    long count = copy_words(launch->argv, argv, MAX_WORDS);
    if (count < 0) return count;
    if (count == 0) {
        launch->argv[count++] = "";
        launch->argv[count] = NULL;
    }
    launch->envp = launch->argv + count + 1;
    count = copy_words(launch->envp, envp, MAX_WORDS - count);
    launch->variables = count;
    return count < 0 ? count : 0;
}

static void close_files(const struct launch *launch) {
    if (launch->program >= 0) CALL(close, launch->program);
    if (launch->loader >= 0) CALL(close, launch->loader);
}

long prepare_launch(struct launch **prepared, const void *owner, const long arg[5]) {
    int folder = arg[0];
    const char *path = (const char *)arg[1];
    int flags = arg[4];
    /* The kernel tells a bad pointer from a long path. */
    if (!is_path(arg[1])) return CALL(faccessat, AT_FDCWD, path, 0) ?: -EFAULT;
    if (!*path && !(flags & AT_EMPTY_PATH)) return -ENOENT;
    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) return -EINVAL;
    struct workspace *space = workspace_of(owner);
    if (!space) return -ENOMEM;
    struct launch *launch = *prepared = &space->launch;

    char *name = launch->asked_for;
    char by_descriptor[48];
    long descriptor_flags = 0;
    if (folder != AT_FDCWD && *path != '/') {
        if ((descriptor_flags = CALL(fcntl, folder, F_GETFD)) < 0) return descriptor_flags;
        name = put(put_number(put(name, "/dev/fd/"), folder), *path ? "/" : "");
        put_number(put(by_descriptor, "/proc/thread-self/fd/"), folder);
    }
    put(name, path);
    if (!*path) {
        path = folder == AT_FDCWD ? "." : by_descriptor;
    } else if ((flags & AT_SYMLINK_NOFOLLOW) && locate(&space->place, folder, arg[1], NO_FOLLOW) == 0 &&
               read_link(space->place.folder, space->place.path, space->target) > 0 && !is_bundled(space->target)) {
        return -ELOOP;
    }
    launch->loader = -1;
    if ((launch->program = open_program(space, folder, path)) < 0) return launch->program;
    long result = copy_arguments(space, arg[2], arg[3]) ?: follow_scripts(space, descriptor_flags & FD_CLOEXEC);
    if (result < 0) close_files(launch);
    return result;
}

long *asker_of_tracing(const void *owner) {
    struct workspace *space = workspace_of(owner);
    return space ? &space->launch.to_be_traced : NULL;
}

/* The state travels at the end of the environment, so that argv stays the program's own. */
static long hand_over(struct launch *launch) {
    char state[STATE_SIZE];
    char *end = put(put_number(put(state, STATE_VARIABLE), launch->program), ",");
    end = put(put_number(end, launch->loader + 1), ",");
    end = put(put_number(end, settings.dns_port), ",");
    end = put(put_number(end, settings.run_downloaded), ",");
    end = put(put_number(end, launch->loader >= 0 && is_in_system(launch->loader_path)), ",");
    end = put(put_number(end, is_to_be_traced(&launch->to_be_traced)), ",");
    end = put(put_number(end, settings.has_image), ",");
    end = put(put_number(end, settings.moved_port_count), ",");
    for (unsigned i = 0; i < settings.moved_port_count; i++) {
        end = put(put_number(end, settings.moved_ports[i].shown), ",");
        end = put(put_number(end, settings.moved_ports[i].real), ",");
    }
    end = put_number(end, settings.private_ports);
    for (unsigned i = 0; i < settings.open_port_count; i++) end = put_number(put(end, ","), settings.open_ports[i]);
    const char **entry = launch->envp + launch->variables;
    *entry++ = settings.root;
    *entry++ = launch->exe;
    *entry++ = launch->asked_for;
    *entry++ = state;
    *entry = NULL;
    CALL(fcntl, launch->program, F_SETFD, 0);
    if (launch->loader >= 0) CALL(fcntl, launch->loader, F_SETFD, 0);
    /* The path costs less to look up, but an update of the app removes it. */
    long result = WAIT(execve, settings.starter, launch->argv, launch->envp);
    return result == -ENOENT ? WAIT(execve, "/proc/thread-self/exe", launch->argv, launch->envp) : result;
}

long execute(const void *owner, const long arg[5]) {
    struct launch *launch;
    long result = prepare_launch(&launch, owner, arg);
    if (result < 0) return result;
    /* The filter leaves another architecture's calls alone. */
    if (launch->is_32_bit && settings.private_ports) {
        say("the ports of a 32-bit program cannot be kept private, so ", launch->exe, " is not started");
        close_files(launch);
        return -EPERM;
    }
    if (launch->is_32_bit && is_to_be_traced(&launch->to_be_traced)) CALL(ptrace, PTRACE_TRACEME);
    result = launch->is_32_bit ? WAIT(execveat, launch->program, "", launch->argv, launch->envp, AT_EMPTY_PATH)
                               : hand_over(launch);
    close_files(launch);
    return result;
}
