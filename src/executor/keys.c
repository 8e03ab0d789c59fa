#include "executor/keys.h"

#include "base/timer.h"

enum { RETRY_MS = 100 };

struct fetch {
    struct client *client;
    struct timer *retry;
    void (*done)(json_t *keys, void *arg);
    void *arg;
};

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct fetch *fetch = arg;
    json_t *keys = json_at(reply->json, "items");
    if (reply->result < 0 || !json_is_array(keys)) {
        timer_start(fetch->retry, RETRY_MS);
        return;
    }
    fetch->done(keys, fetch->arg);
    timer_free(fetch->retry);
    free(fetch);
}

static void ask(void *arg)
{
    struct fetch *fetch = arg;
    client_send(fetch->client, &(struct client_request){.path = "/v1/keys"}, on_reply, fetch);
}

void keys_fetch(struct client *client, void (*done)(json_t *keys, void *arg), void *arg)
{
    struct fetch *fetch = xmalloc(sizeof *fetch);
    *fetch = (struct fetch){client, timer_new(client_loop(client), ask, fetch), done, arg};
    ask(fetch);
}
