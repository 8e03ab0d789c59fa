#include "triggers/mqtt/publisher.h"

#include <limits.h>

#include "base/list.h"
#include "triggers/mqtt/connection.h"
#include "triggers/mqtt/filter.h"
#include "triggers/mqtt/properties.h"
#include "triggers/mqtt/subscriber.h"
#include "triggers/remote/unconfirmed.h"

enum { MOST_HANG_UPS = 5 };

/* A publication that waits for the connection. */
struct queued {
    struct list_node node;
    struct publication *publication;
};

struct publisher {
    struct inlet *inlet;
    const struct source_options *options;
    struct connection *connection; /* or NULL */
    bool is_accepted;
    struct list queue;
    struct unconfirmed *unconfirmed;
};

static struct publication *take_queued(struct publisher *publisher)
{
    AUTO_FREE struct queued *queued = LIST_FIRST(&publisher->queue, struct queued, node);
    if (!queued)
        return NULL;
    list_remove(&queued->node);
    return queued->publication;
}

static void send_now(struct publisher *publisher, struct publication *publication)
{
    const struct event *event = publication->event;
    mosquitto_property *properties = NULL;
    if (connection_has_properties(publisher->connection))
        properties = properties_of(event, publication->cause);

    int number;
    int code = mosquitto_publish_v5(connection_client(publisher->connection), &number,
                                    publication->topic, (int)MIN(event->body.length, INT_MAX),
                                    event->body.data, /* qos */ 1, /* retain */ false, properties);
    mosquitto_property_free_all(&properties);
    if (code == MOSQ_ERR_SUCCESS) {
        unconfirmed_add(publisher->unconfirmed, number, publication);
        connection_wake(publisher->connection);
    } else {
        int result = code == MOSQ_ERR_NO_CONN ? -ENOTCONN : -EINVAL;
        inlet_published(publisher->inlet, publication, result, mosquitto_strerror(code));
    }
}

static void on_accepted(void *arg)
{
    struct publisher *publisher = arg;
    publisher->is_accepted = true;
    while (publisher->queue.first)
        send_now(publisher, take_queued(publisher));
}

static int judge(const struct publication *publication, int reason)
{
    switch (reason) {
    case MQTT_RC_NO_MATCHING_SUBSCRIBERS:
        /* The broker has thrown it away, as it may a reply that nobody wants. */
        return publication->is_dead_letter ? -EINVAL : 0;
    case MQTT_RC_TOPIC_NAME_INVALID:
    case MQTT_RC_PACKET_TOO_LARGE:
    case MQTT_RC_PAYLOAD_FORMAT_INVALID:
        return -EINVAL;
    default:
        return reason < MQTT_RC_UNSPECIFIED ? 0 : -EAGAIN;
    }
}

static void on_confirmed(int number, int reason, void *arg)
{
    struct publisher *publisher = arg;
    struct publication *publication = unconfirmed_take(publisher->unconfirmed, number);
    if (publication)
        inlet_published(publisher->inlet, publication, judge(publication, reason),
                        mosquitto_reason_string(reason));
}

static void start_over(struct publisher *publisher, const char *reason)
{
    while (publisher->queue.first)
        inlet_published(publisher->inlet, take_queued(publisher), -ENOTCONN, reason);
    unconfirmed_fail_all(publisher->unconfirmed, reason);
    publisher->is_accepted = false;
    connection_drop(take_ptr(&publisher->connection));
}

/* Under MQTT 3.1.1 a broker has no other way to refuse a message. It confirms them in order, so the
 * oldest is the one that it was reading. */
static void blame_oldest(struct publisher *publisher, const char *reason)
{
    struct publication *publication = unconfirmed_take_oldest(publisher->unconfirmed);
    if (!publication)
        return;
    if (++publication->strikes < MOST_HANG_UPS)
        inlet_published(publisher->inlet, publication, -EAGAIN, reason);
    else
        inlet_published(publisher->inlet, publication, -EINVAL,
                        "the broker hangs up on it each time; it may be too large, or not allowed");
}

static void on_failed(const char *reason, void *arg)
{
    blame_oldest(arg, reason);
    start_over(arg, reason);
}

static void on_overdue(void *arg)
{
    start_over(arg, "the broker did not confirm it in time");
}

static void open_connection(struct publisher *publisher)
{
    static const struct connection_events events = {
        .accepted = on_accepted,
        .confirmed = on_confirmed,
        .failed = on_failed,
    };

    AUTO_FREE char *stem = subscriber_client_id(publisher->options);
    AUTO_FREE char *client_id = xasprintf("%s.out", stem);
    publisher->connection = connection_open(&(struct connection_spec){
        .options = publisher->options,
        .client_id = client_id,
        .events = &events,
        .arg = publisher,
    });
}

struct publisher *publisher_new(struct inlet *inlet, const struct source_options *options)
{
    struct publisher *publisher = xmalloc(sizeof *publisher);
    *publisher = (struct publisher){
        .inlet = inlet,
        .options = options,
        .unconfirmed = unconfirmed_new(options->loop, inlet, on_overdue, publisher),
    };
    return publisher;
}

static const char *objection_to(const struct publisher *publisher, const char *topic)
{
    if (strpbrk(topic, "+#"))
        return "a topic to publish to cannot have a wildcard";
    if (filter_takes(json_text_at(publisher->options->config, "topic", ""), topic))
        return "the trigger subscribes to that topic, and would feed itself";
    return NULL;
}

void publisher_send(struct publisher *publisher, struct publication *publication)
{
    const char *objection = objection_to(publisher, publication->topic);
    if (objection) {
        inlet_published(publisher->inlet, publication, -EINVAL, objection);
        return;
    }
    if (publisher->is_accepted) {
        send_now(publisher, publication);
        return;
    }

    struct queued *queued = xmalloc(sizeof *queued);
    *queued = (struct queued){.publication = publication};
    list_append(&publisher->queue, &queued->node);
    if (!publisher->connection)
        open_connection(publisher);
}

void publisher_free(struct publisher *publisher)
{
    while (publisher->queue.first)
        take_queued(publisher);
    connection_drop(publisher->connection);
    unconfirmed_free(publisher->unconfirmed);
    free(publisher);
}
