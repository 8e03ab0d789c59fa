#include "model/pod_pass.h"

#include <inttypes.h>
#include <sodium.h>

#include "base/alloc.h"
#include "base/text.h"

struct key_pair {
    unsigned char public[crypto_sign_PUBLICKEYBYTES], secret[crypto_sign_SECRETKEYBYTES];
};

static char *to_hex(const unsigned char *bytes, size_t count)
{
    return sodium_bin2hex(xmalloc(count * 2 + 1), count * 2 + 1, bytes, count);
}

static bool from_hex(struct slice text, unsigned char *bytes, size_t count)
{
    return text.length == count * 2 &&
           sodium_hex2bin(bytes, count, text.data, text.length, NULL, NULL, NULL) == 0;
}

static void derive(const char *role_token, const char *purpose,
                   unsigned char out[crypto_auth_hmacsha256_BYTES])
{
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)role_token, strlen(role_token));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)purpose, strlen(purpose));
    crypto_auth_hmacsha256_final(&state, out);
}

static struct key_pair role_keys(const char *role_token)
{
    unsigned char seed[crypto_sign_SEEDBYTES];
    derive(role_token, "kaon-pod-key 1", seed);
    struct key_pair keys;
    crypto_sign_seed_keypair(keys.public, keys.secret, seed);
    return keys;
}

static char *control_claim(const char *pod_uid, int64_t fence)
{
    return xasprintf("kaon-pod-control 1\n%s\n%" PRId64 "\n", pod_uid, fence);
}

char *pod_role_key(const char *role_token)
{
    struct key_pair keys = role_keys(role_token);
    return to_hex(keys.public, sizeof keys.public);
}

char *pod_control_token(const char *role_token, const char *pod_uid, int64_t fence)
{
    struct key_pair keys = role_keys(role_token);
    AUTO_FREE char *claim = control_claim(pod_uid, fence);
    unsigned char signature[crypto_sign_BYTES];
    crypto_sign_detached(signature, NULL, (unsigned char *)claim, strlen(claim), keys.secret);
    AUTO_FREE char *hex = to_hex(signature, sizeof signature);
    return xasprintf("%" PRId64 ".%s", fence, hex);
}

char *pod_call_pass(const char *role_token, const char *pod_uid)
{
    AUTO_FREE char *purpose = xasprintf("kaon-pod-pass 1\n%s\n", pod_uid);
    unsigned char mac[crypto_auth_hmacsha256_BYTES];
    derive(role_token, purpose, mac);
    return to_hex(mac, sizeof mac / 2);
}

int64_t pod_check_control_token(const char *role_key, const char *pod_uid, struct slice token)
{
    int64_t fence;
    unsigned char key[crypto_sign_PUBLICKEYBYTES], signature[crypto_sign_BYTES];
    if (text_parse_number(slice_split(&token, '.'), &fence) < 0 ||
        !from_hex(slice_of(role_key), key, sizeof key) ||
        !from_hex(token, signature, sizeof signature))
        return -EACCES;

    AUTO_FREE char *claim = control_claim(pod_uid, fence);
    if (crypto_sign_verify_detached(signature, (unsigned char *)claim, strlen(claim), key) != 0)
        return -EACCES;
    return fence;
}
