// Uses what a C library reaches by itself: the user database, /tmp, threads and posix_spawn.
#define _GNU_SOURCE
#include <pthread.h>
#include <pwd.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static void *spawn_child(void *name) {
  pid_t child;
  int status;
  int error = posix_spawnp(&child, name, NULL, NULL, (char *[]){name, "child", NULL}, environ);
  if (error) printf("%s: %s\n", (char *)name, strerror(error));
  else if (waitpid(child, &status, 0) != child || status != 0) puts("the child failed");
  return NULL;
}

int main(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  FILE *users = fopen("/etc/passwd", "r");
  for (struct passwd *user; users && (user = fgetpwent(users));)
    if (user->pw_uid == getuid()) printf("user %s\n", user->pw_name);
  puts(tmpfile() ? "temporary file" : "no temporary file");
  pthread_t thread;
  if (pthread_create(&thread, NULL, spawn_child, "echo") || pthread_join(thread, NULL)) return 1;
  spawn_child("absent");
  return 0;
}
