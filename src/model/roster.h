/* roster.h: the tokens that users have been given, each known only by its digest. All zeros is an
 * empty one. */
#pragma once

#include "base/map.h"
#include "model/identity.h"

struct roster {
    struct map by_digest, by_name;
};

/* Copies what it needs of a stored Token, in place of any that has its name. */
void roster_put(struct roster *roster, const json_t *token);

/* namespace is as in a stored Token. */
void roster_remove(struct roster *roster, const char *namespace, const char *name);

/* Lends whose this text is, though it may have expired; or NULL. */
const struct identity *roster_find(const struct roster *roster, struct slice token);

/* Lends the token of that name, and its digest; or returns NULL. namespace is empty for all. */
const struct identity *roster_named(const struct roster *roster, const char *namespace,
                                    const char *name, const char **ret_digest);

/* The first expiry after now_ms, or 0 if there is none. */
int64_t roster_next_expiry(const struct roster *roster, int64_t now_ms);

/* Leaves an empty roster. */
void roster_release(struct roster *roster);
