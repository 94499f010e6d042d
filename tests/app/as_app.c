// Puts a command under the rules of an Android app:
//
//     as_app [--setuid] ROOT ALLOWED_NUMBERS_FILE COMMAND...
//
// It shares no code with the starter, which it judges.
// - ROOT becomes /, with this machine's /dev, /proc and /sys on those of the folders that it has.
//   The working folder keeps its name, or becomes / if ROOT lacks it. A ROOT of / changes nothing.
// - The user is 10123, with no capabilities. A user namespace gives the caller's files that owner.
//   With --setuid, root really becomes 10123 instead, and only that user's files can be written.
// - execve works only beneath /system and /data/app, if the kernel has Landlock. Any file may still
//   be mapped as code, as on Android; a noexec mount would forbid both.
// - Hard links get EACCES, as from SELinux.
// - A call whose number is not in the file raises SIGSYS. A file named - allows every call.
//
// The caller supplies the network namespace, since its servers must be in the same one.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { APP_ID = 10123, HARNESS_FAILED = 125, COMMAND_FAILED = 126 };

static void require(bool ok, const char *what) {
  if (ok) return;
  fprintf(stderr, "as_app: %s: %s\n", what, strerror(errno));
  exit(HARNESS_FAILED);
}

static struct sock_filter filter[BPF_MAXINSNS];
static unsigned short filter_length;

static void emit(unsigned short code, unsigned char skip_if_false, unsigned value) {
  errno = E2BIG;
  require(filter_length < BPF_MAXINSNS, "the filter");
  filter[filter_length++] = (struct sock_filter){code, 0, skip_if_false, value};
}

static void emit_rule(unsigned call, unsigned action) {
  emit(BPF_JMP | BPF_JEQ | BPF_K, 1, call);
  emit(BPF_RET | BPF_K, 0, action);
}

static unsigned action_when_allowed(unsigned call) {
#ifdef SYS_link
  if (call == SYS_link) return SECCOMP_RET_ERRNO | EACCES;
#endif
  return call == SYS_linkat ? SECCOMP_RET_ERRNO | EACCES : SECCOMP_RET_ALLOW;
}

static void build_filter(const char *path) {
  emit(BPF_LD | BPF_W | BPF_ABS, 0, offsetof(struct seccomp_data, nr));
  if (strcmp(path, "-") == 0) {
#ifdef SYS_link
    emit_rule(SYS_link, action_when_allowed(SYS_link));
#endif
    emit_rule(SYS_linkat, action_when_allowed(SYS_linkat));
    emit(BPF_RET | BPF_K, 0, SECCOMP_RET_ALLOW);
    return;
  }
  FILE *numbers = fopen(path, "re");
  require(numbers != NULL, path);
  for (unsigned call; fscanf(numbers, "%u", &call) == 1;) emit_rule(call, action_when_allowed(call));
  errno = EINVAL;
  require(feof(numbers), "the list must hold only numbers");
  fclose(numbers);
  emit(BPF_RET | BPF_K, 0, SECCOMP_RET_TRAP);
}

static void write_file(const char *path, const char *text) {
  int file = open(path, O_WRONLY | O_CLOEXEC);
  require(file >= 0 && write(file, text, strlen(text)) > 0, path);
  close(file);
}

static void enter_user_namespace(void) {
  char users[32], groups[32];
  snprintf(users, sizeof users, "%d %u 1", APP_ID, geteuid());
  snprintf(groups, sizeof groups, "%d %u 1", APP_ID, getegid());
  require(unshare(CLONE_NEWUSER) == 0, "a user namespace");
  write_file("/proc/self/setgroups", "deny");
  write_file("/proc/self/uid_map", users);
  write_file("/proc/self/gid_map", groups);
}

static void enter_root(const char *root) {
  char working_folder[PATH_MAX];
  require(getcwd(working_folder, sizeof working_folder) != NULL, "getcwd");
  require(unshare(CLONE_NEWNS) == 0, "a mount namespace");
  require(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0, "private mounts");
  require(chdir(root) == 0, root);
  const char *shared[] = {"/dev", "/proc", "/sys"};
  for (size_t i = 0; i < sizeof shared / sizeof *shared; i++) {
    const char *inside = shared[i] + 1;
    if (access(inside, F_OK) == 0)
      require(mount(shared[i], inside, NULL, MS_BIND | MS_REC, NULL) == 0, shared[i]);
  }
  // Android has no /dev/shm, so the machine's must not stand in for the starter's.
  if (access("dev/shm", F_OK) == 0)
    require(mount("none", "dev/shm", "tmpfs", MS_RDONLY, "mode=0") == 0, "/dev/shm");
  require(chroot(".") == 0, "chroot");
  require(chdir(working_folder) == 0 || chdir("/") == 0, "chdir");
}

static void grant(int rules, const char *folder, __u64 rights) {
  struct landlock_path_beneath_attr rule = {rights, open(folder, O_PATH | O_CLOEXEC)};
  require(rule.parent_fd >= 0, folder);
  require(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0, folder);
  close(rule.parent_fd);
}

static void restrict_execution(void) {
  // Landlock refuses every rename between folders unless REFER is granted, which version 1 cannot do.
  if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) < 2) return;
  struct landlock_ruleset_attr handled = {
      .handled_access_fs = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_REFER};
  int rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  require(rules >= 0, "Landlock");
  grant(rules, "/system", LANDLOCK_ACCESS_FS_EXECUTE);
  grant(rules, "/data/app", LANDLOCK_ACCESS_FS_EXECUTE);
  grant(rules, "/", LANDLOCK_ACCESS_FS_REFER);
  require(syscall(SYS_landlock_restrict_self, rules, 0) == 0, "Landlock");
  close(rules);
}

int main(int argc, char **argv) {
  bool use_setuid = argc > 1 && strcmp(argv[1], "--setuid") == 0;
  if (argc - use_setuid < 4) {
    fputs("usage: as_app [--setuid] ROOT ALLOWED_NUMBERS_FILE COMMAND...\n", stderr);
    return HARNESS_FAILED;
  }
  argv += use_setuid;
  const char *root = argv[1];
  char **command = argv + 3;

  build_filter(argv[2]);
  if (!use_setuid) enter_user_namespace();
  if (strcmp(root, "/") != 0) enter_root(root);
  if (use_setuid)
    require(setgroups(0, NULL) == 0 && setgid(APP_ID) == 0 && setuid(APP_ID) == 0, "setuid");
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
  restrict_execution();
  struct sock_fprog program = {filter_length, filter};
  require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0, "the filter");

  execv(command[0], command);
  fprintf(stderr, "as_app: %s: %s\n", command[0], strerror(errno));
  return COMMAND_FAILED;
}
