/* connection.h: one libmosquitto client on the event loop.
 *
 * The library resolves and connects in one blocking call, which gets a thread. From then on it
 * reads and writes only when we call it to, and that lets the owner hold its output back. */
#pragma once

#include <mosquitto.h>
#include <mqtt_protocol.h>

#include "triggers/delivery/source.h"

struct connection;

/* All but failed come from inside the library, and may be NULL. None may close the connection. */
struct connection_events {
    void (*accepted)(void *arg);
    /* code is the granted QoS, or a reason from MQTT_RC_UNSPECIFIED up. */
    void (*subscribed)(int code, void *arg);
    void (*received)(const struct mosquitto_message *message, const mosquitto_property *properties,
                     void *arg);
    void (*confirmed)(int number, int reason, void *arg);

    /* Asked before each packet. After a no, connection_wake has them asked again. */
    bool (*may_read)(void *arg);
    bool (*may_write)(void *arg);

    /* The last event. The owner must close the connection, and may do so from here. */
    void (*failed)(const char *reason, void *arg);
};

struct connection_spec {
    const struct source_options *options;
    const char *client_id;
    bool keeps_session;
    const struct connection_events *events;
    void *arg;
};

/* No event comes before it returns. */
struct connection *connection_open(const struct connection_spec *spec);

/* For subscribing and publishing, once accepted. What that queues is sent after a wake. */
struct mosquitto *connection_client(const struct connection *connection);
void connection_wake(struct connection *connection);

/* Whether it speaks MQTT 5. */
bool connection_has_properties(const struct connection *connection);

/* Has it fail, once the library has returned. */
void connection_fail(struct connection *connection, const char *format, ...) PRINTF_LIKE(2, 3);

/* Ends it at once, with no more events. What is queued is never sent. Accepts NULL. */
void connection_drop(struct connection *connection);

/* The same, but first sends what is queued, if may_write allows, and gives the broker a second to
 * read it. Calls done, perhaps before it returns. */
void connection_close(struct connection *connection, void (*done)(void *arg), void *arg);
