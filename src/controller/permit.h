/* permit.h: whether an identity may make a request, as far as its path tells. Each check returns 0,
 * or -EPERM with the reason in err. What depends on a body is in privilege.h. */
#pragma once

#include "controller/call.h"

/* An endpoint's access is one of the first group, then any of the platform's actors and the rest.
 */
enum access {
    ACCESS_OPEN = 1 << 16, /* it needs no token */
    ACCESS_ANY = BY_USERS,
    ACCESS_VIEW = BY_VIEW | BY_DEPLOY | BY_ADMIN,
    ACCESS_INVOKE = BY_CALLERS,
    ACCESS_DEPLOY = BY_DEPLOY | BY_ADMIN,
    ACCESS_ADMIN = BY_ADMIN,
    ACCESS_ROLE = 0, /* no user */

    /* The path names no namespace, yet a token of one may ask: the handler keeps to that one. */
    NARROWED = 1 << 17,
    /* It reads or writes whole objects, so their kind has a say. */
    BY_KIND = 1 << 18,
    /* It is traffic or progress rather than a change, and is left out of the audit log. */
    ROUTINE = 1 << 19,
    /* It is audited although it only reads. */
    SENSITIVE = 1 << 20,
    /* A ticket may stand for a token: see grant.h. */
    TAKES_TICKET = 1 << 21,
};

int permit_call(const struct call *call, unsigned access, struct error *err);

/* Whether the identity may see any objects of the kind. */
int permit_kind(const struct identity *identity, const struct kind *kind, struct error *err);

/* Whether those of the kind in the default namespace are there for every namespace to use. */
bool permit_is_common(const struct kind *kind);
