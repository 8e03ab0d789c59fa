/* program.h: what every trigger controller does to start and to stop.
 *
 * It is told where the server is by $KAON_URL and $KAON_TOKEN, and optionally $KAON_INVOKE, the
 * routers' own address, and $KAON_MEMBER, its name for the API's sync, and
 * $KAON_PROBES, where to serve /healthz and /readyz. It is ready once its type is registered.
 * $KAON_LOG_FORMAT and $KAON_TRACING carry the server's settings of those names. */
#pragma once

#include "client/client.h"

/* Lasts as long as the process. */
struct program {
    const char *type_name;
    const json_t *type; /* its TriggerType */
    uv_loop_t *loop;
    struct client *client;
    const char *url, *token, *invoke_address;
    const char *invoke_token;
    const char *member; /* or NULL */
};

struct program_events {
    /* The type has been registered. */
    void (*start)(const struct program *program, void *arg);
    /* SIGTERM or SIGINT has come. Ends with uv_stop, or is cut short after four seconds. May be
     * NULL, to stop at once. */
    void (*stop)(void *arg);
};

/* Registers the TriggerType in kaon-trigger-TYPE.yaml, and runs until the process ends. Returns
 * only if it cannot start, with the exit status. */
int program_run(const char *type_name, const struct program_events *events, void *arg);
