/* The rows of calls.h for starting and tracing programs. */

/* exec.c */
ROW(execve, ALWAYS, execute(thread_of(call), (long[]){AT_FDCWD, arg[0], arg[1], arg[2], 0}))
ROW(execveat, ALWAYS, execute(thread_of(call), arg))

/* tracing.c. A filter cannot tell which process will become a tracer, and a wait is rare beside a child's start. */
ROW(ptrace, IF_ANY(0, PTRACE_TRACEME, PTRACE_CONT, PTRACE_SYSCALL, PTRACE_SINGLESTEP, PTRACE_DETACH, PTRACE_GETEVENTMSG),
    serve_ptrace(call))
ROW(wait4, ALWAYS, wait_for_status(arg))
ROW(waitid, ALWAYS, wait_for_info(arg))

/* traced.c adds the filter that traps these. */
ROW(kill, BY_ANDROID, send_stop(call))
ROW(tkill, BY_ANDROID, send_stop(call))
ROW(tgkill, BY_ANDROID, send_stop(call))
