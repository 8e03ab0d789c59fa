/* jwks.h: the keys that an identity provider publishes, fetched when requests need them and kept
 * for a while. Loop thread only. */
#pragma once

#include <uv.h>

#include "guard/jwt_keys.h"

struct jwks;

/* Copies url and authority, which is PEM or NULL. Calls on_fetched whenever a fetch has ended, well
 * or not; it must not free the jwks. */
struct jwks *jwks_new(uv_loop_t *loop, const char *url, const char *authority,
                      void (*on_fetched)(void *arg), void *arg);

/* Lends the keys until the loop goes on. -EAGAIN to ask again after on_fetched, and -ENOKEY if
 * there are none to be had now. */
int jwks_keys(struct jwks *jwks, const struct jwt_keys **ret);

/* For a token that no key fits. True if on_fetched is to come; false if it is too soon to ask. */
bool jwks_refresh(struct jwks *jwks);

/* Accepts NULL. */
void jwks_free(struct jwks *jwks);
