/* probes.h: /healthz and /readyz on a port of their own, for Kubernetes. */
#pragma once

#include <uv.h>

#include "base/error.h"

struct http_request;

/* Borrowed for as long as the process lives. */
struct probes {
    bool (*is_ready)(void *arg);
    void *arg;
    void (*serve_metrics)(struct http_request *request); /* at /metrics; may be NULL */
};

/* That they are answered at all shows that the loop is turning. */
int probes_serve(uv_loop_t *loop, const char *address, const struct probes *probes,
                 struct error *err);
