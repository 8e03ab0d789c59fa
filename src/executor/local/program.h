/* program.h: what the containers of one revision on one runtime share. */
#pragma once

#include "executor/local/code.h"
#include "executor/local/local.h"

struct program {
    struct driver *driver;
    int64_t holders;
    json_t *object;
    struct revision revision; /* borrows from object */
    struct pool *pool;
    struct code *code;

    /* Made by the function, so it is only ever shown to the same revision. */
    char *cache;
    enum { CACHE_NONE, CACHE_SAVING, CACHE_SAVED } cache_state;
};

struct program *program_new(struct driver *driver, json_t *revision, json_t *runtime);
struct program *program_hold(struct program *program);
void program_release(struct program *program);

/* Takes file, which came out of a sandbox, and copies it to be the compile cache if there is none.
 */
void program_save_cache(struct program *program, int file);

/* Shows its code, which has been unpacked, in the sandbox whose first process is pidfd. */
int program_mount(const struct program *program, int pidfd, struct error *err);

/* The message that has an agent load the program, once it has been mounted. The caller owns it. */
json_t *program_specialize_message(const struct program *program,
                                   const struct container_order *order);
