#include "queue/nats/stream.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/text.h"
#include "nats/dial.h"

enum { REPLY_TIMEOUT_MS = 2 * SECOND_MS, SCAN_TIMEOUT_MS = 10 * SECOND_MS };

/* For a message's header, and what a server stores beside it and its subject. */
enum { OVERHEAD_BYTES = 112 };

#define LARGEST_MESSAGE (512 * KIB)
#define SMALLEST_MESSAGE (2 * KIB)
#define SMALLEST_STREAM MIB
#define LARGEST_FILE MIB
#define DESCRIPTION "Kaon's queue, sized for a maxQueue of "

/* JetStream's own codes. */
enum {
    ERROR_ACCOUNT_FULL = 10002,
    ERROR_NO_PEERS = 10005,
    ERROR_SERVER_FULL = 10023,
    ERROR_NO_MESSAGE = 10037,
    ERROR_NO_STORAGE = 10047,
    ERROR_NO_STREAM = 10059,
    ERROR_WRONG_SEQUENCE = 10071,
    ERROR_STORE_FAILED = 10077,
    ERROR_OVER_STREAM_LIMIT = 10122,
};

void stream_init(struct stream *stream, const struct location *location, int64_t capacity)
{
    *stream = (struct stream){
        .location = *location,
        .capacity = capacity,
        .subject = xasprintf("_KAON.QUEUE.%s", location->name),
    };
}

void stream_release(struct stream *stream)
{
    natsConnection_Destroy(stream->connection);
    location_release(&stream->location);
    free(stream->subject);
}

int64_t stream_cost(const struct stream *stream, size_t length)
{
    return (int64_t)(length + strlen(stream->subject) + OVERHEAD_BYTES);
}

/* Connecting */

bool stream_is_connected(const struct stream *stream)
{
    return stream->connection && !natsConnection_IsClosed(stream->connection);
}

/* A .creds file of NATS's, or else one line: USER:PASSWORD, or a token. */
static void set_login(json_t *secret, struct slice text)
{
    if (slice_starts_with(text, SLICE("\xef\xbb\xbf")))
        text = slice_skip(text, 3);
    if (text.length && memmem(text.data, text.length, "---BEGIN", strlen("---BEGIN"))) {
        json_object_set_new(secret, "creds", json_text(text));
        return;
    }
    struct slice line = slice_split(&text, '\n');
    line = slice_split(&line, '\r');
    bool has_password = line.length && memchr(line.data, ':', line.length);
    json_object_set_new(secret, has_password ? "username" : "token",
                        json_text(slice_split(&line, ':')));
    if (has_password)
        json_object_set_new(secret, "password", json_text(line));
}

/* Afresh for each connection, so that renewed files are used. */
static int read_secret(const struct location *location, json_t *secret, struct error *err)
{
    const struct {
        const char *path, *key;
    } files[] = {{location->ca, "ca.crt"},
                 {location->cert, "tls.crt"},
                 {location->key, "tls.key"},
                 {location->credentials, NULL}};

    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        AUTO_BUFFER struct buffer text = {0};
        if (!files[i].path)
            continue;
        if (fs_read_file(AT_FDCWD, files[i].path, LARGEST_FILE, &text, err) < 0)
            return -EBUSY;
        if (files[i].key)
            json_object_set_new(secret, files[i].key, json_text(buffer_slice(&text)));
        else
            set_login(secret, buffer_slice(&text));
    }
    return 0;
}

/* Such as a subject that this user may not publish to, which otherwise shows only as a timeout. */
static void on_complaint(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *arg)
{
    (void)subscription;
    (void)arg;
    const char *text = "";
    natsConnection_GetLastError(connection, &text);
    log_warning("the queue's NATS server says: %s", *text ? text : natsStatus_GetText(status));
}

static int connect_to_server(struct stream *stream, struct error *err)
{
    if (stream_is_connected(stream))
        return 0;
    natsConnection_Destroy(take_ptr(&stream->connection));

    json_t *servers = json_array();
    AUTO_JSON json_t *config = json_pack("{so}", "servers", servers);
    for (struct slice rest = slice_of(stream->location.servers); rest.length;)
        json_array_append_new(servers, json_text(slice_split(&rest, ',')));

    AUTO_JSON json_t *secret = json_object();
    struct dial_events events = {.error = on_complaint, .timeout_ms = REPLY_TIMEOUT_MS};
    if (read_secret(&stream->location, secret, err) < 0 ||
        dial(config, secret, "kaon-queue", &events, &stream->connection, err) < 0)
        return error_wrap(err, -EBUSY, "cannot connect");
    return 0;
}

/* Requests */

static void destroy_message(natsMsg **message)
{
    natsMsg_Destroy(*message);
}
#define AUTO_MESSAGE CLEANUP(destroy_message)

static struct slice body_of(natsMsg *message)
{
    return (struct slice){natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message)};
}

static int explain_status(natsStatus status, struct error *err)
{
    if (status == NATS_NO_RESPONDERS)
        return error_say(err, -EBUSY, "JetStream is not enabled, or the stream has no leader");
    if (status == NATS_TIMEOUT)
        return error_say(err, -EBUSY, "JetStream did not answer in time");
    dial_explain(status, err);
    return -EBUSY;
}

static int explain_refusal(const json_t *answer, struct error *err)
{
    const char *text = json_text_at(answer, "error.description", "JetStream refused");
    switch (json_int_at(answer, "error.err_code", 0)) {
    case ERROR_NO_MESSAGE:
    case ERROR_NO_STREAM:
        return error_say(err, -ENOENT, "%s", text);
    case ERROR_WRONG_SEQUENCE:
        return error_say(err, -EAGAIN, "%s", text);
    case ERROR_ACCOUNT_FULL:
    case ERROR_SERVER_FULL:
    case ERROR_NO_STORAGE:
    case ERROR_OVER_STREAM_LIMIT:
        return error_say(err, -ENOSPC, "JetStream has no room: %s", text);
    case ERROR_NO_PEERS:
    case ERROR_STORE_FAILED:
        return error_say(err, strstr(text, "storage") || strstr(text, "bytes") ? -ENOSPC : -EBUSY,
                         "%s", text);
    default:
        return error_say(err, -EBUSY, "%s", text);
    }
}

static int exchange(struct stream *stream, natsMsg *request, json_t **ret, struct error *err)
{
    AUTO_MESSAGE natsMsg *reply = NULL;
    natsStatus status =
        natsConnection_RequestMsg(&reply, stream->connection, request, REPLY_TIMEOUT_MS);
    if (status != NATS_OK)
        return explain_status(status, err);

    AUTO_JSON json_t *answer = NULL;
    if (json_parse(body_of(reply), &answer, err) < 0)
        return error_wrap(err, -EBUSY, "JetStream's answer");
    if (json_object_get(answer, "error"))
        return explain_refusal(answer, err);
    *ret = take_ptr(&answer);
    return 0;
}

static natsMsg *new_message(const char *subject, struct slice body)
{
    natsMsg *message;
    if (natsMsg_Create(&message, subject, NULL, body.data, (int)body.length) != NATS_OK)
        abort(); /* for want of memory, as xmalloc does */
    return message;
}

/* request may be NULL. */
static int ask(struct stream *stream, const char *verb, const json_t *request, json_t **ret,
               struct error *err)
{
    AUTO_FREE char *subject = xasprintf("$JS.API.STREAM.%s.%s", verb, stream->location.name);
    AUTO_BUFFER struct buffer body = {0};
    if (request)
        json_append(&body, request);
    AUTO_MESSAGE natsMsg *message = new_message(subject, buffer_slice(&body));
    return exchange(stream, message, ret, err);
}

/* The stream's settings */

/* A third for the queue, a third for what is yet to be trimmed, and a third to drain in. */
static int64_t wanted_bytes(const struct stream *stream)
{
    return 3 * stream->capacity + 256 * MIB;
}

/* JetStream sets max_bytes aside for the stream, so we know when it is nearly full. Takes as much
 * of what is wanted as there is. */
static int configure(struct stream *stream, const char *verb, json_t *config, json_t **ret,
                     struct error *err)
{
    int64_t least = MAX(json_int_at(config, "max_bytes", 0), SMALLEST_STREAM);
    json_object_set_new(config, "description",
                        json_sprintf(DESCRIPTION "%" PRId64, stream->capacity));
    for (int64_t bytes = wanted_bytes(stream);; bytes /= 2) {
        json_object_set_new(config, "max_bytes", json_integer(MAX(bytes, least)));
        int r = ask(stream, verb, config, ret, err);
        if (r == 0 && MAX(bytes, least) < wanted_bytes(stream))
            log_warning("JetStream has room for a stream of only %" PRId64 " MiB, so the queue "
                        "holds a third of that, which may be less than maxQueue",
                        MAX(bytes, least) / MIB);
        if (r != -ENOSPC || bytes <= least)
            return r;
    }
}

static int create(struct stream *stream, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *config = json_pack("{ss s[s] ss ss si}", "name", stream->location.name,
                                         "subjects", stream->subject, "storage", "file", "discard",
                                         "new", "num_replicas", MAX(stream->location.replicas, 1));
    int r = configure(stream, "CREATE", config, ret, err);
    return r < 0 ? error_wrap(err, r, "cannot create it") : 0;
}

/* Follows a change of maxQueue or of replicas, if the stream is of our making. */
static void adjust(struct stream *stream, json_t **info)
{
    const json_t *config = json_object_get(*info, "config");
    const char *description = json_text_at(config, "description", "");
    AUTO_FREE char *ours = xasprintf(DESCRIPTION "%" PRId64, stream->capacity);
    int64_t present = json_int_at(config, "num_replicas", 1);
    int64_t replicas = stream->location.replicas ?: present;
    if (!slice_starts_with(slice_of(description), SLICE(DESCRIPTION)) ||
        (text_equal(description, ours) && replicas == present))
        return;

    AUTO_JSON json_t *changed = json_deep_copy(config);
    json_object_set_new(changed, "num_replicas", json_integer(replicas));
    json_t *updated;
    struct error err;
    if (configure(stream, "UPDATE", changed, &updated, &err) < 0) {
        log_warning("the stream %s keeps its size and its replicas: %s", stream->location.name,
                    err.message);
        return;
    }
    json_decref(*info);
    *info = updated;
}

static int check_config(const struct stream *stream, const json_t *config, struct error *err)
{
    static const char *const limits[] = {"max_age", "max_msgs", "max_msgs_per_subject"};

    const json_t *subjects = json_object_get(config, "subjects");
    if (json_array_size(subjects) != 1 ||
        !text_equal(json_string_value(json_array_get(subjects, 0)), stream->subject))
        return error_say(err, -EPROTO, "it is not a queue: its one subject must be %s",
                         stream->subject);
    if (!text_equal(json_text_at(config, "retention", ""), "limits"))
        return error_say(err, -EPROTO, "it would lose events: its retention must be limits");
    for (size_t i = 0; i < ARRAY_LEN(limits); i++)
        if (json_int_at(config, limits[i], 0) > 0)
            return error_say(err, -EPROTO, "it would lose events: it must have no %s", limits[i]);
    if (json_bool_at(config, "deny_purge", false))
        return error_say(err, -EPROTO, "it could never be trimmed: it must allow purging");
    return 0;
}

static int learn_limits(struct stream *stream, const json_t *config, struct error *err)
{
    int64_t bytes = json_int_at(config, "max_bytes", 0);
    stream->most_bytes = bytes > 0 ? bytes : wanted_bytes(stream);

    int64_t largest = natsConnection_GetMaxPayload(stream->connection);
    if (json_int_at(config, "max_msg_size", 0) > 0)
        largest = MIN(largest, json_int_at(config, "max_msg_size", 0));
    if (largest < SMALLEST_MESSAGE || stream->most_bytes < SMALLEST_STREAM)
        return error_say(err, -EPROTO, "it must take messages of 2 KiB, and 1 MiB of them");
    largest = MIN(largest - OVERHEAD_BYTES, stream->most_bytes / 64);
    stream->largest_message = (size_t)MIN(largest, LARGEST_MESSAGE);
    return 0;
}

static struct stream_state state_of(const json_t *info)
{
    return (struct stream_state){
        .first = json_int_at(info, "state.first_seq", 0),
        .last = json_int_at(info, "state.last_seq", 0),
        .messages = json_int_at(info, "state.messages", 0),
        .bytes = json_int_at(info, "state.bytes", 0),
    };
}

int stream_prepare(struct stream *stream, struct stream_state *ret, struct error *err)
{
    AUTO_JSON json_t *info = NULL;
    int r = connect_to_server(stream, err);
    if (r == 0)
        r = ask(stream, "INFO", NULL, &info, err);
    if (r == -ENOENT)
        r = create(stream, &info, err);
    if (r == 0)
        r = check_config(stream, json_object_get(info, "config"), err);
    if (r < 0)
        return r;

    /* Only at first, or a writer that has been replaced could undo what its successor set. */
    if (!stream->most_bytes)
        adjust(stream, &info);
    *ret = state_of(info);
    return learn_limits(stream, json_object_get(info, "config"), err);
}

int stream_look(struct stream *stream, struct stream_state *ret, struct error *err)
{
    AUTO_JSON json_t *info = NULL;
    int r = connect_to_server(stream, err);
    if (r == 0)
        r = ask(stream, "INFO", NULL, &info, err);
    if (r == 0)
        *ret = state_of(info);
    return r;
}

/* Messages */

int stream_publish(struct stream *stream, struct slice message, int64_t *last, struct error *err)
{
    AUTO_MESSAGE natsMsg *request = new_message(stream->subject, message);
    char expected[24];
    snprintf(expected, sizeof expected, "%" PRId64, *last);
    natsStatus status = natsMsgHeader_Set(request, "Nats-Expected-Last-Sequence", expected);
    if (status != NATS_OK)
        return explain_status(status, err);

    AUTO_JSON json_t *answer = NULL;
    int r = exchange(stream, request, &answer, err);
    if (r == -EAGAIN && strrchr(err->message, ' ')) /* "wrong last sequence: N" */
        text_parse_number(slice_of(strrchr(err->message, ' ') + 1), last);
    if (r < 0)
        return r;
    if (json_int_at(answer, "seq", 0) <= *last)
        return error_say(err, -EBUSY, "what answers on %s is not the stream", stream->subject);
    *last = json_int_at(answer, "seq", 0);
    return 0;
}

int stream_get(struct stream *stream, int64_t sequence, struct buffer *out, struct error *err)
{
    AUTO_JSON json_t *request = json_pack("{sI}", "seq", (json_int_t)sequence);
    AUTO_JSON json_t *answer = NULL;
    int r = ask(stream, "MSG.GET", request, &answer, err);
    if (r == 0 && base64_decode(slice_of(json_text_at(answer, "message.data", "")), out) < 0)
        return error_say(err, -EBUSY, "JetStream's answer is not base64");
    return r;
}

int stream_trim(struct stream *stream, int64_t sequence, struct error *err)
{
    /* To JetStream, no sequence means everything. */
    if (sequence <= 1)
        return 0;
    AUTO_JSON json_t *request = json_pack("{sI}", "seq", (json_int_t)sequence);
    AUTO_JSON json_t *answer = NULL;
    return ask(stream, "PURGE", request, &answer, err);
}

static int take_next(natsSubscription *subscription, int64_t sequence, stream_take_fn *take,
                     void *arg, struct error *err)
{
    AUTO_MESSAGE natsMsg *message = NULL;
    jsMsgMetaData *about = NULL;
    natsStatus status = natsSubscription_NextMsg(&message, subscription, SCAN_TIMEOUT_MS);
    if (status == NATS_OK)
        status = natsMsg_GetMetaData(&about, message);
    if (status != NATS_OK)
        return explain_status(status, err);

    bool is_next = about->Sequence.Stream == (uint64_t)sequence;
    jsMsgMetaData_Destroy(about);
    if (!is_next)
        return error_say(err, -EPROTO, "its message %" PRId64 " has been removed", sequence);
    return take(sequence, body_of(message), arg, err);
}

int stream_scan(struct stream *stream, int64_t first, int64_t last, stream_take_fn *take, void *arg,
                struct error *err)
{
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = stream->location.name;
    options.Ordered = true;
    options.Config.DeliverPolicy = js_DeliverByStartSequence;
    options.Config.OptStartSeq = (uint64_t)first;

    jsCtx *context = NULL;
    natsSubscription *subscription = NULL;
    natsStatus status = natsConnection_JetStream(&context, stream->connection, NULL);
    if (status == NATS_OK)
        status = js_SubscribeSync(&subscription, context, stream->subject, NULL, &options, NULL);
    /* The server's flow control bounds what is pending, by bytes. */
    if (status == NATS_OK)
        status = natsSubscription_SetPendingLimits(subscription, -1, -1);

    int r = status == NATS_OK ? 0 : explain_status(status, err);
    for (int64_t sequence = first; r == 0 && sequence <= last; sequence++)
        r = take_next(subscription, sequence, take, arg, err);
    if (subscription)
        natsSubscription_Unsubscribe(subscription);
    natsSubscription_Destroy(subscription);
    jsCtx_Destroy(context);
    return r;
}
