#include "controller/posting.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/lookup.h"
#include "controller/results.h"

enum { LONGEST_ID = 1024, LONGEST_IDEMPOTENCY_KEY = 256, LONGEST_LABEL = 256 };
enum { OWN_ID_LENGTH = 32 };

void posting_release(struct posting *posting)
{
    event_release(&posting->event);
}

/* The time comes first, so that an index of these grows only at its end. */
static char *new_id(void)
{
    AUTO_FREE char *random = random_hex(10);
    return xasprintf("%012" PRIx64 "%s", clock_wall_ms(), random);
}

static json_t *short_text(const char *text)
{
    char start[LONGEST_LABEL];
    text_copy(start, sizeof start, text ?: "");
    return text ? json_text(slice_of(start)) : NULL;
}

void posting_pack(struct event *event, struct order *order, struct queue_write *write)
{
    if (!event->id)
        event->id = new_id();
    write->event = order_keep_json(order, event_to_json(event));
    write->label = order_keep_json(order, json_pack("{so so* sI}", "eventId", short_text(event->id),
                                                    "topic", short_text(event->topic), "size",
                                                    (json_int_t)event->body.length));
}

static int check(const struct posting *posting, const struct order *order, struct error *err)
{
    int64_t limit = order->post->controller->role->settings.max_event;
    if (!posting->is_handed_over && (int64_t)posting->event.body.length > limit)
        return error_say(err, -EFBIG, "an event's body may have %s (the setting maxEvent)",
                         size_format(limit).text);
    if (!posting->is_handed_over && posting->event.id && strlen(posting->event.id) > LONGEST_ID)
        return error_say(err, -EINVAL, "an event's id may have %d bytes", LONGEST_ID);
    if (posting->idempotency_key.length > LONGEST_IDEMPOTENCY_KEY)
        return error_say(err, -EINVAL, "an idempotency key may have %d bytes",
                         LONGEST_IDEMPOTENCY_KEY);
    return 0;
}

/* Where a posting is sent, which is also the scope of its idempotency key. */
struct destination {
    const char *plural, *name;
    const char *event_type;
    const char *result; /* the id, or NULL */
};

static struct queue_write wrap(struct posting *posting, const struct destination *to,
                               struct order *order)
{
    struct event *event = &posting->event;
    int64_t now_ms = clock_wall_ms();
    AUTO_FREE char *source =
        xasprintf("/v1/namespaces/%s/%s/%s", posting->namespace, to->plural, to->name);
    event_offer_attribute(event, "source", slice_of(source));
    event_offer_attribute(event, "type", slice_of(to->event_type));
    event_offer_attribute(event, "time", slice_of(timestamp_of(now_ms).text));

    struct queue_write write = {QUEUE_ADD,
                                .due_ms = posting->delay_ms ? now_ms + posting->delay_ms : 0};
    posting_pack(event, order, &write);
    write.memo = order_keep_json(
        order, json_pack("{so ss*}", "id", json_text(slice_of(event->id)), "result", to->result));
    if (posting->idempotency_key.length)
        write.key = order_keep(
            order, xasprintf("key%s/%.*s", source, SLICE_ARGS(posting->idempotency_key)));
    return write;
}

struct slice posting_result_in(struct slice memo)
{
    return (struct slice){memo.data + memo.length - strlen("\"}") - OWN_ID_LENGTH, OWN_ID_LENGTH};
}

int posting_to_topic(struct posting *posting, const char *topic, struct order *order,
                     struct error *err)
{
    if (name_check_topic(topic, err) < 0)
        return error_wrap(err, -EINVAL, "topic");
    int r = check(posting, order, err);
    if (r < 0)
        return r;

    replace_string(&posting->event.topic, topic);
    struct queue_write write =
        wrap(posting, &(struct destination){"topics", topic, "kaon.queue"}, order);
    write.mailbox = order_keep(order, address_of_topic(posting->namespace, topic));
    write.is_sequel = posting->is_sequel;

    struct recipients recipients = {0};
    recipients_of_topic(&recipients, order->post->directory, slice_of(posting->namespace),
                        slice_of(topic), posting->event.id);
    order_add(order, &write, &recipients);
    return 0;
}

static struct slice record_skip(struct order *order, const struct event *event,
                                const char *function, const char *why)
{
    return order_keep_json(order, json_pack("{ss ss so ss* ss}", "time",
                                            timestamp_of(clock_wall_ms()).text, "outcome",
                                            "skipped", "event", short_text(event->id), "function",
                                            function, "message", why));
}

int posting_to_trigger(struct posting *posting, const char *name, struct order *order,
                       struct error *err)
{
    const struct directory_trigger *trigger;
    int r = post_find_trigger(order->post, posting->namespace, name, &trigger, err);
    if (r == 0)
        r = check(posting, order, err);
    if (r < 0)
        return r;

    struct queue_write write =
        wrap(posting, &(struct destination){"triggers", name, "kaon.fire"}, order);
    write.log = order_keep(order, address_of_log(trigger->namespace, name, trigger->uid));
    write.has_position = posting->has_position;
    write.position = posting->position;
    for (size_t i = 0; i < QUEUE_WRITE_MARKS && posting->marks[i]; i++)
        write.marks[i] = order_keep(order, xstrdup(posting->marks[i]));

    struct recipients recipients = {0};
    recipients_of_trigger(&recipients, trigger, posting->event.id);
    for (size_t i = 0; posting->forbids_overlap && i < recipients.count; i++)
        recipients.items[i].if_busy = record_skip(
            order, &posting->event, recipients.items[i].function, "the last run has not finished");
    if (!recipients.count) {
        struct slice *record = order_keep(order, xmalloc(sizeof *record));
        *record = record_skip(order, &posting->event, NULL, "no function matches the selector");
        write.records = record;
        write.record_count = 1;
    }
    order_add(order, &write, &recipients);
    return 0;
}

static int check_target(struct directory *directory, const char *namespace, const char *target,
                        struct error *err)
{
    struct slice revision = slice_of(target);
    int64_t latest = directory_function(directory, namespace, slice_split(&revision, '@'));
    int64_t number = 1;
    if (name_check_target(target, err) < 0)
        return error_wrap(err, -ENOENT, "function");
    if (revision.length)
        text_parse_number(revision, &number);
    if (number <= latest)
        return 0;
    return lookup_report_missing(&kinds[latest ? KIND_REVISION : KIND_FUNCTION], namespace, target,
                                 err);
}

int posting_to_function(struct posting *posting, const char *target, struct order *order,
                        struct error *err)
{
    int r = check_target(order->post->directory, posting->namespace, target, err);
    if (r == 0)
        r = check(posting, order, err);
    if (r < 0)
        return r;

    /* A sender's own id need be neither unique nor fit for a path. */
    AUTO_FREE char *result = new_id();
    event_offer_attribute(&posting->event, "id", slice_of(result));
    struct queue_write write =
        wrap(posting, &(struct destination){"functions", target, "kaon.async", result}, order);
    write.result = order_keep(order, results_name(posting->namespace, result));

    struct recipients recipients = {0};
    recipients_of_function(&recipients, posting->namespace, target);
    order_add(order, &write, &recipients);
    return 0;
}
