#include "controller/sessions.h"

#include "base/clock.h"
#include "base/text.h"
#include "controller/admission.h"
#include "controller/grant.h"
#include "controller/layout.h"
#include "controller/reply.h"
#include "controller/transaction.h"

enum { MOST_SWEPT = 16 }; /* in one commit, whose size a store may limit */

struct spending {
    struct reply reply;
    struct grant grant;
    char *key;
    json_t *tally;
};

static void issue(const struct controller *controller, struct http_request *request,
                  enum grant_kind kind, const struct identity *maker)
{
    struct grant grant = grant_new(kind, maker, clock_wall_ms());
    struct grant_keys keys;
    const struct identity *present = admission_maker_of(controller, &grant, &keys);
    if (!present || present->actor != maker->actor) {
        http_refuse_token(request, "this token has been revoked");
        return;
    }

    AUTO_FREE char *text = grant_write(&grant, keys);
    AUTO_JSON json_t *body =
        json_pack("{ss ss}", kind == GRANT_TICKET ? "ticket" : "token", text, "expiresAt",
                  timestamp_of(grant_expiry_ms(&grant, present)).text);
    http_response_preset(request, SLICE("Cache-Control"), SLICE("no-store"));
    call_answer(request, 201, body, "created");
}

/* Spending */

static int plan_spending(struct transaction *transaction, struct error *err, void *arg)
{
    struct spending *spending = arg;
    const struct store_page *tallies;
    int r = transaction_list(transaction, LAYOUT_SPENT, &tallies);
    if (r < 0)
        return r;

    int64_t now_ms = clock_wall_ms();
    AUTO_JSON json_t *own = NULL;
    for (size_t i = 0, swept = 0; i < tallies->count; i++) {
        const struct store_entry *entry = &tallies->entries[i];
        AUTO_JSON json_t *tally = NULL;
        r = json_parse(entry->value, &tally, err);
        if (r < 0)
            return r;
        if (text_equal(entry->key, spending->key))
            own = json_incref(tally);
        else if (grant_tally_is_stale(tally, now_ms) && swept++ < MOST_SWEPT)
            transaction_delete(transaction, entry->key);
    }
    if (spending->grant.kind == GRANT_TICKET && grant_is_spent(&spending->grant, own))
        return admission_refuse_spent(&spending->grant, err);

    json_decref(spending->tally);
    spending->tally = grant_spend(&spending->grant, own, now_ms);
    AUTO_BUFFER struct buffer value = {0};
    json_append(&value, spending->tally);
    transaction_put(transaction, spending->key, buffer_slice(&value));
    return 0;
}

static void on_spent(struct store_result *result, void *arg)
{
    struct spending *spending = arg;
    struct controller *controller = spending->reply.controller;
    if (result->code == 0)
        admission_note_tally(controller->admission, spending->key, spending->tally,
                             result->page.revision);
    bool is_replay = result->code == -EACCES;
    if (!reply_resume(&spending->reply, is_replay ? 0 : result->code, &result->error))
        return;

    struct identity maker = spending->reply.identity;
    enum grant_kind kind = spending->grant.kind;
    struct http_request *request = reply_detach(&spending->reply);
    if (is_replay)
        http_refuse_token(request, result->error.message);
    else if (kind == GRANT_TICKET)
        issue(controller, request, GRANT_SESSION, &maker);
    else
        call_answer_empty(request);
}

static bool start_spending(struct reply *reply)
{
    static const struct transaction_events events = {plan_spending, on_spent};
    transaction_start(reply->controller->transactions, LAYOUT_SPENT, &events,
                      CONTAINER_OF(reply, struct spending, reply));
    return true;
}

static void release_spending(struct reply *reply)
{
    AUTO_FREE struct spending *spending = CONTAINER_OF(reply, struct spending, reply);
    free(spending->key);
    json_decref(spending->tally);
}

static void spend(const struct call *call, const struct grant *grant)
{
    static const struct reply_type type = {.fetch = start_spending, .release = release_spending};

    struct spending *spending = xmalloc(sizeof *spending);
    *spending = (struct spending){.grant = *grant, .key = grant_tally_key(grant)};
    reply_start(&spending->reply, &type, call);
}

/* Requests */

static bool is_made_with(const struct call *call, enum grant_kind kind, struct grant *ret)
{
    return grant_read(http_request_token(call->request), ret) && ret->kind == kind;
}

/* Or else a session could be renewed for ever, and signing out would leave its offspring. */
static void issue_unless_session(const struct call *call, enum grant_kind kind)
{
    struct grant grant;
    if (is_made_with(call, GRANT_SESSION, &grant))
        http_respond_problem(call->request, 403,
                             "a session cannot start another; use a token, or \"kaon console\"");
    else
        issue(call->controller, call->request, kind, &call->identity);
}

void sessions_issue_ticket(const struct call *call)
{
    issue_unless_session(call, GRANT_TICKET);
}

void sessions_begin(const struct call *call)
{
    struct grant ticket;
    if (is_made_with(call, GRANT_TICKET, &ticket))
        spend(call, &ticket);
    else
        issue_unless_session(call, GRANT_SESSION);
}

void sessions_end(const struct call *call)
{
    struct grant session;
    if (is_made_with(call, GRANT_SESSION, &session))
        spend(call, &session);
    else
        http_respond_problem(
            call->request, 404,
            "this request has a token, not a session; \"kaon token revoke\" ends one");
}
