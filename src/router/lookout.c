#include "router/lookout.h"

#include "base/text.h"
#include "base/timer.h"
#include "client/leadership.h"

enum { ROUTINE_MS = 3000, HURRIED_MS = 100, ANSWER_TIMEOUT_MS = 2000 };

struct lookout {
    struct client *client;
    struct timer *next_look; /* does not run while a question is out */
    char *address;
    int64_t fence;
    void (*on_successor)(void *arg);
    void *arg;
};

static void on_answer(const struct client_reply *reply, void *arg)
{
    struct lookout *lookout = arg;
    timer_start(lookout->next_look, ROUTINE_MS);

    const char *address = reply->result == 0 ? json_text_at(reply->json, "address", NULL) : NULL;
    int64_t fence = json_int_at(reply->json, "fence", 0);
    if (!address || (fence == lookout->fence && text_equal(address, lookout->address)))
        return;
    free(lookout->address);
    lookout->address = xstrdup(address);
    lookout->fence = fence;
    lookout->on_successor(lookout->arg);
}

static void look(void *arg)
{
    struct lookout *lookout = arg;
    struct client_request request = {
        .path = "/v1/leases/" LEASE_EXECUTOR,
        .timeout_ms = ANSWER_TIMEOUT_MS,
    };
    client_send(lookout->client, &request, on_answer, lookout);
}

struct lookout *lookout_start(struct client *client, void (*on_successor)(void *arg), void *arg)
{
    struct lookout *lookout = xmalloc(sizeof *lookout);
    *lookout = (struct lookout){
        .client = client,
        .next_look = timer_new(client_loop(client), look, lookout),
        .on_successor = on_successor,
        .arg = arg,
    };
    look(lookout);
    return lookout;
}

const char *lookout_address(const struct lookout *lookout)
{
    return lookout->address;
}

void lookout_hurry(struct lookout *lookout)
{
    if (timer_is_running(lookout->next_look))
        timer_start_by(lookout->next_look, HURRIED_MS);
}
