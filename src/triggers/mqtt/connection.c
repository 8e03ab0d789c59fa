#include "triggers/mqtt/connection.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/poller.h"
#include "base/timer.h"
#include "triggers/mqtt/dialer.h"
#include "triggers/remote/companion.h"

enum { PACKETS_AT_ONCE = 256 };

#define GREETING_TIMEOUT_MS (10 * SECOND_MS)
#define PARTING_TIMEOUT_MS SECOND_MS
#define TICK_MS (SECOND_MS / 2)

enum stage {
    STAGE_DIALING,  /* the thread has the client */
    STAGE_GREETING, /* the TLS handshake, CONNECT and CONNACK */
    STAGE_OPEN,
    STAGE_PARTING, /* DISCONNECT is sent, and the broker is to close its end */
};

struct connection {
    uv_loop_t *loop;
    const struct connection_events *events; /* NULL once the owner has let go */
    void (*parted)(void *arg);
    void *arg;
    enum stage stage;
    int64_t greeting_deadline_ms;
    struct timer *timer;
    struct error failure; /* empty while there is none */
    bool has_read_packet;

    /* The library closes its descriptor whenever it likes, so we poll a copy. */
    int socket;
    struct poller *poller;

    /* The thread's, while there is one. */
    struct companion *thread;
    struct dialer dialer;
    struct error dial_failure;
};

static bool has_failed(const struct connection *connection)
{
    return connection->failure.message[0];
}

void connection_fail(struct connection *connection, const char *format, ...)
{
    if (has_failed(connection))
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *reason = xvasprintf(format, args);
    va_end(args);
    error_say(&connection->failure, -EIO, "%s: %s", connection->dialer.peer.address, reason);
    connection_wake(connection);
}

static const char *describe(const struct connection *connection, int code)
{
    if (code == MOSQ_ERR_KEEPALIVE)
        return "the broker has gone silent";
    if (code == MOSQ_ERR_MALFORMED_UTF8)
        return "a message's topic or properties have a control character, or are not UTF-8";
    if (connection->stage == STAGE_GREETING)
        return "the broker hung up before accepting; check the port, tls and version";
    return code == MOSQ_ERR_PROTOCOL ? mosquitto_strerror(code) : "the connection was lost";
}

static void check(struct connection *connection, int code)
{
    if (code == MOSQ_ERR_SUCCESS)
        return;
    struct error err;
    peer_explain(&connection->dialer.peer, describe(connection, code), &err);
    connection_fail(connection, "%s", err.message);
}

/* What the library has read */

static void on_connect(struct mosquitto *client, void *arg, int code)
{
    (void)client;
    struct connection *connection = arg;
    connection->has_read_packet = true;
    if (code == MQTT_RC_SUCCESS) {
        connection->stage = STAGE_OPEN;
        connection->events->accepted(connection->arg);
    } else if (code == MQTT_RC_UNSUPPORTED_PROTOCOL_VERSION) {
        connection_fail(connection, "the broker has no MQTT 5; set version to 3.1.1");
    } else if (connection->dialer.has_properties) {
        connection_fail(connection, "Connection Refused: %s", mosquitto_reason_string(code));
    } else {
        connection_fail(connection, "%s", mosquitto_connack_string(code));
    }
}

/* Codes below those of MQTT are the library's own, which it also returns. */
static void on_disconnect(struct mosquitto *client, void *arg, int code)
{
    (void)client;
    if (code >= MQTT_RC_UNSPECIFIED)
        connection_fail(arg, "the broker disconnected: %s", mosquitto_reason_string(code));
}

static void on_subscribe(struct mosquitto *client, void *arg, int number, int count,
                         const int *codes)
{
    (void)client, (void)number;
    struct connection *connection = arg;
    connection->has_read_packet = true;
    if (connection->events->subscribed && count > 0)
        connection->events->subscribed(codes[0], connection->arg);
}

static void on_message(struct mosquitto *client, void *arg, const struct mosquitto_message *message,
                       const mosquitto_property *properties)
{
    (void)client;
    struct connection *connection = arg;
    connection->has_read_packet = true;
    if (connection->events->received)
        connection->events->received(message, properties, connection->arg);
}

static void on_publish(struct mosquitto *client, void *arg, int number, int reason,
                       const mosquitto_property *properties)
{
    (void)client, (void)properties;
    struct connection *connection = arg;
    connection->has_read_packet = true;
    if (connection->events->confirmed)
        connection->events->confirmed(number, reason, connection->arg);
}

/* Reading and writing */

static bool is_allowed(const struct connection *connection, bool (*ask)(void *arg))
{
    return !has_failed(connection) &&
           (connection->stage != STAGE_OPEN || !ask || ask(connection->arg));
}

static bool may_read(const struct connection *connection)
{
    return is_allowed(connection, connection->events->may_read);
}

static bool has_output(const struct connection *connection)
{
    return is_allowed(connection, connection->events->may_write) &&
           mosquitto_want_write(connection->dialer.client);
}

static void write_packets(struct connection *connection)
{
    if (has_output(connection))
        check(connection, mosquitto_loop_write(connection->dialer.client, 1));
}

static void read_packets(struct connection *connection)
{
    for (int count = 0; may_read(connection); count++) {
        if (count == PACKETS_AT_ONCE) {
            connection_wake(connection);
            return;
        }
        connection->has_read_packet = false;
        errno = 0;
        int code = mosquitto_loop_read(connection->dialer.client, 1);
        /* Whatever handles a packet may leave EAGAIN behind too. */
        bool is_drained = errno == EAGAIN && !connection->has_read_packet;
        check(connection, code);
        write_packets(connection); /* The next packet may be one that has output held back. */
        if (is_drained)
            return;
    }
}

static void check_deadlines(struct connection *connection)
{
    if (connection->stage != STAGE_OPEN) {
        if (clock_now_ms() >= connection->greeting_deadline_ms)
            connection_fail(connection, "the broker did not answer in time");
        return;
    }
    int code = mosquitto_loop_misc(connection->dialer.client);
    if (code == MOSQ_ERR_KEEPALIVE && !may_read(connection))
        connection_fail(connection, "timed out while the built-in queue took no messages");
    check(connection, code);
}

/* The library takes a reset in the TLS handshake for a reason to try again, without end. */
static bool was_hung_up_on(const struct connection *connection)
{
    char byte;
    ssize_t count = recv(connection->socket, &byte, 1, MSG_PEEK);
    return count == 0 || (count < 0 && errno != EAGAIN);
}

static void exchange(struct connection *connection)
{
    write_packets(connection);
    read_packets(connection);
    if (mosquitto_socket(connection->dialer.client) < 0 ||
        (connection->stage == STAGE_GREETING && was_hung_up_on(connection)))
        check(connection, MOSQ_ERR_CONN_LOST);
}

static void advance(struct connection *connection)
{
    timer_start_by(connection->timer, TICK_MS);
    if (connection->poller)
        exchange(connection);
    if (!has_failed(connection))
        check_deadlines(connection);

    if (connection->poller)
        poller_set(connection->poller, (may_read(connection) ? UV_READABLE : 0) |
                                           (has_output(connection) ? UV_WRITABLE : 0));
    if (has_failed(connection)) {
        timer_stop(connection->timer);
        connection->events->failed(connection->failure.message, connection->arg);
    }
}

void connection_wake(struct connection *connection)
{
    /* Not 0: a timer that restarts itself at once would keep older libuv from polling. */
    timer_start_by(connection->timer, 1);
}

/* The end */

static void connection_free(struct connection *connection)
{
    poller_free(connection->poller);
    close_fd(&connection->socket);
    timer_free(connection->timer);
    dialer_release(&connection->dialer);
    free(connection);
}

void connection_drop(struct connection *connection)
{
    if (!connection)
        return;
    connection->events = NULL;
    timer_stop(connection->timer);
    if (!connection->thread)
        connection_free(connection);
}

static void finish_parting(struct connection *connection)
{
    connection->parted(connection->arg);
    connection_free(connection);
}

/* Closing with input unread would reset the connection, and cost the broker our last packets. */
static void discard_input(struct connection *connection)
{
    char input[16 * KIB];
    ssize_t count = read(connection->socket, input, sizeof input);
    if (count == 0 || (count < 0 && errno != EAGAIN))
        finish_parting(connection);
}

void connection_close(struct connection *connection, void (*done)(void *arg), void *arg)
{
    if (connection->stage != STAGE_OPEN || !is_allowed(connection, connection->events->may_write)) {
        connection_drop(connection);
        done(arg);
        return;
    }

    mosquitto_disconnect(connection->dialer.client);
    mosquitto_loop_write(connection->dialer.client, 1);
    shutdown(connection->socket, SHUT_WR);
    connection->stage = STAGE_PARTING;
    connection->parted = done;
    connection->arg = arg;
    poller_set(connection->poller, UV_READABLE);
    timer_start(connection->timer, PARTING_TIMEOUT_MS);
}

static void on_ready(int events, void *arg)
{
    (void)events;
    struct connection *connection = arg;
    if (connection->stage == STAGE_PARTING)
        discard_input(connection);
    else
        advance(connection);
}

static void on_timer(void *arg)
{
    struct connection *connection = arg;
    if (connection->stage == STAGE_PARTING)
        finish_parting(connection);
    else
        advance(connection);
}

/* The beginning */

static void dial(struct companion *companion, void *arg)
{
    (void)companion;
    struct connection *connection = arg;
    dialer_dial(&connection->dialer, &connection->dial_failure);
}

static void on_dialed(struct list *uncollected, void *arg)
{
    (void)uncollected;
    struct connection *connection = arg;
    connection->thread = NULL;
    if (!connection->events) {
        connection_free(connection);
        return;
    }
    if (connection->dial_failure.message[0]) {
        connection_fail(connection, "%s", connection->dial_failure.message);
        return;
    }

    connection->socket = fcntl(mosquitto_socket(connection->dialer.client), F_DUPFD_CLOEXEC, 0);
    if (connection->socket < 0) {
        connection_fail(connection, "watch the socket: %s", strerror(errno));
        return;
    }
    connection->stage = STAGE_GREETING;
    connection->poller = poller_new(connection->loop, connection->socket, 0, on_ready, connection);
    advance(connection);
}

static int start_dialing(struct connection *connection, const struct connection_spec *spec,
                         struct error *err)
{
    static const struct companion_events dialing = {.run = dial, .ended = on_dialed};

    int r = dialer_init(&connection->dialer, spec->options, spec->client_id, spec->keeps_session,
                        connection, err);
    if (r < 0)
        return r;

    struct mosquitto *client = connection->dialer.client;
    mosquitto_connect_callback_set(client, on_connect);
    mosquitto_disconnect_callback_set(client, on_disconnect);
    mosquitto_subscribe_callback_set(client, on_subscribe);
    mosquitto_message_v5_callback_set(client, on_message);
    mosquitto_publish_v5_callback_set(client, on_publish);

    connection->thread = companion_start(connection->loop, &dialing, connection);
    return connection->thread ? 0 : error_set(err, -errno, "start a thread");
}

struct connection *connection_open(const struct connection_spec *spec)
{
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){
        .loop = spec->options->loop,
        .events = spec->events,
        .arg = spec->arg,
        .greeting_deadline_ms = clock_now_ms() + GREETING_TIMEOUT_MS,
        .timer = timer_new(spec->options->loop, on_timer, connection),
        .socket = -1,
    };
    timer_start(connection->timer, TICK_MS);

    struct error err;
    if (start_dialing(connection, spec, &err) < 0)
        connection_fail(connection, "%s", err.message);
    return connection;
}

struct mosquitto *connection_client(const struct connection *connection)
{
    return connection->dialer.client;
}

bool connection_has_properties(const struct connection *connection)
{
    return connection->dialer.has_properties;
}
