/* answer.h: prints what a function answered: exact bytes, except on a terminal. */
#pragma once

#include "base/clock.h"
#include "base/json.h"
#include "cli/command.h"

/* The server keeps the function's own limits. This only has to outlast the longest that can be
 * set: a day each to wait, to load and to run. */
#define ANSWER_PATIENCE_MS (73 * HOUR_MS)

struct answer {
    bool show_head, to_terminal;
    int status;
    bool from_platform; /* the body explains a failure, and is not the function's */
    char *failure;      /* Kaon-Error, or NULL */
    struct buffer held; /* that explanation, or the start of a character */
    bool line_open;
};

extern const struct flag answer_flags[];

struct answer answer_start(const struct arguments *arguments);

/* The callbacks of a client_request; arg is the answer. */
void answer_on_head(int status, const json_t *headers, void *arg);
int answer_on_data(struct slice bytes, void *arg);

/* From the result of the call to the function called name, gives that of the command. */
int answer_conclude(struct answer *answer, const char *name, int result, struct error *err);

void answer_release(struct answer *answer);
#define AUTO_ANSWER CLEANUP(answer_release)

/* Prints any other body in the same way. */
int print_body(struct slice body, struct error *err);
