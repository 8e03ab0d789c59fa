#include "router/access.h"

#include "http/access_log.h"
#include "router/sender.h"

static void log_public(const struct http_request *request, const struct http_summary *summary,
                       void *arg)
{
    const struct router *router = arg;
    http_log_access(request, summary, "public", sender_of(router->proxies, request).address);
}

static void log_invoke(const struct http_request *request, const struct http_summary *summary,
                       void *arg)
{
    (void)arg;
    http_log_access(request, summary, "invoke", request->peer);
}

static void log_call(const struct http_request *request, const struct http_summary *summary,
                     void *arg)
{
    (void)arg;
    http_log_access(request, summary, "call", request->peer);
}

void access_prepare(const struct router *router, enum role_socket socket,
                    struct http_server_options *options)
{
    if (!router->role->settings.access_log)
        return;
    if (socket == ROLE_SOCKET_PUBLIC)
        options->on_summary = log_public;
    else
        options->on_summary = socket == ROLE_SOCKET_INVOKE ? log_invoke : log_call;
}

void access_describe(const struct call *call, const struct origin *origin)
{
    if (!call->router->role->settings.access_log)
        return;
    http_request_remark(call->request, "namespace", slice_of(call->function->namespace));
    http_request_remark(call->request, "function", slice_of(call->function->name));
    http_request_remark(call->request, "trigger", headers_trigger(call->request, origin));
    http_request_remark(call->request, "caller", origin->caller);
}
