/* admission.h: finds out whose a request is. It keeps users' tokens and the tallies of grant.h in
 * memory, following the store, and ends the streams of whoever is admitted no more. */
#pragma once

#include "controller/grant.h"
#include "controller/state.h"
#include "http/server.h"
#include "model/identity.h"

/* Makes controller->admission. For the controller's start: runs the loop until it has the tokens.
 */
int admission_start(struct controller *controller, struct error *err);

/* Returns 0; or -EACCES, or -EBUSY while the tokens are not known, with err filled. A token that
 * has only expired is still named in *ret. A grant has the identity of its maker, but for the
 * expiry. */
int admission_identify(const struct controller *controller, const struct http_request *request,
                       bool takes_ticket, struct identity *ret, struct error *err);

/* Lends the token that a grant names, and its keys; or returns NULL if there is none. */
const struct identity *admission_maker_of(const struct controller *controller,
                                          const struct grant *grant, struct grant_keys *ret_keys);

/* Returns -EACCES. */
int admission_refuse_spent(const struct grant *grant, struct error *err);

/* These take in what a commit has just written or deleted, unless the store has told of it. */
void admission_note_token(struct admission *admission, const char *key, json_t *token,
                          bool is_deleted, int64_t revision);
void admission_note_tally(struct admission *admission, const char *key, json_t *tally,
                          int64_t revision);
