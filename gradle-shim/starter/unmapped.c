/* Where the kernel refuses a filter, nothing can be mapped, and the loader is told where to look. */
#include "starter.h"

/* /proc/self/exe is the starter, so these tell it which program is restarting itself. */
#define ROOT_VARIABLE "JNIPACK_UNMAPPED_ROOT="
#define PROGRAM_VARIABLE "JNIPACK_UNMAPPED_PROGRAM="

static void set_variable(struct launch *launch, const char *name, char *entry, const char *value) {
    size_t i = 0;
    while (i < launch->variables && !after(launch->envp[i], name)) i++;
    if (i == launch->variables) launch->envp[++launch->variables] = NULL;
    put(put(entry, name), value);
    launch->envp[i] = entry;
}

void run_unmapped(const char *path, const char **argv, const char **envp, const uintptr_t *auxv) {
    static LARGE char root_entry[sizeof settings.root + 32], program_entry[PATH_MAX + 32];
    static LARGE char real[PATH_MAX], search[3 * PATH_MAX];
    struct launch *launch;
    long result = prepare_launch(&launch, NULL, (long[]){AT_FDCWD, (long)path, (long)argv, (long)envp, 0});
    if (result == 0 && (launch->is_32_bit || real_path_of(launch->program, real) < 0)) result = -ENOEXEC;
    if (result < 0) die("cannot start ", path, result);
    set_variable(launch, ROOT_VARIABLE, root_entry, settings.root);
    set_variable(launch, PROGRAM_VARIABLE, program_entry, real);
    const char *loader = base_name(launch->loader_path);
    if (launch->loader < 0 || !after(loader, "ld-")) {
        run(launch->program, launch->loader, launch->asked_for, launch->argv, launch->envp, auxv);
    }

    char *end = search;
    if (!after(loader, "ld-musl")) end = put(put(end, settings.root), "/usr/lib/" TRIPLET ":");
    put(put(put(end, settings.root), "/usr/lib:"), settings.libraries);
    const char *name = *launch->argv;
    const char **words = launch->argv;
    *words = real;
    *--words = name;
    *--words = "--argv0";
    *--words = search;
    *--words = "--library-path";
    *--words = launch->loader_path;
    CALL(close, launch->program);
    run(launch->loader, -1, launch->asked_for, words, launch->envp, auxv);
}

static const char *variable(const char **envp, const char *name) {
    while (*envp && !after(*envp, name)) envp++;
    return *envp ? after(*envp, name) : NULL;
}

void restart_unmapped(const char **argv, const char **envp, const uintptr_t *auxv) {
    const char *root = variable(envp, ROOT_VARIABLE);
    const char *program = variable(envp, PROGRAM_VARIABLE);
    if (!root || !program || length(root) >= sizeof settings.root) return;
    put(settings.root, root);
    keep_own_folders_real();
    /* It was allowed to run once. */
    settings.run_downloaded = true;
    run_unmapped(program, argv, envp, auxv);
}
