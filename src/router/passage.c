#include "router/passage.h"

#include "base/units.h"
#include "guard/cors.h"
#include "http/onward.h"
#include "router/proof.h"
#include "router/refusals.h"
#include "router/toll.h"

enum { LONGEST_WAIT_MS = 10000 };

struct passage {
    struct router *router;
    struct guard *guard;
    struct http_request *request;
    passage_end_fn *admit;
    struct slice address;
    struct origin origin;
    char *params, *outline; /* for origin */

    struct proof proof;
    struct waiter waiter; /* has a timer once it has had to wait or gather */
    int64_t give_up_ms;
    struct buffer body;
};

static void passage_free(void *arg)
{
    struct passage *passage = arg;
    list_remove(&passage->waiter.node);
    timer_free(passage->waiter.timer);
    buffer_release(&passage->body);
    proof_release(&passage->proof);
    guard_release(passage->guard);
    free(passage->params);
    free(passage->outline);
    free(passage);
}

/* Ending */

static void refuse(struct passage *passage, enum problem_kind kind, const char *detail)
{
    problem_begin(passage->request, kind);
    if (kind == PROBLEM_UNAUTHORIZED) {
        toll_on_failure(passage->guard, passage->address);
        proof_challenge(passage->guard, passage->request);
    }
    http_response_problem(passage->request, detail, NULL);
    refusals_count_for(passage->router, slice_of(passage->guard->key), problem_status(kind));
    passage_free(passage);
}

static void let_in(struct passage *passage)
{
    static const struct http_request_events none;

    struct http_request *request = passage->request;
    const struct proof *proof = &passage->proof;
    struct trigger *trigger =
        map_get(&passage->router->catalog.triggers, slice_of(passage->guard->key));
    if (!trigger) {
        refuse(passage, PROBLEM_NOT_FOUND, "the route has been deleted");
        return;
    }
    passage->origin.route = trigger->route; /* The one that matched may have been replaced. */
    passage->origin.identity = buffer_slice(&proof->headers);
    passage->origin.spent_header = proof->spent_header;
    passage->origin.body = proof->signature ? &passage->body : NULL;
    if (proof->user)
        http_request_remark(request, "user", slice_of(proof->user));

    http_request_listen(request, &none, NULL);
    if (toll_on_admission(passage->guard, request, passage->address, proof->user)) {
        http_request_resume(request);
        passage->admit(passage->router, request, trigger, &passage->origin);
    } else {
        refusals_count(&trigger->refusals, 429);
    }
    passage_free(passage);
}

/* Gathering */

static void on_body(struct slice bytes, void *arg)
{
    struct passage *passage = arg;
    webhook_check_add(passage->proof.signature, bytes);
    buffer_append(&passage->body, bytes);
}

static void on_body_end(void *arg)
{
    struct passage *passage = arg;
    struct error err;
    if (proof_conclude(&passage->proof, &err) == PROOF_GOOD)
        let_in(passage);
    else
        refuse(passage, PROBLEM_UNAUTHORIZED, err.message);
}

/* Waiting */

static void examine(struct passage *passage);

static void on_timer(void *arg)
{
    struct passage *passage = arg;
    if (passage->proof.signature) {
        int64_t limit_ms = passage->router->role->settings.client_timeout_ms;
        AUTO_FREE char *detail =
            xasprintf("the request's body took more than %s", duration_format(limit_ms).text);
        refuse(passage, PROBLEM_SLOW_CLIENT, detail);
    } else if (!passage->waiter.is_woken || clock_now_ms() >= passage->give_up_ms) {
        refuse(passage, PROBLEM_UNAVAILABLE, "the request could not be authenticated in time");
    } else if (toll_on_attempt(passage->guard, passage->request, passage->address)) {
        examine(passage);
    } else {
        refusals_count_for(passage->router, slice_of(passage->guard->key), 429);
        passage_free(passage);
    }
}

/* line is NULL if only the client is waited for. */
static void stand_in(struct passage *passage, struct list *line, int64_t patience_ms,
                     const struct http_request_events *events)
{
    struct waiter *waiter = &passage->waiter;
    if (!waiter->timer)
        waiter->timer = timer_new(passage->router->role->loop, on_timer, passage);
    if (!line)
        list_remove(&waiter->node);
    else if (waiter->node.owner != line)
        list_append(line, &waiter->node);
    waiter->is_woken = false;
    timer_start(waiter->timer, patience_ms);
    http_request_listen(passage->request, events, passage);
}

static void examine(struct passage *passage)
{
    static const struct http_request_events waiting = {.on_abort = passage_free};
    static const struct http_request_events gathering = {on_body, on_body_end,
                                                         .on_abort = passage_free};
    struct error err;
    switch (proof_examine(&passage->proof, passage->guard, passage->request, &err)) {
    case PROOF_GOOD:
        let_in(passage);
        break;
    case PROOF_BAD:
        refuse(passage, PROBLEM_UNAUTHORIZED, err.message);
        break;
    case PROOF_UNAVAILABLE:
        refuse(passage, PROBLEM_UNAVAILABLE, err.message);
        break;
    case PROOF_PENDING:
        stand_in(passage, passage->proof.line, MAX(passage->give_up_ms - clock_now_ms(), 0),
                 &waiting);
        http_request_pause(passage->request);
        break;
    case PROOF_IN_BODY:
        stand_in(passage, NULL, passage->router->role->settings.client_timeout_ms, &gathering);
        http_request_count_body(passage->request);
        http_request_resume(passage->request);
        break;
    }
}

/* Beginning */

bool passage_answer_preflight(struct router *router, struct http_request *request)
{
    struct slice method = cors_preflight_method(request);
    struct route_match match;
    if (!method.length || route_table_match(router->catalog.routes, request->host, method,
                                            request->path, &match) != ROUTE_FOUND)
        return false;
    const struct guard *guard = ((const struct trigger *)match.value)->guard;
    if (!guard || !guard->rules.cors.origins)
        return false;
    cors_answer_preflight(&guard->rules.cors, request);
    return true;
}

void passage_greet(const struct trigger *trigger, struct http_request *request)
{
    if (trigger->guard && trigger->guard->rules.cors.origins)
        cors_preset(&trigger->guard->rules.cors, request);
}

/* Browsers let any page open a WebSocket, with its visitor's cookies, and leave the check to us. */
static bool is_foreign_socket(const struct cors_rules *cors, const struct http_request *request,
                              const struct sender *sender)
{
    if (!cors->origins || !http_asks_for_websocket(request))
        return false;
    struct slice origin = http_request_header(request, SLICE("origin"));
    AUTO_FREE char *own =
        xasprintf("http%s://%.*s", sender->secure ? "s" : "", SLICE_ARGS(sender->host));
    return origin.data && !slice_equal_nocase(origin, slice_of(own)) &&
           !cors_allows_origin(cors, origin);
}

void passage_start(struct router *router, struct http_request *request, struct guard *guard,
                   const struct origin *origin, passage_end_fn *admit)
{
    const struct guards *rules = &guard->rules;
    struct sender sender = sender_of(origin->proxies, request);
    http_request_remark(request, "trigger", origin->trigger);
    if (is_foreign_socket(&rules->cors, request, &sender)) {
        http_respond_problem(request, 403, "the route's CORS rules do not allow this origin");
        refusals_count_for(router, slice_of(guard->key), 403);
        return;
    }
    int64_t max_body = MIN(rules->max_body ?: INT64_MAX, router->role->settings.max_body);
    if (origin->structured)
        max_body = MIN(max_body, CALL_MAX_STRUCTURED_BODY);
    bool is_within_rate = toll_on_arrival(guard, request, sender.address);
    if (!is_within_rate || !http_request_limit_body(request, max_body)) {
        refusals_count_for(router, slice_of(guard->key), is_within_rate ? 413 : 429);
        return;
    }

    struct passage *passage = xmalloc(sizeof *passage);
    *passage = (struct passage){
        .router = router,
        .guard = guard_hold(guard),
        .request = request,
        .admit = admit,
        .address = sender.address,
        .origin = *origin,
        .params = xasprintf("%.*s", SLICE_ARGS(origin->params)),
        .outline = origin->outline ? xstrdup(origin->outline) : NULL,
        .give_up_ms = clock_now_ms() + LONGEST_WAIT_MS,
    };
    passage->origin.trigger = slice_of(guard->name);
    passage->origin.params = slice_of(passage->params);
    passage->origin.outline = passage->outline;
    passage->origin.max_body = max_body;
    passage->origin.has_cors = rules->cors.origins != NULL;
    examine(passage);
}
