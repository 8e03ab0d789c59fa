#include "http/probes.h"

#include "base/net.h"
#include "http/server.h"

enum { PATIENCE_MS = 5000 };

static void on_request(struct http_request *request, void *arg)
{
    const struct probes *probes = arg;
    bool asks_readiness = slice_equal(request->path, SLICE("/readyz"));
    if (probes->serve_metrics && slice_equal(request->path, SLICE("/metrics"))) {
        probes->serve_metrics(request);
    } else if (!asks_readiness && !slice_equal(request->path, SLICE("/healthz"))) {
        http_respond_problem(request, 404, "this port serves only /healthz and /readyz");
    } else if (asks_readiness && !probes->is_ready(probes->arg)) {
        http_respond_problem(request, 503, "it is not ready yet");
    } else {
        http_response_begin(request, 200);
        http_response_body(request, 0);
        http_response_end(request);
    }
}

int probes_serve(uv_loop_t *loop, const char *address, const struct probes *probes,
                 struct error *err)
{
    int listener;
    int r = net_listen(address, &listener, err);
    if (r < 0)
        return r;
    struct http_server_options options = {
        .header_timeout_ms = PATIENCE_MS,
        .client_timeout_ms = PATIENCE_MS,
        .keep_alive_ms = PATIENCE_MS,
        .on_request = on_request,
        .arg = (void *)probes,
    };
    http_server_new(loop, listener, &options);
    return 0;
}
