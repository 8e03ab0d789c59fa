/* probe.h: the function that a runtime is tested through. docs/new-runtime.md says what it does. */
#pragma once

#include "cli/code.h"

/* The value of $PROBE in it. */
#define PROBE_VARIABLE "a \"variable\" = 1"

/* Start with {session, runtime}, both borrowed. */
struct probe {
    struct session *session;
    const json_t *runtime;
    struct code *code;
    char *name;
    char *handler;    /* NULL if the runtime finds it */
    json_t *function; /* as last written, with its outcome; NULL before that */
};

/* Packs path or, if that is NULL, the probe that comes with the runtime. */
int probe_prepare(struct probe *probe, const char *path, struct error *err);

/* How many calls one of its instances takes at once. */
int64_t probe_concurrency(const struct probe *probe);

/* Both wait for the outcome, and give -ENOEXEC with the end of its message if that is a failure.
 * probe_change takes spec, a merge patch. */
int probe_deploy(struct probe *probe, struct error *err);
int probe_change(struct probe *probe, json_t *spec, struct error *err);

/* Deletes the function too. */
void probe_release(struct probe *probe);

struct probe_call {
    /* Borrowed. */
    const char *target; /* path and query */
    const char *method; /* NULL for GET, or for POST if there is a body */
    const char *const *headers;
    struct slice body;

    int result; /* negative, with error filled, unless a whole reply came */
    struct error error;
    int status;
    json_t *reply_headers;
    struct buffer reply;
    size_t first_piece; /* how much of the reply came first */

    struct volley *volley;
};

/* Makes the calls all at once, and returns when each has ended. */
void probe_call(struct probe *probe, struct probe_call *calls, size_t count);

/* "" if the reply has no such header. name is in lower case. */
const char *probe_call_header(const struct probe_call *call, const char *name);

void probe_call_release(struct probe_call *call);
#define AUTO_PROBE_CALL CLEANUP(probe_call_release)
