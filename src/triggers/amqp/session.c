#include "triggers/amqp/session.h"

#include <sys/time.h>

#include "base/clock.h"
#include "triggers/remote/options.h"

enum {
    PLAIN_PORT = 5672,
    TLS_PORT = 5671,
    /* Asking about a missing queue closes the channel, so that has one of its own. */
    DECLARING_CHANNEL = SESSION_CHANNEL + 1,
    FRAMES_AT_ONCE = 256,
    IDLE_WAIT_MS = 250, /* well within the shortest heartbeat */
};

static const struct timeval answer_timeout = {.tv_sec = 10};

struct session session_of(const struct source_options *options)
{
    int64_t heartbeat_ms = options_duration_ms(options->config, "heartbeat");
    return (struct session){
        .peer = peer_of(options, PLAIN_PORT, TLS_PORT),
        .vhost = xstrdup(json_text_at(options->config, "vhost", "/")),
        .name = xstrdup(options->consumer),
        .heartbeat_s = (int)CLAMP(heartbeat_ms / SECOND_MS, 1, UINT16_MAX),
    };
}

void session_release(struct session *session)
{
    peer_release(&session->peer);
    free(session->vhost);
    free(session->name);
}

static bool is_loss(int status)
{
    return status == AMQP_STATUS_CONNECTION_CLOSED || status == AMQP_STATUS_SOCKET_CLOSED ||
           status == AMQP_STATUS_SOCKET_ERROR || status == AMQP_STATUS_SSL_ERROR;
}

static const char *describe_status(int status)
{
    switch (status) {
    case AMQP_STATUS_TIMEOUT:
        return "the broker did not answer in time";
    case AMQP_STATUS_HEARTBEAT_TIMEOUT:
        return "the broker has gone silent";
    case AMQP_STATUS_BAD_AMQP_DATA:
        return "the answer is not AMQP 0-9-1; check the port and tls";
    case AMQP_STATUS_SSL_CONNECTION_FAILED:
        return "the TLS handshake failed; check the port and tls";
    default:
        return is_loss(status) ? "the connection was lost" : amqp_error_string2(status);
    }
}

int session_check(const struct session *session, int status, struct error *err)
{
    return status < 0 ? peer_explain(&session->peer, describe_status(status), err) : 0;
}

static int explain_closure(uint16_t code, amqp_bytes_t bytes, struct error *err)
{
    struct slice text = slice_of_bytes(bytes);
    int r = -ECONNABORTED;
    if (code == AMQP_NOT_FOUND)
        r = -ENOENT;
    else if (slice_starts_with(text, SLICE("PRECONDITION_FAILED - message size")))
        r = -EMSGSIZE;
    return error_say(err, r, "%.*s", SLICE_ARGS(text));
}

/* Fails, in the broker's own words, if it is closing a channel or the connection. */
static int check_method(const struct session *session, const amqp_method_t *method,
                        struct error *err)
{
    if (method->id == AMQP_CHANNEL_CLOSE_METHOD) {
        const amqp_channel_close_t *closure = method->decoded;
        return explain_closure(closure->reply_code, closure->reply_text, err);
    }
    if (method->id == AMQP_CONNECTION_CLOSE_METHOD) {
        const amqp_connection_close_t *closure = method->decoded;
        amqp_connection_close_ok_t agreed = {0};
        amqp_send_method(session->connection, 0, AMQP_CONNECTION_CLOSE_OK_METHOD, &agreed);
        return explain_closure(closure->reply_code, closure->reply_text, err);
    }
    return 0;
}

static int check_reply(const struct session *session, amqp_rpc_reply_t reply, struct error *err)
{
    if (reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION)
        return check_method(session, &reply.reply, err);
    return session_check(session, reply.library_error, err);
}

int session_check_answer(const struct session *session, struct error *err)
{
    return check_reply(session, amqp_get_rpc_reply(session->connection), err);
}

static int open_socket(struct session *session, struct error *err)
{
    struct peer *peer = &session->peer;
    int r = peer->tls ? 0 : peer_allow_plain(peer, err);
    if (r < 0)
        return r;

    amqp_socket_t *socket = peer->tls ? amqp_ssl_socket_new(session->connection)
                                      : amqp_tcp_socket_new(session->connection);
    if (!socket)
        return error_set(err, -ENOMEM, "prepare a socket");
    if (peer->tls) {
        /* OpenSSL checks the name instead: 0.11 would refuse a certificate for an IP address. */
        amqp_ssl_socket_set_verify_hostname(socket, false);
        r = peer_secure(peer, amqp_ssl_socket_get_context(socket), err);
        if (r < 0)
            return r;
    }

    int status = amqp_socket_open_noblock(socket, peer->host, peer->port, &answer_timeout);
    if (status == AMQP_STATUS_SOCKET_ERROR)
        return error_say(err, -ECONNREFUSED, "connection refused, or the host is unreachable");
    if (status < 0)
        return session_check(session, status, err);
    r = companion_use_socket(session->companion, amqp_socket_get_sockfd(socket));
    return r < 0 ? error_set(err, r, "watch the socket") : 0;
}

static int log_in(struct session *session, struct error *err)
{
    amqp_table_entry_t capabilities[] = {
        {amqp_cstring_bytes("consumer_cancel_notify"), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}},
        {amqp_cstring_bytes("connection.blocked"), {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}},
    };
    amqp_table_entry_t properties[] = {
        {amqp_cstring_bytes("connection_name"),
         {AMQP_FIELD_KIND_UTF8, {.bytes = amqp_cstring_bytes(session->name)}}},
        {amqp_cstring_bytes("capabilities"),
         {AMQP_FIELD_KIND_TABLE, {.table = {ARRAY_LEN(capabilities), capabilities}}}},
    };

    const struct peer *peer = &session->peer;
    /* The library must be given a user even then; RabbitMQ goes by the certificate alone. */
    bool by_certificate = peer->tls && peer->certificate && !peer->username;
    amqp_rpc_reply_t reply = amqp_login_with_properties(
        session->connection, session->vhost, DECLARING_CHANNEL, AMQP_DEFAULT_FRAME_SIZE,
        session->heartbeat_s, &(amqp_table_t){ARRAY_LEN(properties), properties},
        by_certificate ? AMQP_SASL_METHOD_EXTERNAL : AMQP_SASL_METHOD_PLAIN,
        peer->username ?: "guest", peer->password ?: "guest");
    if (is_loss(reply.library_error))
        return peer_explain(peer, "the broker hung up before accepting; check the port and tls",
                            err);
    return check_reply(session, reply, err);
}

static int open_channel(struct session *session, amqp_channel_t channel, struct error *err)
{
    amqp_channel_open(session->connection, channel);
    return session_check_answer(session, err);
}

int session_open(struct session *session, struct companion *companion, struct error *err)
{
    session->companion = companion;
    session->connection = amqp_new_connection();
    if (!session->connection)
        abort(); /* Only for want of memory, as xmalloc does. */
    amqp_set_handshake_timeout(session->connection, &answer_timeout);
    amqp_set_rpc_timeout(session->connection, &answer_timeout);

    int r = open_socket(session, err);
    if (r == 0)
        r = log_in(session, err);
    return r < 0 ? r : open_channel(session, SESSION_CHANNEL, err);
}

void session_close(struct session *session, bool polite)
{
    if (polite) {
        amqp_channel_close(session->connection, SESSION_CHANNEL, AMQP_REPLY_SUCCESS);
        amqp_connection_close(session->connection, AMQP_REPLY_SUCCESS);
    }
    amqp_destroy_connection(take_ptr(&session->connection));
}

static int declare(struct session *session, const char *name, bool passive, struct error *err)
{
    int r = open_channel(session, DECLARING_CHANNEL, err);
    if (r < 0)
        return r;

    amqp_connection_state_t connection = session->connection;
    amqp_queue_declare(connection, DECLARING_CHANNEL, amqp_cstring_bytes(name), passive,
                       /* durable */ true, /* exclusive */ false, /* auto_delete */ false,
                       amqp_empty_table);
    r = session_check_answer(session, err);
    if (r < 0) {
        amqp_channel_close_ok_t agreed = {0};
        amqp_send_method(connection, DECLARING_CHANNEL, AMQP_CHANNEL_CLOSE_OK_METHOD, &agreed);
        return r;
    }
    amqp_rpc_reply_t reply = amqp_channel_close(connection, DECLARING_CHANNEL, AMQP_REPLY_SUCCESS);
    return check_reply(session, reply, err);
}

int session_ensure_queue(struct session *session, const char *name, struct error *err)
{
    if (strlen(name) > LONGEST_SHORT_STRING)
        return error_say(err, -EINVAL, "a queue's name may have %d bytes", LONGEST_SHORT_STRING);
    int r = declare(session, name, true, err);
    return r == -ENOENT ? declare(session, name, false, err) : r;
}

int session_receive(struct session *session, session_frame_fn *handle, void *arg, struct error *err)
{
    /* With no time at all, the library would never find the broker's heartbeat overdue. */
    static const struct timeval instant = {.tv_usec = 1};

    for (int count = 0; count < FRAMES_AT_ONCE; count++) {
        amqp_frame_t frame;
        int status = amqp_simple_wait_frame_noblock(session->connection, &frame, &instant);
        if (status == AMQP_STATUS_TIMEOUT) {
            if (count == 0)
                companion_wait(session->companion, IDLE_WAIT_MS);
            break;
        }

        int r = session_check(session, status, err);
        if (r == 0 && frame.frame_type == AMQP_FRAME_METHOD)
            r = check_method(session, &frame.payload.method, err);
        if (r == 0)
            r = handle(&frame, arg, err);
        if (r < 0)
            return r;
        amqp_maybe_release_buffers(session->connection);
    }
    return 0;
}
