/* libcurl may not be called from its own callbacks, so those only gather what arrives. The caller's
 * callbacks run afterwards, from deliver_news. */
#include "client/client.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/units.h"
#include "client/transport.h"
#include "http/percent.h"

enum { MOST_RUNNING = 16 };
#define DEFAULT_TIMEOUT_MS (30 * SECOND_MS)
#define MOST_HELD ((size_t)(256 * MIB)) /* of one reply, or of one line of a stream */

struct client {
    uv_loop_t *loop;
    struct transport *transport;
    json_t *headers; /* of every call: a name to its whole line */
    char *ca, *certificate, *key;
    struct list waiting, running, standing;
    struct list news;               /* calls with something to tell */
    struct client_call *delivering; /* cleared if its callback cancels it */
};

struct client_call {
    struct client *client;
    struct list_node turn, news;
    struct timer *deadline;
    CURL *transfer;      /* NULL while waiting */
    struct timer *pause; /* of a patient call, which keeps its turn meanwhile */
    int64_t sent_at_ms;
    bool standing;
    int (*parse)(struct slice text, json_t **ret, struct error *err);

    char *method, *path;
    struct curl_slist *header_lines;
    struct buffer body;
    int file;       /* sent in place of body, unless negative */
    int64_t length; /* of either; negative for no body at all */
    int64_t sent;
    int64_t *sent_report; /* or NULL */

    struct client_reply reply;
    struct buffer received; /* not yet delivered */
    size_t searched;        /* how much of that is known to hold no newline */
    bool head_is_news, ended;
    CURLcode outcome;

    int64_t timeout_ms;
    int (*on_data)(struct slice bytes, void *arg);
    int (*on_message)(json_t *message, void *arg);
    void (*on_head)(int status, const json_t *headers, void *arg);
    client_done_fn *done;
    void *arg;
};

static bool succeeded(int status)
{
    return status >= 200 && status < 300;
}

static bool is_streaming(const struct client_call *call)
{
    return call->on_head || ((call->on_data || call->on_message) && succeeded(call->reply.status));
}

static size_t supply_body(char *out, size_t size, size_t count, void *arg)
{
    struct client_call *call = arg;
    ssize_t step = (ssize_t)MIN(size * count, (size_t)(call->length - call->sent));
    if (call->file >= 0)
        step = pread(call->file, out, (size_t)step, call->sent);
    else if (step > 0)
        memcpy(out, call->body.data + call->sent, (size_t)step);
    /* After a file that has shrunk, the server would wait for the length that it was promised. */
    if (step < 0 || (step == 0 && call->sent < call->length))
        return CURL_READFUNC_ABORT;
    if (call->file >= 0)
        timer_start(call->deadline, call->timeout_ms);
    call->sent += step;
    if (call->sent_report)
        *call->sent_report = call->sent;
    return (size_t)step;
}

static int rewind_body(void *arg, curl_off_t offset, int origin)
{
    (void)origin; /* libcurl always counts from the start. */
    ((struct client_call *)arg)->sent = offset;
    return CURL_SEEKFUNC_OK;
}

static void keep_header(json_t *headers, struct slice line)
{
    struct slice name = slice_split(&line, ':');
    AUTO_FREE char *key = xstrndup(name.data, name.length);
    for (char *letter = key; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    AUTO_BUFFER struct buffer value = {0};
    const json_t *earlier = json_object_get(headers, key);
    if (earlier)
        buffer_printf(&value, "%s\n", json_string_value(earlier));
    buffer_append(&value, slice_trim(line));
    json_object_set_new(headers, key, json_text(slice_of(buffer_string(&value))));
}

static size_t take_header(char *data, size_t size, size_t count, void *arg)
{
    struct client_call *call = arg;
    struct slice line = {data, size * count};
    while (line.length && (data[line.length - 1] == '\n' || data[line.length - 1] == '\r'))
        line.length--;

    long status = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_RESPONSE_CODE, &status);
    if (slice_starts_with(line, SLICE("HTTP/"))) {
        /* Those so far were of an interim reply, or of a proxy's to CONNECT. */
        json_object_clear(call->reply.headers);
    } else if (memchr(line.data, ':', line.length)) {
        keep_header(call->reply.headers, line);
    } else if (line.length == 0 && status >= 200 && !call->reply.status) {
        call->reply.status = (int)status;
        call->head_is_news = call->on_head != NULL;
        list_append(&call->client->news, &call->news);
    }
    return size * count;
}

static size_t take_body(char *data, size_t size, size_t count, void *arg)
{
    struct client_call *call = arg;
    if (call->received.length > MOST_HELD)
        return 0;
    buffer_append(&call->received, (struct slice){data, size * count});
    if (is_streaming(call))
        list_append(&call->client->news, &call->news);
    return size * count;
}

static void apply_pem(CURL *transfer, CURLoption as_path, CURLoption as_text, char *pem)
{
    if (pem && strstr(pem, "-----BEGIN "))
        curl_easy_setopt(transfer, as_text,
                         (&(struct curl_blob){pem, strlen(pem), CURL_BLOB_COPY}));
    else
        curl_easy_setopt(transfer, as_path, pem);
}

static void apply_tls(const struct client *client, CURL *transfer)
{
    if (client->ca) {
        apply_pem(transfer, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB, client->ca);
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
        /* Or else a file that has been replaced would go unread for a day. */
        curl_easy_setopt(transfer, CURLOPT_CA_CACHE_TIMEOUT, 0L);
#endif
    }
    apply_pem(transfer, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB, client->certificate);
    apply_pem(transfer, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB, client->key);
    /* HTTP/2 would keep a connection that has gone silent, and give it the next call too. */
    curl_easy_setopt(transfer, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
}

static void start(struct client_call *call)
{
    CURL *transfer = call->transfer = curl_easy_init();
    curl_easy_setopt(transfer, CURLOPT_PRIVATE, call);
    curl_easy_setopt(transfer, CURLOPT_HTTPHEADER, call->header_lines);
    curl_easy_setopt(transfer, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(transfer, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, call);
    /* libcurl tries again when a connection that it had kept breaks. */
    curl_easy_setopt(transfer, CURLOPT_FRESH_CONNECT, (long)(call->on_head != NULL));
    if (text_equal(call->method, "HEAD")) {
        curl_easy_setopt(transfer, CURLOPT_NOBODY, 1L);
    } else if (call->length >= 0) {
        curl_easy_setopt(transfer, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(transfer, CURLOPT_INFILESIZE_LARGE, (curl_off_t)call->length);
        curl_easy_setopt(transfer, CURLOPT_READFUNCTION, supply_body);
        curl_easy_setopt(transfer, CURLOPT_READDATA, call);
        curl_easy_setopt(transfer, CURLOPT_SEEKFUNCTION, rewind_body);
        curl_easy_setopt(transfer, CURLOPT_SEEKDATA, call);
    }
    curl_easy_setopt(transfer, CURLOPT_CUSTOMREQUEST, call->method);
    apply_tls(call->client, transfer);
    list_append(call->standing ? &call->client->standing : &call->client->running, &call->turn);
    transport_start(call->client->transport, transfer, call->path);
}

static void start_waiting(struct client *client)
{
    while (client->waiting.first && client->running.length < MOST_RUNNING)
        start(LIST_FIRST(&client->waiting, struct client_call, turn));
}

static void free_call(struct client_call *call)
{
    struct client *client = call->client;
    if (client->delivering == call)
        client->delivering = NULL;
    if (call->transfer)
        transport_stop(client->transport, call->transfer);
    list_remove(&call->turn);
    list_remove(&call->news);
    timer_free(call->deadline);
    timer_free(call->pause);
    curl_slist_free_all(call->header_lines);
    buffer_release(&call->body);
    buffer_release(&call->received);
    json_decref(call->reply.headers);
    json_decref(call->reply.json);
    free(call->method);
    free(call->path);
    free(call);
}

void client_cancel(struct client_call *call)
{
    if (!call)
        return;
    struct client *client = call->client;
    free_call(call);
    start_waiting(client);
}

/* A result other than 0 has been explained in the reply's error. */
static void finish(struct client_call *call, int result)
{
    struct client_reply reply = call->reply;
    AUTO_JSON json_t *json = json_incref(reply.json);
    AUTO_JSON json_t *headers = json_incref(reply.headers);
    client_done_fn *done = call->done;
    void *arg = call->arg;

    reply.result = result;
    client_cancel(call);
    if (done)
        done(&reply, arg);
}

static int errno_of_status(int status)
{
    static const struct {
        int status, code;
    } meanings[] = {
        {400, EINVAL}, {401, EACCES}, {403, EACCES}, {404, ENOENT}, {409, ESTALE}, {410, ERANGE},
        {412, ENOLCK}, {413, EFBIG},  {422, EINVAL}, {429, EAGAIN}, {503, EAGAIN}, {504, ETIMEDOUT},
    };
    for (size_t i = 0; i < ARRAY_LEN(meanings); i++)
        if (meanings[i].status == status)
            return -meanings[i].code;
    return -EIO;
}

static int explain_break(struct client_call *call)
{
    struct error *err = &call->reply.error;
    long cause = 0;
    curl_easy_getinfo(call->transfer, CURLINFO_OS_ERRNO, &cause);
    switch (call->outcome) {
    case CURLE_COULDNT_CONNECT:
        return error_say(err, -ECONNREFUSED, "cannot reach the server: %s",
                         strerror(cause ? (int)cause : ECONNREFUSED));
    case CURLE_GOT_NOTHING:
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
        return error_say(err, -ECONNRESET, "the connection broke before the reply was complete");
    case CURLE_ABORTED_BY_CALLBACK:
        return error_say(err, -EIO, "the file to be sent could not be read to its end");
    case CURLE_WRITE_ERROR:
        return error_say(err, -EFBIG, "the reply is over %s", size_format(MOST_HELD).text);
    default:
        return error_say(err, -EIO, "cannot talk to the server: %s",
                         curl_easy_strerror(call->outcome));
    }
}

/* From a problem document, or from the Status that Kubernetes answers with. */
static const char *refusal_text(const json_t *body)
{
    bool is_status = text_equal(json_text_at(body, "kind", NULL), "Status");
    return json_text_at(body, is_status ? "message" : "detail", NULL);
}

static int judge(struct client_call *call)
{
    struct client_reply *reply = &call->reply;
    struct error not_json;
    if (!is_streaming(call) && call->received.length)
        call->parse(buffer_slice(&call->received), &reply->json, &not_json);

    /* A server that refuses an upload may hang up on it, and its reason is the better one. */
    const char *detail = succeeded(reply->status) ? NULL : refusal_text(reply->json);
    if (detail)
        return error_say(&reply->error, errno_of_status(reply->status), "%s", detail);
    if (call->outcome != CURLE_OK)
        return explain_break(call);
    if (succeeded(reply->status))
        return 0;
    return error_say(&reply->error, errno_of_status(reply->status), "the server answered %d",
                     reply->status);
}

static int stopped_by_caller(struct client *client, int result)
{
    if (result < 0 && client->delivering)
        return error_set(&client->delivering->reply.error, result, "take the reply");
    return 0;
}

static int deliver_data(struct client_call *call)
{
    struct client *client = call->client;
    AUTO_BUFFER struct buffer bytes = call->received;
    call->received = (struct buffer){0};
    return stopped_by_caller(client, call->on_data(buffer_slice(&bytes), call->arg));
}

static int deliver_messages(struct client_call *call)
{
    struct client *client = call->client;
    struct slice fresh = slice_skip(buffer_slice(&call->received), call->searched);
    const char *last = memrchr(fresh.data, '\n', fresh.length);
    struct slice rest = {call->received.data, last ? (size_t)(last - call->received.data) + 1 : 0};
    size_t whole = rest.length;

    while (rest.length) {
        struct slice line = slice_split(&rest, '\n');
        if (line.length == 0)
            continue;
        AUTO_JSON json_t *message = NULL;
        int r = call->parse(line, &message, &call->reply.error);
        if (r == 0)
            r = stopped_by_caller(client, call->on_message(message, call->arg));
        if (r < 0 || !client->delivering)
            return r;
    }
    buffer_consume(&call->received, whole);
    call->searched = call->received.length;
    return 0;
}

int64_t client_retry_after_ms(const json_t *headers)
{
    int64_t seconds = 0;
    if (text_parse_number(slice_of(json_text_at(headers, "retry-after", "")), &seconds) < 0)
        return 0;
    return MIN(seconds, HOUR_MS / SECOND_MS) * SECOND_MS;
}

static void on_pause_over(void *call)
{
    start(call);
}

/* Whether the call was told to slow down, and will be sent again. */
static bool pause_if_asked(struct client_call *call)
{
    if (!call->pause || !call->ended || call->reply.status != 429)
        return false;
    int64_t delay_ms = MAX(client_retry_after_ms(call->reply.headers), SECOND_MS);
    if (clock_now_ms() + delay_ms >= call->sent_at_ms + call->timeout_ms)
        return false;

    transport_stop(call->client->transport, take_ptr(&call->transfer));
    json_object_clear(call->reply.headers);
    buffer_release(&call->received);
    call->reply.status = 0;
    call->sent = 0;
    call->ended = false;
    timer_start(call->pause, delay_ms);
    return true;
}

static void deliver(struct client_call *call)
{
    struct client *client = call->client;
    client->delivering = call;
    if (call->head_is_news) {
        call->head_is_news = false;
        call->on_head(call->reply.status, call->reply.headers, call->arg);
    }

    int r = 0;
    if (client->delivering && is_streaming(call) && call->received.length)
        r = call->on_message ? deliver_messages(call) : deliver_data(call);
    if (!take_ptr(&client->delivering))
        return;
    if (r < 0 || call->ended) {
        finish(call, r < 0 ? r : judge(call));
    } else if (is_streaming(call)) {
        uv_update_time(client->loop); /* The time that the callbacks took was not silence. */
        timer_start(call->deadline, call->timeout_ms);
    }
}

static void deliver_news(void *arg)
{
    struct client *client = arg;
    for (struct client_call *call; (call = LIST_FIRST(&client->news, struct client_call, news));) {
        list_remove(&call->news);
        if (!pause_if_asked(call))
            deliver(call);
    }
}

static void on_ended(void *owner, CURLcode outcome)
{
    struct client_call *call = owner;
    call->ended = true;
    call->outcome = outcome;
    list_append(&call->client->news, &call->news);
}

static void on_deadline(void *arg)
{
    struct client_call *call = arg;
    finish(call, error_say(&call->reply.error, -ETIMEDOUT, "no answer from the server in %s",
                           duration_format(call->timeout_ms).text));
}

static void add_header(struct client_call *call, const char *line)
{
    call->header_lines = curl_slist_append(call->header_lines, line);
}

static void set_body(struct client_call *call, const struct client_request *request)
{
    const char *type = request->content_type;
    if (request->json) {
        json_append(&call->body, request->json);
        bool patches = text_equal(call->method, "PATCH");
        if (!type)
            type = patches ? "application/merge-patch+json" : "application/json";
    } else {
        buffer_append(&call->body, request->body);
    }
    if (type) {
        AUTO_FREE char *line = xasprintf("Content-Type: %s", type);
        add_header(call, line);
    }

    struct stat status;
    call->file = request->file ? *request->file : -1;
    call->length = (int64_t)call->body.length;
    if (call->file >= 0 && fstat(call->file, &status) == 0)
        call->length = status.st_size;
    else if (!call->length &&
             (text_equal(call->method, "GET") || text_equal(call->method, "DELETE")))
        call->length = -1;
    /* Asking first costs a round trip, which is worth it only before a large body. */
    if (call->length < MIB)
        add_header(call, "Expect:");
}

struct client_call *client_send(struct client *client, const struct client_request *request,
                                client_done_fn *done, void *arg)
{
    struct client_call *call = xmalloc(sizeof *call);
    *call = (struct client_call){
        .client = client,
        .deadline = timer_new(client->loop, on_deadline, call),
        .pause = request->patient && !request->on_head
                     ? timer_new(client->loop, on_pause_over, call)
                     : NULL,
        .sent_at_ms = clock_now_ms(),
        .standing = request->standing,
        .parse = request->lenient ? json_parse_leniently : json_parse,
        .method = xstrdup(request->method ? request->method : "GET"),
        .path = xstrdup(request->path),
        .sent_report = request->sent,
        .reply.headers = json_object(),
        .timeout_ms = request->timeout_ms ? request->timeout_ms : DEFAULT_TIMEOUT_MS,
        .on_data = request->on_data,
        .on_message = request->on_message,
        .on_head = request->on_head,
        .done = done,
        .arg = arg,
    };
    const char *name;
    json_t *standing;
    json_object_foreach(client->headers, name, standing)
        add_header(call, json_string_value(standing));
    for (const char *const *line = request->headers; line && *line; line++)
        add_header(call, *line);
    set_body(call, request);

    uv_update_time(client->loop);
    timer_start(call->deadline, call->timeout_ms);
    if (request->urgent || request->standing)
        start(call);
    else
        list_append(&client->waiting, &call->turn);
    start_waiting(client);
    return call;
}

void client_add_parameter(struct buffer *path, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buffer_printf(path, "%c%s=", strchr(buffer_string(path), '?') ? '&' : '?', name);
    percent_encode(slice_of(value), path);
}

struct client *client_new(uv_loop_t *loop, const char *address, const char *token)
{
    static const struct transport_events events = {.ended = on_ended, .settled = deliver_news};
    struct client *client = xmalloc(sizeof *client);
    *client = (struct client){
        .loop = loop,
        .transport = transport_new(loop, address, &events, client),
        .headers = json_object(),
    };
    AUTO_FREE char *bearer = token ? xasprintf("Bearer %s", token) : NULL;
    client_set_header(client, "Authorization", bearer);
    return client;
}

void client_set_tls(struct client *client, const struct client_tls *tls)
{
    replace_string(&client->ca, tls->ca);
    replace_string(&client->certificate, tls->certificate);
    replace_string(&client->key, tls->key);
}

void client_set_header(struct client *client, const char *name, const char *value)
{
    AUTO_FREE char *line = value ? xasprintf("%s: %s", name, value) : NULL;
    if (line)
        json_object_set_new(client->headers, name, json_string_nocheck(line));
    else
        json_object_del(client->headers, name);
}

void client_go_direct(struct client *client)
{
    transport_go_direct(client->transport);
}

uv_loop_t *client_loop(const struct client *client)
{
    return client->loop;
}

void client_free(struct client *client)
{
    if (!client)
        return;
    LIST_FOR_EACH(call, &client->waiting, struct client_call, turn)
        free_call(call);
    LIST_FOR_EACH(call, &client->running, struct client_call, turn)
        free_call(call);
    LIST_FOR_EACH(call, &client->standing, struct client_call, turn)
        free_call(call);
    transport_free(client->transport);
    json_decref(client->headers);
    client_set_tls(client, &(struct client_tls){0});
    free(client);
}
