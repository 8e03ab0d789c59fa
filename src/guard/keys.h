/* keys.h: a route's Secret, read as its kind of authentication needs it. */
#pragma once

#include "guard/api_keys.h"
#include "guard/jwt_keys.h"
#include "guard/passwords.h"
#include "guard/webhook.h"

/* One of them is set. */
struct guard_keys {
    struct api_keys *api_keys;
    struct passwords *passwords;
    struct jwt_keys *jwt;
    struct webhook_secrets *webhook;
    char *jwks_authority; /* with a jwksUrl: the PEM of its server's certificate authority */
};

/* values has the Secret's text by key. No error quotes one. *ret starts as all zeros. */
int guard_keys_parse(const struct auth_rules *rules, const json_t *values, struct guard_keys *ret,
                     struct error *err);

/* Leaves all zeros. */
void guard_keys_release(struct guard_keys *keys);
