/* keyring.h: the key that signs manifests and the key that encrypts secrets.
 *
 * During a rotation either may have an "other" beside it, which is only read with. */
#pragma once

#include "bundle/manifest.h"

struct keyring;

enum { KEYRING_KEY_SIZE = 32 };

enum key_purpose { KEY_SIGNING, KEY_SECRETS, KEY_PURPOSE_COUNT };

extern const char *const key_purpose_names[KEY_PURPOSE_COUNT];

/* As the files have them. */
struct keyring_secrets {
    unsigned char signing[KEYRING_KEY_SIZE], sealing[KEYRING_KEY_SIZE];
};

#define KEYRING_UNKNOWN_ID \
    "unknown" /* as for a revision that has not been built, and so not signed */

/* The id of each key that stored objects depend on; NULL where there are no such objects. */
struct keyring_use {
    const char *signing, *sealing;
    bool are_given; /* the folder is not ours to write */
};

/* Reads the keys from folder, making those that are absent unless they are in use or given. Blocks.
 */
int keyring_open(const char *folder, const struct keyring_use *use, struct keyring **ret,
                 struct error *err);

/* Makes the key in folder the other, and puts a new one in its place. Blocks. */
int keyring_renew(const char *folder, enum key_purpose purpose, struct error *err);

/* Deletes the other. Blocks. */
int keyring_retire(const char *folder, enum key_purpose purpose, struct error *err);

/* Copies secrets. The caller owns the result. */
struct keyring *keyring_new(const struct keyring_secrets *secrets);
const struct keyring_secrets *keyring_secrets(const struct keyring *keyring);

/* Accepts NULL. */
void keyring_free(struct keyring *keyring);

const struct manifest_key *keyring_signing_key(const struct keyring *keyring);

/* NULL if there is none. */
const char *keyring_other_id(const struct keyring *keyring, enum key_purpose purpose);

/* A list of {id, publicKey}, the present key first. The caller owns it. */
json_t *keyring_public_keys(const struct keyring *keyring);

/* That list as items, and the secrets' keys likewise, by id alone. The caller owns the result. */
json_t *keyring_describe(const struct keyring *keyring);

/* Encrypts as "KEY-ID:BASE64", which the caller frees. It unseals only for the same owner. */
char *keyring_seal(const struct keyring *keyring, const char *owner, struct slice plain);

/* Appends to out. -ENOKEY if it was sealed with another key, -EBADMSG if it has been altered. */
int keyring_unseal(const struct keyring *keyring, const char *owner, struct slice sealed,
                   struct buffer *out, struct error *err);

struct slice keyring_sealed_by(struct slice sealed);
