#include "controller/leases.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "controller/layout.h"
#include "controller/reply.h"

struct claim {
    struct reply reply;
    char *name, *key;
    char *holder;   /* of one that is to be given up */
    char *value;    /* NULL while the lease is only read */
    int64_t ttl_ms; /* 0 gives it up */
};

/* Fences */

bool fence_read(const struct call *call, struct fence *ret)
{
    struct slice number = http_request_header(call->request, SLICE("kaon-fence"));
    *ret = (struct fence){0};
    if (!number.data || slice_equal(call->request->method, SLICE("GET")))
        return true;

    struct slice name = slice_split(&number, '/');
    AUTO_FREE char *lease = xstrndup(name.data, name.length);
    struct error err;
    if (name_check(lease, &err) < 0 || text_parse_number(number, &ret->number) < 0) {
        http_respond_problem(call->request, 400,
                             "Kaon-Fence must be a lease's name and number, such as executor/42");
        return false;
    }
    ret->lease = take_ptr(&lease);
    return true;
}

int fence_check(const struct fence *fence, struct transaction *transaction, struct error *err)
{
    if (!fence->lease)
        return 0;
    AUTO_FREE char *key = xasprintf(LAYOUT_LEASES "%s", fence->lease);
    const struct store_entry *entry;
    int r = transaction_get(transaction, key, &entry);
    if (r < 0 || (entry && entry->revision == fence->number))
        return r;
    return error_say(err, -ENOLCK, "the lease %s is no longer held with the fence %" PRId64,
                     fence->lease, fence->number);
}

/* Leases */

char *lease_encode(const char *holder, const char *address)
{
    AUTO_JSON json_t *value = json_pack("{ss ss*}", "holder", holder, "address", address);
    struct buffer text = {0};
    json_append(&text, value);
    return buffer_take(&text);
}

json_t *lease_describe(const struct store_entry *entry)
{
    AUTO_JSON json_t *value = NULL;
    struct error ignored;
    json_parse(entry->value, &value, &ignored);
    return json_pack("{ss ss* sI}", "holder", json_text_at(value, "holder", ""), "address",
                     json_text_at(value, "address", NULL), "fence", (json_int_t)entry->revision);
}

static void on_claimed(struct store_result *result, void *arg)
{
    struct claim *claim = arg;
    bool is_anothers = result->code == -EBUSY && result->page.count > 0;
    if (!reply_resume(&claim->reply, is_anothers ? 0 : result->code, &result->error))
        return;
    if (claim->ttl_ms == 0) {
        call_answer_empty(reply_detach(&claim->reply));
        return;
    }

    AUTO_JSON json_t *lease = lease_describe(result->page.entries);
    if (!is_anothers) {
        call_answer(reply_detach(&claim->reply), 200, lease, NULL);
        return;
    }
    AUTO_FREE char *detail =
        xasprintf("%s holds the lease %s", json_text_at(lease, "holder", ""), claim->name);
    struct http_request *request = reply_detach(&claim->reply);
    http_response_begin(request, 409);
    http_response_problem(request, detail, take_ptr(&lease));
}

static void on_read(struct store_result *result, void *arg)
{
    struct claim *claim = arg;
    if (result->code == 0 && result->page.count == 0 && !claim->holder)
        result->code = error_say(&result->error, -ENOENT, "nobody holds the lease %s", claim->name);
    if (!reply_resume(&claim->reply, result->code, &result->error))
        return;

    const struct store_entry *entry = result->page.entries;
    AUTO_JSON json_t *lease = result->page.count ? lease_describe(entry) : NULL;
    if (!claim->holder) {
        call_answer(reply_detach(&claim->reply), 200, lease, NULL);
    } else if (!lease || !text_equal(json_text_at(lease, "holder", ""), claim->holder)) {
        call_answer_empty(reply_detach(&claim->reply));
    } else {
        claim->value = xstrndup(entry->value.data, entry->value.length);
        reply_pump(&claim->reply);
    }
}

static bool ask_store(struct reply *reply)
{
    struct claim *claim = CONTAINER_OF(reply, struct claim, reply);
    struct store *store = reply->controller->store;
    if (claim->value)
        store_lease(store, &(struct store_lease){claim->key, slice_of(claim->value), claim->ttl_ms},
                    on_claimed, claim);
    else
        store_read(store, &(struct store_range){.key = claim->key}, on_read, claim);
    return true;
}

static void release(struct reply *reply)
{
    AUTO_FREE struct claim *claim = CONTAINER_OF(reply, struct claim, reply);
    free(claim->name);
    free(claim->key);
    free(claim->holder);
    free(claim->value);
}

/* Takes the strings in wanted. */
static void start(const struct call *call, struct claim wanted)
{
    static const struct reply_type type = {.fetch = ask_store, .release = release};

    struct claim *claim = xmalloc(sizeof *claim);
    *claim = wanted;
    claim->name = xstrdup(call->name);
    claim->key = xasprintf(LAYOUT_LEASES "%s", call->name);
    reply_start(&claim->reply, &type, call);
}

void leases_get(const struct call *call)
{
    start(call, (struct claim){0});
}

/* A role's lease has its name. False once it has answered that this is another's. */
static bool is_own(const struct call *call)
{
    if (call->identity.actor == BY_CONTROLLER || text_equal(call->identity.name, call->name))
        return true;
    http_respond_problem(call->request, 403, "the lease %s is not for the %s", call->name,
                         call->identity.name);
    return false;
}

void leases_take(const struct call *call)
{
    AUTO_JSON json_t *body = NULL;
    if (!is_own(call) || !call_json(call, &body))
        return;
    const char *holder = json_text_at(body, "holder", "");
    const json_t *address = json_at(body, "address");
    int64_t ttl_ms = json_int_at(body, "ttlMs", 0);

    if (!*holder)
        call_refuse(call->request, 422, "holder: must name whoever asks", "holder");
    else if (address && !json_is_string(address) && !json_is_null(address))
        call_refuse(call->request, 422, "address: must be text, such as 10.0.0.7:8092", "address");
    else if (ttl_ms < 1 || ttl_ms > HOUR_MS)
        call_refuse(call->request, 422, "ttlMs: must be a number from 1 to 3600000", "ttlMs");
    else
        start(call, (struct claim){.value = lease_encode(holder, json_string_value(address)),
                                   .ttl_ms = ttl_ms});
}

void leases_give_up(const struct call *call)
{
    if (!is_own(call))
        return;
    char *holder = http_request_parameter(call->request, "holder");
    if (holder)
        start(call, (struct claim){.holder = holder});
    else
        http_respond_problem(call->request, 400, "the parameter holder must say whose lease it is");
}
