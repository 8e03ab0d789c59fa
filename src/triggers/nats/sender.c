#include "triggers/nats/sender.h"

#include "base/clock.h"
#include "base/map.h"
#include "triggers/nats/jetstream.h"

enum { RECHECK_MS = SECOND_MS };

/* What is known of one subject. A trigger has two at most. */
struct destination {
    struct sender *sender;
    bool is_stored;      /* a stream confirms what it takes; true until it fails to answer */
    int64_t checked_ms;  /* when it was last found that none does */
    struct list waiting; /* for the answer to that question */
};

struct outgoing {
    struct list_node node;
    struct destination *destination;
    struct publication *publication;
};

struct sender {
    struct inlet *inlet;
    struct link *link;
    const char *own_subject;
    bool expects_jetstream;
    struct map destinations;
    struct list under_way;
};

static bool subject_matches(const char *pattern, const char *subject)
{
    struct slice wanted = slice_of(pattern), given = slice_of(subject);
    while (wanted.length && given.length) {
        struct slice token = slice_split(&wanted, '.'), other = slice_split(&given, '.');
        if (slice_equal(token, SLICE(">")))
            return true;
        if (!slice_equal(token, SLICE("*")) && !slice_equal(token, other))
            return false;
    }
    return !wanted.length && !given.length;
}

/* The server would drop a message to anything else, and say nothing. */
static bool is_plain_subject(const char *subject)
{
    size_t length = strlen(subject);
    return length && subject[0] != '.' && subject[length - 1] != '.' && !strstr(subject, "..") &&
           !strpbrk(subject, " \t\r\n*>");
}

static void finish(struct outgoing *outgoing, int result, const char *reason)
{
    list_remove(&outgoing->node);
    inlet_published(outgoing->destination->sender->inlet, outgoing->publication, result, reason);
    free(outgoing);
}

static void on_sent(int result, const char *reason, natsMsg *reply, void *outgoing)
{
    (void)reply;
    finish(outgoing, result, reason);
}

static void on_stored(int result, const char *reason, natsMsg *reply, void *arg)
{
    struct outgoing *outgoing = arg;
    AUTO_JSON json_t *receipt = NULL;
    struct error err;
    int r = jetstream_read(result, reason, reply, &receipt, &err);
    if (r == 0 && !json_object_get(receipt, "seq"))
        r = error_say(&err, -ENOTSUP, "something other than a stream answered");
    if (r == -ENOTSUP) {
        outgoing->destination->is_stored = false;
        outgoing->destination->checked_ms = 0;
    }
    finish(outgoing, r, r < 0 ? err.message : NULL);
}

static void send_now(struct outgoing *outgoing)
{
    struct sender *sender = outgoing->destination->sender;
    const struct publication *publication = outgoing->publication;
    list_append(&sender->under_way, &outgoing->node);
    if (outgoing->destination->is_stored)
        link_request(sender->link, publication->topic, publication->event, on_stored, outgoing);
    else if (publication->is_dead_letter)
        finish(outgoing, -EINVAL, "no stream takes that subject and confirms it");
    else
        link_publish(sender->link, publication->topic, publication->event, on_sent, outgoing);
}

static void send_waiting(struct destination *destination, bool is_stored)
{
    destination->is_stored = is_stored;
    destination->checked_ms = clock_now_ms();
    LIST_FOR_EACH(outgoing, &destination->waiting, struct outgoing, node)
        send_now(outgoing);
}

static void fail_waiting(struct destination *destination, const char *reason)
{
    LIST_FOR_EACH(outgoing, &destination->waiting, struct outgoing, node)
        finish(outgoing, -EIO, reason);
}

/* A stream with no_ack stores a message and says nothing, so waiting for its word would have the
 * call repeated without end. One that may not be looked at is taken for an ordinary one. */
static void on_stream_described(int result, const char *reason, natsMsg *reply, void *destination)
{
    AUTO_JSON json_t *info = NULL;
    struct error err;
    int r = jetstream_read(result, reason, reply, &info, &err);
    if (r < 0 && r != -EACCES)
        fail_waiting(destination, err.message);
    else
        send_waiting(destination, !json_bool_at(info, "config.no_ack", false));
}

static void on_streams(int result, const char *reason, natsMsg *reply, void *arg)
{
    struct destination *destination = arg;
    struct sender *sender = destination->sender;
    AUTO_JSON json_t *answer = NULL;
    struct error err;
    int r = jetstream_read(result, reason, reply, &answer, &err);
    const char *stream = json_string_value(json_array_get(json_object_get(answer, "streams"), 0));
    if (r < 0 && sender->expects_jetstream)
        fail_waiting(destination, err.message);
    else if (stream)
        jetstream_ask(sender->link, NULL, on_stream_described, destination, "STREAM.INFO.%s",
                      stream);
    else
        send_waiting(destination, false);
}

static struct destination *destination_of(struct sender *sender, const char *subject)
{
    struct destination *destination = map_get(&sender->destinations, slice_of(subject));
    if (!destination) {
        destination = xcalloc(1, sizeof *destination);
        destination->sender = sender;
        map_put(&sender->destinations, slice_of(subject), destination);
    }
    return destination;
}

void sender_publish(struct sender *sender, struct publication *publication)
{
    struct destination *destination = destination_of(sender, publication->topic);
    struct outgoing *outgoing = xmalloc(sizeof *outgoing);
    *outgoing = (struct outgoing){.destination = destination, .publication = publication};

    if (!is_plain_subject(publication->topic)) {
        finish(outgoing, -EINVAL, "that is not a subject to publish to");
    } else if (subject_matches(sender->own_subject, publication->topic)) {
        finish(outgoing, -EINVAL, "the trigger reads that subject, so it would feed itself");
    } else if (destination->waiting.first) {
        list_append(&destination->waiting, &outgoing->node);
    } else if (destination->is_stored || clock_now_ms() - destination->checked_ms < RECHECK_MS) {
        send_now(outgoing);
    } else {
        list_append(&destination->waiting, &outgoing->node);
        jetstream_ask_streams(sender->link, publication->topic, on_streams, destination);
    }
}

struct sender *sender_new(struct inlet *inlet, struct link *link, const char *own_subject,
                          bool expects_jetstream)
{
    struct sender *sender = xmalloc(sizeof *sender);
    *sender = (struct sender){inlet, link, own_subject, expects_jetstream};
    return sender;
}

static void free_all(struct list *list)
{
    LIST_FOR_EACH(outgoing, list, struct outgoing, node)
        free(outgoing);
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    MAP_FOR_EACH(entry, &sender->destinations) {
        struct destination *destination = entry->value;
        free_all(&destination->waiting);
        free(destination);
    }
    map_release(&sender->destinations);
    free_all(&sender->under_way);
    free(sender);
}
