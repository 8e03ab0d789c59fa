#include "client/credentials.h"

#include "base/clock.h"
#include "base/timer.h"
#include "model/secret.h"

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
    struct error err;
    if (refused)
        credentials->fault = xasprintf("cannot read its secret: %s", reply->error.message);
    else if (secret_read_text(credentials->name, json_at(reply->json, "spec"), &credentials->values,
                              &err) < 0)
        credentials->fault = xstrdup(err.message);
    credentials->changed(credentials->arg);
}

static void read_secret(void *arg)
{
    struct credentials *credentials = arg;
    struct client_request request = {.path = credentials->path};
    credentials->call = client_send(credentials->client, &request, on_read, credentials);
}

struct credentials *credentials_new(struct client *client, const char *namespace, const char *name,
                                    const char *trigger, void (*changed)(void *arg), void *arg)
{
    struct credentials *credentials = xmalloc(sizeof *credentials);
    *credentials = (struct credentials){
        .client = client,
        .name = xstrdup(name),
        .path = xasprintf("/v1/namespaces/%s/secrets/%s/data?trigger=%s", namespace, name, trigger),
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
    if (!credentials)
        return;
    client_cancel(take_ptr(&credentials->call)); /* It may bring the old values. */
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
