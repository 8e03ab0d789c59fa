#include "triggers/delivery/credentials.h"

#include "base/clock.h"
#include "base/timer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct credentials {
    struct client *client;
    char *name, *path;
    json_t *values;
    char *fault;
    struct client_call *call;
    struct timer *timer;
    void (*changed)(void *arg);
    void *arg;
};

/* Values often come from files, and no password ends in the line break that an editor adds. */
static json_t *tidy_value(const json_t *value)
{
    struct slice text = {json_string_value(value), json_string_length(value)};
    if (slice_starts_with(text, SLICE(BYTE_ORDER_MARK)))
        text = slice_skip(text, strlen(BYTE_ORDER_MARK));

    AUTO_BUFFER struct buffer tidy = {0};
    size_t lines = 0;
    for (size_t i = 0; i < text.length; i++) {
        lines += text.data[i] == '\n';
        if (!slice_starts_with(slice_skip(text, i), SLICE("\r\n")))
            buffer_append_byte(&tidy, text.data[i]);
    }
    if (lines == 1 && tidy.data[tidy.length - 1] == '\n')
        tidy.length--;
    return json_text(buffer_slice(&tidy));
}

static json_t *read_values(const json_t *secret)
{
    json_t *values = json_object();
    const char *key;
    json_t *value;
    json_object_foreach(json_at(secret, "spec.data"), key, value)
        json_object_set_new(values, key, tidy_value(value));
    return values;
}

static void on_read(const struct client_reply *reply, void *arg)
{
    struct credentials *credentials = arg;
    credentials->call = NULL;
    bool refused = reply->status >= 400 && reply->status < 500;
    if (reply->result < 0 && !refused) {
        timer_start(credentials->timer, SECOND_MS);
        return;
    }

    json_decref(take_ptr(&credentials->values));
    free(take_ptr(&credentials->fault));
    const char *binary =
        json_object_iter_key(json_object_iter(json_at(reply->json, "spec.binaryData")));
    if (refused)
        credentials->fault = xasprintf("cannot read its secret: %s", reply->error.message);
    else if (binary)
        credentials->fault = xasprintf("%s in the secret %s must be UTF-8 text, such as PEM",
                                       binary, credentials->name);
    else
        credentials->values = read_values(reply->json);
    credentials->changed(credentials->arg);
}

static void read_secret(void *arg)
{
    struct credentials *credentials = arg;
    client_cancel(credentials->call);
    struct client_request request = {.path = credentials->path};
    credentials->call = client_send(credentials->client, &request, on_read, credentials);
}

struct credentials *credentials_new(struct client *client, const char *namespace, const char *name,
                                    void (*changed)(void *arg), void *arg)
{
    struct credentials *credentials = xmalloc(sizeof *credentials);
    *credentials = (struct credentials){
        .client = client,
        .name = xstrdup(name),
        .path = xasprintf("/v1/namespaces/%s/secrets/%s/data", namespace, name),
        .timer = timer_new(client_loop(client), read_secret, credentials),
        .changed = changed,
        .arg = arg,
    };
    credentials_reload(credentials);
    return credentials;
}

const char *credentials_name(const struct credentials *credentials)
{
    return credentials ? credentials->name : NULL;
}

void credentials_reload(struct credentials *credentials)
{
    if (credentials)
        timer_start(credentials->timer, 0);
}

json_t *credentials_values(const struct credentials *credentials)
{
    return credentials ? credentials->values : NULL;
}

const char *credentials_fault(const struct credentials *credentials)
{
    return credentials ? credentials->fault : NULL;
}

void credentials_free(struct credentials *credentials)
{
    if (!credentials)
        return;
    client_cancel(credentials->call);
    timer_free(credentials->timer);
    json_decref(credentials->values);
    free(credentials->fault);
    free(credentials->name);
    free(credentials->path);
    free(credentials);
}
