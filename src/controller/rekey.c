#include "controller/rekey.h"

#include "controller/builds.h"
#include "controller/layout.h"

static bool seal_again(const struct keyring *keyring, const char *owner, struct slice value,
                       struct buffer *out)
{
    const char *other = keyring_other_id(keyring, KEY_SECRETS);
    struct slice sealed = layout_sealed(value);
    AUTO_BUFFER struct buffer plain = {0};
    struct error ignored;
    if (!other || !slice_equal(keyring_sealed_by(sealed), slice_of(other)) ||
        keyring_unseal(keyring, owner, sealed, &plain, &ignored) < 0)
        return false;

    AUTO_FREE char *fresh = keyring_seal(keyring, owner, buffer_slice(&plain));
    sodium_memzero(plain.data, plain.length);
    buffer_printf(out, "%.*s\n%s", SLICE_ARGS(layout_object(value)), fresh);
    return true;
}

static bool sign_again(const struct keyring *keyring, struct slice value, struct buffer *out)
{
    const char *other = keyring_other_id(keyring, KEY_SIGNING);
    AUTO_JSON json_t *revision = NULL;
    struct error ignored;
    if (!other || !memmem(value.data, value.length, other, strlen(other)) ||
        layout_decode(value, 0, &revision, &ignored) < 0)
        return false;

    AUTO_JSON json_t *keys = keyring_public_keys(keyring);
    json_array_remove(keys, 0);
    if (!builds_is_signed(revision, keys))
        return false;
    builds_sign(revision, keyring);
    layout_encode(out, revision, NULL);
    return true;
}

bool rekey_value(const struct keyring *keyring, const char *key, struct slice value,
                 struct buffer *out)
{
    const char *secret = layout_name_in(key, KIND_SECRET);
    if (secret)
        return seal_again(keyring, secret, value, out);
    return layout_name_in(key, KIND_REVISION) && sign_again(keyring, value, out);
}
