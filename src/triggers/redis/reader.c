#include "triggers/redis/reader.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "triggers/redis/entry.h"
#include "triggers/remote/options.h"

#define FIRST_ID "0-0"
#define BEYOND_ALL_IDS "18446744073709551615-0"

enum {
    BLOCK_SECONDS = 1,
    FIRST_READ = 16,
    LARGEST_READ = 256,
    READ_BYTES = 8 * MIB,
};

/* An entry that the inlet has, or whose acknowledgement is under way. */
struct held {
    struct reader *reader;
    struct message *message;
    int64_t touched_ms;
};

struct reader {
    struct inlet *inlet;
    const struct source_options *options;
    struct connection *reading, *control;
    const struct intake *intake;
    const char *topic, *stream, *body_field;
    char *group, *name, *origin;
    int64_t idle_ms; /* after which an entry may be claimed */

    bool is_fetching;     /* one fetch at a time */
    size_t read_limit;    /* in entries, as Redis cannot be asked for so many bytes */
    char *pending_cursor; /* NULL once its own pending entries have been read */
    char *claim_cursor;
    int64_t claim_due_ms;

    struct map held; /* by id */
    struct timer *tick;
};

static void fetch(struct reader *reader);

/* Fails the inlet if the reply is an error. */
static bool refused(struct reader *reader, const redisReply *reply)
{
    if (!reply_is_error(reply))
        return false;
    if (reply_has_code(reply, "NOGROUP") || reply_has_code(reply, "UNBLOCKED"))
        inlet_fail(reader->inlet, "stream %s or its group %s has been deleted", reader->stream,
                   reader->group);
    else if (reply_has_code(reply, "WRONGTYPE"))
        inlet_fail(reader->inlet, "%s is not a %s: see the key \"mode\"", reader->topic,
                   reader->intake ? "list" : "stream");
    else
        inlet_fail(reader->inlet, "read %s: %s", reader->topic, reply->str);
    return true;
}

static void on_done(const redisReply *reply, void *reader)
{
    refused(reader, reply);
}

/* Receiving */

static void report_deleted(struct reader *reader, size_t count)
{
    /* An intake's entries are deleted only by acknowledging them. */
    if (count && !reader->intake)
        inlet_complain(reader->inlet, "%zu pending %s deleted from %s before being acknowledged",
                       count, count == 1 ? "entry was" : "entries were", reader->stream);
}

/* Returns its size. */
static size_t push(struct reader *reader, struct slice id, const redisReply *fields)
{
    struct message *message = message_new();
    entry_to_event(id, fields, reader->body_field, &message->event);
    event_offer_attribute(&message->event, "source", slice_of(reader->origin));
    message->event.topic = xstrdup(reader->topic);
    message->receipt.text = xstrdup(id.data);
    size_t size = event_size(&message->event);

    struct held *held = xmalloc(sizeof *held);
    *held = (struct held){reader, message, clock_now_ms()};
    map_put(&reader->held, id, held);
    inlet_push(reader->inlet, message);
    return size;
}

static void receive(struct reader *reader, const redisReply *entries)
{
    size_t largest = 0, deleted = 0;
    for (size_t i = 0; i < reply_length(entries); i++) {
        struct slice id = reply_text(reply_at(reply_at(entries, i), 0));
        const redisReply *fields = reply_at(reply_at(entries, i), 1);
        if (!id.length || map_get(&reader->held, id))
            continue;
        if (reply_length(fields)) {
            size_t size = push(reader, id, fields);
            largest = MAX(largest, size);
        } else {
            deleted++;
            connection_send(reader->control, on_done, reader, "XACK %s %s %s", reader->stream,
                            reader->group, id.data);
        }
    }
    report_deleted(reader, deleted);
    if (largest)
        reader->read_limit = CLAMP(READ_BYTES / largest, 1, LARGEST_READ);
}

static const redisReply *entries_of(const redisReply *read)
{
    return reply_at(reply_at(read, 0), 1);
}

static void on_fetched(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    if (!refused(reader, reply))
        fetch(reader);
}

static void on_pending(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    const redisReply *entries = entries_of(reply);
    const redisReply *last = reply_at(entries, reply_length(entries) - 1);
    replace_string(&reader->pending_cursor, last ? reply_text(reply_at(last, 0)).data : NULL);
    receive(reader, entries);
    on_fetched(reply, reader);
}

static void on_claimed(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    replace_string(&reader->claim_cursor, reply_text(reply_at(reply, 0)).data);
    if (text_equal(reader->claim_cursor, FIRST_ID))
        reader->claim_due_ms = clock_now_ms() + reader->idle_ms / 4;
    receive(reader, reply_at(reply, 1));
    report_deleted(reader, reply_length(reply_at(reply, 2)));
    on_fetched(reply, reader);
}

static void on_waited(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    /* A full server refuses even to wait, so the next tick looks again. */
    if (reply_has_code(reply, "OOM"))
        reader->is_fetching = false;
    else
        on_fetched(reply, reader);
}

static void on_read(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    const redisReply *entries = entries_of(reply);
    receive(reader, entries);
    if (reader->intake && !reply_length(entries) && !reply_is_error(reply))
        intake_wait(reader->intake, reader->reading, BLOCK_SECONDS, on_waited, reader);
    else
        on_fetched(reply, reader);
}

static void read_after(struct reader *reader, const char *id, size_t count, reply_fn *replied)
{
    connection_send(reader->reading, replied, reader,
                    "XREADGROUP GROUP %s %s COUNT %d STREAMS %s %s", reader->group, reader->name,
                    (int)count, reader->stream, id);
}

static void fetch(struct reader *reader)
{
    size_t window = reader->options->window;
    size_t room = window - MIN(map_size(&reader->held), window);
    size_t count = MIN(room, reader->read_limit);
    reader->is_fetching = room > window / 4 && inlet_has_room(reader->inlet, NULL);
    if (!reader->is_fetching)
        return;

    if (reader->pending_cursor) {
        read_after(reader, reader->pending_cursor, count, on_pending);
    } else if (clock_now_ms() >= reader->claim_due_ms) {
        connection_send(reader->reading, on_claimed, reader, "XAUTOCLAIM %s %s %s %lld %s COUNT %d",
                        reader->stream, reader->group, reader->name, (long long)reader->idle_ms,
                        reader->claim_cursor, (int)count);
    } else if (reader->intake) {
        intake_take(reader->intake, reader->reading, count, on_done, reader);
        read_after(reader, ">", count, on_read);
    } else {
        connection_send(reader->reading, on_read, reader,
                        "XREADGROUP GROUP %s %s COUNT %d BLOCK %d STREAMS %s >", reader->group,
                        reader->name, (int)count, (int)(BLOCK_SECONDS * SECOND_MS), reader->stream);
    }
}

void reader_resume(struct reader *reader)
{
    if (!reader->is_fetching)
        fetch(reader);
}

/* Settling */

/* The entry stays pending, so it is claimed once it has been idle. */
void reader_release(struct reader *reader, const struct message *message)
{
    free(map_remove(&reader->held, slice_of(message->receipt.text)));
    reader_resume(reader);
}

static void on_acknowledged(const redisReply *reply, void *arg)
{
    const struct held *held = arg;
    struct reader *reader = held->reader;
    struct message *message = held->message;
    if (refused(reader, reply))
        return;
    reader_release(reader, message);
    /* Of all the consumers that have ever had an entry, only one is told that it removed it. */
    inlet_acknowledged(reader->inlet, message, reply_number(reply) == 1);
}

void reader_acknowledge(struct reader *reader, struct message *message)
{
    const char *id = message->receipt.text;
    struct held *held = map_get(&reader->held, slice_of(id));
    if (reader->intake) {
        /* In this order, as reading clears up a pending entry that has been deleted. */
        connection_send(reader->control, on_acknowledged, held, "XDEL %s %s", reader->stream, id);
        connection_send(reader->control, on_done, reader, "XACK %s %s %s", reader->stream,
                        reader->group, id);
    } else {
        connection_send(reader->control, on_acknowledged, held, "XACK %s %s %s", reader->stream,
                        reader->group, id);
    }
}

/* Housekeeping */

/* Claiming an entry starts its idle time again. */
static void touch_held(struct reader *reader)
{
    const struct slice start[] = {
        SLICE("XCLAIM"), slice_of(reader->stream), slice_of(reader->group), slice_of(reader->name),
        SLICE("0"),
    };
    size_t count = ARRAY_LEN(start);
    AUTO_FREE struct slice *words = xcalloc(count + map_size(&reader->held) + 1, sizeof *words);
    memcpy(words, start, sizeof start);

    int64_t now_ms = clock_now_ms();
    MAP_FOR_EACH(entry, &reader->held) {
        struct held *held = entry->value;
        if (now_ms - held->touched_ms >= reader->idle_ms / 8) {
            held->touched_ms = now_ms;
            words[count++] = slice_of(entry->key);
        }
    }
    if (count == ARRAY_LEN(start))
        return;
    words[count++] = SLICE("JUSTID");
    connection_send_words(reader->control, on_done, reader, words, count);
}

/* What others hold counts too, as it may be a dead consumer's. */
static int64_t backlog_of(const struct reader *reader, const redisReply *groups)
{
    for (size_t i = 0; i < reply_length(groups); i++) {
        const redisReply *group = reply_at(groups, i);
        if (!text_equal(reply_text(reply_field(group, "name")).data, reader->group))
            continue;
        int64_t pending = reply_number(reply_field(group, "pending"));
        int64_t elsewhere = pending - (int64_t)map_size(&reader->held);
        return reply_number(reply_field(group, "lag")) + MAX(elsewhere, 0);
    }
    return 0;
}

/* An error here is one that reading finds too, or else is no reason to stop. */
static void on_measured(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    inlet_set_backlog(reader->inlet,
                      reader->intake ? reply_number(reply) : backlog_of(reader, reply));
}

static void on_tick(void *arg)
{
    struct reader *reader = arg;
    reader_resume(reader);
    touch_held(reader);
    connection_send(reader->control, on_measured, reader,
                    reader->intake ? "LLEN %s" : "XINFO GROUPS %s", reader->topic);
    timer_start(reader->tick, MIN(reader->idle_ms / 4, SECOND_MS));
}

/* Life */

static void on_group_made(const redisReply *reply, void *reader)
{
    /* A full server refuses before it looks, and reading may be how it gets room again. */
    if (!reply_has_code(reply, "BUSYGROUP") && !reply_has_code(reply, "OOM"))
        refused(reader, reply);
}

static void on_tried(const redisReply *reply, void *arg)
{
    struct reader *reader = arg;
    if (refused(reader, reply))
        return;
    inlet_connected(reader->inlet);
    fetch(reader);
    on_tick(reader);
}

/* The same after a restart, and different for each controller that runs at one time. */
static char *consumer_name(const char *consumer)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    const char *member = getenv("KAON_MEMBER");
    if (!member || !*member)
        return xasprintf("%s@%s-%d", consumer, host, getpid());

    AUTO_FREE char *place = xasprintf("%s %s", member, getenv("KAON_INVOKE") ?: "");
    struct digest digest = digest_of(slice_of(place));
    return xasprintf("%s@%s-%.8s", consumer, host, digest_hex(digest.text));
}

struct reader *reader_new(struct inlet *inlet, const struct source_options *options,
                          struct connection *reading, struct connection *control,
                          const struct intake *intake)
{
    const json_t *config = options->config;
    const char *topic = json_text_at(config, "topic", "");
    struct reader *reader = xmalloc(sizeof *reader);
    *reader = (struct reader){
        .inlet = inlet,
        .options = options,
        .reading = reading,
        .control = control,
        .intake = intake,
        .topic = topic,
        .stream = intake ? intake->stream : topic,
        .body_field = intake ? INTAKE_BODY_FIELD : json_text_at(config, "bodyField", ""),
        .group = intake ? xstrdup(INTAKE_GROUP) : options_group(options),
        .name = consumer_name(options->consumer),
        .origin = entry_source(config),
        .idle_ms = options_duration_ms(config, "reclaimAfter"),
        .is_fetching = true,
        .read_limit = FIRST_READ,
        .pending_cursor = xstrdup(FIRST_ID),
        .claim_cursor = xstrdup(FIRST_ID),
        .tick = timer_new(options->loop, on_tick, reader),
    };

    bool skips_old = !intake && text_equal(json_text_at(config, "start", ""), "latest");
    connection_send(reading, on_group_made, reader, "XGROUP CREATE %s %s %s MKSTREAM",
                    reader->stream, reader->group, skips_old ? "$" : FIRST_ID);
    /* This takes nothing, but shows whether the topic can be read. */
    if (intake)
        connection_send(reading, on_done, reader, "LLEN %s", topic);
    read_after(reader, BEYOND_ALL_IDS, 1, on_tried);
    return reader;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    MAP_FOR_EACH(entry, &reader->held)
        free(entry->value);
    map_release(&reader->held);
    timer_free(reader->tick);
    free(reader->pending_cursor);
    free(reader->claim_cursor);
    free(reader->group);
    free(reader->name);
    free(reader->origin);
    free(reader);
}
