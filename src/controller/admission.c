#include "controller/admission.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "controller/cache.h"
#include "controller/layout.h"
#include "controller/lookup.h"
#include "controller/reply.h"
#include "model/briefing.h"
#include "model/roster.h"

#define RETRY_MS SECOND_MS
#define LONGEST_SLEEP_MS MINUTE_MS /* timers do not follow the wall clock when that is set */

/* Keys of the store that are kept in memory. */
struct copy {
    const char *prefix;
    struct cache cache;
    struct timer *retry;
};

struct admission {
    struct controller *controller;
    struct roster roster;
    json_t *tallies; /* by key; NULL until there is one */
    struct copy of_tokens, of_tallies;
    struct timer *review;
    int64_t next_expiry_ms; /* during a review, of the streams that stay */
};

static void on_changes(struct store_result *result, void *arg);

/* Streams */

static bool has_lapsed(const struct reply *reply, void *arg)
{
    struct admission *admission = arg;
    if (!(reply->identity.actor & BY_USERS))
        return false;
    struct identity identity = {0};
    struct error ignored;
    if (admission_identify(admission->controller, reply->request, false, &identity, &ignored) < 0)
        return true;
    if (identity.expires_ms)
        admission->next_expiry_ms = MIN(admission->next_expiry_ms, identity.expires_ms);
    return false;
}

static void review_at(struct admission *admission, int64_t expiry_ms)
{
    timer_start(admission->review, MIN(MAX(expiry_ms - clock_wall_ms(), 0), LONGEST_SLEEP_MS));
}

static void review_streams(void *arg)
{
    struct admission *admission = arg;
    admission->next_expiry_ms =
        roster_next_expiry(&admission->roster, clock_wall_ms()) ?: INT64_MAX;
    replies_end_lapsed(admission->controller, has_lapsed, admission);
    if (admission->next_expiry_ms < INT64_MAX)
        review_at(admission, admission->next_expiry_ms);
}

/* Following the store */

static void clear_tokens(void *arg)
{
    struct admission *admission = arg;
    roster_release(&admission->roster);
    timer_start(admission->review, 0);
}

static void take_token(const char *key, json_t *token, bool is_deleted, void *arg)
{
    (void)key;
    struct admission *admission = arg;
    if (is_deleted)
        roster_remove(&admission->roster, json_text_at(token, "metadata.namespace", ""),
                      json_text_at(token, "metadata.name", ""));
    else
        roster_put(&admission->roster, token);
    timer_start(admission->review, 0);
}

static void clear_tallies(void *arg)
{
    struct admission *admission = arg;
    json_object_clear(admission->tallies);
}

static void take_tally(const char *key, json_t *tally, bool is_deleted, void *arg)
{
    struct admission *admission = arg;
    if (!admission->tallies)
        admission->tallies = json_object();
    if (is_deleted)
        json_object_del(admission->tallies, key);
    else
        json_object_set(admission->tallies, key, tally);
    timer_start(admission->review, 0);
}

void admission_note_token(struct admission *admission, const char *key, json_t *token,
                          bool is_deleted, int64_t revision)
{
    cache_take_write(&admission->of_tokens.cache, key, token, is_deleted, revision);
}

void admission_note_tally(struct admission *admission, const char *key, json_t *tally,
                          int64_t revision)
{
    cache_take_write(&admission->of_tallies.cache, key, tally, false, revision);
}

static struct controller *controller_of(const struct copy *copy)
{
    const struct admission *admission = copy->cache.arg;
    return admission->controller;
}

static void go_on(struct copy *copy, int code)
{
    struct store_watch watch = {copy->prefix, copy->cache.revision, .wait = true};
    if (code == 0)
        store_watch(controller_of(copy)->store, &watch, on_changes, copy);
    else if (code != -ECANCELED)
        timer_start(copy->retry, RETRY_MS);
}

static void on_changes(struct store_result *result, void *arg)
{
    struct copy *copy = arg;
    if (result->code == 0)
        cache_take_changes(&copy->cache, &result->page);
    go_on(copy, result->code);
}

static void on_listed(struct store_result *result, void *arg)
{
    struct copy *copy = arg;
    if (result->code == 0)
        cache_take_list(&copy->cache, &result->page);
    go_on(copy, result->code);
}

static void start_over(void *arg)
{
    struct copy *copy = arg;
    struct store_range range = {copy->prefix, .prefix = true};
    cache_expect_list(&copy->cache);
    store_read(controller_of(copy)->store, &range, on_listed, copy);
}

static void follow(struct copy *copy, const struct store_page *first)
{
    copy->retry = timer_new(controller_of(copy)->role->loop, start_over, copy);
    cache_take_list(&copy->cache, first);
    go_on(copy, 0);
}

int admission_start(struct controller *controller, struct error *err)
{
    static const struct cache_events token_events = {clear_tokens, take_token};
    static const struct cache_events tally_events = {clear_tallies, take_tally};

    CLEANUP(store_page_release) struct store_page tokens = {0};
    CLEANUP(store_page_release) struct store_page tallies = {0};
    int r = lookup_now(controller, &(struct store_range){LAYOUT_TOKENS, true}, &tokens, err);
    if (r == 0)
        r = lookup_now(controller, &(struct store_range){LAYOUT_SPENT, true}, &tallies, err);
    if (r < 0)
        return r;

    struct admission *admission = xmalloc(sizeof *admission);
    *admission = (struct admission){
        .controller = controller,
        .of_tokens = {LAYOUT_TOKENS, {&token_events, admission}},
        .of_tallies = {LAYOUT_SPENT, {&tally_events, admission}},
        .review = timer_new(controller->role->loop, review_streams, admission),
    };
    controller->admission = admission;
    follow(&admission->of_tokens, &tokens);
    follow(&admission->of_tallies, &tallies);
    return 0;
}

/* Requests */

static const struct identity admin = {BY_ADMIN, DATA_ADMIN_TOKEN};

static int identify_user(const struct controller *controller, struct slice token,
                         struct identity *ret, struct error *err)
{
    const struct identity *known = roster_find(&controller->admission->roster, token);
    if (!known)
        return error_say(err, -EACCES, "this token has been revoked, or is not for this server");
    *ret = *known;
    if (identity_has_expired(known))
        return error_say(err, -EACCES, "the token \"%s\" expired at %s", known->name,
                         timestamp_of(known->expires_ms).text);
    return 0;
}

const struct identity *admission_maker_of(const struct controller *controller,
                                          const struct grant *grant, struct grant_keys *ret_keys)
{
    *ret_keys = (struct grant_keys){controller->role->admin_token, ""};
    if (!*grant->name)
        return &admin;
    return roster_named(&controller->admission->roster, grant->namespace, grant->name,
                        &ret_keys->maker_digest);
}

static int refuse_grant(const struct grant *grant, const char *why, struct error *err)
{
    return error_say(err, -EACCES, "this %s %s; run \"kaon console\" for a new one",
                     grant->kind == GRANT_TICKET ? "sign-in link" : "session", why);
}

int admission_refuse_spent(const struct grant *grant, struct error *err)
{
    return refuse_grant(grant, grant->kind == GRANT_TICKET ? "has been used" : "has ended", err);
}

static int identify_grantee(const struct controller *controller, const struct grant *grant,
                            struct slice token, struct identity *ret, struct error *err)
{
    struct admission *admission = controller->admission;
    struct grant_keys keys;
    const struct identity *maker = admission_maker_of(controller, grant, &keys);
    if (!maker || !grant_is_genuine(grant, token, keys))
        return refuse_grant(grant, "is of a revoked token, or not for this server", err);

    *ret = *maker;
    ret->expires_ms = grant_expiry_ms(grant, maker);
    if (identity_has_expired(ret))
        return refuse_grant(grant, "has expired", err);
    AUTO_FREE char *key = grant_tally_key(grant);
    if (grant_is_spent(grant, json_object_get(admission->tallies, key)))
        return admission_refuse_spent(grant, err);

    /* The roster does not know of this expiry, and the request may become a stream. */
    if (!timer_is_running(admission->review))
        review_at(admission, ret->expires_ms);
    return 0;
}

int admission_identify(const struct controller *controller, const struct http_request *request,
                       bool takes_ticket, struct identity *ret, struct error *err)
{
    const struct role *role = controller->role;
    struct slice token = http_request_token(request);
    if (http_request_has_token(request, role->admin_token)) {
        *ret = admin;
        return 0;
    }
    if (briefing_identify(role, token, ret))
        return 0;

    struct grant grant;
    bool is_users = slice_starts_with(token, SLICE(TOKEN_PREFIX));
    bool is_grant = grant_read(token, &grant) && (grant.kind == GRANT_SESSION || takes_ticket);
    if ((is_users || is_grant) && !controller->admission)
        return error_say(err, -EBUSY, "the controller cannot start yet: it has to read the tokens");
    if (is_users)
        return identify_user(controller, token, ret, err);
    if (is_grant)
        return identify_grantee(controller, &grant, token, ret, err);
    return error_say(err, -EACCES,
                     "send a valid token as \"Authorization: Bearer TOKEN\"; there is one "
                     "in " DATA_ADMIN_TOKEN " in %s",
                     role->in_cluster ? "the release's Secret" : "the server's data folder");
}
