#include "http/exchange.h"

#include "base/clock.h"
#include "base/units.h"

static const struct http_request_events no_events;

void exchange_start(struct exchange *exchange, struct connection *connection,
                    const struct exchange_driver *driver, struct slice protocol)
{
    struct http_server *server = connection->server;
    bool is_summed_up = server->options.on_summary != NULL;
    *exchange = (struct exchange){
        .request.peer = slice_of(connection->peer),
        .request.protocol = protocol,
        .request.secure = stream_is_enciphered(connection->stream),
        .connection = connection,
        .driver = driver,
        .events = &no_events,
        .body_limit = INT64_MAX,
        .owes_summary = is_summed_up,
        .began_us = is_summed_up ? clock_now_us() : 0,
    };
    if (server->options.serves_calls) {
        http_server_make_id(server, exchange->id);
        exchange->request.id = (struct slice){exchange->id, HTTP_ID_LENGTH};
    }
}

void exchange_hand_over(struct exchange *exchange, const struct http_head *head,
                        int64_t body_length)
{
    const struct http_server_options *options = &exchange->connection->server->options;
    struct http_request *request = &exchange->request;
    request->method = head->method;
    request->path = head->path;
    request->query = head->query;
    request->host = head->host;
    request->headers = head->headers;
    request->header_count = head->header_count;
    request->body_length = body_length;
    exchange->continue_owed = head->expects_continue;

    if (options->tls && !request->secure && !options->takes_plain_too)
        exchange_refuse(exchange, 400, "this port takes only TLS: use https://, not http://");
    else
        options->on_request(request, options->arg);
}

void exchange_take_body(struct exchange *exchange, struct slice bytes, int64_t following)
{
    exchange->body_received += (int64_t)bytes.length;
    if (following > exchange->body_limit - exchange->body_received) {
        exchange_refuse_large_body(exchange);
        return;
    }
    pace_credit(&exchange->body_pace, exchange_pace_rule(exchange),
                uv_now(exchange->connection->server->loop), bytes.length);
    if (bytes.length && exchange->events->on_body)
        exchange->events->on_body(bytes, exchange->arg);
}

void exchange_end_body(struct exchange *exchange)
{
    exchange->body_end_reported = true;
    if (exchange->events->on_body_end)
        exchange->events->on_body_end(exchange->arg);
}

int64_t exchange_await_body(struct exchange *exchange)
{
    return pace_wait(&exchange->body_pace, exchange_pace_rule(exchange),
                     uv_now(exchange->connection->server->loop));
}

static void sum_up(struct exchange *exchange)
{
    const struct http_server_options *options = &exchange->connection->server->options;
    AUTO_JSON json_t *remarks = take_ptr(&exchange->remarks);
    struct http_summary summary = {
        .status = exchange->status,
        .received = exchange->body_received,
        .sent = exchange->body_sent,
        .duration_us = clock_now_us() - exchange->began_us,
        .remarks = remarks,
    };
    exchange->owes_summary = false;
    options->on_summary(&exchange->request, &summary, options->arg);
}

void exchange_finish(struct exchange *exchange)
{
    exchange->events = &no_events;
    exchange->is_gathered = false;
    if (exchange->owes_summary)
        sum_up(exchange);
    if (exchange->presets.data)
        buffer_release(&exchange->presets);
    if (exchange->collection.data)
        buffer_release(&exchange->collection);
}

static void take_from_handler(struct exchange *exchange)
{
    const struct http_request_events *events = exchange->events;
    exchange->events = &no_events;
    if (events && events->on_abort)
        events->on_abort(exchange->arg);
}

void exchange_abandon(struct exchange *exchange)
{
    take_from_handler(exchange);
    exchange_finish(exchange);
}

void exchange_refuse(struct exchange *exchange, int status, const char *detail)
{
    struct http_request *request = &exchange->request;
    take_from_handler(exchange);
    if (exchange->status) {
        http_response_abort(request);
        return;
    }
    exchange->is_refused = true;
    http_response_begin(request, status);
    if (exchange->connection->server->options.serves_calls && (status == 413 || status == 431))
        http_response_header(request, SLICE("Kaon-Error"), SLICE("too-large"));
    http_response_problem(request, detail, NULL);
}

void exchange_refuse_malformed(struct exchange *exchange, int code, const struct error *err)
{
    if (code == -ENOSYS) {
        exchange_refuse(exchange, 501, err->message);
        return;
    }
    AUTO_FREE char *detail =
        xasprintf("%s request: %s", code == -E2BIG ? "oversized" : "malformed", err->message);
    exchange_refuse(exchange, code == -E2BIG ? 431 : 400, detail);
}

void exchange_refuse_large_body(struct exchange *exchange)
{
    int64_t limit = exchange->body_limit;
    AUTO_FREE char *detail =
        xasprintf("the request's body is larger than the limit of %s (%lld bytes)",
                  size_format(limit).text, (long long)limit);
    exchange_refuse(exchange, 413, detail);
}

void exchange_refuse_slow_head(struct exchange *exchange)
{
    int64_t limit_ms = exchange->connection->server->options.header_timeout_ms;
    AUTO_FREE char *detail =
        xasprintf("the request's head took more than %s", duration_format(limit_ms).text);
    exchange_refuse(exchange, 408, detail);
}

void exchange_refuse_slow_body(struct exchange *exchange)
{
    struct pace_rule rule = exchange_pace_rule(exchange);
    AUTO_BUFFER struct buffer detail = {0};
    buffer_printf(&detail, "the request's body stalled for %s",
                  duration_format(rule.patience_ms).text);
    if (rule.least_rate)
        buffer_printf(&detail, ", or came at less than %lld bytes a second",
                      (long long)rule.least_rate);
    exchange_refuse(exchange, 408, buffer_string(&detail));
}
