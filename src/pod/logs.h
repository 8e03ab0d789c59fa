/* logs.h: reads the agent's log pipe, and passes its records to the executor. Loop thread only. */
#pragma once

#include "pod/control.h"

struct logs;

/* Takes the pipe's reading end. Lasts as long as the process. */
struct logs *logs_new(uv_loop_t *loop, int pipe, struct control *control);

enum logs_mode {
    LOGS_NOBODYS, /* there is no function yet: only the last words are kept */
    LOGS_LOADING, /* read as fast as an executor takes them, and not without one */
    LOGS_SERVING, /* the same, but no last words are kept */
};

void logs_set_mode(struct logs *logs, enum logs_mode mode);

/* The executor has more than it can store: reads nothing for a moment. */
void logs_hush(struct logs *logs);

/* The agent is ending and will not wait: from now on all is read, and kept for an executor. */
void logs_hurry(struct logs *logs);

/* Passes on what there is now. Call it too when an executor has connected. */
void logs_flush(struct logs *logs);

/* The last lines of stderr, each after a newline. */
const char *logs_last_words(struct logs *logs);

/* Writes to our own output what no executor has taken. Blocks. */
void logs_abandon(struct logs *logs);
