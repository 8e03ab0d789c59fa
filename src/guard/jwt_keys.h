/* jwt_keys.h: the keys that may have signed a JSON Web Token. */
#pragma once

#include <openssl/types.h>

#include "base/json.h"

enum { JWT_MOST_KEYS = 64 };

/* A key is of one family, and checks only that family's algorithms. So nobody can sign with a
 * public key as if it were a shared secret. */
enum jwt_family { JWT_SHARED, JWT_RSA, JWT_P256, JWT_P384, JWT_P521, JWT_EDWARDS };

struct jwt_key {
    enum jwt_family family;
    EVP_PKEY *public; /* NULL if it is shared: */
    struct buffer shared;
    char *id, *algorithm; /* each NULL unless a JWK names it */
};

struct jwt_keys {
    size_t count;
    struct jwt_key *items;
};

/* From a Secret's values: PEM, JWKs, sets of them, and shared secrets. No error quotes a value. The
 * caller owns *ret. */
int jwt_keys_from_secret(const json_t *values, struct jwt_keys **ret, struct error *err);

/* From a JWK Set that is published. Leaves out the keys that it cannot use, unless that is all. */
int jwt_keys_from_set(struct slice text, struct jwt_keys **ret, struct error *err);

/* Accepts NULL. */
void jwt_keys_free(struct jwt_keys *keys);
