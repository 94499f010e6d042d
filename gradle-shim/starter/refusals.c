/* Notes what a program was refused, so that a failed probe can name the cause. A probe's site makes
 * the log in the root. An app has none. */
#include "starter.h"

#define LOG_NAME "/.jnipack-refusals"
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
