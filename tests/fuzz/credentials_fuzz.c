/* What guards read: JSON Web Tokens and their keys, htpasswd files and webhooks' signatures. The
 * input has:
 *
 *     a line with a token's header, as JSON
 *     a line with its claims, as JSON
 *     a line with a signature, as a caller sends it
 *     a Secret's value: PEM, a JWK, a set of them, a shared secret or an htpasswd file */
#include <openssl/hmac.h>
#include <sodium.h>

#include "base/clock.h"
#include "base/text.h"
#include "fuzz.h"
#include "guard/jwt.h"
#include "guard/passwords.h"
#include "guard/webhook.h"

#define OUR_SECRET "whsec_bm8gaW5wdXQgaXMgc2lnbmVkIHdpdGggdGhpcyBvbmUh"
#define NOW_S ((int64_t)1700000000)

static void append_part(struct buffer *token, struct slice bytes)
{
    int variant = sodium_base64_VARIANT_URLSAFE_NO_PADDING;
    size_t size = sodium_base64_encoded_len(bytes.length, variant);
    token->length += strlen(sodium_bin2base64(buffer_reserve(token, size), size,
                                              (const void *)bytes.data, bytes.length, variant));
}

/* The claims, which the caller owns, or NULL. */
static json_t *verify(struct slice token, const struct jwt_keys *keys)
{
    AUTO_JSON json_t *audiences = json_pack("[s]", "us");
    struct auth_rules rules = {.kind = AUTH_JWT, .issuer = "them", .audiences = audiences};
    json_t *claims = NULL;
    struct error err;
    int r = jwt_verify(token, keys, &rules, NOW_S * SECOND_MS, &claims, &err);
    REQUIRE(r == 0 ? claims != NULL : r == -EACCES || r == -ENOKEY);
    return claims;
}

/* Signs the two parts, so that the claims are reached. */
static bool check_genuine(struct slice parts, struct slice header, const struct jwt_keys *keys)
{
    unsigned char mac[32];
    HMAC(EVP_sha256(), OUR_SECRET, strlen(OUR_SECRET), (const void *)parts.data, parts.length, mac,
         NULL);
    AUTO_BUFFER struct buffer token = {0};
    buffer_printf(&token, "%.*s.", SLICE_ARGS(parts));
    append_part(&token, SLICE_BYTES(mac));
    AUTO_JSON json_t *claims = verify(buffer_slice(&token), keys);
    if (!claims)
        return false;

    AUTO_JSON json_t *fields = json_loadb(header.data, header.length, 0, NULL);
    const json_t *expiry = json_at(claims, "exp"), *start = json_at(claims, "nbf");
    REQUIRE(text_equal(json_text_at(fields, "alg", NULL), "HS256"));
    REQUIRE(text_equal(json_text_at(claims, "iss", NULL), "them") && json_at(claims, "aud"));
    REQUIRE(!expiry || json_number_value(expiry) > NOW_S - 60);
    REQUIRE(!start || json_number_value(start) < NOW_S + 60);

    /* No other spelling of it is good. */
    token.data[token.length - 1] ^= 1;
    REQUIRE(!verify(buffer_slice(&token), keys));
    return true;
}

static void check_keys(struct slice value, struct slice token)
{
    AUTO_JSON json_t *values = json_pack("{so}", "secret", json_text(value));
    struct jwt_keys *kept = NULL, *published = NULL;
    struct error err;
    if (jwt_keys_from_secret(values, &kept, &err) == 0)
        json_decref(verify(token, kept));

    /* What anyone can read, anyone could sign with. */
    if (jwt_keys_from_set(value, &published, &err) == 0)
        for (size_t i = 0; i < published->count; i++)
            REQUIRE(published->items[i].public && published->items[i].family != JWT_SHARED);
    jwt_keys_free(kept);
    jwt_keys_free(published);
}

static void check_passwords(struct slice file)
{
    AUTO_JSON json_t *values = json_pack("{so}", "htpasswd", json_text(file));
    struct passwords *passwords = NULL;
    struct error err;
    const char *hash;
    if (passwords_parse(values, &passwords, &err) == 0)
        REQUIRE(!passwords_recall(passwords, slice_split(&file, ':'), SLICE("\xff"), &hash));
    passwords_free(passwords);
}

static void check_webhook(enum hmac_format format, const json_t *values, struct slice signature)
{
    const struct http_header headers[] = {
        {SLICE("x-hub-signature-256"), signature},
        {SLICE("stripe-signature"), signature},
        {SLICE("x-slack-signature"), signature},
        {SLICE("webhook-signature"), signature},
        {SLICE("x-slack-request-timestamp"), SLICE("1700000000")},
        {SLICE("webhook-timestamp"), SLICE("1700000000")},
        {SLICE("webhook-id"), SLICE("one")},
    };
    struct http_request request = {.headers = headers, .header_count = ARRAY_LEN(headers)};
    struct auth_rules rules = {AUTH_HMAC, "Webhook-Signature", .format = format,
                               .tolerance_ms = MINUTE_MS};
    struct webhook_secrets *secrets = NULL;
    struct webhook_check *check = NULL;
    struct error err;
    REQUIRE(webhook_secrets_parse(values, format, &secrets, &err) == 0);
    if (webhook_check_begin(&rules, secrets, &request, NOW_S * SECOND_MS, &check, &err) == 0)
        REQUIRE(!webhook_check_finish(check));
    webhook_check_free(check);
    webhook_secrets_free(secrets);
}

bool fuzz_target(struct slice input)
{
    struct slice header = slice_split(&input, '\n'), claims = slice_split(&input, '\n');
    struct slice signature = slice_split(&input, '\n');
    AUTO_JSON json_t *values = json_pack("{ss}", "secret", OUR_SECRET);
    struct jwt_keys *keys = NULL;
    struct error err;
    REQUIRE(jwt_keys_from_secret(values, &keys, &err) == 0);

    AUTO_BUFFER struct buffer token = {0};
    append_part(&token, header);
    buffer_append_byte(&token, '.');
    append_part(&token, claims);
    bool is_valid = check_genuine(buffer_slice(&token), header, keys);

    buffer_append_byte(&token, '.');
    buffer_append(&token, signature);
    REQUIRE(!verify(buffer_slice(&token), keys) && !verify(signature, keys));
    jwt_keys_free(keys);

    check_keys(input, buffer_slice(&token));
    check_passwords(input);
    for (enum hmac_format format = HMAC_GITHUB; format <= HMAC_BASE64; format++)
        check_webhook(format, values, signature);
    return is_valid;
}
