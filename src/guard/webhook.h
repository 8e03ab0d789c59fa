/* webhook.h: checks the HMAC-SHA256 with which a sender has signed a request's body. The body is
 * hashed piece by piece, as it comes. It reads no clock. */
#pragma once

#include "http/server.h"
#include "model/guards.h"

struct webhook_secrets;
struct webhook_check;

/* No error quotes a value. The caller owns *ret. */
int webhook_secrets_parse(const json_t *values, enum hmac_format format,
                          struct webhook_secrets **ret, struct error *err);

/* Accepts NULL. */
void webhook_secrets_free(struct webhook_secrets *secrets);

/* -EACCES if the head is enough to refuse the request. The caller owns *ret, which borrows nothing.
 */
int webhook_check_begin(const struct auth_rules *rules, const struct webhook_secrets *secrets,
                        const struct http_request *request, int64_t now_ms,
                        struct webhook_check **ret, struct error *err);

void webhook_check_add(struct webhook_check *check, struct slice bytes);

/* Lends the name of the secret that has signed the body, or NULL. Call it once. */
const char *webhook_check_finish(struct webhook_check *check);

/* Accepts NULL. */
void webhook_check_free(struct webhook_check *check);
