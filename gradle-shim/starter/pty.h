/* pty.c: a pseudo-terminal for Terminal.java, since Java cannot open one. */
#pragma once

#include "starter.h"

/* `words` are ROWS COLUMNS PROGRAM [ARG...]. Exits with the program's status. */
_Noreturn void run_on_terminal(const char **words, const char **envp);
