/* What a handler can say in answer, whichever protocol carries it. */
#include "http/exchange.h"

void http_response_preset(struct http_request *request, struct slice name, struct slice value)
{
    http_append_header(&exchange_of(request)->presets, name, value);
}

void http_response_begin(struct http_request *request, int status)
{
    struct exchange *exchange = exchange_of(request);
    exchange->status = status;
    struct buffer *out = exchange->head = exchange->driver->begin(exchange);

    buffer_append(out, SLICE("Date: "));
    buffer_append(out, http_server_date(exchange->connection->server));
    if (request->id.length) {
        buffer_append(out, SLICE("\r\nKaon-Request-Id: "));
        buffer_append(out, request->id);
    }
    buffer_append(out, SLICE("\r\n"));
    buffer_append(out, buffer_slice(&exchange->presets));
}

void http_response_header(struct http_request *request, struct slice name, struct slice value)
{
    http_append_header(exchange_of(request)->head, name, value);
}

void http_response_body(struct http_request *request, int64_t length)
{
    struct exchange *exchange = exchange_of(request);
    bool has_no_length = exchange->status == 204 || exchange->status == 304;
    if (length != HTTP_LENGTH_UNKNOWN && !has_no_length)
        http_append_number_header(exchange->head, SLICE("Content-Length"), length);

    bool is_bodiless = has_no_length || slice_equal(request->method, SLICE("HEAD"));
    exchange->unwritten = is_bodiless ? 0 : length;
    exchange->driver->end_head(exchange);
}

void http_response_write(struct http_request *request, struct slice bytes)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->unwritten != HTTP_LENGTH_UNKNOWN) {
        bytes.length = MIN(bytes.length, (size_t)exchange->unwritten);
        exchange->unwritten -= (int64_t)bytes.length;
    }
    exchange->body_sent += (int64_t)bytes.length;
    exchange->driver->write(exchange, bytes);
}

void http_response_end(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->unwritten > 0) {
        http_response_abort(request);
        return;
    }
    exchange_finish(exchange);
    exchange->driver->end(exchange);
}

bool http_response_is_congested(const struct http_request *request)
{
    const struct exchange *exchange = exchange_of(request);
    return exchange->driver->is_congested(exchange);
}

void http_response_abort(struct http_request *request)
{
    struct exchange *exchange = exchange_of(request);
    exchange_finish(exchange);
    exchange->driver->abort(exchange);
}

static void end_with_json(struct http_request *request, struct slice type, const json_t *body)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, body);
    buffer_append_byte(&text, '\n');
    http_response_header(request, SLICE("Content-Type"), type);
    http_response_body(request, (int64_t)text.length);
    http_response_write(request, buffer_slice(&text));
    http_response_end(request);
}

void http_respond_json(struct http_request *request, int status, const json_t *body)
{
    http_response_begin(request, status);
    end_with_json(request, SLICE("application/json"), body);
}

void http_response_problem(struct http_request *request, const char *detail, json_t *members)
{
    int status = exchange_of(request)->status;
    AUTO_JSON json_t *problem =
        json_pack("{s:s, s:s, s:i, s:o}", "type", "about:blank", "title", http_status_name(status),
                  "status", status, "detail", json_text(slice_of(detail)));
    if (members)
        json_object_update_new(problem, members);
    end_with_json(request, SLICE("application/problem+json"), problem);
}

void http_respond_problem(struct http_request *request, int status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *detail = xvasprintf(format, args);
    va_end(args);
    http_response_begin(request, status);
    http_response_problem(request, detail, NULL);
}

void http_refuse_token(struct http_request *request, const char *detail)
{
    http_response_begin(request, 401);
    http_response_header(request, SLICE("WWW-Authenticate"), SLICE("Bearer"));
    http_response_problem(request, detail, NULL);
}
