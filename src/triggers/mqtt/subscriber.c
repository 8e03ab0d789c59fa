#include "triggers/mqtt/subscriber.h"

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "triggers/mqtt/connection.h"
#include "triggers/mqtt/filter.h"
#include "triggers/mqtt/properties.h"

#define SUBSCRIBE_TIMEOUT_MS (30 * SECOND_MS)

enum { MOST_BEFORE_SUBACK = 1024 };

struct subscriber {
    struct inlet *inlet;
    struct connection *connection;
    struct timer *deadline; /* for the answer to SUBSCRIBE */
    const char *filter;
    int qos;
    char *session; /* the broker and the client id */
    size_t unsafe; /* messages whose PUBACK is queued, and must not leave */
    bool draining, subscribed;
};

/* The filter that each session was last given. A session outlives its source, and MQTT has no way
 * to ask what it is subscribed to. */
static struct map filters_by_session;

char *subscriber_client_id(const struct source_options *options)
{
    return xstrdup(json_text_at(options->config, "clientId", options->consumer));
}

static void on_accepted(void *arg)
{
    struct subscriber *subscriber = arg;
    struct mosquitto *client = connection_client(subscriber->connection);
    bool has_options = connection_has_properties(subscriber->connection);
    int code = mosquitto_subscribe_v5(client, NULL, subscriber->filter, subscriber->qos,
                                      has_options ? MQTT_SUB_OPT_SEND_RETAIN_NEVER : 0, NULL);
    if (code != MOSQ_ERR_SUCCESS)
        connection_fail(subscriber->connection, "subscribe to %s: %s", subscriber->filter,
                        mosquitto_strerror(code));

    const char *former = map_get(&filters_by_session, slice_of(subscriber->session));
    if (former && !text_equal(former, subscriber->filter))
        mosquitto_unsubscribe(client, NULL, former);
    timer_start(subscriber->deadline, SUBSCRIBE_TIMEOUT_MS);
}

static void on_subscribed(int code, void *arg)
{
    struct subscriber *subscriber = arg;
    timer_stop(subscriber->deadline);
    if (code >= MQTT_RC_UNSPECIFIED) {
        connection_fail(subscriber->connection, "the broker refused a subscription to %s: %s",
                        subscriber->filter, mosquitto_reason_string(code));
    } else if (code < subscriber->qos) {
        connection_fail(subscriber->connection,
                        "the broker grants only QoS 0, which cannot give at-least-once");
    } else {
        char *filter = xstrdup(subscriber->filter);
        free(map_put(&filters_by_session, slice_of(subscriber->session), filter));
        subscriber->subscribed = true;
        inlet_connected(subscriber->inlet);
    }
}

static void on_overdue(void *arg)
{
    struct subscriber *subscriber = arg;
    connection_fail(subscriber->connection, "the broker did not confirm the subscription in time");
}

static void on_received(const struct mosquitto_message *received,
                        const mosquitto_property *properties, void *arg)
{
    struct subscriber *subscriber = arg;
    /* Only a stored copy has the flag, and MQTT 3.1.1 sends one each time we subscribe. */
    if (received->retain)
        return;
    if (filter_rules_out(subscriber->filter, received->topic)) {
        inlet_complain(subscriber->inlet,
                       "dropped a message of %s, which %s does not match; the session may have "
                       "an older subscription",
                       received->topic, subscriber->filter);
        return;
    }

    struct message *message = message_new();
    struct event *event = &message->event;
    event->topic = xstrdup(received->topic);
    buffer_append(&event->body, (struct slice){received->payload, (size_t)received->payloadlen});
    properties_read(properties, event);
    event_offer_attribute(event, "subject", slice_of(received->topic));

    bool is_owed_puback = received->qos > 0;
    message->receipt.number = is_owed_puback;
    subscriber->unsafe += is_owed_puback;
    inlet_push(subscriber->inlet, message);
}

static bool may_read(void *arg)
{
    struct subscriber *subscriber = arg;
    /* A session's backlog comes before SUBACK, and no reply leaves until that has been read. */
    if (!subscriber->subscribed && subscriber->unsafe < MOST_BEFORE_SUBACK)
        return true;
    return !subscriber->draining && inlet_has_room(subscriber->inlet, NULL);
}

static bool may_write(void *arg)
{
    struct subscriber *subscriber = arg;
    return subscriber->unsafe == 0;
}

static void on_failed(const char *reason, void *arg)
{
    struct subscriber *subscriber = arg;
    inlet_fail(subscriber->inlet, "%s", reason);
}

struct subscriber *subscriber_open(struct inlet *inlet, const struct source_options *options)
{
    static const struct connection_events events = {
        .accepted = on_accepted,
        .subscribed = on_subscribed,
        .received = on_received,
        .may_read = may_read,
        .may_write = may_write,
        .failed = on_failed,
    };

    AUTO_FREE char *client_id = subscriber_client_id(options);
    struct subscriber *subscriber = xmalloc(sizeof *subscriber);
    *subscriber = (struct subscriber){
        .inlet = inlet,
        .deadline = timer_new(options->loop, on_overdue, subscriber),
        .filter = json_text_at(options->config, "topic", ""),
        /* Nothing confirms a PUBACK, so only QoS 0 is sure never to repeat. */
        .qos = options->at_most_once ? 0 : 1,
        .session = xasprintf("%s %s", json_text_at(options->config, "server", ""), client_id),
    };
    subscriber->connection = connection_open(&(struct connection_spec){
        .options = options,
        .client_id = client_id,
        .keeps_session = subscriber->qos > 0,
        .events = &events,
        .arg = subscriber,
    });
    return subscriber;
}

void subscriber_resume(struct subscriber *subscriber)
{
    connection_wake(subscriber->connection);
}

void subscriber_acknowledge(struct subscriber *subscriber, const struct message *message)
{
    if (!message->receipt.number)
        return;
    subscriber->unsafe--;
    subscriber->draining = subscriber->unsafe > 0;
    if (!subscriber->draining)
        connection_wake(subscriber->connection);
}

static void on_closed(void *arg)
{
    inlet_closed(arg);
}

void subscriber_close(struct subscriber *subscriber)
{
    timer_free(subscriber->deadline);
    connection_close(subscriber->connection, on_closed, subscriber->inlet);
    free(subscriber->session);
    free(subscriber);
}
