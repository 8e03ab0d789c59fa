#include "client/leadership.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"

#define TTL_MS (10 * SECOND_MS)
#define RENEW_MS (2 * SECOND_MS)
#define CALL_TIMEOUT_MS (3 * SECOND_MS)
#define RESIGN_MS (2 * SECOND_MS)

enum { RETRY_MS = 250, FAILURES_WORTH_A_WORD = 8 };

struct leadership {
    struct client *client;
    const char *lease, *holder, *address;
    const struct leadership_events *events;
    void *arg;

    int64_t fence;    /* 0 until it has won */
    bool is_taken;    /* by another, when last seen: looking is then cheaper than asking */
    int64_t failures; /* in a row */
    struct client_call *call;
    struct timer *next;

    void (*resigned)(void *arg);
    void *resigned_arg;
};

static void win(struct leadership *leadership, int64_t fence)
{
    leadership->fence = fence;
    AUTO_FREE char *value = xasprintf("%s/%" PRId64, leadership->lease, fence);
    client_set_header(leadership->client, "Kaon-Fence", value);
    leadership->events->on_won(fence, leadership->arg);
}

static void note_failure(struct leadership *leadership, const struct client_reply *reply)
{
    if (++leadership->failures == FAILURES_WORTH_A_WORD)
        log_warning("cannot %s the lease %s, and will keep trying: %s",
                    leadership->fence ? "renew" : "ask for", leadership->lease,
                    reply->error.message);
    timer_start(leadership->next, RETRY_MS);
}

static void on_looked(const struct client_reply *reply, void *arg)
{
    struct leadership *leadership = arg;
    leadership->call = NULL;
    if (reply->result < 0 && reply->status != 404) {
        note_failure(leadership, reply);
        return;
    }
    leadership->failures = 0;
    const char *holder = json_text_at(reply->json, "holder", leadership->holder);
    leadership->is_taken = !text_equal(holder, leadership->holder);
    timer_start(leadership->next, leadership->is_taken ? RETRY_MS : 0);
}

static void on_asked(const struct client_reply *reply, void *arg)
{
    struct leadership *leadership = arg;
    leadership->call = NULL;
    int64_t fence = json_int_at(reply->json, "fence", 0);
    if (fence == 0) {
        note_failure(leadership, reply);
        return;
    }
    leadership->failures = 0;
    leadership->is_taken = reply->result < 0;

    /* A new number of our own means that the lease lapsed, and another may have led meanwhile. */
    if (leadership->fence && fence != leadership->fence) {
        leadership->events->on_lost(leadership->arg);
        return;
    }
    timer_start(leadership->next, leadership->is_taken ? RETRY_MS : RENEW_MS);
    if (!leadership->is_taken && !leadership->fence)
        win(leadership, fence);
}

static void campaign(void *arg)
{
    struct leadership *leadership = arg;
    AUTO_FREE char *path = xasprintf("/v1/leases/%s", leadership->lease);
    struct client_request request = {.path = path, .timeout_ms = CALL_TIMEOUT_MS, .urgent = true};
    if (leadership->is_taken) {
        leadership->call = client_send(leadership->client, &request, on_looked, leadership);
        return;
    }
    AUTO_JSON json_t *body = json_pack("{ss ss* sI}", "holder", leadership->holder, "address",
                                       leadership->address, "ttlMs", (json_int_t)TTL_MS);
    request.method = "PUT";
    request.json = body;
    leadership->call = client_send(leadership->client, &request, on_asked, leadership);
}

struct leadership *leadership_start(struct client *client, const char *lease, const char *holder,
                                    const char *address, const struct leadership_events *events,
                                    void *arg)
{
    struct leadership *leadership = xmalloc(sizeof *leadership);
    *leadership = (struct leadership){
        .client = client,
        .lease = lease,
        .holder = holder,
        .address = address,
        .events = events,
        .arg = arg,
        .next = timer_new(client_loop(client), campaign, leadership),
    };
    campaign(leadership);
    return leadership;
}

static void on_resigned(const struct client_reply *reply, void *arg)
{
    struct leadership *leadership = arg;
    if (reply->result < 0 && leadership->fence)
        log_warning("the lease %s is left to lapse: %s", leadership->lease, reply->error.message);
    leadership->resigned(leadership->resigned_arg);
}

static void give_up(struct leadership *leadership, int64_t timeout_ms)
{
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "/v1/leases/%s", leadership->lease);
    client_add_parameter(&path, "holder", leadership->holder);
    struct client_request request = {
        .method = "DELETE", .path = buffer_string(&path), .timeout_ms = timeout_ms, .urgent = true};
    client_send(leadership->client, &request, on_resigned, leadership);
}

void leadership_resign(struct leadership *leadership, void (*done)(void *arg), void *arg)
{
    timer_stop(leadership->next);
    client_cancel(take_ptr(&leadership->call));
    leadership->resigned = done;
    leadership->resigned_arg = arg;
    give_up(leadership, RESIGN_MS);
}
