/* The files of /proc that the starter writes itself: proc.c, figures.c and maps.c. */
#pragma once

#include "starter.h"

/* A file that is being written. After an error, it takes no more text. */
struct output {
    long fd, error;
    size_t written, limit, used;
    char buffer[2048];
};

/* proc.c */
void print(struct output *output, const char *text);
void print_number(struct output *output, unsigned long number);
/* Takes the result of the kernel's own open, and gives the program's. */
long after_open(const struct place *place, int flags, long result);
/* After EACCES from a call that asks about a file: true if `place` now names one to ask instead. */
bool find_stand_in(struct place *place, long result);
long rewind_file(const long *arg);

/* figures.c */
/* Whether it serves this path. `output` may be NULL. */
bool print_figures(struct output *output, const char *path);

/* maps.c */
void remember_library(const char *real);
/* `path` is the real one, with a number for `self`. */
void print_maps(struct output *output, long source, const char *path);
