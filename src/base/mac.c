#include "base/mac.h"

#include <sodium.h>

#include "base/alloc.h"
#include "base/encoding.h"

char *mac_append(const char *key, const char *text, const char *secret)
{
    unsigned char mac[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, (const unsigned char *)key, strlen(key));
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)text, strlen(text) + 1);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)secret, strlen(secret));
    crypto_auth_hmacsha256_final(&state, mac);

    AUTO_FREE char *digits = hex_encode((struct slice){(const char *)mac, sizeof mac / 2});
    return xasprintf("%s.%s", text, digits);
}
