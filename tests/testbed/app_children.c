// Preloaded into the JVM that stands in for an app. glibc cannot live under Android's filter, so only the
// app's own programs get it: the words of APP_FILTER go before a command's first word in /data/app.
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_WORDS = 8 };
static char *filter[MOST_WORDS];
static size_t filter_length;

__attribute__((constructor)) static void take_filter(void) {
  char *words = strdup(getenv("APP_FILTER"));
  while (words && filter_length < MOST_WORDS) filter[filter_length++] = strsep(&words, " ");
  unsetenv("APP_FILTER");
  unsetenv("LD_PRELOAD");
}

int execve(const char *path, char *const argv[], char *const envp[]) {
  size_t count = 0, first = 0;
  while (argv[count]) count++;
  while (first < count && strncmp(argv[first], "/data/app/", strlen("/data/app/")) != 0) first++;
  if (first == count) return syscall(SYS_execve, path, argv, envp);
  char *line[count + filter_length + 1];
  memcpy(line, argv, first * sizeof *line);
  memcpy(line + first, filter, filter_length * sizeof *line);
  memcpy(line + first + filter_length, argv + first, (count - first + 1) * sizeof *line);
  return syscall(SYS_execve, line[0], line, envp);
}
