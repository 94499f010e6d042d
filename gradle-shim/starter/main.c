/* The starter runs twice for the first program: once to add the filter, and once, as for every later
 * execve, to install the handler and map the program. */
#include <linux/auxvec.h>

#include "android.h"
#include "ports.h"
#include "pty.h"
#include "starter.h"

struct settings settings;

static _Noreturn void usage(void) {
    say("usage: libjnipack.so --root DIR [--dns PORT] [--run-downloaded] [--argv0 NAME] ",
        "[--private-ports [--open-port PORT]...] ",
        "[--image] [--port LOW=REAL]... [--env NAME=VALUE]... -- PROGRAM [ARG...]");
    for (;;) CALL(exit_group, 2);
}

/* Android reaches an app's folder through a link, and the kernel reports real paths. */
static void set_root(const char *given) {
    char real[PATH_MAX];
    long fd = CALL(openat, AT_FDCWD, given, O_PATH | O_DIRECTORY | O_CLOEXEC);
    long size = fd < 0 ? fd : real_path_of(fd, real);
    if (size >= (long)sizeof settings.root) size = -ENAMETOOLONG;
    if (size < 0) die("cannot use the root ", given, size == -ENOENT ? -ENOTDIR : size);
    CALL(close, fd);
    put(settings.root, real);
}

static unsigned port_of(const char *text) {
    unsigned long port = take_number(&text);
    if (*text || port > 65535) usage();
    return port;
}

static void move_port(const char *text) {
    unsigned long shown = take_number(&text);
    if (!shown || shown > 65535 || *text != '=' || !port_of(text + 1)) usage();
    settings.moved_ports[settings.moved_port_count++] = (struct moved_port){shown, port_of(text + 1)};
}

/* As a container's runtime does, it takes the first file of that name that may be executed. */
static RARE long execute_from_path(const char *name, const char **argv, const char **envp) {
    const char *folders = NULL;
    for (const char **entry = envp; *entry && !folders; entry++) folders = after(*entry, "PATH=");
    long error = -ENOENT;
    while (folders) {
        char path[PATH_MAX];
        size_t size = 0;
        while (folders[size] && folders[size] != ':') size++;
        if (size + length(name) + 2 <= sizeof path) {
            memcpy(path, folders, size);
            put(put(path + size, size ? "/" : ""), name);
            long result = execute(NULL, (long[]){AT_FDCWD, (long)path, (long)argv, (long)envp, 0});
            if (result != -ENOENT && result != -ENOTDIR && (error = result) != -EACCES) break;
        }
        folders = after(folders + size, ":");
    }
    return error;
}

static _Noreturn void first_start(const char **argv, const char **envp, const uintptr_t *auxv) {
    if (argv[0] && argv[1] && equal(argv[1], "--keep-family") && argv[2] && argv[3]) {
        const char *grace = argv[2];
        reset_signals();
        keep_family(take_number(&grace), argv + 3, envp);
    }
    if (argv[0] && argv[1] && equal(argv[1], "--terminal")) run_on_terminal(argv + 2, envp);
    if (!argv[0] || !argv[1] || !equal(argv[1], "--root")) restart_unmapped(argv, envp, auxv);
    const char *name = NULL;
    /* The kernel puts the variables after the words, so this has room for both. */
    const char **last = envp;
    while (*last) last++;
    const char *variables[last - argv + 1];
    envp = memcpy(variables + (envp - argv), envp, (last - envp + 1) * sizeof *envp);
    if (*argv) argv++;
    for (; argv[0] && argv[1] && !equal(argv[0], "--"); argv++) {
        if (equal(*argv, "--run-downloaded")) {
            settings.run_downloaded = true;
        } else if (equal(*argv, "--root")) {
            set_root(*++argv);
        } else if (equal(*argv, "--argv0")) {
            name = *++argv;
        } else if (equal(*argv, "--dns")) {
            settings.dns_port = port_of(*++argv);
        } else if (equal(*argv, "--image")) {
            settings.has_image = true;
        } else if (equal(*argv, "--port") && settings.moved_port_count < MAX_MOVED_PORTS) {
            move_port(*++argv);
        } else if (equal(*argv, "--env")) {
            /* For a name such as discovery.type, which no shell on the way here could export. */
            *--envp = *++argv;
        } else if (equal(*argv, "--private-ports")) {
            settings.private_ports = true;
        } else if (equal(*argv, "--open-port") && settings.open_port_count < MAX_OPEN_PORTS) {
            if (!(settings.open_ports[settings.open_port_count++] = port_of(*++argv))) usage();
        } else {
            usage();
        }
    }
    if (!*settings.root || !argv[0] || !argv[1]) usage();
    const char *path = *++argv;
    if (name) *argv = name;
    keep_own_folders_real();
    reset_signals();
    if (settings.private_ports) remove_stale_ports();
    if (install_filter() < 0) {
        if (settings.private_ports) {
            say("no seccomp filter can be added here, so the ports of ", path, " cannot be kept private: not started");
            for (;;) CALL(exit_group, 126);
        }
        say("no seccomp filter can be added here, so ", path, " starts through its loader, unmapped");
        run_unmapped(path, argv, envp, auxv);
    }
    leave_real_top();
    if (settings.has_image && base_name(path) == path) die("cannot start ", path, execute_from_path(path, argv, envp));
    die("cannot start ", path, execute(NULL, (long[]){AT_FDCWD, (long)path, (long)argv, (long)envp, 0}));
}

/* Erases the entry, which /proc/self/environ would show. */
static void take_entry(char *to, size_t room, const char **entry) {
    size_t size = length(*entry);
    if (size >= room) usage();
    put(to, *entry);
    memset((char *)*entry, 0, size);
}

static unsigned long take_field(const char **text) {
    unsigned long number = take_number(text);
    if (**text) ++*text;
    return number;
}

static _Noreturn void after_execve(const char **argv, const char **envp, const char **state, const uintptr_t *auxv) {
    static char asked_for[PATH_MAX + 32];
    char numbers[STATE_SIZE];
    take_entry(settings.root, sizeof settings.root, state);
    take_entry(settings.program, sizeof settings.program, state + 1);
    take_entry(asked_for, sizeof asked_for, state + 2);
    take_entry(numbers, sizeof numbers, state + 3);
    *state = NULL;
    const char *field = after(numbers, STATE_VARIABLE);
    long program = take_field(&field);
    long loader = take_field(&field) - 1;
    settings.dns_port = take_field(&field);
    settings.run_downloaded = take_field(&field);
    bool has_androids_linker = take_field(&field);
    bool is_traced = take_field(&field);
    settings.has_image = take_field(&field);
    for (unsigned long count = take_field(&field); count && settings.moved_port_count < MAX_MOVED_PORTS; count--) {
        struct moved_port *port = &settings.moved_ports[settings.moved_port_count++];
        port->shown = take_field(&field);
        port->real = take_field(&field);
    }
    keep_own_folders_real();
    serve_android_program(envp, program, has_androids_linker);
    if (is_traced) begin_tracing();
    settings.private_ports = take_field(&field);
    while (*field && settings.open_port_count < MAX_OPEN_PORTS) {
        settings.open_ports[settings.open_port_count++] = take_field(&field);
    }
    install_trap_handler(envp);
    run(program, loader, asked_for, argv, envp, auxv);
}

uintptr_t fact_in(const uintptr_t *auxv, uintptr_t type) {
    while (auxv[0] != AT_NULL && auxv[0] != type) auxv += 2;
    return auxv[0] ? auxv[1] : 0;
}

/* `real` is the starter's path, or a link of /proc to it. */
static void set_starter(const char *real) {
    long size = length(real);
    if (after(real, "/proc/")) {
        size = CALL(readlinkat, AT_FDCWD, real, settings.starter, sizeof settings.starter);
    } else if (size < (long)sizeof settings.starter) {
        put(settings.starter, real);
    }
    if (size >= (long)sizeof settings.starter) size = -ENAMETOOLONG;
    if (size < 0) die("cannot read ", real, size);
    memcpy(settings.libraries, settings.starter, base_name(settings.starter) - settings.starter - 1);
}

/* Called by _start, with the stack as the kernel made it. */
_Noreturn void start(uintptr_t *stack) {
    const char **argv = (const char **)stack + 1;
    const char **envp = argv + stack[0] + 1;
    const char **end = envp;
    while (*end) end++;
    const uintptr_t *auxv = (const uintptr_t *)end + 1;
    settings.page_size = fact_in(auxv, AT_PAGESZ);
    bool is_handed_over = end - envp >= STATE_ENTRIES && after(end[-1], STATE_VARIABLE);
    set_starter(is_handed_over ? (const char *)fact_in(auxv, AT_EXECFN) : "/proc/self/exe");
    if (is_handed_over) after_execve(argv, envp, end - STATE_ENTRIES, auxv);
    first_start(argv, envp, auxv);
}
