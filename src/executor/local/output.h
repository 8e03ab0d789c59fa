/* output.h: reads one container's log records, which are not to be trusted, at a bounded rate. */
#pragma once

#include "executor/log_shipper.h"

struct output;

/* Takes the pipe. Borrows container_id. */
struct output *output_new(uv_loop_t *loop, int pipe, struct log_shipper *logs,
                          const char *container_id);

/* Until this is called, lines are only remembered for output_last_words. */
void output_attribute(struct output *output, const char *function_uid, int64_t revision);

int output_pipe(const struct output *output);

/* Reads what is in the pipe now, whatever the rate. */
void output_drain(struct output *output);

/* The last few lines of stderr before output_forget_words, to explain a failed start. */
const char *output_last_words(struct output *output);
void output_forget_words(struct output *output);

/* Accepts NULL. */
void output_free(struct output *output);
