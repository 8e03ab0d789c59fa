#include "controller/tokens.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/random.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/admission.h"
#include "controller/layout.h"
#include "controller/reply.h"
#include "controller/transaction.h"

#define USUAL_LIFE_MS (90 * 24 * HOUR_MS)
#define LONGEST_LIFE_MS (3650 * 24 * HOUR_MS)
#define NEVER "never"

enum { SECRET_BYTES = 32, MOST_IN_A_NAMESPACE = 1000 };

/* A stored Token has the outline of an object, so that routers can follow it like one. */
struct errand {
    struct reply reply;
    char *prefix, *key;
    json_t *token;
    char *secret; /* of one that is being made */
};

static json_t *describe(const struct identity *identity)
{
    bool expires = identity->expires_ms != 0;
    return json_pack("{ss ss ss* ss*}", "name", identity->name, "role", actor_name(identity->actor),
                     "namespace", *identity->namespace ? identity->namespace : NULL, "expires",
                     expires ? timestamp_of(identity->expires_ms).text : NULL);
}

/* All but its digest. */
static json_t *present(const json_t *token)
{
    struct identity identity = identity_of_token(token);
    json_t *shown = describe(&identity);
    json_object_set(shown, "created", json_at(token, "metadata.creationTimestamp"));
    json_object_set(shown, "createdBy", json_at(token, "spec.createdBy"));
    json_object_set_new(shown, "expired", json_boolean(identity_has_expired(&identity)));
    return shown;
}

void tokens_describe_caller(const struct call *call)
{
    AUTO_JSON json_t *body = describe(&call->identity);
    call_answer(call->request, 200, body, NULL);
}

static void release(struct reply *reply)
{
    AUTO_FREE struct errand *errand = CONTAINER_OF(reply, struct errand, reply);
    free(errand->prefix);
    free(errand->key);
    json_decref(errand->token);
    free(errand->secret);
}

static struct errand *errand_new(const struct call *call, const char *name)
{
    struct errand *errand = xcalloc(1, sizeof *errand);
    errand->prefix = xasprintf(LAYOUT_TOKENS "%s/", call->namespace ?: TOKEN_EVERYWHERE);
    errand->key = xasprintf("%s%s", errand->prefix, name);
    return errand;
}

static void on_written(struct store_result *result, void *arg)
{
    struct errand *errand = arg;
    bool is_made = errand->secret != NULL;
    if (result->code == 0)
        admission_note_token(errand->reply.controller->admission, errand->key, errand->token,
                             !is_made, result->page.revision);
    if (!reply_resume(&errand->reply, result->code, &result->error))
        return;

    AUTO_JSON json_t *body = present(errand->token);
    if (is_made)
        json_object_set_new(body, "token", json_string(errand->secret));
    struct http_request *request = reply_detach(&errand->reply);
    http_response_preset(request, SLICE("Cache-Control"), SLICE("no-store"));
    call_answer(request, is_made ? 201 : 200, body, is_made ? "created" : "deleted");
}

/* Making */

static int check_life(const char *text, struct error *err)
{
    int64_t ms = 1;
    if (!text_equal(text, NEVER) && duration_parse(text, &ms, err) < 0)
        return -EINVAL;
    if (ms == 0 || ms > LONGEST_LIFE_MS)
        return error_say(err, -EINVAL, "must be more than 0 and at most 3650d, or " NEVER);
    return 0;
}

static const struct schema order_fields[] = {
    {"name", SCHEMA_TEXT, .required = true, .check_text = name_check},
    {"role", SCHEMA_TEXT, .required = true,
     .choices = (const char *[]){"view", "invoke", "deploy", "admin", NULL}},
    {"expiresIn", SCHEMA_TEXT, .check_text = check_life},
    {0},
};

/* Or else a token that is about to expire could renew itself for ever. */
static int choose_expiry(const struct identity *maker, const char *life, int64_t *ret_ms,
                         struct fault *fault)
{
    int64_t life_ms = USUAL_LIFE_MS;
    bool lasts = text_equal(life, NEVER);
    if (life && !lasts)
        duration_parse(life, &life_ms, &fault->error);

    int64_t wanted_ms = lasts ? 0 : clock_wall_ms() + life_ms;
    bool outlives = maker->expires_ms && (lasts || wanted_ms > maker->expires_ms);
    if (outlives && life)
        return fault_say(fault, "expiresIn", "cannot outlast the token that makes it, until %s",
                         timestamp_of(maker->expires_ms).text);
    *ret_ms = outlives ? maker->expires_ms : wanted_ms;
    return 0;
}

static json_t *new_token(const struct call *call, const json_t *order, const char *secret,
                         int64_t expires_ms)
{
    AUTO_FREE char *uid = random_hex(16);
    json_t *metadata = json_pack("{sO ss ss ss}", "name", json_at(order, "name"), "namespace",
                                 call->namespace ?: TOKEN_EVERYWHERE, "uid", uid,
                                 "creationTimestamp", timestamp_of(clock_wall_ms()).text);
    json_t *spec = json_pack("{sO ss sI ss}", "role", json_at(order, "role"), "digest",
                             digest_of(slice_of(secret)).text, "expiresMs", (json_int_t)expires_ms,
                             "createdBy", call->identity.name);
    return json_pack("{ss so so}", "kind", TOKEN_KIND, "metadata", metadata, "spec", spec);
}

static int plan_create(struct transaction *transaction, struct error *err, void *arg)
{
    const struct errand *errand = arg;
    const struct store_page *siblings;
    int r = transaction_list(transaction, errand->prefix, &siblings);
    if (r < 0)
        return r;
    for (size_t i = 0; i < siblings->count; i++)
        if (text_equal(siblings->entries[i].key, errand->key))
            return error_say(err, -EEXIST, "there is already a token \"%s\"; revoke it first",
                             errand->key + strlen(errand->prefix));
    if (siblings->count >= MOST_IN_A_NAMESPACE)
        return error_say(err, -EEXIST, "a namespace may have %d tokens; revoke some first",
                         MOST_IN_A_NAMESPACE);

    AUTO_BUFFER struct buffer value = {0};
    layout_encode(&value, errand->token, NULL);
    transaction_put(transaction, errand->key, buffer_slice(&value));
    return 0;
}

static bool start_creating(struct reply *reply)
{
    static const struct transaction_events events = {plan_create, on_written};
    struct errand *errand = CONTAINER_OF(reply, struct errand, reply);
    transaction_start(reply->controller->transactions, errand->prefix, &events, errand);
    return true;
}

void tokens_create(const struct call *call)
{
    static const struct schema schema = {.type = SCHEMA_RECORD, .fields = order_fields};
    static const struct reply_type type = {.fetch = start_creating, .release = release};

    AUTO_JSON json_t *body = NULL;
    if (!call_json(call, &body))
        return;
    AUTO_JSON json_t *order = NULL;
    struct fault fault = {0};
    int64_t expires_ms = 0;
    if (schema_check(&schema, body, &order, &fault) < 0 ||
        choose_expiry(&call->identity, json_text_at(order, "expiresIn", NULL), &expires_ms,
                      &fault) < 0) {
        call_refuse(call->request, 422, fault.error.message, fault.field);
        return;
    }

    const char *name = json_text_at(order, "name", "");
    AUTO_FREE char *role = xasprintf("role=%s", json_text_at(order, "role", ""));
    http_request_remark(call->request, "name", slice_of(name));
    http_request_remark(call->request, "fields", slice_of(role));

    struct errand *errand = errand_new(call, name);
    AUTO_FREE char *digits = random_hex(SECRET_BYTES);
    errand->secret = xasprintf(TOKEN_PREFIX "%s", digits);
    errand->token = new_token(call, order, errand->secret, expires_ms);
    reply_start(&errand->reply, &type, call);
}

/* Revoking */

static int plan_revoke(struct transaction *transaction, struct error *err, void *arg)
{
    struct errand *errand = arg;
    const struct store_entry *entry;
    int r = transaction_get(transaction, errand->key, &entry);
    if (r < 0)
        return r;
    if (!entry) {
        struct slice name = slice_of(errand->key + strlen(LAYOUT_TOKENS));
        struct slice namespace = slice_split(&name, '/');
        if (slice_equal(namespace, SLICE(TOKEN_EVERYWHERE)))
            return error_say(err, -ENOENT, "there is no token \"%s\" for all namespaces",
                             name.data);
        return error_say(err, -ENOENT, "there is no token \"%s\" in namespace %.*s", name.data,
                         SLICE_ARGS(namespace));
    }
    transaction_delete(transaction, errand->key);
    json_decref(take_ptr(&errand->token));
    return layout_decode(entry->value, entry->revision, &errand->token, err);
}

static bool start_revoking(struct reply *reply)
{
    static const struct transaction_events events = {plan_revoke, on_written};
    struct errand *errand = CONTAINER_OF(reply, struct errand, reply);
    transaction_start(reply->controller->transactions, errand->prefix, &events, errand);
    return true;
}

void tokens_revoke(const struct call *call)
{
    static const struct reply_type type = {.fetch = start_revoking, .release = release};
    reply_start(&errand_new(call, call->name)->reply, &type, call);
}

/* Listing */

static void on_listed(struct store_result *result, void *arg)
{
    struct errand *errand = arg;
    if (!reply_resume(&errand->reply, result->code, &result->error))
        return;

    json_t *items = json_array();
    for (size_t i = 0; i < result->page.count; i++) {
        AUTO_JSON json_t *token = NULL;
        if (layout_decode(result->page.entries[i].value, 0, &token, &result->error) == 0)
            json_array_append_new(items, present(token));
    }
    AUTO_JSON json_t *body = json_pack("{so}", "items", items);
    call_answer(reply_detach(&errand->reply), 200, body, NULL);
}

static bool start_listing(struct reply *reply)
{
    struct errand *errand = CONTAINER_OF(reply, struct errand, reply);
    struct store_range range = {errand->prefix, .prefix = true};
    store_read(reply->controller->store, &range, on_listed, errand);
    return true;
}

void tokens_list(const struct call *call)
{
    static const struct reply_type type = {.fetch = start_listing, .release = release};

    const char *namespace = call->namespace ?: call->identity.namespace;
    struct errand *errand = xcalloc(1, sizeof *errand);
    errand->prefix = xasprintf(LAYOUT_TOKENS "%s%s", namespace, *namespace ? "/" : "");
    reply_start(&errand->reply, &type, call);
}
