/* The beginning and the end of a client's connection. Between them its protocol has it. */
#include "http/connection.h"

#include "base/text.h"
#include "http/cipher.h"

/* HTTP/2 starts so, after ALPN too, and no method of HTTP/1.1 does. */
#define PREFACE "PRI"

enum { LINGER_SILENCE_MS = 5000, LINGER_TOTAL_MS = 30000 };

static void enter(struct connection *connection, enum connection_state state, int64_t deadline_ms)
{
    connection->state = state;
    timer_start(connection->deadline, deadline_ms);
}

void http_connection_set_waiting(struct connection *connection, bool is_waiting)
{
    crowd_set_waiting(&connection->member, is_waiting);
}

static size_t weigh(const struct crowd_member *member)
{
    const struct connection *connection = CONTAINER_OF(member, struct connection, member);
    size_t spoken = connection->protocol ? connection->protocol->weigh(connection->speaker) : 0;
    return stream_weigh(connection->stream) + spoken;
}

void http_connection_weigh(struct connection *connection)
{
    crowd_weigh(&connection->member);
}

static void evict(struct crowd_member *member)
{
    stream_break(CONTAINER_OF(member, struct connection, member)->stream);
}

void http_connection_close(struct connection *connection)
{
    crowd_leave(&connection->member);
    stream_free(take_ptr(&connection->stream));
    enter(connection, CONNECTION_CLOSED, 0);
}

void http_connection_linger(struct connection *connection)
{
    connection->linger_until = uv_now(connection->server->loop) + LINGER_TOTAL_MS;
    stream_shutdown(connection->stream);
    stream_resume(connection->stream);
    enter(connection, CONNECTION_LINGERING, LINGER_SILENCE_MS);
    http_connection_set_waiting(connection, true);
    http_connection_weigh(connection);
}

void http_connection_drop(struct connection *connection)
{
    if (connection->state == CONNECTION_OPEN)
        connection->protocol->abandon(connection->speaker);
    http_connection_close(connection);
}

void http_connection_wind_down(struct connection *connection)
{
    if (connection->state == CONNECTION_OPEN)
        connection->protocol->wind_down(connection->speaker);
    else if (connection->state == CONNECTION_OPENING)
        timer_start_by(connection->deadline, connection->server->options.keep_alive_ms);
}

static void open_as(struct connection *connection, const struct http_protocol *protocol)
{
    connection->state = CONNECTION_OPEN;
    connection->protocol = protocol;
    connection->speaker = protocol->start(connection);
    if (connection->preface_seen)
        protocol->on_data(connection->speaker, (struct slice){PREFACE, connection->preface_seen});
}

static void choose_protocol(struct connection *connection, struct slice *input)
{
    const struct http_protocol *http2 = connection->server->options.http2;
    while (input->length && connection->state == CONNECTION_OPENING) {
        if (!http2 || input->data[0] != PREFACE[connection->preface_seen]) {
            open_as(connection, &http1_protocol);
            return;
        }
        *input = slice_skip(*input, 1);
        if (++connection->preface_seen == strlen(PREFACE))
            open_as(connection, http2);
    }
}

static size_t on_data(struct slice bytes, void *arg)
{
    struct connection *connection = arg;
    struct slice input = bytes;
    if (connection->state == CONNECTION_OPENING)
        choose_protocol(connection, &input);

    if (connection->state == CONNECTION_OPEN) {
        input = slice_skip(input, connection->protocol->on_data(connection->speaker, input));
    } else if (connection->state == CONNECTION_LINGERING) {
        input.length = 0;
        if (uv_now(connection->server->loop) < connection->linger_until)
            timer_start(connection->deadline, LINGER_SILENCE_MS);
    }
    http_connection_weigh(connection);
    return bytes.length - input.length;
}

static void on_end(int error, void *arg)
{
    struct connection *connection = arg;
    connection->input_ended = true;
    if (error < 0)
        http_connection_drop(connection);
    else if (connection->state == CONNECTION_OPEN)
        connection->protocol->on_end(connection->speaker);
    else if (stream_backlog(connection->stream) > 0)
        http_connection_linger(connection);
    else
        http_connection_close(connection);
}

static void on_drain(void *arg)
{
    struct connection *connection = arg;
    if (connection->state == CONNECTION_OPEN)
        connection->protocol->on_drain(connection->speaker);
    http_connection_weigh(connection);
}

static void on_broken(void *arg)
{
    http_connection_drop(arg);
}

static void destroy(struct connection *connection)
{
    if (connection->ticket)
        connection->server->options.dismiss(connection->ticket);
    if (connection->protocol)
        connection->protocol->release(connection->speaker);
    list_remove(&connection->node);
    timer_free(connection->deadline);
    free(connection->note);
    free(connection);
}

static void on_deadline(void *arg)
{
    struct connection *connection = arg;
    if (connection->state == CONNECTION_CLOSED)
        destroy(connection);
    else if (connection->state == CONNECTION_OPEN)
        connection->protocol->on_deadline(connection->speaker);
    else if (connection->state == CONNECTION_LINGERING && stream_backlog(connection->stream) > 0)
        timer_start(connection->deadline, LINGER_SILENCE_MS); /* It still reads its answer. */
    else
        http_connection_close(connection);
}

void http_connection_start(struct http_server *server, int fd, const char *peer)
{
    static const struct stream_events events = {on_data, on_end, on_drain, on_broken};
    static const struct crowd_manner manner = {weigh, evict};

    const struct http_server_options *options = &server->options;
    void *ticket = options->admit ? options->admit(fd, options->arg) : NULL;
    if (options->admit && !ticket) {
        close(fd);
        return;
    }

    struct connection *connection = xcalloc(1, sizeof *connection);
    connection->server = server;
    list_append(&server->connections, &connection->node);
    connection->ticket = ticket;
    connection->stream = stream_new_in(options->line, server->loop, fd, options->client_timeout_ms,
                                       &events, connection);
    stream_require_rate(connection->stream, options->least_rate);
    if (options->tls)
        stream_encipher(connection->stream, options->tls->make(options->tls));
    connection->deadline = timer_new(server->loop, on_deadline, connection);
    text_copy(connection->peer, sizeof connection->peer, peer);
    crowd_join(&server->crowd, &connection->member, &manner);
    enter(connection, CONNECTION_OPENING, options->header_timeout_ms);
}
