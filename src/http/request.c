/* What a handler can ask of a request. */
#include <sodium.h>

#include "http/exchange.h"
#include "http/percent.h"

void http_request_listen(struct http_request *request, const struct http_request_events *events,
                         void *arg)
{
    struct exchange *exchange = exchange_of(request);
    exchange->events = events;
    exchange->arg = arg;
}

static void stop_listening(struct http_request *request)
{
    static const struct http_request_events none;
    http_request_listen(request, &none, NULL);
}

bool http_request_limit_body(struct http_request *request, int64_t limit)
{
    struct exchange *exchange = exchange_of(request);
    exchange->body_limit = limit;
    if (request->body_length <= limit)
        return true;
    stop_listening(request);
    exchange_refuse_large_body(exchange);
    return false;
}

void http_request_count_body(struct http_request *request)
{
    exchange_of(request)->is_gathered = true;
}

static void on_collected_piece(struct slice bytes, void *arg)
{
    struct exchange *exchange = arg;
    buffer_append(&exchange->collection, bytes);
}

static void on_collected(void *arg)
{
    struct exchange *exchange = arg;
    struct slice body = {buffer_string(&exchange->collection), exchange->collection.length};
    stop_listening(&exchange->request);
    exchange->collected(&exchange->request, body, exchange->collected_arg);
}

void http_request_collect(struct http_request *request, int64_t limit,
                          void (*done)(struct http_request *request, struct slice body, void *arg),
                          void *arg)
{
    static const struct http_request_events events = {on_collected_piece, on_collected};

    struct exchange *exchange = exchange_of(request);
    if (!http_request_limit_body(request, limit))
        return;
    exchange->collected = done;
    exchange->collected_arg = arg;
    http_request_count_body(request);
    http_request_listen(request, &events, exchange);
}

void http_request_pause(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    exchange->paused = true;
    pace_stop(&exchange->body_pace);
    exchange->driver->pause(exchange);
}

void http_request_resume(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    if (!exchange->paused)
        return;
    exchange->paused = false;
    exchange->driver->resume(exchange);
}

struct slice http_request_header(const struct http_request *request, struct slice name)
{
    return http_header_find(request->headers, request->header_count, name);
}

/* What cannot be decoded stands for itself, so that the handler's own check names it. */
static char *decode_form_value(struct slice value)
{
    AUTO_FREE char *spaced = xstrndup(value.data, value.length);
    for (char *plus = spaced; (plus = strchr(plus, '+'));)
        *plus = ' ';
    AUTO_BUFFER struct buffer decoded = {0};
    if (percent_decode(slice_of(spaced), &decoded) < 0)
        return take_ptr(&spaced);
    return buffer_take(&decoded);
}

char *http_request_parameter(const struct http_request *request, const char *name)
{
    for (struct slice rest = request->query; rest.length;) {
        struct slice value = slice_split(&rest, '&');
        if (slice_equal(slice_split(&value, '='), slice_of(name)))
            return decode_form_value(value);
    }
    return NULL;
}

struct slice http_request_token(const struct http_request *request)
{
    struct slice shown = http_request_header(request, SLICE("authorization"));
    struct slice scheme = slice_split(&shown, ' ');
    return slice_equal_nocase(scheme, SLICE("Bearer")) ? slice_trim(shown) : SLICE("");
}

bool http_request_has_token(const struct http_request *request, const char *token)
{
    struct slice shown = http_request_token(request);
    return shown.length > 0 && shown.length == strlen(token) &&
           sodium_memcmp(shown.data, token, shown.length) == 0;
}

void http_connection_set_note(struct http_request *request, const char *note)
{
    replace_string(&exchange_of(request)->connection->note, note);
}

const char *http_connection_note(const struct http_request *request)
{
    return exchange_of(request)->connection->note;
}

void http_request_remark(struct http_request *request, const char *name, struct slice value)
{
    struct exchange *exchange = exchange_of(request);
    if (!exchange->owes_summary)
        return;
    if (!exchange->remarks)
        exchange->remarks = json_object();
    json_object_set_new(exchange->remarks, name, json_text(value));
}

uv_loop_t *http_request_loop(const struct http_request *request)
{
    return exchange_of(request)->connection->server->loop;
}
