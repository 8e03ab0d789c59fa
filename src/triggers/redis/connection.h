/* connection.h: one connection to a Redis server, on hiredis's asynchronous API.
 *
 * It resolves the name off the loop, tries each address, signs in and selects the database. It does
 * not reconnect. No callback comes before the call that asked for it has returned. */
#pragma once

#include "triggers/delivery/source.h"
#include "triggers/redis/reply.h"

struct connection;

struct connection_events {
    void (*ready)(void *arg);
    /* Comes once at most, and nothing follows it: commands under way get no reply. */
    void (*lost)(const char *reason, void *arg);
};

/* The reply, which may be an error, lasts until this returns. */
typedef void reply_fn(const redisReply *reply, void *arg);

/* Borrows options until it is closed. */
struct connection *connection_open(const struct source_options *options,
                                   const struct connection_events *events, void *arg);

/* For a connection that has been ready. Each word of the format is one argument, whatever it
 * expands to. A command must not block for more than a few seconds, or the server is taken for
 * dead. replied may be NULL. */
void connection_send(struct connection *connection, reply_fn *replied, void *arg,
                     const char *format, ...) PRINTF_LIKE(4, 5);
void connection_send_words(struct connection *connection, reply_fn *replied, void *arg,
                           const struct slice *words, size_t count);

/* Ends all callbacks. Gives the commands under way up to patience_ms to finish, then frees the
 * connection and calls closed, which may be NULL. */
void connection_close(struct connection *connection, int64_t patience_ms, void (*closed)(void *arg),
                      void *arg);
