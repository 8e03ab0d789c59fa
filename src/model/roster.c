#include "model/roster.h"

#include "base/digest.h"
#include "base/text.h"

struct holder {
    struct identity identity;
    struct digest digest;
};

static char *key_of(const char *namespace, const char *name)
{
    return xasprintf("%s/%s", *namespace ? namespace : TOKEN_EVERYWHERE, name);
}

void roster_put(struct roster *roster, const json_t *token)
{
    struct holder *holder = xmalloc(sizeof *holder);
    holder->identity = identity_of_token(token);
    text_copy(holder->digest.text, sizeof holder->digest.text,
              json_text_at(token, "spec.digest", ""));

    roster_remove(roster, holder->identity.namespace, holder->identity.name);
    AUTO_FREE char *key = key_of(holder->identity.namespace, holder->identity.name);
    map_put(&roster->by_name, slice_of(key), holder);
    map_put(&roster->by_digest, slice_of(holder->digest.text), holder);
}

void roster_remove(struct roster *roster, const char *namespace, const char *name)
{
    AUTO_FREE char *key = key_of(namespace, name);
    AUTO_FREE struct holder *holder = map_remove(&roster->by_name, slice_of(key));
    if (holder)
        map_remove(&roster->by_digest, slice_of(holder->digest.text));
}

/* A token has 256 random bits, so a fast hash will do, and the lookup's timing tells nothing. */
const struct identity *roster_find(const struct roster *roster, struct slice token)
{
    if (!slice_starts_with(token, SLICE(TOKEN_PREFIX)))
        return NULL;
    const struct holder *holder = map_get(&roster->by_digest, slice_of(digest_of(token).text));
    return holder ? &holder->identity : NULL;
}

const struct identity *roster_named(const struct roster *roster, const char *namespace,
                                    const char *name, const char **ret_digest)
{
    AUTO_FREE char *key = key_of(namespace, name);
    const struct holder *holder = map_get(&roster->by_name, slice_of(key));
    if (!holder)
        return NULL;
    *ret_digest = holder->digest.text;
    return &holder->identity;
}

int64_t roster_next_expiry(const struct roster *roster, int64_t now_ms)
{
    int64_t first_ms = 0;
    MAP_FOR_EACH(entry, &roster->by_name) {
        const struct holder *holder = entry->value;
        int64_t expires_ms = holder->identity.expires_ms;
        if (expires_ms > now_ms && (!first_ms || expires_ms < first_ms))
            first_ms = expires_ms;
    }
    return first_ms;
}

void roster_release(struct roster *roster)
{
    MAP_FOR_EACH(entry, &roster->by_name)
        free(entry->value);
    map_release(&roster->by_name);
    map_release(&roster->by_digest);
}
