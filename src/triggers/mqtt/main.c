/* main.c: the controller of mqtt triggers. */
#include <mosquitto.h>

#include "triggers/mqtt/publisher.h"
#include "triggers/mqtt/subscriber.h"

struct source {
    struct inlet *inlet;
    struct subscriber *subscriber;
    struct publisher *publisher;
};

/* subscriber.h says why. */
static bool always(const json_t *config, bool fans_out, bool at_most_once)
{
    (void)config, (void)fans_out, (void)at_most_once;
    return true;
}

static struct source *open_source(struct inlet *inlet, const struct source_options *options)
{
    struct source *source = xmalloc(sizeof *source);
    *source = (struct source){
        .inlet = inlet,
        .subscriber = subscriber_open(inlet, options),
        .publisher = publisher_new(inlet, options),
    };
    return source;
}

static void resume(struct source *source)
{
    subscriber_resume(source->subscriber);
}

static void acknowledge(struct source *source, struct message *message)
{
    subscriber_acknowledge(source->subscriber, message);
    inlet_acknowledged(source->inlet, message, true);
}

static void publish(struct source *source, struct publication *publication)
{
    publisher_send(source->publisher, publication);
}

static void close_source(struct source *source)
{
    publisher_free(source->publisher);
    subscriber_close(source->subscriber);
    free(source);
}

int main(void)
{
    static const struct source_driver driver = {
        .type = "mqtt",
        .hands_over = always,
        .open = open_source,
        .resume = resume,
        .acknowledge = acknowledge,
        .publish = publish,
        .close = close_source,
    };
    mosquitto_lib_init();
    return delivery_run(&driver);
}
