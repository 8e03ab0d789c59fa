#include "model/caller.h"

#include <sodium.h>

#include "base/encoding.h"

enum { MAC_DIGITS = 2 * crypto_auth_hmacsha256_BYTES };

static char *token_of(const char *role_token, struct slice claim, const char *function_uid)
{
    AUTO_FREE char *message = xasprintf("kaon-caller 1\n%s\n%.*s", function_uid, SLICE_ARGS(claim));
    unsigned char mac[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)role_token, strlen(role_token));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)message, strlen(message));
    crypto_auth_hmacsha256_final(&state, mac);

    AUTO_FREE char *digits = hex_encode((struct slice){(const char *)mac, sizeof mac});
    return xasprintf("%.*s/%s", SLICE_ARGS(claim), digits);
}

char *caller_token(const char *role_token, const struct revision *revision)
{
    AUTO_FREE char *claim = xasprintf("%s/%s", revision->namespace, revision->function);
    return token_of(role_token, slice_of(claim), revision->function_uid);
}

struct slice caller_claim(struct slice token)
{
    size_t tail = strlen("/") + MAC_DIGITS;
    return (struct slice){token.data, token.length > tail ? token.length - tail : 0};
}

bool caller_is_genuine(const char *role_token, struct slice token, const char *function_uid)
{
    AUTO_FREE char *expected = token_of(role_token, caller_claim(token), function_uid);
    return strlen(expected) == token.length &&
           sodium_memcmp(expected, token.data, token.length) == 0;
}
