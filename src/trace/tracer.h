/* tracer.h: whether and how this process traces. Like the log, there is one. Loop thread only. */
#pragma once

#include "model/event.h"
#include "trace/context.h"

/* settings are the "tracing" of the server's, or NULL to leave it off. role is such as "router",
 * and member tells several of those apart. Copies all three. */
int tracer_start(const json_t *settings, const char *role, const char *member, struct error *err);

bool tracer_is_on(void);

/* Whether a caller who has shown no token decides if its own call is sampled. */
bool tracer_trusts_public_callers(void);

/* Decides, by sampleRatio, for a trace that nobody has decided for. */
bool tracer_samples(void);

/* The context that an event's sender gave it, in a header or as CloudEvents' extension. */
bool tracer_read_event(const struct event *event, struct trace_context *ret);

/* Takes an encoded span. Never waits: one that finds no room is dropped, and counted. */
void tracer_submit(struct slice span);

/* For a process that is about to end: waits a moment for its last spans to be sent. */
void tracer_finish(void);
