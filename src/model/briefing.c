#include "model/briefing.h"

#include <sodium.h>

#include "base/digest.h"
#include "base/mac.h"
#include "base/text.h"

#define TOKEN_START "role."

/* Those that talk to one another, or to functions, with the role token. */
enum { SHARE_ROLE_TOKEN = BY_CONTROLLER | BY_ROUTER | BY_EXECUTOR | BY_BUILDER };

/* From "router", "router-0" or "trigger-cron". Nobody, if it is no role's name. */
static struct identity identity_of_role(struct slice name)
{
    struct identity identity = {0};
    if (name.length >= sizeof identity.name)
        return identity;

    struct slice suffix = name, stem = slice_split(&suffix, '-');
    snprintf(identity.name, sizeof identity.name, "%.*s", SLICE_ARGS(stem));
    enum actor actor = actor_find(identity.name, BY_PLATFORM);
    if (actor == BY_TRIGGER)
        snprintf(identity.name, sizeof identity.name, "%.*s", SLICE_ARGS(name));
    if (actor != BY_TRIGGER || suffix.length)
        identity.actor = actor;
    return identity;
}

static struct identity claimed_by(struct slice token)
{
    if (!slice_starts_with(token, SLICE(TOKEN_START)))
        return (struct identity){0};
    struct slice rest = slice_skip(token, strlen(TOKEN_START));
    return identity_of_role(slice_split(&rest, '.'));
}

static char *make_pass(const char *role_token, const struct identity *identity)
{
    AUTO_FREE char *claim = xasprintf(TOKEN_START "%s", identity->name);
    return mac_append(role_token, claim, "");
}

static char *make_token(const char *role_token, const char *admin_token,
                        const struct identity *identity)
{
    AUTO_FREE char *pass = make_pass(role_token, identity);
    return mac_append(role_token, pass, admin_token);
}

static bool starts_with_secret(struct slice shown, const char *secret)
{
    return shown.length >= strlen(secret) && sodium_memcmp(shown.data, secret, strlen(secret)) == 0;
}

json_t *briefing_for_role(const json_t *briefing, const char *name)
{
    struct identity identity = identity_of_role(slice_of(name));
    const char *admin_token = json_text_at(briefing, "adminToken", "");
    AUTO_FREE char *token =
        make_token(json_text_at(briefing, "roleToken", ""), admin_token, &identity);

    json_t *own = json_copy((json_t *)briefing);
    json_object_set_new(own, "apiToken", json_string(token));
    if (identity.actor == BY_ROUTER)
        json_object_set_new(own, "adminDigest", json_string(digest_of(slice_of(admin_token)).text));
    if (identity.actor != BY_CONTROLLER)
        json_object_del(own, "adminToken");
    if (!(identity.actor & SHARE_ROLE_TOKEN))
        json_object_del(own, "roleToken");
    return own;
}

void briefing_lend(const json_t *briefing, struct role *role)
{
    role->api_token = json_text_at(briefing, "apiToken", NULL);
    role->role_token = json_text_at(briefing, "roleToken", NULL);
    role->admin_token = json_text_at(briefing, "adminToken", NULL);
    role->admin_digest = json_text_at(briefing, "adminDigest", NULL);
}

bool briefing_identify(const struct role *controller, struct slice token, struct identity *ret)
{
    struct identity claimed = claimed_by(token);
    if (!claimed.actor)
        return false;
    AUTO_FREE char *expected =
        make_token(controller->role_token, controller->admin_token, &claimed);
    if (token.length != strlen(expected) || !starts_with_secret(token, expected))
        return false;
    *ret = claimed;
    return true;
}

char *briefing_pass_in(const char *token)
{
    const char *end = claimed_by(slice_of(token)).actor ? strrchr(token, '.') : strchr(token, '\0');
    return xstrndup(token, (size_t)(end - token));
}

bool briefing_is_pass(const char *role_token, struct slice token)
{
    struct identity claimed = claimed_by(token);
    if (!(claimed.actor & (BY_CONTROLLER | BY_TRIGGER)))
        return false;
    AUTO_FREE char *expected = make_pass(role_token, &claimed);
    return starts_with_secret(token, expected);
}
