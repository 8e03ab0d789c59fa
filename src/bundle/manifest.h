/* manifest.h: the signed statement of what a revision runs. docs/specialization.md has the format.
 */
#pragma once

#include <sodium.h>

#include "base/json.h"

struct manifest_image {
    const char *reference; /* NULL for a revision that is code */
    int64_t port;
    const json_t *command, *args; /* arrays of strings, or NULL */
};

struct manifest {
    const char *namespace, *function_uid;
    int64_t revision;
    const char *runtime, *digest, *handler, *style;
    const json_t *env;                /* an object of strings, or NULL */
    const char *layer, *layer_folder; /* the digest is NULL if there are no dependencies */
    const char *libraries;            /* a digest, or NULL */
    struct manifest_image image;      /* takes the place of the digests */
};

/* What a `specialize` message implies, but for an image. Borrows from it. */
struct manifest manifest_of_request(const json_t *request);

struct manifest_key {
    char id[17];
    unsigned char public_key[crypto_sign_PUBLICKEYBYTES];
    unsigned char secret_key[crypto_sign_SECRETKEYBYTES];
};

enum { MANIFEST_SEED_SIZE = crypto_sign_SEEDBYTES };

/* The Ed25519 key that a secret seed of MANIFEST_SEED_SIZE bytes stands for. */
void manifest_key_from_seed(const unsigned char *seed, struct manifest_key *ret);

/* Returns {id, publicKey}. */
json_t *manifest_key_publish(const struct manifest_key *key);

/* Returns {key, manifest, signature}, as it is stored beside a revision. */
json_t *manifest_sign(const struct manifest *manifest, const struct manifest_key *key);

/* Succeeds if one of signatures is by one of keys, both arrays of the above, and is over exactly
 * the manifest that is expected. Otherwise -EKEYREJECTED. */
int manifest_verify(const struct manifest *expected, const json_t *signatures, const json_t *keys,
                    struct error *err);
