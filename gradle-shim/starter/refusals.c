/* Notes what a program was refused, so that a failed probe can name the cause. A probe's site makes
 * the log in the root. An app has none. */
#include <linux/fs.h>

#include "starter.h"

#define LOG_NAME "/.jnipack-refusals"
#define TRIMMED_LIST "/usr/share/jnipack/trimmed"
#define MAX_NOTES 1000

NOINLINE void note_refusal(const char *kind, const char *subject) {
    static unsigned notes;
    if (notes >= MAX_NOTES) return;
    char path[sizeof settings.root + sizeof LOG_NAME];
    put(put(path, settings.root), LOG_NAME);
    long log = CALL(openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    notes = log == -ENOENT ? MAX_NOTES : notes + 1;
    if (log < 0) return;
    size_t size = 0;
    while (subject[size] && subject[size] != '\n') size++;
    struct { const char *text; size_t size; } parts[4];
    for (int i = 0; i < 4; i++) {
        parts[i].text = i == 0 ? kind : i == 1 ? " " : i == 2 ? subject : "\n";
        parts[i].size = i == 2 ? size : length(parts[i].text);
    }
    CALL(writev, log, parts, COUNT(parts));
    CALL(close, log);
}

/* The sorted lines of what the manifest's [trim] leaves out: a path, a tab, and more. Negative size if nobody asks. */
static struct { const char *lines; long size; } trimmed;

static RARE long map_trimmed_list(void) {
    char path[sizeof settings.root + sizeof TRIMMED_LIST];
    char *name = put(path, settings.root);
    put(name, LOG_NAME);
    if (CALL(faccessat, AT_FDCWD, path, 0) < 0) return -1;
    put(name, TRIMMED_LIST);
    long list = CALL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (list < 0) return -1;
    long size = CALL(lseek, list, 0, SEEK_END);
    long lines = size > 0 ? map_memory(0, size, PROT_READ, MAP_PRIVATE, list, 0) : -EINVAL;
    CALL(close, list);
    trimmed.lines = (const char *)lines;
    return lines > 0 && trimmed.lines[size - 1] == '\n' ? size : -1;
}

/* How the line's path sorts against the two parts of one that is sought. */
static int compare_line(const char *line, const char *start, const char *rest) {
    for (;; line++, start++) {
        if (!*start && rest) start = rest, rest = NULL;
        if (!*start || *line != *start || *line == '\n') return (uint8_t)*line - (uint8_t)(*start ?: '\t') ?: *start;
    }
}

static RARE bool note_line(const char *start, const char *rest) {
    for (long low = 0, high = trimmed.size; low < high;) {
        long line = (low + high) / 2;
        while (line > low && trimmed.lines[line - 1] != '\n') line--;
        int order = compare_line(trimmed.lines + line, start, rest);
        if (order == 0) return note_refusal("trimmed", trimmed.lines + line), true;
        if (order > 0) {
            high = line;
        } else {
            for (low = line + 1; trimmed.lines[low - 1] != '\n';) low++;
        }
    }
    return false;
}

void note_if_trimmed(const char *real) {
    long size = __atomic_load_n(&trimmed.size, __ATOMIC_ACQUIRE);
    if (size < 0 || !is_path((long)real) || *real != '/') return;
    if (!size) __atomic_store_n(&trimmed.size, size = map_trimmed_list(), __ATOMIC_RELEASE);
    /* /bin and /lib lead into /usr. */
    if (size > 0 && !note_line("", unmapped(real))) note_line("/usr", unmapped(real));
}

long unavailable(const struct call *call) {
    long number = call->number;
    static LARGE bool is_noted[1024];
    if ((size_t)number >= COUNT(is_noted) || is_noted[number]) return -ENOSYS;
    is_noted[number] = true;
    char text[24];
    put_number(text, number);
    note_refusal("enosys", text);
    return -ENOSYS;
}
