/* proof.h: finds out from a request's head who has sent it, by its route's kind of authentication.
 * Loop thread only. */
#pragma once

#include "router/guard.h"

enum proof_verdict {
    PROOF_GOOD,
    PROOF_BAD,
    PROOF_UNAVAILABLE,
    PROOF_PENDING, /* wait in the list that it names, and ask again when woken */
    PROOF_IN_BODY, /* signature is to take in the body, and has the last word */
};

/* Starts as all zeros. */
struct proof {
    char *user;            /* or NULL */
    struct buffer headers; /* lines that tell the function of it */
    char *spent_header;    /* which held a password, and is not for the function; or NULL */
    struct webhook_check *signature;
    struct list *line;
    uint64_t hashed_edition; /* of the keys that its password has been hashed for */
};

/* err says why, for the caller, unless the verdict is good or is still to come. */
enum proof_verdict proof_examine(struct proof *proof, struct guard *guard,
                                 const struct http_request *request, struct error *err);

/* After PROOF_IN_BODY, once the body has ended. */
enum proof_verdict proof_conclude(struct proof *proof, struct error *err);

/* Adds WWW-Authenticate to a response that has been begun. */
void proof_challenge(const struct guard *guard, struct http_request *request);

void proof_release(struct proof *proof);
