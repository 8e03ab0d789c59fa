/* settings.h: what a server's settings file can change. */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct settings {
    bool isolated;   /* false only on an explicit "isolation: none" */
    int64_t routers; /* processes that share the listeners */

    int64_t max_body;          /* bytes in a request to a function */
    int64_t header_timeout_ms; /* for a client to send a request's head */
    int64_t client_timeout_ms; /* of silence from a client that should read or write */
    int64_t keep_alive_ms;
    int64_t stream_idle_timeout_ms;             /* of silence on a WebSocket or an event stream */
    int64_t min_client_rate;                    /* bytes a second; 0 for any */
    int64_t max_connections, max_client_memory; /* of each process, on the public or API listener */

    int64_t max_bundle; /* bytes, unpacked */
    int64_t max_bundle_files;
    int64_t max_function_log; /* bytes on disk for one function */
    int64_t max_total_log;

    int64_t tmp_size;      /* bytes in a sandbox's /tmp */
    int64_t memory_budget; /* bytes for all sandboxes; 0 for a share of the machine's */
    int64_t max_frozen;    /* idle templates and instances that are kept */

    const char *network; /* of a function that names none */
    bool allow_host_network;

    int64_t max_queue; /* bytes of events, results and dead letters */
    int64_t max_event; /* bytes in the body of one */
    int64_t result_retention_ms;

    int64_t max_builds;      /* at once */
    int64_t max_build_cache; /* bytes */

    bool allow_plain_api;     /* on an address that is not loopback */
    int64_t drain_timeout_ms; /* for calls in flight when a router is to end */

    bool json_log, access_log;
    bool metrics;

    int64_t keep_revisions; /* of one function, beside those in use */
    int64_t max_audit_log;  /* bytes */
    int64_t min_free_disk;  /* bytes that writes must leave */

    /* Parts of the document, or NULL. Borrowed from it. */
    const json_t *tls, *trusted_proxies, *tracing;
    const json_t *runtimes;   /* a built-in runtime's name to a merge patch for its spec */
    const json_t *kubernetes; /* see docs/kubernetes.md */
};

/* Reads and checks a YAML or JSON settings file. The caller owns *ret. */
int settings_read_file(const char *path, json_t **ret, struct error *err);

/* Fills in a default for whatever document, which may be NULL, leaves out. */
int settings_from_json(const json_t *document, struct settings *ret, struct error *err);

/* The network of a function that asks for this one, or for none in particular (NULL). A revision
 * from before host was forbidden gets the default. */
const char *settings_network(const struct settings *settings, const char *asked);
