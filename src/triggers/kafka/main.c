/* The controller of kafka triggers. A source is a consumer, and a producer once one is needed. */
#include <sys/eventfd.h>

#include "base/poller.h"
#include "base/work.h"
#include "triggers/kafka/consumer.h"
#include "triggers/kafka/producer.h"

struct source {
    struct inlet *inlet;
    const struct source_options *options;
    int event_fd; /* by which librdkafka's threads wake the loop */
    struct poller *poller;
    struct consumer *consumer; /* NULL if the source failed to open */
    struct producer *producer;
    bool is_closing;
};

static void on_wakeup(int events, void *arg)
{
    (void)events;
    struct source *source = arg;
    eventfd_t count;
    eventfd_read(source->event_fd, &count);
    if (source->producer && !source->is_closing)
        producer_serve(source->producer);
    consumer_serve(source->consumer);
}

static int start(struct source *source, struct error *err)
{
    source->event_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (source->event_fd < 0)
        return error_set(err, -errno, "make an eventfd");
    int r = consumer_new(source->inlet, source->options, source->event_fd, &source->consumer, err);
    if (r < 0)
        return r;
    source->poller =
        poller_new(source->options->loop, source->event_fd, UV_READABLE, on_wakeup, source);
    return 0;
}

static struct source *open_source(struct inlet *inlet, const struct source_options *options)
{
    struct source *source = xmalloc(sizeof *source);
    *source = (struct source){.inlet = inlet, .options = options};
    struct error err;
    if (start(source, &err) < 0)
        inlet_fail(inlet, "%s", err.message);
    return source;
}

static void resume(struct source *source)
{
    consumer_resume(source->consumer);
}

static void acknowledge(struct source *source, struct message *message)
{
    consumer_acknowledge(source->consumer, message);
}

static void release(struct source *source, const struct message *message)
{
    consumer_release(source->consumer, message);
}

static void publish(struct source *source, struct publication *publication)
{
    struct error err;
    if (!source->producer &&
        producer_new(source->inlet, source->options, source->event_fd, &source->producer, &err) < 0)
        inlet_published(source->inlet, publication, -EIO, err.message);
    else
        producer_send(source->producer, publication);
}

static void free_clients(void *arg)
{
    struct source *source = arg;
    consumer_free(source->consumer);
    producer_free(source->producer);
}

static void on_clients_freed(void *arg)
{
    struct source *source = arg;
    inlet_closed(source->inlet);
    close_fd(&source->event_fd);
    free(source);
}

static void on_stopped(void *arg)
{
    struct source *source = arg;
    poller_free(source->poller);
    work_submit(source->options->loop, free_clients, on_clients_freed, source);
}

static void close_source(struct source *source)
{
    source->is_closing = true;
    if (source->consumer)
        consumer_stop(source->consumer, on_stopped, source);
    else
        on_stopped(source);
}

int main(void)
{
    static const struct source_driver driver = {
        .type = "kafka",
        .open = open_source,
        .resume = resume,
        .acknowledge = acknowledge,
        .release = release,
        .publish = publish,
        .close = close_source,
    };
    return delivery_run(&driver);
}
