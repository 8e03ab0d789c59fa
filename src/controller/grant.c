#include "controller/grant.h"

#include <inttypes.h>
#include <sodium.h>

#include "base/mac.h"
#include "base/random.h"
#include "base/text.h"
#include "controller/layout.h"
#include "model/role.h"

static const struct {
    const char *name;
    int64_t life_ms;
} grant_kinds[] = {
    [GRANT_TICKET] = {"ticket", GRANT_TICKET_LIFE_MS},
    [GRANT_SESSION] = {"session", GRANT_SESSION_LIFE_MS},
};

struct grant grant_new(enum grant_kind kind, const struct identity *maker, int64_t now_ms)
{
    struct grant grant = {.kind = kind, .issued_ms = now_ms};
    AUTO_FREE char *nonce = random_hex(GRANT_NONCE_BYTES);
    text_copy(grant.nonce, sizeof grant.nonce, nonce);
    text_copy(grant.namespace, sizeof grant.namespace, maker->namespace);
    if (!text_equal(maker->name, DATA_ADMIN_TOKEN))
        text_copy(grant.name, sizeof grant.name, maker->name);
    return grant;
}

char *grant_write(const struct grant *grant, struct grant_keys keys)
{
    AUTO_FREE char *claim =
        xasprintf("%s.%s.%s.%" PRId64 ".%s", grant_kinds[grant->kind].name, grant->namespace,
                  grant->name, grant->issued_ms, grant->nonce);
    /* As the key, a long admin.token would give way to its digest, which routers have. */
    return mac_append(keys.maker_digest, claim, keys.admin_token);
}

static bool read_kind(struct slice *rest, enum grant_kind *ret)
{
    struct slice word = slice_split(rest, '.');
    for (size_t i = 0; i < ARRAY_LEN(grant_kinds); i++) {
        if (slice_equal(word, slice_of(grant_kinds[i].name))) {
            *ret = i;
            return true;
        }
    }
    return false;
}

static bool read_word(struct slice *rest, char *target, size_t size)
{
    struct slice word = slice_split(rest, '.');
    snprintf(target, size, "%.*s", SLICE_ARGS(word));
    return word.length < size;
}

bool grant_read(struct slice text, struct grant *ret)
{
    struct grant grant = {0};
    bool is_whole = read_kind(&text, &grant.kind) &&
                    read_word(&text, grant.namespace, sizeof grant.namespace) &&
                    read_word(&text, grant.name, sizeof grant.name) &&
                    text_parse_number(slice_split(&text, '.'), &grant.issued_ms) == 0 &&
                    read_word(&text, grant.nonce, sizeof grant.nonce);
    if (is_whole)
        *ret = grant;
    return is_whole;
}

bool grant_is_genuine(const struct grant *grant, struct slice text, struct grant_keys keys)
{
    AUTO_FREE char *expected = grant_write(grant, keys);
    return text.length == strlen(expected) && sodium_memcmp(text.data, expected, text.length) == 0;
}

int64_t grant_expiry_ms(const struct grant *grant, const struct identity *maker)
{
    int64_t own_ms = grant->issued_ms + grant_kinds[grant->kind].life_ms;
    return maker->expires_ms ? MIN(own_ms, maker->expires_ms) : own_ms;
}

/* A tally is {"nonces": {NONCE: ISSUED}, "through": the last ISSUED that it had no room for}. */

char *grant_tally_key(const struct grant *grant)
{
    return xasprintf(LAYOUT_SPENT "%s/%s", *grant->namespace ? grant->namespace : TOKEN_EVERYWHERE,
                     *grant->name ? grant->name : DATA_ADMIN_TOKEN);
}

bool grant_is_spent(const struct grant *grant, const json_t *tally)
{
    return grant->issued_ms <= json_int_at(tally, "through", 0) ||
           json_object_get(json_at(tally, "nonces"), grant->nonce);
}

static json_t *unexpired_nonces(const json_t *tally, int64_t now_ms)
{
    json_t *kept = json_object();
    const char *nonce;
    json_t *issued;
    json_object_foreach(json_at(tally, "nonces"), nonce, issued)
        if (json_integer_value(issued) + GRANT_SESSION_LIFE_MS > now_ms)
            json_object_set(kept, nonce, issued);
    return kept;
}

/* Returns when it was issued. */
static int64_t forget_oldest(json_t *nonces)
{
    const char *nonce, *oldest = NULL;
    int64_t oldest_ms = INT64_MAX;
    json_t *issued;
    json_object_foreach(nonces, nonce, issued) {
        if (json_integer_value(issued) < oldest_ms) {
            oldest = nonce;
            oldest_ms = json_integer_value(issued);
        }
    }
    json_object_del(nonces, oldest);
    return oldest_ms;
}

json_t *grant_spend(const struct grant *grant, const json_t *tally, int64_t now_ms)
{
    json_t *nonces = unexpired_nonces(tally, now_ms);
    json_object_set_new(nonces, grant->nonce, json_integer(grant->issued_ms));
    int64_t through_ms = json_int_at(tally, "through", 0);
    if (json_object_size(nonces) > GRANT_MOST_SPENT) {
        int64_t forgotten_ms = forget_oldest(nonces);
        through_ms = MAX(through_ms, forgotten_ms);
    }
    return json_pack("{so sI}", "nonces", nonces, "through", (json_int_t)through_ms);
}

bool grant_tally_is_stale(const json_t *tally, int64_t now_ms)
{
    AUTO_JSON json_t *nonces = unexpired_nonces(tally, now_ms);
    return json_object_size(nonces) == 0;
}
