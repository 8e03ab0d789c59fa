/* main.c: the controller of amqp triggers: the loop's side of a source. */
#include "base/clock.h"
#include "base/digest.h"
#include "base/timer.h"
#include "triggers/amqp/link.h"
#include "triggers/remote/correlation.h"
#include "triggers/remote/unconfirmed.h"

#define CLOSE_TIMEOUT_MS (2 * SECOND_MS)

enum { FINGERPRINT_DIGITS = 32 };

struct source {
    struct inlet *inlet;
    const struct source_options *options;
    struct link *consumer, *publisher; /* each may be NULL */
    struct timer *closing;             /* NULL until then */

    struct unconfirmed *unconfirmed;
    int64_t last_number;
    char *blockage; /* why the broker is not reading from the publisher, if so */
};

/* Consuming */

static void add_part(struct digester *digester, struct slice part)
{
    digester_add(digester, SLICE_BYTES(part.length));
    digester_add(digester, part);
}

/* All but the counts that a quorum queue adds to a message when it hands it out again. */
static void add_lasting_headers(struct digester *digester, const struct event *event)
{
    AUTO_EVENT struct event lasting = {0};
    buffer_append(&lasting.headers, buffer_slice(&event->headers));
    event_remove_header(&lasting, SLICE("x-delivery-count"));
    event_remove_header(&lasting, SLICE("x-acquired-count"));
    add_part(digester, buffer_slice(&lasting.headers));
}

static char *fingerprint(const struct event *event)
{
    struct digester digester;
    digester_start(&digester);
    add_part(&digester, slice_of(event->id ?: ""));
    add_lasting_headers(&digester, event);
    add_part(&digester, buffer_slice(&event->body));
    return xstrndup(digest_hex(digester_finish(&digester).text), FINGERPRINT_DIGITS);
}

static void push(struct source *source, struct note *note)
{
    struct message *message = message_new();
    message->event = note->event;
    note->event = (struct event){0};
    message->receipt.number = note->number;
    if (source->options->at_most_once) {
        message->fingerprint = fingerprint(&message->event);
        message->redelivered = note->redelivered;
    }
    inlet_push(source->inlet, message);
}

static void on_consumer_note(struct note *note, void *arg)
{
    struct source *source = arg;
    if (source->closing)
        return;
    if (note->kind == NOTE_DELIVERY)
        push(source, note);
    else if (note->kind == NOTE_BACKLOG)
        inlet_set_backlog(source->inlet, note->number);
    else if (note->kind == NOTE_CONSUMING)
        inlet_connected(source->inlet);
}

static void finish_closing(void *arg)
{
    AUTO_FREE struct source *source = arg;
    link_abandon(source->consumer);
    timer_free(source->closing);
    inlet_closed(source->inlet);
}

static void on_consumer_ended(const char *reason, void *arg)
{
    struct source *source = arg;
    source->consumer = NULL;
    if (source->closing)
        finish_closing(source);
    else
        inlet_fail(source->inlet, "%s", reason);
}

/* At-most-once rests on the fingerprint, and so needs no confirmation. */
static void acknowledge(struct source *source, struct message *message)
{
    if (source->consumer)
        link_tell(source->consumer, note_new(NOTE_ACKNOWLEDGE, message->receipt.number));
    inlet_acknowledged(source->inlet, message, true);
}

/* The prefetch is what holds the broker back. */
static void resume(struct source *source)
{
    (void)source;
}

/* Publishing */

static void on_publisher_note(struct note *note, void *arg)
{
    struct source *source = arg;
    if (note->kind == NOTE_BLOCKED) {
        replace_string(&source->blockage, note->text);
        if (note->text)
            inlet_complain(source->inlet, "%s", note->text);
        return;
    }
    struct publication *publication = unconfirmed_take(source->unconfirmed, note->number);
    if (publication)
        inlet_published(source->inlet, publication, note->result, note->text);
}

static void on_publisher_ended(const char *reason, void *arg)
{
    struct source *source = arg;
    source->publisher = NULL;
    replace_string(&source->blockage, NULL);
    unconfirmed_fail_all(source->unconfirmed, reason);
}

/* A blocked connection is kept: a new one would be blocked too, with one more copy of each. */
static void on_overdue(void *arg)
{
    struct source *source = arg;
    if (!source->blockage)
        link_abandon(take_ptr(&source->publisher));
    unconfirmed_fail_all(source->unconfirmed,
                         source->blockage ?: "the broker did not confirm it in time");
}

static int prepare_to_publish(struct source *source, const char *queue, struct error *err)
{
    static const struct link_events events = {publisher_work, on_publisher_note,
                                              on_publisher_ended};

    if (strlen(queue) > LONGEST_SHORT_STRING)
        return error_say(err, -EINVAL, "a queue's name may have %d bytes", LONGEST_SHORT_STRING);
    if (source->blockage)
        return error_say(err, -EBUSY, "%s", source->blockage);
    if (source->publisher)
        return 0;
    return link_start(source->options, &events, source, &source->publisher, err);
}

static void publish(struct source *source, struct publication *publication)
{
    struct error err;
    int r = prepare_to_publish(source, publication->topic, &err);
    if (r < 0) {
        inlet_published(source->inlet, publication, r, err.message);
        return;
    }

    struct note *note = note_new(NOTE_PUBLISH, ++source->last_number);
    replace_string(&note->event.id, publication->event->id);
    replace_string(&note->event.topic, publication->topic);
    buffer_append(&note->event.headers, buffer_slice(&publication->event->headers));
    buffer_append(&note->event.body, buffer_slice(&publication->event->body));
    correlation_recall(publication->cause, &note->correlation);

    unconfirmed_add(source->unconfirmed, note->number, publication);
    link_tell(source->publisher, note);
}

/* Life */

/* A queue gives each message to one consumer, so it cannot keep the progress of two functions. And
 * RabbitMQ confirms no acknowledgement and forgets the latest in a crash, so at-most-once needs a
 * record of its own of what it has taken. */
static bool hands_over(const json_t *config, bool fans_out, bool at_most_once)
{
    (void)config;
    return fans_out || at_most_once;
}

static struct source *open_source(struct inlet *inlet, const struct source_options *options)
{
    static const struct link_events events = {consumer_work, on_consumer_note, on_consumer_ended};

    struct source *source = xmalloc(sizeof *source);
    *source = (struct source){
        .inlet = inlet,
        .options = options,
        .unconfirmed = unconfirmed_new(options->loop, inlet, on_overdue, source),
    };
    struct error err;
    if (link_start(options, &events, source, &source->consumer, &err) < 0)
        inlet_fail(inlet, "%s", err.message);
    return source;
}

static void close_source(struct source *source)
{
    link_abandon(source->publisher);
    unconfirmed_free(source->unconfirmed);
    free(source->blockage);

    source->closing = timer_new(source->options->loop, finish_closing, source);
    timer_start(source->closing, source->consumer ? CLOSE_TIMEOUT_MS : 0);
    if (source->consumer)
        link_dismiss(source->consumer);
}

int main(void)
{
    static const struct source_driver driver = {
        .type = "amqp",
        .hands_over = hands_over,
        .open = open_source,
        .resume = resume,
        .acknowledge = acknowledge,
        /* No release: a requeued message would come straight back. Closing returns them all. */
        .publish = publish,
        .close = close_source,
    };
    return delivery_run(&driver);
}
