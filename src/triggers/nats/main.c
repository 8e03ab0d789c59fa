/* kaon-trigger-nats: calls functions with the messages of a JetStream stream or a core subject. */
#include "base/text.h"
#include "triggers/nats/convert.h"
#include "triggers/nats/puller.h"
#include "triggers/nats/sender.h"
#include "triggers/remote/options.h"

struct source {
    struct inlet *inlet;
    const struct source_options *options;
    const char *subject;
    char *group;
    bool is_core;
    struct link *link;
    /* Once the link is ready. A core subject has no puller. */
    struct sender *sender;
    struct puller *puller;
};

static bool is_core(const json_t *config)
{
    return text_equal(json_text_at(config, "mode", ""), "core");
}

/* JetStream forgets acknowledgements in a crash, even those that it has confirmed. */
static bool hands_over(const json_t *config, bool fans_out, bool at_most_once)
{
    (void)fans_out;
    return at_most_once && !is_core(config);
}

static void take_core_messages(struct source *source)
{
    natsMsg *msg;
    while (inlet_has_room(source->inlet, NULL) && (msg = link_take(source->link))) {
        struct message *message = message_new();
        convert_to_event(msg, &message->event);
        natsMsg_Destroy(msg);
        inlet_push(source->inlet, message);
    }
    inlet_set_backlog(source->inlet, (int64_t)link_waiting(source->link));
}

static void resume(struct source *source)
{
    if (source->puller)
        puller_advance(source->puller);
    else if (source->sender)
        take_core_messages(source);
}

static void on_readable(void *source)
{
    resume(source);
}

static void on_ready(void *arg)
{
    struct source *source = arg;
    source->sender = sender_new(source->inlet, source->link, source->subject, !source->is_core);
    if (source->is_core)
        inlet_connected(source->inlet);
    else
        source->puller = puller_new(source->inlet, source->options, source->link, source->group);
}

static struct source *open_source(struct inlet *inlet, const struct source_options *options)
{
    static const struct link_events events = {.ready = on_ready, .readable = on_readable};
    struct source *source = xmalloc(sizeof *source);
    *source = (struct source){
        .inlet = inlet,
        .options = options,
        .subject = json_text_at(options->config, "topic", ""),
        .group = options_group(options),
        .is_core = is_core(options->config),
    };
    if (source->is_core)
        source->link = link_open(inlet, options, source->subject, source->group, &events, source);
    else
        source->link = link_open(inlet, options, NULL, NULL, &events, source);
    return source;
}

static void acknowledge(struct source *source, struct message *message)
{
    if (source->puller)
        puller_acknowledge(source->puller, message);
    else
        inlet_acknowledged(source->inlet, message, true);
}

static void release(struct source *source, const struct message *message)
{
    if (source->puller)
        puller_release(source->puller, message);
}

static void publish(struct source *source, struct publication *publication)
{
    if (source->sender)
        sender_publish(source->sender, publication);
    else
        inlet_published(source->inlet, publication, -ENOTCONN, "not connected yet");
}

static void close_source(struct source *source)
{
    puller_free(source->puller);
    sender_free(source->sender);
    link_close(source->link);
    free(source->group);
    free(source);
}

int main(void)
{
    static const struct source_driver driver = {
        .type = "nats",
        .hands_over = hands_over,
        .open = open_source,
        .resume = resume,
        .acknowledge = acknowledge,
        .release = release,
        .publish = publish,
        .close = close_source,
    };
    return delivery_run(&driver);
}
