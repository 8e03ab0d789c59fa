/* kaon-trigger-redis: calls functions with the entries of a stream, or the elements of a list. */
#include "base/list.h"
#include "base/text.h"
#include "triggers/redis/entry.h"
#include "triggers/redis/reader.h"

enum { CLOSE_PATIENCE_MS = 1500 };

struct source {
    struct inlet *inlet;
    const struct source_options *options;
    struct intake intake; /* all zeros for a stream */
    struct connection *reading, *control;
    int connections_ready;
    struct reader *reader; /* once both are */
    struct list outgoing;
};

struct outgoing {
    struct list_node node;
    struct inlet *inlet;
    struct publication *publication;
};

static bool is_list(const json_t *config)
{
    return text_equal(json_text_at(config, "mode", ""), "list");
}

/* A list gives each element to one reader only. */
static bool hands_over(const json_t *config, bool fans_out, bool at_most_once)
{
    (void)at_most_once;
    return fans_out && is_list(config);
}

static void on_ready(void *arg)
{
    struct source *source = arg;
    if (++source->connections_ready == 2)
        source->reader = reader_new(source->inlet, source->options, source->reading,
                                    source->control, source->intake.list ? &source->intake : NULL);
}

static void on_lost(const char *reason, void *arg)
{
    struct source *source = arg;
    inlet_fail(source->inlet, "%s", reason);
}

static struct source *open_source(struct inlet *inlet, const struct source_options *options)
{
    static const struct connection_events events = {.ready = on_ready, .lost = on_lost};
    struct source *source = xmalloc(sizeof *source);
    *source = (struct source){.inlet = inlet, .options = options};
    if (is_list(options->config))
        intake_init(&source->intake, options->config);
    source->reading = connection_open(options, &events, source);
    source->control = connection_open(options, &events, source);
    return source;
}

static void resume(struct source *source)
{
    if (source->reader)
        reader_resume(source->reader);
}

static void acknowledge(struct source *source, struct message *message)
{
    reader_acknowledge(source->reader, message);
}

static void release(struct source *source, const struct message *message)
{
    reader_release(source->reader, message);
}

static void on_published(const redisReply *reply, void *arg)
{
    AUTO_FREE struct outgoing *outgoing = arg;
    list_remove(&outgoing->node);
    int result = reply_has_code(reply, "WRONGTYPE") ? -EINVAL : reply_is_error(reply) ? -EIO : 0;
    inlet_published(outgoing->inlet, outgoing->publication, result, result ? reply->str : NULL);
}

static void add_element(struct source *source, struct outgoing *outgoing)
{
    const struct slice words[] = {
        slice_of(source->intake.from_left ? "RPUSH" : "LPUSH"),
        slice_of(outgoing->publication->topic),
        buffer_slice(&outgoing->publication->event->body),
    };
    connection_send_words(source->control, on_published, outgoing, words, ARRAY_LEN(words));
}

static void add_entry(struct source *source, struct outgoing *outgoing)
{
    const struct publication *publication = outgoing->publication;
    const char *body_field = json_text_at(source->options->config, "bodyField", "");
    AUTO_BUFFER struct buffer scratch = {0};
    size_t count;
    AUTO_FREE struct slice *words =
        entry_command(publication->topic, publication->event, body_field, &scratch, &count);
    connection_send_words(source->control, on_published, outgoing, words, count);
}

static void publish(struct source *source, struct publication *publication)
{
    if (!source->reader) {
        inlet_published(source->inlet, publication, -ENOTCONN, "not connected yet");
        return;
    }
    struct outgoing *outgoing = xmalloc(sizeof *outgoing);
    *outgoing = (struct outgoing){.inlet = source->inlet, .publication = publication};
    list_append(&source->outgoing, &outgoing->node);
    if (source->intake.list)
        add_element(source, outgoing);
    else
        add_entry(source, outgoing);
}

static void on_closed(void *inlet)
{
    inlet_closed(inlet);
}

static void close_source(struct source *source)
{
    connection_close(source->reading, 0, NULL, NULL);
    connection_close(source->control, CLOSE_PATIENCE_MS, on_closed, source->inlet);
    reader_free(source->reader);
    intake_release(&source->intake);
    LIST_FOR_EACH(outgoing, &source->outgoing, struct outgoing, node)
        free(outgoing);
    free(source);
}

int main(void)
{
    static const struct source_driver driver = {
        .type = "redis",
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
