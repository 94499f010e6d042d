/* The rows of calls.h for starting and tracing programs. */

/* exec.c */
ROW(execve, ALWAYS, execute(thread_of(call), (long[]){AT_FDCWD, arg[0], arg[1], arg[2], 0}))
ROW(execveat, ALWAYS, execute(thread_of(call), arg))
