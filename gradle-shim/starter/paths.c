/* Between the paths that a program knows and the real ones. */
#include "android.h"
#include "starter.h"

#define LIBRARIES_LINK ".jnipack-libs"
/* Comes before the target of a link that the kernel would follow to the wrong place. Every call through such a link
 * then fails with ENOTDIR, and only that rare error has the starter look for links. */
#define DETOUR "/dev/null/.jnipack-link/"
#define MAX_LINKS 40

static const char ANDROID_FOLDERS[][24] = {
#include "android_folders.h"
};

static const char IMAGE_FOLDERS[][16] = {
#include "image_folders.h"
};

static size_t root_size;
/* For each first letter, a bit for each second letter that a real top name may have. It rules most names out. */
static uint32_t real_initials[32];

static uint32_t second_letter(const char *name) { return 1u << (name[1] == '/' ? 0 : name[1] & 31); }

static void note_initials(const char *name) { real_initials[*name & 31] |= second_letter(name); }

static bool has_real_initials(const char *name) { return *name && real_initials[*name & 31] & second_letter(name); }

/* Past the slashes and the `.` parts. */
static const char *next_name(const char *path) {
    while (*path == '/' || (*path == '.' && (!path[1] || path[1] == '/'))) path++;
    return path;
}

static const char *past_name(const char *path) {
    while (*path && *path != '/') path++;
    return path;
}

/* Like `below`, for a path that may have needless slashes and dots. */
static const char *inside(const char *path, const char *name) {
    return path ? below(next_name(path), name) : NULL;
}

static bool shares_names(const char *path, const char *real, int names) {
    for (int i = 0; i < names; i++) {
        path = next_name(path);
        real = next_name(real);
        if (!*real) return false;
        while (*real && *real != '/') {
            if (*path++ != *real++) return false;
        }
        if (*path && *path != '/') return false;
    }
    return names > 0;
}

static bool is_androids(const char *name) {
    for (size_t i = 0; settings.has_image && i < COUNT(IMAGE_FOLDERS); i++) {
        bool stays_real = *past_name(IMAGE_FOLDERS[i]);
        if (shares_names(name, IMAGE_FOLDERS[i], 1 + stays_real)) return stays_real;
    }
    for (size_t i = 0; i < COUNT(ANDROID_FOLDERS); i++) {
        if (*ANDROID_FOLDERS[i] == *name && below(name, ANDROID_FOLDERS[i])) return true;
    }
    return false;
}

static bool exists(const char *path) {
    struct stat status;
    return CALL(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) != -ENOENT;
}

/* Off Android, the root and the libraries lie under a name that would be mapped. So many of the
 * first names of their paths stay real. On Android, none need to. */
static struct real_start { const char *path; int names; } real_starts[2];

static struct real_start real_start_of(const char *path) {
    const char *top = next_name(path);
    size_t size = past_name(top) - top;
    if (!size || size > NAME_MAX || is_androids(top)) return (struct real_start){0};
    char in_root[sizeof settings.root + NAME_MAX + 1];
    char *name = put(put(in_root, settings.root), "/");
    memcpy(name, top, size);
    name[size] = 0;
    note_initials(top);
    /* The root's own /tmp stays, all but the one folder in it. */
    return (struct real_start){path, exists(in_root) ? 2 : 1};
}

void keep_own_folders_real(void) {
    root_size = length(settings.root);
    for (size_t i = 0; i < COUNT(ANDROID_FOLDERS); i++) note_initials(ANDROID_FOLDERS[i]);
    real_starts[0] = real_start_of(settings.root);
    real_starts[1] = real_start_of(settings.libraries);
}

static bool is_real(const char *name) {
    if (!has_real_initials(name)) return false;
    return is_androids(name) || shares_names(name, real_starts[0].path, real_starts[0].names) ||
           shares_names(name, real_starts[1].path, real_starts[1].names);
}

/* The path starts at the top, whether or not it has its slash. */
static bool is_mapped(const char *path) {
    path = next_name(path);
    return !is_real(path) || inside(below(path, "dev"), "shm");
}

/* `rest` may lie in the buffer. */
static long join(struct place *place, const char *folder, const char *rest) {
    size_t start = (folder == settings.root ? root_size : length(folder)) + 1;
    size_t size = length(rest) + 1;
    if (start + size > PATH_MAX) return -ENAMETOOLONG;
    memmove(place->buffer + start, rest, size);
    memcpy(place->buffer, folder, start - 1);
    place->buffer[start - 1] = '/';
    place->folder = AT_FDCWD;
    place->path = place->buffer;
    return 0;
}

static bool makes_name(const struct place *place) { return place->use == ENTRY || place->use == CREATE; }

static bool may_fall_back(const char *name) { return below(name, "bin") || below(name, "etc") || below(name, "usr"); }

/* What follows /bin, /usr/bin or /etc in a path from the top, and Android's folder for it. NULL for any other path. */
static const char *in_shared_folder(const char *path, const char **androids) {
    const char *rest = inside(path, "etc");
    *androids = rest ? "/system/etc" : "/system/bin";
    return rest ?: inside(inside(path, "usr") ?: path, "bin");
}

/* Android's own /bin and /etc show through where the root has no such name. */
static NOINLINE void fall_back_to_system(struct place *place, const char *folder, const char *rest) {
    if (length(rest) > NAME_MAX) return;
    char in_system[NAME_MAX + 16];
    put(put(in_system, folder), rest);
    if (!exists(in_system) || exists(place->buffer)) return;
    put(place->buffer, in_system);
    place->is_diverted = true;
}

/* Android 9 has no /dev/stdin, stdout or stderr. */
static const char *stream_link(const char *path) {
    const char *name = inside(path, "dev");
    return name ? missing_stream(next_name(name)) : NULL;
}

static bool is_own_exe(const char *path) {
    const char *process = *path == '/' ? inside(path, "proc") : NULL;
    if (!process) return false;
    process = next_name(process);
    if (!equal(next_name(past_name(process)), "exe")) return false;
    if (below(process, "self") || below(process, "thread-self")) return true;
    return (long)take_number(&process) == CALL(getpid, 0) && *process == '/';
}

const char *program_at(const char *path, char buffer[PATH_MAX]) {
    return is_own_exe(path) ? settings.program : program_named_by(path, buffer);
}

/* The kernel's /proc/PID/exe leads to the starter. True if the buffer now has the program's path in its place. */
static NOINLINE bool follow_exe_link(struct place *place) {
    char buffer[PATH_MAX];
    const char *program = program_at(place->buffer, buffer);
    if (!program || below(program, "/proc")) return false;
    put(place->buffer, program);
    return place->is_diverted = true;
}

/* Continues from the top folder, which is its own parent. */
static long from_top(struct place *place, const char *rest) {
    bool ends_in_parent = false;
    for (const char *name; (name = inside(rest, ".."));) {
        rest = name;
        ends_in_parent = true;
    }
    if (!*next_name(rest)) {
        /* The last part decides how a call that wants a name fails. */
        if (makes_name(place)) return join(place, "", ends_in_parent ? ".." : rest);
        return join(place, settings.root, ".");
    }
    rest = next_name(rest);
    if (!is_mapped(rest)) {
        bool may_be_exe = place->use == FOLLOW && below(rest, "proc");
        long result = join(place, "", next_name(stream_link(rest) ?: rest));
        return result == 0 && may_be_exe && follow_exe_link(place) ? from_top(place, place->buffer) : result;
    }
    long result = join(place, settings.root, rest);
    const char *androids;
    if (result < 0 || makes_name(place)) return result;
    if (!(rest = in_shared_folder(place->buffer + root_size, &androids))) return 0;
    if (place->certainty == SETTLED) {
        fall_back_to_system(place, androids, rest);
    } else {
        place->certainty = DOUBTFUL;
    }
    return 0;
}

static long from_folder(struct place *place, const char *folder, const char *rest) {
    return join(place, folder, rest) ?: from_top(place, place->buffer);
}

/* The folders from which a path may cross between the root and the real tree. */
enum border { REAL_TOP, ROOT, ROOT_USR, REAL_DEV, ROOT_DEV, ABOVE_ROOT, NO_BORDER };

static NOINLINE enum border border_at(long folder, const char *path) {
    static struct { uint64_t device, inode; } known[NO_BORDER];
    static bool is_known;
    struct stat status;
    if (!__atomic_load_n(&is_known, __ATOMIC_ACQUIRE)) {
        for (enum border border = REAL_TOP; border < NO_BORDER; border++) {
            char real[sizeof settings.root + 8];
            char *end = put(real, border == REAL_TOP || border == REAL_DEV ? "" : settings.root);
            put(end, border == ABOVE_ROOT ? "/.." : border >= REAL_DEV ? "/dev" : border == ROOT_USR ? "/usr" : "/");
            if (CALL(newfstatat, AT_FDCWD, real, &status, 0) == 0) {
                known[border].device = status.st_dev;
                known[border].inode = status.st_ino;
            }
        }
        __atomic_store_n(&is_known, true, __ATOMIC_RELEASE);
    }
    if (CALL(newfstatat, folder, path, &status, AT_EMPTY_PATH) < 0) return NO_BORDER;
    enum border border = REAL_TOP;
    while (border < NO_BORDER &&
           (known[border].inode != status.st_ino || known[border].device != status.st_dev)) {
        border++;
    }
    return border;
}

static enum border border_before(struct place *place, size_t end) {
    char kept = place->buffer[end];
    place->buffer[end] = 0;
    enum border border = border_at(place->folder, place->buffer);
    place->buffer[end] = kept;
    return border;
}

static bool has_two_dots(const char *path) {
    for (; *path; path++) {
        if (path[0] == '.' && path[1] == '.') return true;
    }
    return false;
}

/* Links make `..` a question for the kernel: each one is asked whether it has reached a border. */
static NOINLINE long cross_borders(struct place *place) {
    size_t at = 0;
    while (place->path[at = next_name(place->path + at) - place->path]) {
        size_t end = past_name(place->path + at) - place->path;
        if (!below(place->path + at, "..")) {
            at = end;
            continue;
        }
        if (place->path != place->buffer) put(place->buffer, place->path);
        place->path = place->buffer;
        enum border border = border_before(place, end);
        const char *rest = place->buffer + end;
        long result = 0;
        if (border == REAL_TOP || border == ROOT || (border == ABOVE_ROOT && border_before(place, at) == ROOT)) {
            place->is_diverted |= border != ROOT || inside(rest, "..") || !is_mapped(rest);
            result = from_top(place, place->buffer + at);
            if (!*next_name(place->path) || equal(place->path, "/..")) return result;
            end = 0;
        } else if ((border == ROOT_DEV || border == REAL_DEV) && (!makes_name(place) || *next_name(rest))) {
            place->is_diverted = true;
            result = from_folder(place, "/dev", rest);
            end = 0;
        } else if (border == ROOT_USR && inside(rest, "bin")) {
            result = from_folder(place, "/usr", rest);
            end = 0;
        }
        if (result < 0) return result;
        at = end;
    }
    return 0;
}

void leave_real_top(void) {
    if (border_at(AT_FDCWD, "") == REAL_TOP) CALL(chdir, settings.root);
}

/* An image's /data holds Android's /data/user, to which `mkdir -p` walks a name at a time. This is `data` then. */
static RARE bool find_lent_folder(long folder, const char *name, char top[sizeof *IMAGE_FOLDERS]) {
    for (size_t i = 0; i < COUNT(IMAGE_FOLDERS); i++) {
        const char *slash = past_name(IMAGE_FOLDERS[i]);
        if (!*slash || !below(name, slash + 1)) continue;
        put(top, IMAGE_FOLDERS[i]);
        top[slash - IMAGE_FOLDERS[i]] = 0;
        char in_root[sizeof settings.root + sizeof *IMAGE_FOLDERS];
        put(put(put(in_root, settings.root), "/"), top);
        struct stat own, lent;
        return CALL(newfstatat, folder, "", &own, AT_EMPTY_PATH) == 0 &&
               CALL(newfstatat, AT_FDCWD, in_root, &lent, 0) == 0 && own.st_ino == lent.st_ino &&
               own.st_dev == lent.st_dev;
    }
    return false;
}

/* Only its first name can lead a relative path over a border. The kernel finds every other name by itself. */
static long from_relative(struct place *place, const char *path) {
    const char *name = next_name(path);
    char top[sizeof *IMAGE_FOLDERS];
    if (settings.has_image && find_lent_folder(place->folder, name, top)) {
        place->is_diverted = true;
        return from_folder(place, top, path);
    }
    bool is_shm = below(name, "shm");
    if (!is_shm && !is_real(name) && !may_fall_back(name)) return 0;
    /* Of Android's names the root has only dev, so a call that wrongly seeks another there fails. */
    if (place->certainty != SETTLED && !makes_name(place) && !is_shm && !below(name, "dev")) {
        place->certainty = DOUBTFUL;
        return 0;
    }
    enum border border = border_at(place->folder, "");
    if (is_shm ? border != REAL_DEV : border > ROOT_USR) return 0;
    place->is_diverted |= is_shm || border == REAL_TOP || (border == ROOT && !is_mapped(name));
    return from_folder(place, is_shm ? "/dev" : border == ROOT_USR ? "/usr" : "", path);
}

/* The path starts at the place's folder, and may lie in its buffer. */
static long map_path(struct place *place, const char *path) {
    place->path = path;
    bool may_climb = has_two_dots(path);
    long result = *path == '/' ? from_top(place, path) : from_relative(place, path);
    return result < 0 || !may_climb || equal(place->path, "/..") ? result : cross_borders(place);
}

long guess_place(struct place *place, long folder, long path, enum use use) {
    place->folder = folder;
    place->path = (const char *)path;
    place->use = use;
    place->is_diverted = false;
    place->certainty = is_path(path) && *place->path ? GUESSED : SETTLED;
    return place->certainty == GUESSED ? map_path(place, place->path) : 0;
}

/* The end of the link in the place's buffer that the kernel cannot follow, or 0. A path stops at the last name that
 * exists, so the search runs backwards. */
static size_t find_dead_link(struct place *place, bool only_last, char target[PATH_MAX]) {
    char *path = place->buffer;
    size_t end = length(path);
    bool is_followed = place->use == NO_FOLLOW ? path[end - 1] == '/' : place->use != ENTRY;
    for (;; is_followed = true) {
        while (end && path[end - 1] == '/') end--;
        if (!end) return 0;
        char kept = path[end];
        path[end] = 0;
        long size = is_followed ? read_link(place->folder, path, target) : -ENOENT;
        long followed = size > 0 && !is_bundled(target) ? CALL(faccessat, place->folder, path, 0) : 0;
        path[end] = kept;
        if (followed == -ENOENT || followed == -ENOTDIR) return end;
        if (only_last || (size != -ENOENT && size != -ENOTDIR)) return 0;
        while (end && path[end - 1] != '/') end--;
    }
}

/* Maps the path anew with the target in place of the name that ends at `end` in the buffer. */
static long replace_name(struct place *place, size_t end, const char *target) {
    char *path = place->buffer;
    size_t start = end, size = length(target), rest = length(path + end) + 1;
    while (start && (*target == '/' || path[start - 1] != '/')) start--;
    if (start + size + rest > PATH_MAX) return -ENAMETOOLONG;
    memmove(path + start + size, path + end, rest);
    memcpy(path + start, target, size);
    const char *in_root = *target == '/' ? NULL : below(path, settings.root);
    if (in_root && !is_mapped(in_root)) place->is_diverted = true;
    return map_path(place, in_root ?: path);
}

/* Makes the lookups that the guess left out, and follows the links that the kernel could not. */
static RARE bool settle(struct place *place, long *result) {
    place->certainty = SETTLED;
    place->is_diverted = false;
    long error = map_path(place, unmapped(place->path));
    char target[PATH_MAX];
    for (int links = 0; error == 0; links++) {
        if (place->path != place->buffer) put(place->buffer, place->path);
        place->path = place->buffer;
        size_t end = find_dead_link(place, *result == -ENOENT && !links && !place->is_diverted, target);
        if (!end) return links || place->is_diverted;
        error = links == MAX_LINKS ? -ELOOP : replace_name(place, end, unmapped(target));
    }
    *result = error;
    return false;
}

bool correct_place(struct place *place, long *result) {
    bool may_be_wrong = *result == -ENOTDIR || (*result == -ENOENT && place->certainty == DOUBTFUL);
    if (place->certainty != SETTLED && may_be_wrong && settle(place, result)) return true;
    if (*result == -ENOENT) note_if_trimmed(place->path);
    return false;
}

long locate(struct place *place, long folder, long path, enum use use) {
    long result = guess_place(place, folder, path, use);
    if (result < 0) return result;
    long found = CALL(faccessat, place->folder, place->path, 0);
    result = found;
    correct_place(place, &result);
    return result == found ? 0 : result;
}

/* Whether the kernel would go astray at this target, or at a name below it. */
static NOINLINE bool needs_detour(const struct place *link, const char *target) {
    struct place place;
    place.folder = link->folder;
    place.use = FOLLOW;
    place.certainty = SETTLED;
    place.is_diverted = *target == '/' && inside(target, "..");
    if (replace_name(&place, put(place.buffer, link->path) - place.buffer, target) < 0) return false;
    if (place.is_diverted) return true;
    enum border border = border_at(place.folder, place.path);
    if (border == ROOT || border == ROOT_USR || border == REAL_DEV) return true;
    /* These folders hold names that fall back to /system, or a process's exe. */
    const char *androids, *known = unmapped(place.path), *process = inside(known, "proc");
    const char *rest = in_shared_folder(known, &androids);
    if (process) rest = inside(process, "self") ?: inside(process, "thread-self") ?: process;
    return *known == '/' && rest && !*next_name(rest);
}

const char *link_target(const struct place *link, const char *target, char buffer[PATH_MAX]) {
    if (!*target || !is_path((long)link->path)) return target;
    bool has_detour = after(target, DETOUR) || needs_detour(link, target);
    if (!has_detour && *target != '/') return target;
    if (!has_detour && !is_mapped(target)) return stream_link(target) ?: target;
    const char *start = has_detour ? DETOUR : settings.root;
    if (length(start) + length(target) >= PATH_MAX) return NULL;
    put(put(buffer, start), target);
    return buffer;
}

bool may_be_disguised(size_t target_size) { return target_size > sizeof LIBRARIES_LINK || target_size >= root_size; }

const char *unmapped(const char *real) {
    const char *rest = below(real, settings.root);
    if (!rest) return after(real, DETOUR) ?: real;
    return !is_mapped(rest) ? real : *rest ? rest : "/";
}

long read_link(long folder, const char *path, char target[PATH_MAX]) {
    long size = CALL(readlinkat, folder, path, target, PATH_MAX - 1);
    if (size >= 0) target[size] = 0;
    return size;
}

bool is_bundled(const char *target) {
    while (after(target, "../")) target += 3;
    return after(target, LIBRARIES_LINK "/");
}

long real_path_of(long fd, char path[PATH_MAX]) {
    char link[48];
    /* /proc/self has no descriptors once the main thread has left. */
    put_number(put(link, "/proc/thread-self/fd/"), fd);
    return read_link(AT_FDCWD, link, path);
}

long open_parent(long folder, char *path) {
    char *name = (char *)base_name(path);
    char kept = *name;
    *name = 0;
    long fd = CALL(openat, folder, *path ? path : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    *name = kept;
    return fd;
}
