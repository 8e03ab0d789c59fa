#include "store/etcd_link.h"

#include "base/clock.h"
#include "base/list.h"
#include "base/log.h"
#include "base/timer.h"

enum {
    MOST_RUNNING = 14,       /* with a probe and a lease, as many as a client keeps connections */
    FIRST_ATTEMPT_MS = 2000, /* what was passed to a leader as it died is never answered */
    BYTES_PER_MS = 500,      /* a large request is allowed longer, or it could count as an outage */
    PAUSE_MS = 100,          /* after each round of the members */
    ELECTION_PATIENCE_MS = 10000,
    ABSENCE_PATIENCE_MS = 1000, /* one address may be a balancer, with others behind it */
};

struct member {
    const char *endpoint;
    struct client *client;
    char *trouble; /* why it last failed; NULL once it has served again */
    bool has_served;
};

struct etcd_link {
    uv_loop_t *loop;
    const struct etcd_url *url;
    struct member members[ETCD_MOST_ENDPOINTS];
    size_t current;
    struct list waiting, running;
    bool down;
};

struct request {
    struct etcd_link *link;
    struct list_node node;
    const char *path;
    struct buffer body;
    enum etcd_priority priority;

    struct member *member;
    struct client_call *call;
    struct timer *pause;
    int64_t sent; /* bytes, in any attempt */
    size_t attempts;
    int64_t began_ms, patience_ms, attempt_ms;

    struct etcd_reply reply;
    etcd_done_fn *done;
    void *arg;
};

/* etcd uses one status for unlike faults, and has changed some, but it keeps its words. */
static const struct refusal {
    const char *words;
    int code;
    const char *advice;
} refusals[] = {
    {"has been compacted", -ERANGE, ""},
    {"requested lease not found", -ENOENT, ""},
    {"space exceeded", -ENOSPC,
     "; nothing was changed: compact and defragment it, then run \"etcdctl alarm disarm\""},
    {"request is too large", -EFBIG, "; raise its --max-request-bytes"},
    {"message larger than max", -EFBIG, "; raise its --max-request-bytes"},
    {"too many operations", -EFBIG, "; its --max-txn-ops must be at least 128"},
    {"user name is empty", -EIO, "; Kaon does not log in as one of etcd's users"},
};

struct client *etcd_link_member(const struct etcd_link *link)
{
    return link->members[link->current].client;
}

void etcd_link_avoid(struct etcd_link *link, const struct client *member)
{
    if (member == etcd_link_member(link))
        link->current = (link->current + 1) % link->url->endpoint_count;
}

static void start_waiting(struct etcd_link *link);

static void end_request(struct request *request, int code)
{
    list_remove(&request->node);
    client_cancel(request->call);
    timer_free(request->pause);
    buffer_release(&request->body);
    request->reply.code = code;
    if (request->done)
        request->done(&request->reply, request->arg);
    free(request);
}

static void finish(struct request *request, int code)
{
    struct etcd_link *link = request->link;
    end_request(request, code);
    start_waiting(link);
}

static void give_up(struct request *request)
{
    struct etcd_link *link = request->link;
    AUTO_BUFFER struct buffer causes = {0};
    for (size_t i = 0; i < link->url->endpoint_count; i++)
        if (link->members[i].trouble)
            buffer_printf(&causes, "%s%s: %s", causes.length ? "; " : "", link->members[i].endpoint,
                          link->members[i].trouble);
    link->down = true;
    finish(request, error_say(&request->reply.error, -EHOSTDOWN, "etcd is unavailable: %s",
                              buffer_string(&causes)));
}

/* A stream has its error one level down. */
static const char *complaint_in(const json_t *json)
{
    return json_text_at(json, "message", json_text_at(json, "error.message", NULL));
}

static const char *advice_for(const struct etcd_url *url, const struct client_reply *reply)
{
    if (reply->status == 404)
        return " (is etcd's JSON gateway turned off?)";
    bool was_reached = reply->result == -ECONNRESET || reply->result == -EINVAL ||
                       (reply->result == -EIO && !strstr(reply->error.message, "resolve"));
    if (!was_reached)
        return "";
    if (!url->tls)
        return " (if it expects TLS, use etcds://)";
    return url->certificate ? " (do ca=, cert= and key= suit it?)"
                            : " (it may need ca=, or a client certificate in cert= and key=)";
}

static void note_failure(struct request *request, const struct client_reply *reply)
{
    const char *complaint = complaint_in(reply->json);
    struct member *member = request->member;
    free(member->trouble);
    const char *advice = member->has_served ? "" : advice_for(request->link->url, reply);
    member->trouble =
        complaint ? xstrdup(complaint) : xasprintf("%s%s", reply->error.message, advice);
    etcd_link_avoid(request->link, member->client);

    /* Whatever the last error was, libcurl may have tried on a connection that then broke. */
    request->reply.in_doubt |= request->sent > 0;
    /* A member that is there, or that has just gone, may be part of an election. */
    bool just_gone = request->sent > 0 && member->has_served;
    if (complaint || just_gone || reply->result == -ETIMEDOUT)
        request->patience_ms = ELECTION_PATIENCE_MS;
    if (reply->result == -ETIMEDOUT)
        request->attempt_ms += SECOND_MS;
}

static void note_answer(struct request *request)
{
    free(take_ptr(&request->member->trouble));
    request->member->has_served = true;
    if (request->link->down)
        log_info("etcd is available again");
    request->link->down = false;
}

static void try_another(struct request *request)
{
    bool round_is_over = request->attempts % request->link->url->endpoint_count == 0;
    if (round_is_over && clock_now_ms() - request->began_ms >= request->patience_ms)
        give_up(request);
    else
        timer_start(request->pause, round_is_over ? PAUSE_MS : 0);
}

static const struct refusal *find_refusal(const char *complaint)
{
    for (size_t i = 0; complaint && i < ARRAY_LEN(refusals); i++)
        if (strstr(complaint, refusals[i].words))
            return &refusals[i];
    return NULL;
}

/* The gateway gives 400 for gRPC's FailedPrecondition too, which is about the member and not the
 * request: it is a learner, say. */
static bool is_faulty_request(const struct client_reply *reply)
{
    enum { FAILED_PRECONDITION = 9 };
    return reply->status == 400 && json_int_at(reply->json, "code", 0) != FAILED_PRECONDITION;
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct request *request = arg;
    struct error *err = &request->reply.error;
    const char *complaint = complaint_in(reply->json);
    const struct refusal *refusal = find_refusal(complaint);
    request->call = NULL;

    if (reply->result == 0 &&
        (json_at(reply->json, "header") || json_at(reply->json, "result.header"))) {
        note_answer(request);
        request->reply.json = reply->json;
        finish(request, 0);
    } else if (refusal) {
        finish(request,
               error_say(err, refusal->code, "etcd refused: %s%s", complaint, refusal->advice));
    } else if (complaint && is_faulty_request(reply)) {
        finish(request, error_say(err, -EIO, "etcd refused: %s", complaint));
    } else if (reply->result == -EFBIG) {
        finish(request, error_say(err, -EFBIG, "etcd: %s", reply->error.message));
    } else {
        struct client_reply failure = *reply;
        if (reply->result == 0)
            error_say(&failure.error, 0, "its answer is not one of etcd's");
        note_failure(request, &failure);
        try_another(request);
    }
}

static void attempt(void *arg)
{
    struct request *request = arg;
    struct etcd_link *link = request->link;
    if (link->down && request->priority != ETCD_PROBE && !request->reply.in_doubt) {
        give_up(request);
        return;
    }
    struct client_request post = {
        .method = "POST",
        .path = request->path,
        .body = buffer_slice(&request->body),
        .sent = &request->sent,
        .content_type = "application/json",
        .timeout_ms = request->attempt_ms,
        .urgent = true,
    };
    request->attempts++;
    request->member = &link->members[link->current];
    request->call = client_send(request->member->client, &post, on_reply, request);
}

/* Time spent waiting for a turn says nothing of etcd's health, so patience starts here. */
static void start(struct request *request)
{
    list_append(&request->link->running, &request->node);
    request->began_ms = clock_now_ms();
    if (request->link->down)
        timer_start(request->pause, 0);
    else
        attempt(request);
}

static void start_waiting(struct etcd_link *link)
{
    while (link->waiting.first && (link->down || link->running.length < MOST_RUNNING))
        start(LIST_FIRST(&link->waiting, struct request, node));
}

void etcd_link_send(struct etcd_link *link, const char *path, json_t *body,
                    enum etcd_priority priority, etcd_done_fn *done, void *arg)
{
    struct request *request = xmalloc(sizeof *request);
    *request = (struct request){
        .link = link,
        .path = path,
        .priority = priority,
        .pause = timer_new(link->loop, attempt, request),
        .patience_ms = ABSENCE_PATIENCE_MS,
        .done = done,
        .arg = arg,
    };
    json_append(&request->body, body);
    json_decref(body);
    request->attempt_ms = FIRST_ATTEMPT_MS + (int64_t)request->body.length / BYTES_PER_MS;

    if (priority == ETCD_IN_TURN)
        list_append(&link->waiting, &request->node);
    else
        start(request);
    start_waiting(link);
}

struct etcd_link *etcd_link_new(uv_loop_t *loop, const struct etcd_url *url)
{
    struct etcd_link *link = xmalloc(sizeof *link);
    *link = (struct etcd_link){.loop = loop, .url = url};
    for (size_t i = 0; i < url->endpoint_count; i++) {
        AUTO_FREE char *address = xasprintf("http%s://%s", url->tls ? "s" : "", url->endpoints[i]);
        struct client *client = client_new(loop, address, NULL);
        client_go_direct(client); /* A proxy in the environment is there for builds. */
        client_set_tls(client, &(struct client_tls){url->ca, url->certificate, url->key});
        /* A member with no leader then refuses requests and ends watches, instead of hanging. */
        client_set_header(client, "Grpc-Metadata-Hasleader", "true");
        link->members[i] = (struct member){url->endpoints[i], client};
    }
    return link;
}

static void cancel_all(struct list *requests)
{
    LIST_FOR_EACH(request, requests, struct request, node) {
        request->reply.in_doubt |= request->sent > 0;
        end_request(request, error_say(&request->reply.error, -ECANCELED, "the store was closed"));
    }
}

void etcd_link_free(struct etcd_link *link)
{
    cancel_all(&link->running);
    cancel_all(&link->waiting);
    for (size_t i = 0; i < link->url->endpoint_count; i++) {
        client_free(link->members[i].client);
        free(link->members[i].trouble);
    }
    free(link);
}
