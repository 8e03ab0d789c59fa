#include "model/identity.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/role.h"

/* In the order of their bits. */
static const char *const actor_names[] = {
    "view",   "invoke",   "deploy",  "admin",   "controller",
    "router", "executor", "builder", "ingress", "trigger",
};

const char *actor_name(enum actor actor)
{
    return actor ? actor_names[__builtin_ctz(actor)] : "";
}

enum actor actor_find(const char *name, unsigned among)
{
    for (size_t i = 0; i < ARRAY_LEN(actor_names); i++)
        if (text_equal(actor_names[i], name))
            return among & (1U << i);
    return 0;
}

struct identity identity_of_token(const json_t *token)
{
    struct identity identity = {actor_find(json_text_at(token, "spec.role", ""), BY_USERS)};
    text_copy(identity.name, sizeof identity.name, json_text_at(token, "metadata.name", ""));
    const char *namespace = json_text_at(token, "metadata.namespace", "");
    if (!text_equal(namespace, TOKEN_EVERYWHERE))
        text_copy(identity.namespace, sizeof identity.namespace, namespace);
    identity.expires_ms = json_int_at(token, "spec.expiresMs", 0);
    return identity;
}

bool identity_has_expired(const struct identity *identity)
{
    return identity->expires_ms && identity->expires_ms <= clock_wall_ms();
}

bool identity_reaches(const struct identity *identity, const char *namespace)
{
    return !*identity->namespace || text_equal(identity->namespace, namespace);
}

const char *identity_trigger_type(const struct identity *identity)
{
    return identity->actor == BY_TRIGGER ? identity->name + strlen(ROLE_TRIGGER) : NULL;
}
