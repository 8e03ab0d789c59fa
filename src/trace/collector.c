#include "trace/collector.h"

#include "base/clock.h"
#include "client/client.h"
#include "http/percent.h"
#include "model/tracing.h"
#include "trace/otlp.h"

#define TRACES_PATH "/v1/traces"
#define HEADERS_VARIABLE "OTEL_EXPORTER_OTLP_HEADERS"
#define TIMEOUT_MS (10 * SECOND_MS)

struct collector {
    char *origin, *url;
    json_t *settings, *headers, *resource;
    uv_loop_t loop;
    struct client *client; /* NULL until the first batch */
};

struct exchange {
    uv_loop_t *loop;
    int result;
    int64_t pause_ms;
    struct error *err;
};

/* NAME=VALUE,... with percent-encoded values, as OpenTelemetry's own exporters take it. */
static int read_headers_variable(json_t *headers, struct error *err)
{
    for (struct slice rest = slice_of(getenv(HEADERS_VARIABLE) ?: ""); rest.length;) {
        struct slice encoded = slice_split(&rest, ',');
        AUTO_BUFFER struct buffer name = {0}, value = {0};
        buffer_append(&name, slice_trim(slice_split(&encoded, '=')));
        if (percent_decode(slice_trim(encoded), &value) < 0 || !value.length ||
            tracing_check_header_name(buffer_string(&name), err) < 0 ||
            tracing_check_header_value(buffer_string(&value), err) < 0)
            return error_say(err, -EINVAL,
                             "$" HEADERS_VARIABLE " must be NAME=VALUE,... on one line, with "
                             "percent-encoded values");
        json_object_set_new(headers, buffer_string(&name), json_text(buffer_slice(&value)));
    }
    return 0;
}

/* People give both the collector's base and the whole URL. */
static void set_url(struct collector *collector, const char *endpoint)
{
    struct slice base = slice_of(endpoint);
    while (base.data[base.length - 1] == '/')
        base.length--;
    size_t path_at = base.length - MIN(base.length, strlen(TRACES_PATH));
    if (slice_equal(slice_skip(base, path_at), SLICE(TRACES_PATH)))
        base.length = path_at;
    collector->origin = xstrndup(base.data, base.length);
    collector->url = xasprintf("%s" TRACES_PATH, collector->origin);
}

int collector_new(const json_t *settings, const json_t *resource, struct collector **ret,
                  struct error *err)
{
    AUTO_JSON json_t *headers = json_pack("{ss}", "User-Agent", "kaon/" KAON_VERSION);
    int r = read_headers_variable(headers, err);
    if (r < 0)
        return r;
    json_object_update(headers, json_at(settings, "headers"));

    struct collector *collector = xcalloc(1, sizeof *collector);
    collector->settings = json_deep_copy(settings);
    collector->headers = json_deep_copy(headers);
    collector->resource = json_deep_copy(resource);
    set_url(collector, json_text_at(settings, "endpoint", ""));
    *ret = collector;
    return 0;
}

const char *collector_url(const struct collector *collector)
{
    return collector->url;
}

static int open_client(struct collector *collector, struct error *err)
{
    int r = uv_loop_init(&collector->loop);
    if (r < 0)
        return error_set(err, r, "make an event loop");
    collector->client = client_new(&collector->loop, collector->origin, NULL);
    client_set_tls(collector->client,
                   &(struct client_tls){.ca = json_text_at(collector->settings, "ca", NULL)});
    const char *name;
    json_t *value;
    json_object_foreach(collector->headers, name, value)
        client_set_header(collector->client, name, json_string_value(value));
    return 0;
}

/* As OTLP lists them, and no answer at all. */
static bool may_pass(int status)
{
    return status == 0 || status == 429 || (status >= 502 && status <= 504);
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct exchange *exchange = arg;
    if (reply->result < 0)
        exchange->result = error_say(exchange->err, may_pass(reply->status) ? -EAGAIN : -EIO, "%s",
                                     reply->error.message);
    exchange->pause_ms = client_retry_after_ms(reply->headers);
    uv_stop(exchange->loop);
}

int collector_send(struct collector *collector, struct slice batch, int64_t *ret_pause_ms,
                   struct error *err)
{
    int r = collector->client ? 0 : open_client(collector, err);
    if (r < 0)
        return r;

    AUTO_BUFFER struct buffer body = {0};
    otlp_request(&body, collector->resource, batch);
    struct client_request request = {
        .method = "POST",
        .path = TRACES_PATH,
        .body = buffer_slice(&body),
        .content_type = "application/x-protobuf",
        .timeout_ms = TIMEOUT_MS,
    };
    struct exchange exchange = {.loop = &collector->loop, .err = err};
    client_send(collector->client, &request, on_reply, &exchange);
    uv_run(&collector->loop, UV_RUN_DEFAULT);
    *ret_pause_ms = exchange.pause_ms;
    return exchange.result;
}
