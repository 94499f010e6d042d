/* Programs that are built for Android expect its folders and its libraries, and start in a Linux root. */
#include "android.h"

/* The folders that Android lets an app execute from, beside those of installed apps. */
static const char SYSTEM_FOLDERS[] = "/apex\0/odm\0/product\0/system\0/system_ext\0/vendor\0";
#define LIBRARY_PATH "LD_LIBRARY_PATH="
/* Replaces the first letter of a variable while Android's linker runs. */
#define HIDDEN '\1'

bool is_in_system(const char *real) {
    for (const char *folder = SYSTEM_FOLDERS; *folder; folder += length(folder) + 1) {
        if (below(real, folder)) return true;
    }
    return false;
}

/* A sandbox without namespaces keeps its /system in the library folder. */
static bool is_androids_own(const char *real) {
    const char *rest = below(real, settings.libraries);
    return rest ? below(rest, "/.system") != NULL : is_in_system(real);
}

/* The variable's entry, or else the NULL. */
static const char **find(const char **envp, const char *name) {
    while (*envp && !after(*envp, name)) envp++;
    return envp;
}

static void supply(const char **envp, const char *name, const char *entry) {
    const char **at = find(envp, name);
    if (*at) return;
    at[0] = entry;
    at[1] = NULL;
}

/* The environment that has hidden variables, and the program's own entry point. */
static const char **hidden_in;
static uintptr_t program_entry;

/* Android's linker would load a Linux library and fail. Only the linker is kept from the variable,
 * so that a shell can still read it, change it and pass it on. */
static void hide_from_linker(const char **envp, const char *name) {
    for (const char **at; *(at = find(envp, name)); hidden_in = envp) *(char *)*at = HIDDEN;
}

uintptr_t entry_after_linking(uintptr_t entry) {
    program_entry = entry;
    return hidden_in ? (uintptr_t)raw_linked_entry : entry;
}

/* Called by raw_linked_entry. Returns where to go on. */
uintptr_t reveal_variables(void) {
    for (const char **at = hidden_in; *at; at++) {
        if (**at == HIDDEN && after(*at + 1, "D_")) *(char *)*at = 'L';
    }
    return program_entry;
}

/* /usr/lib has the names that files provide. They come after the program's own folders. */
static void add_library_folders(const char **envp) {
    static LARGE char folders[PATH_MAX + 16], entry[3 * PATH_MAX];
    put(put(folders, "/usr/lib:"), settings.libraries);
    const char **at = find(envp, LIBRARY_PATH);
    const char *own = *at ? after(*at, LIBRARY_PATH) : "";
    size_t size = length(own), added = length(folders);
    if (size > PATH_MAX || (size >= added && equal(own + size - added, folders))) return;
    put(put(put(put(entry, LIBRARY_PATH), own), size ? ":" : ""), folders);
    if (!*at) at[1] = NULL;
    *at = entry;
}

void serve_android_program(const char **envp, long program, bool has_android_linker) {
    bool is_own = is_androids_own(settings.program);
    if (has_android_linker) hide_from_linker(envp, "LD_PRELOAD=");
    if (has_android_linker && is_own) hide_from_linker(envp, LIBRARY_PATH);
    if (is_own) {
        /* Android's defaults lack /usr/bin, and name a TMPDIR that an app cannot write to. */
        supply(envp, "PATH=", "PATH=/usr/local/bin:/usr/bin:/bin:/system/bin");
        if (equal(base_name(settings.program), "sh")) supply(envp, "TMPDIR=", "TMPDIR=/tmp");
    } else if (has_android_linker) {
        /* The linker chooses its configuration by /proc/self/exe, and has none for /usr/bin. */
        real_path_of(program, settings.program);
        add_library_folders(envp);
    }
}
