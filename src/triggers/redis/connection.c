#include "triggers/redis/connection.h"

#include <arpa/inet.h>
#include <async.h>
#ifdef HAVE_HIREDIS_SSL
#include <hiredis_ssl.h>
#endif

#include "base/clock.h"
#include "base/poller.h"
#include "base/timer.h"
#include "triggers/redis/lookup.h"

enum { LOOKUP_TIMEOUT_MS = 30 * SECOND_MS, SILENCE_MS = 6 * SECOND_MS };

enum phase {
    PHASE_LOOKING_UP,
    PHASE_DIALLING, /* one address after another; err says why the last one failed */
    PHASE_OPEN,
    PHASE_LOST,
    PHASE_CLOSING,
};

struct connection {
    const struct source_options *options;
    const struct connection_events *events;
    void (*closed)(void *arg);
    void *arg;

    enum phase phase;
    struct timer *deadline; /* of the phase; also how work gets out of hiredis's callbacks */
    struct lookup *lookup;
    const struct addrinfo *next_address;
    struct error err;

    redisAsyncContext *context; /* NULL once hiredis has let go of it */
    struct poller *poller;
    int wanted_events;
    size_t unanswered;
};

struct command {
    reply_fn *replied;
    void *arg;
};

static void lose(struct connection *connection, const char *cause)
{
    if (connection->phase >= PHASE_LOST)
        return;
    connection->phase = PHASE_LOST;
    timer_stop(connection->deadline);
    AUTO_FREE char *reason = xasprintf("%s: %s", connection->lookup->peer.address, cause);
    connection->events->lost(reason, connection->arg);
}

/* Polling for hiredis */

static void on_socket_ready(int events, void *arg)
{
    struct connection *connection = arg;
    if ((events & UV_READABLE) && connection->phase == PHASE_OPEN && connection->unanswered)
        timer_start(connection->deadline, SILENCE_MS);

    if (events & UV_READABLE)
        redisAsyncHandleRead(connection->context);
    if ((events & UV_WRITABLE) && connection->context)
        redisAsyncHandleWrite(connection->context);
}

static void want(struct connection *connection, int added, int removed)
{
    connection->wanted_events = (connection->wanted_events | added) & ~removed;
    if (connection->poller)
        poller_set(connection->poller, connection->wanted_events);
}

static void add_read(void *connection)
{
    want(connection, UV_READABLE, 0);
}

static void remove_read(void *connection)
{
    want(connection, 0, UV_READABLE);
}

static void add_write(void *connection)
{
    want(connection, UV_WRITABLE, 0);
}

static void remove_write(void *connection)
{
    want(connection, 0, UV_WRITABLE);
}

/* hiredis calls this before it frees a context, for whatever reason. */
static void detach(void *arg)
{
    struct connection *connection = arg;
    redisAsyncContext *context = take_ptr(&connection->context);
    if (!context)
        return;
    poller_free(take_ptr(&connection->poller));

    if (context->c.err)
        peer_explain(&connection->lookup->peer, context->c.errstr, &connection->err);

    if (connection->phase == PHASE_OPEN)
        lose(connection, connection->err.message);
    else if (connection->phase != PHASE_LOST)
        timer_start(connection->deadline, 0);
}

/* Commands */

static void on_reply(redisAsyncContext *context, void *reply, void *arg)
{
    struct connection *connection = context->data;
    AUTO_FREE struct command *command = arg;
    connection->unanswered--;

    if (connection->phase == PHASE_CLOSING && !connection->unanswered)
        timer_start(connection->deadline, 0);
    if (connection->phase != PHASE_OPEN || !reply)
        return;
    if (!connection->unanswered)
        timer_stop(connection->deadline);
    if (command->replied)
        command->replied(reply, command->arg);
}

static struct command *command_new(struct connection *connection, reply_fn *replied, void *arg)
{
    if (connection->unanswered++ == 0)
        timer_start(connection->deadline, SILENCE_MS);
    struct command *command = xmalloc(sizeof *command);
    *command = (struct command){replied, arg};
    return command;
}

void connection_send(struct connection *connection, reply_fn *replied, void *arg,
                     const char *format, ...)
{
    if (connection->phase != PHASE_OPEN)
        return;
    struct command *command = command_new(connection, replied, arg);
    va_list args;
    va_start(args, format);
    if (redisvAsyncCommand(connection->context, on_reply, command, format, args) != REDIS_OK)
        free(command); /* It stays unanswered, so the deadline ends the connection. */
    va_end(args);
}

void connection_send_words(struct connection *connection, reply_fn *replied, void *arg,
                           const struct slice *words, size_t count)
{
    if (connection->phase != PHASE_OPEN)
        return;
    AUTO_FREE const char **texts = xcalloc(count, sizeof *texts);
    AUTO_FREE size_t *lengths = xcalloc(count, sizeof *lengths);
    for (size_t i = 0; i < count; i++) {
        texts[i] = words[i].data ?: "";
        lengths[i] = words[i].length;
    }
    struct command *command = command_new(connection, replied, arg);
    if (redisAsyncCommandArgv(connection->context, on_reply, command, (int)count, texts, lengths) !=
        REDIS_OK)
        free(command);
}

/* Connecting */

static void on_greeting(const redisReply *reply, void *arg)
{
    struct connection *connection = arg;
    if (reply_is_error(reply))
        lose(connection, reply->str);
    else if (!connection->unanswered)
        connection->events->ready(connection->arg);
}

static void greet(struct connection *connection)
{
    const char *username = connection->lookup->peer.username;
    const char *password = connection->lookup->peer.password;
    long long database = json_int_at(connection->options->config, "database", 0);

    if (username)
        connection_send(connection, on_greeting, connection, "AUTH %s %s", username,
                        password ?: "");
    else if (password)
        connection_send(connection, on_greeting, connection, "AUTH %s", password);
    if (database)
        connection_send(connection, on_greeting, connection, "SELECT %lld", database);
    connection_send(connection, on_greeting, connection, "PING");
}

static int start_tls(const struct lookup *lookup, redisContext *context, struct error *err)
{
#ifdef HAVE_HIREDIS_SSL
    SSL *session = SSL_new(lookup->tls);
    if (!session)
        return error_say(err, -ENOMEM, "cannot start TLS");
    bool is_address = strchr(lookup->peer.host, ':') || inet_addr(lookup->peer.host) != INADDR_NONE;
    if (!is_address)
        SSL_set_tlsext_host_name(session, lookup->peer.host);
    if (redisInitiateSSL(context, session) == REDIS_OK)
        return 0;
    SSL_free(session);
    return peer_explain(&lookup->peer, context->errstr, err);
#else
    /* The type refuses tls=true, but another build may have stored the trigger. */
    (void)lookup, (void)context;
    return error_say(err, -ENOTSUP, "this build's hiredis has no TLS");
#endif
}

static void on_connected(const redisAsyncContext *context, int status)
{
    struct connection *connection = context->data;
    const struct lookup *lookup = connection->lookup;
    if (status != REDIS_OK || connection->phase != PHASE_DIALLING)
        return;

    connection->phase = PHASE_OPEN;
    struct error err;
    if (lookup->tls && start_tls(lookup, &connection->context->c, &err) < 0)
        lose(connection, err.message);
    else
        greet(connection);
}

static void attach(struct connection *connection, redisAsyncContext *context)
{
    connection->context = context;
    connection->wanted_events = 0;
    connection->poller =
        poller_new(connection->options->loop, context->c.fd, 0, on_socket_ready, connection);
    context->data = connection;
    context->ev.data = connection;
    context->ev.addRead = add_read;
    context->ev.delRead = remove_read;
    context->ev.addWrite = add_write;
    context->ev.delWrite = remove_write;
    context->ev.cleanup = detach;
    redisAsyncSetConnectCallback(context, on_connected);
}

static void dial_next(struct connection *connection)
{
    while (connection->next_address) {
        const struct addrinfo *address = connection->next_address;
        connection->next_address = address->ai_next;
        char host[NI_MAXHOST] = "";
        getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, NULL, 0,
                    NI_NUMERICHOST);

        redisAsyncContext *context = redisAsyncConnect(host, connection->lookup->peer.port);
        if (!context)
            abort(); /* Out of memory. */
        if (!context->err) {
            error_say(&connection->err, -ETIMEDOUT, "the connection timed out");
            attach(connection, context);
            timer_start(connection->deadline, SILENCE_MS);
            return;
        }
        error_say(&connection->err, -EIO, "%s", context->errstr);
        redisAsyncFree(context);
    }
    lose(connection, connection->err.message);
}

static void on_looked_up(void *arg)
{
    struct connection *connection = arg;
    if (connection->phase != PHASE_LOOKING_UP)
        return;
    connection->phase = PHASE_DIALLING;
    connection->next_address = connection->lookup->addresses;
    connection->err = connection->lookup->err;
    dial_next(connection);
}

static void hang_up(struct connection *connection)
{
    if (connection->context)
        redisAsyncFree(connection->context);
}

static void finish_closing(struct connection *connection)
{
    hang_up(connection);
    lookup_free(connection->lookup);
    timer_free(connection->deadline);
    if (connection->closed)
        connection->closed(connection->arg);
    free(connection);
}

static void on_deadline(void *arg)
{
    struct connection *connection = arg;
    switch (connection->phase) {
    case PHASE_LOOKING_UP:
        lose(connection, "looking up the name timed out");
        break;
    case PHASE_DIALLING:
        hang_up(connection);
        dial_next(connection);
        break;
    case PHASE_OPEN:
        lose(connection, "the server has stopped answering");
        break;
    case PHASE_LOST:
        break;
    case PHASE_CLOSING:
        finish_closing(connection);
        break;
    }
}

struct connection *connection_open(const struct source_options *options,
                                   const struct connection_events *events, void *arg)
{
    struct connection *connection = xmalloc(sizeof *connection);
    *connection = (struct connection){.options = options, .events = events, .arg = arg};
    connection->lookup = lookup_start(options, on_looked_up, connection);
    connection->deadline = timer_new(options->loop, on_deadline, connection);
    timer_start(connection->deadline, LOOKUP_TIMEOUT_MS);
    return connection;
}

void connection_close(struct connection *connection, int64_t patience_ms, void (*closed)(void *arg),
                      void *arg)
{
    bool is_busy = connection->phase == PHASE_OPEN && connection->unanswered;
    connection->phase = PHASE_CLOSING;
    connection->closed = closed;
    connection->arg = arg;
    timer_start(connection->deadline, is_busy ? patience_ms : 0);
}
