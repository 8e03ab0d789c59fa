/* What a client sends to the server, as HTTP/1 or HTTP/2. The handler echoes the body, but answers
 * a path that starts with /early at once, and grants any upgrade. The client counts as a trusted
 * proxy, so that what it says of its own clients is read too. */
#include "base/clock.h"
#include "base/ip.h"
#include "http/head.h"
#include "http/server.h"
#include "peer.h"
#include "router/sender.h"
#include "trace/context.h"

enum { BODY_LIMIT = 2 * KIB };

struct call {
    struct http_request *request;
    struct buffer head, body;
};

static struct buffer *transcript; /* of the requests that were served whole */
static int open_calls;

static void append_head(struct buffer *out, const struct http_head *head)
{
    http_append_request_line(out, head->method, head->path, head->query);
    http_append_header(out, SLICE("host"), head->host);
    peer_append_headers(out, head->headers, head->header_count);
    buffer_append(out, SLICE("\r\n"));
}

/* Written anew, it must be one request, the same one, with no framing of the client's making. */
static void check_head(struct slice written)
{
    CLEANUP(http_head_release) struct http_head_reader reader = {.is_roomy = true};
    struct slice rest = written;
    struct error err;
    http_head_start(&reader, HTTP_HEAD_OF_REQUEST);
    REQUIRE(http_head_read(&reader, &rest, &err) == 0 && reader.complete && rest.length == 0);
    REQUIRE(!reader.head.chunked && reader.head.content_length == HTTP_LENGTH_UNKNOWN);

    AUTO_BUFFER struct buffer again = {0};
    append_head(&again, &reader.head);
    REQUIRE_SAME(written, buffer_slice(&again));
}

static void check_sender(const struct http_request *request)
{
    static struct proxies *proxies;
    if (!proxies) {
        AUTO_JSON json_t *setting = json_pack("[sss]", "unix", "10.0.0.0/9", "fd00::/8");
        proxies = proxies_new(setting);
    }
    struct sender sender = sender_of(proxies, request);
    REQUIRE(sender.is_proxied && http_is_host(sender.host));
    REQUIRE(sender.address.length == 0 || ip_parse(sender.address, &(struct in6_addr){0}) == 0);
}

/* Its ids are passed on as they came. */
static void check_trace(const struct http_request *request)
{
    struct slice value = http_request_header(request, SLICE(TRACE_PARENT_HEADER));
    struct trace_context context;
    if (!trace_context_parse(value, &context))
        return;
    AUTO_BUFFER struct buffer line = {0};
    trace_context_append(&line, &context);
    struct slice written = buffer_slice(&line);
    slice_split(&written, '-');
    slice_split(&value, '-');
    REQUIRE_SAME(slice_split(&written, '-'), slice_split(&value, '-'));
    REQUIRE_SAME(slice_split(&written, '-'), slice_split(&value, '-'));
}

static void free_call(void *arg)
{
    struct call *call = arg;
    buffer_release(&call->head);
    buffer_release(&call->body);
    free(call);
    open_calls--;
}

static void end_call(struct call *call)
{
    buffer_printf(transcript, "%s%zu bytes: ", buffer_string(&call->head), call->body.length);
    buffer_append(transcript, buffer_slice(&call->body));
    http_response_end(call->request);
    free_call(call);
}

static void on_body(struct slice bytes, void *arg)
{
    struct call *call = arg;
    buffer_append(&call->body, bytes);
    http_response_write(call->request, bytes);
}

static void on_body_end(void *arg)
{
    struct call *call = arg;
    int64_t declared = call->request->body_length, length = (int64_t)call->body.length;
    if (!call->request->upgrade.length)
        REQUIRE(length <= BODY_LIMIT && (declared == HTTP_LENGTH_UNKNOWN || declared == length));
    end_call(call);
}

static void answer(struct call *call)
{
    static const struct http_request_events events = {on_body, on_body_end, .on_abort = free_call};
    struct http_request *request = call->request;
    http_request_listen(request, &events, call);
    http_response_begin(request, request->upgrade.length ? 101 : 200);
    if (request->upgrade.length) {
        http_response_tunnel(request);
        return;
    }
    http_response_body(request, HTTP_LENGTH_UNKNOWN);
    if (slice_starts_with(request->path, SLICE("/early")))
        end_call(call);
}

static void on_request(struct http_request *request, void *arg)
{
    (void)arg;
    free(http_request_parameter(request, "name"));
    http_request_token(request);
    check_sender(request);
    check_trace(request);
    if (!http_request_limit_body(request, BODY_LIMIT))
        return;

    struct call *call = xcalloc(1, sizeof *call);
    call->request = request;
    open_calls++;
    append_head(&call->head,
                &(struct http_head){request->method, request->path, request->query, request->host,
                                    .headers = (struct http_header *)request->headers,
                                    .header_count = request->header_count});
    check_head(buffer_slice(&call->head));
    answer(call);
}

static const char *server_address(void)
{
    static const struct http_server_options options = {
        .header_timeout_ms = HOUR_MS,
        .client_timeout_ms = HOUR_MS,
        .keep_alive_ms = HOUR_MS,
        .http2 = &http2_protocol,
        .serves_calls = true,
        .on_request = on_request,
    };
    static const char *address;
    if (!address)
        http_server_new(uv_default_loop(), peer_listen(&address), &options);
    return address;
}

static void converse(struct cutter cutter, struct buffer *out)
{
    AUTO_CLOSE int fd = -1;
    struct error err;
    transcript = out;
    REQUIRE(net_connect(server_address(), &fd, &err) == 0);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    peer_play(fd, cutter);
    REQUIRE(open_calls == 0);
    transcript = NULL;
}

bool fuzz_target(struct slice input)
{
    AUTO_BUFFER struct buffer whole = {0}, in_pieces = {0};
    converse(cutter_whole(input), &whole);
    converse(cutter_in_pieces(input), &in_pieces);

    /* In HTTP/2, a reset or an error rightly overtakes a request that arrives with it. */
    if (!slice_starts_with(input, SLICE("PRI")))
        REQUIRE_SAME(buffer_slice(&whole), buffer_slice(&in_pieces));
    return whole.length > 0;
}
