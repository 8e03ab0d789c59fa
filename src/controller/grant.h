/* grant.h: short-lived stand-ins for a user's token, its maker. A ticket is good for one session,
 * and a session for whatever its maker may do.
 *
 *   KIND.NAMESPACE.NAME.ISSUED.NONCE.MAC
 *
 * None is stored, so every controller honours one from the moment it is made. The MAC covers
 * admin.token and the digest of the maker, and so fails once either is gone. What is stored is a
 * tally, for each maker, of the tickets that were used and the sessions that were ended. */
#pragma once

#include "base/clock.h"
#include "model/identity.h"

#define GRANT_TICKET_LIFE_MS (2 * MINUTE_MS)
#define GRANT_SESSION_LIFE_MS (12 * HOUR_MS)

enum { GRANT_NONCE_BYTES = 8, GRANT_MOST_SPENT = 256 };

enum grant_kind { GRANT_TICKET, GRANT_SESSION };

/* Owns nothing. */
struct grant {
    enum grant_kind kind;
    char namespace[NAME_LONGEST + 1]; /* the maker's; empty for all */
    char name[NAME_LONGEST + 1];      /* the maker's; empty for admin.token */
    int64_t issued_ms;                /* since 1970 */
    char nonce[2 * GRANT_NONCE_BYTES + 1];
};

/* What its MAC is made with. */
struct grant_keys {
    const char *admin_token;
    const char *maker_digest; /* empty for admin.token */
};

struct grant grant_new(enum grant_kind kind, const struct identity *maker, int64_t now_ms);

/* The caller frees it. */
char *grant_write(const struct grant *grant, struct grant_keys keys);

/* Whether text has the form of one. Nothing in it is proven until grant_is_genuine. */
bool grant_read(struct slice text, struct grant *ret);
bool grant_is_genuine(const struct grant *grant, struct slice text, struct grant_keys keys);

/* It outlasts neither its kind's life nor its maker. */
int64_t grant_expiry_ms(const struct grant *grant, const struct identity *maker);

/* The store's key for the tally of its maker. The caller frees it. */
char *grant_tally_key(const struct grant *grant);

/* A NULL tally is an empty one. */
bool grant_is_spent(const struct grant *grant, const json_t *tally);

/* A new tally that also has this grant. Past GRANT_MOST_SPENT it forgets the one that was issued
 * first, and counts as spent all that are as old. */
json_t *grant_spend(const struct grant *grant, const json_t *tally, int64_t now_ms);

/* Whether all that it speaks of has expired. */
bool grant_tally_is_stale(const json_t *tally, int64_t now_ms);
