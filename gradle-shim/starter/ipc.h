/* System V shared memory and semaphores, which Android's kernels lack. docs/starter.md has the design. */
#pragma once

#include <linux/ipc.h>

#include "starter.h"

#define MAX_OBJECTS 1024
#define MAY_READ 0400
#define MAY_WRITE 0200
/* Room for the path of an object's file. */
#define IPC_PATH_SIZE (sizeof settings.root + 48)

enum ipc_kind { IPC_FREE, IPC_MEMORY, IPC_SEMAPHORES };

/* A row of the table that all of the app's processes share. Its contents are in a file of its own. */
struct ipc_object {
    enum ipc_kind kind;
    int id, key;
    unsigned user, group, mode;
    /* In bytes, or in semaphores. */
    size_t size;
    int creator, last_user;
    long used_at, detached_at, changed_at;
};

/* The table, which is this call's alone from lock_table to unlock_table. */
struct ipc_table {
    long fd;
    struct {
        char boot[40];
        unsigned sequence;
        struct ipc_object objects[MAX_OBJECTS];
    } *shared;
};

/* Signals stay blocked until the return from the trap, since a handler may make such a call too. */
long lock_table(struct ipc_table *table);
/* Returns `result`. */
long unlock_table(struct ipc_table *table, long result);

/* shmget and semget: the id of the object with this key, which is made if the flags ask for that. */
long get_object(struct ipc_table *table, enum ipc_kind kind, int key, size_t size, size_t file_size, int flags);
struct ipc_object *find_object(struct ipc_table *table, enum ipc_kind kind, int id);
/* For SHM_STAT and SEM_STAT, which take a row's number. */
struct ipc_object *object_at(struct ipc_table *table, enum ipc_kind kind, unsigned row);
/* For IPC_INFO: the number of the last row in use, with the count of objects and the sum of their sizes. */
long survey_objects(struct ipc_table *table, enum ipc_kind kind, size_t unit, int *count, size_t *units);
void remove_object(struct ipc_object *object);
long open_object(const struct ipc_object *object, int flags);
/* The folder of the objects' files, with a slash. Returns the end. */
char *ipc_folder(char path[IPC_PATH_SIZE]);

long require_mode(const struct ipc_object *object, unsigned mode);
struct ipc64_perm permissions_of(const struct ipc_object *object);
long set_permissions(struct ipc_object *object, long pointer);
long now_seconds(void);
