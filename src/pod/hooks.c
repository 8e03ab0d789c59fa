#include "pod/hooks.h"

#include <sodium.h>

#include "base/clock.h"
#include "http/server.h"
#include "pod/port.h"

/* The kubelet asks one question at a time, so a newer request takes an older one's place. */
struct wait {
    struct http_request *request; /* or NULL */
    bool is_released;
};

struct hooks {
    const char *drain_path;
    struct wait waits[HOOK_COUNT];
    void (*on_drain)(void *arg);
    void *arg;
};

static void answer(struct wait *wait)
{
    struct http_request *request = take_ptr(&wait->request);
    if (!request)
        return;
    http_response_begin(request, wait->is_released ? 200 : 503);
    http_response_body(request, 0);
    http_response_end(request);
}

static void forget(void *arg)
{
    struct wait *wait = arg;
    wait->request = NULL;
}

static void hold(struct wait *wait, struct http_request *request)
{
    static const struct http_request_events events = {.on_abort = forget};
    answer(wait);
    wait->request = request;
    http_request_listen(request, &events, wait);
    if (wait->is_released)
        answer(wait);
}

static void on_request(struct http_request *request, void *arg)
{
    struct hooks *hooks = arg;
    struct slice path = request->path;
    if (slice_equal(path, SLICE(POD_HOOK_ADMITTED))) {
        hold(&hooks->waits[HOOK_ADMITTED], request);
    } else if (path.length == strlen(hooks->drain_path) &&
               sodium_memcmp(path.data, hooks->drain_path, path.length) == 0) {
        hold(&hooks->waits[HOOK_DRAINED], request);
        hooks->on_drain(hooks->arg);
    } else {
        http_respond_problem(request, 404, "a pod has no such path");
    }
}

int hooks_open(uv_loop_t *loop, void (*on_drain)(void *arg), void *arg, struct hooks **ret,
               struct error *err)
{
    const char *drain_path = getenv(POD_VARIABLE_DRAIN_PATH);
    if (!drain_path)
        return error_say(err, -EINVAL, POD_VARIABLE_DRAIN_PATH " must be set");
    int listener;
    int r = port_listen(POD_PORT_HOOKS, &listener, err);
    if (r < 0)
        return r;

    struct hooks *hooks = xmalloc(sizeof *hooks);
    *hooks = (struct hooks){.drain_path = drain_path, .on_drain = on_drain, .arg = arg};
    struct http_server_options options = {
        .header_timeout_ms = 10 * SECOND_MS,
        .client_timeout_ms = MINUTE_MS,
        .keep_alive_ms = SECOND_MS,
        .on_request = on_request,
        .arg = hooks,
    };
    http_server_new(loop, listener, &options);
    *ret = hooks;
    return 0;
}

void hooks_release(struct hooks *hooks, enum hook hook)
{
    hooks->waits[hook].is_released = true;
    answer(&hooks->waits[hook]);
}
