/* jwt.h: checks a signed JSON Web Token. It reads no clock. */
#pragma once

#include "guard/jwt_keys.h"
#include "model/guards.h"

/* Gives the token's claims, which the caller owns. -ENOKEY if newer keys might make it good, and
 * else -EACCES. The error is for the token's bearer. */
int jwt_verify(struct slice token, const struct jwt_keys *keys, const struct auth_rules *rules,
               int64_t now_ms, json_t **ret, struct error *err);
