#include "guard/jwt.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rsa.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/text.h"

enum { LONGEST_TOKEN = 16 * KIB, LEEWAY_S = 30 };

static const struct algorithm {
    const char *name;
    const EVP_MD *(*digest)(void);
    enum jwt_family family;
    bool is_pss;
} algorithms[] = {
    {"HS256", EVP_sha256, JWT_SHARED},
    {"HS384", EVP_sha384, JWT_SHARED},
    {"HS512", EVP_sha512, JWT_SHARED},
    {"RS256", EVP_sha256, JWT_RSA},
    {"RS384", EVP_sha384, JWT_RSA},
    {"RS512", EVP_sha512, JWT_RSA},
    {"PS256", EVP_sha256, JWT_RSA, .is_pss = true},
    {"PS384", EVP_sha384, JWT_RSA, .is_pss = true},
    {"PS512", EVP_sha512, JWT_RSA, .is_pss = true},
    {"ES256", EVP_sha256, JWT_P256},
    {"ES384", EVP_sha384, JWT_P384},
    {"ES512", EVP_sha512, JWT_P521},
    {"EdDSA", NULL, JWT_EDWARDS},
};

static const struct algorithm *find_algorithm(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(algorithms); i++)
        if (text_equal(algorithms[i].name, name))
            return &algorithms[i];
    return NULL;
}

static const unsigned char *bytes_of(struct slice text)
{
    return (const unsigned char *)text.data;
}

/* Signatures */

static bool check_shared(const struct jwt_key *key, const struct algorithm *algorithm,
                         struct slice text, struct slice signature)
{
    unsigned char expected[EVP_MAX_MD_SIZE];
    unsigned size;
    return HMAC(algorithm->digest(), key->shared.data, (int)key->shared.length, bytes_of(text),
                text.length, expected, &size) &&
           size == signature.length && CRYPTO_memcmp(expected, signature.data, size) == 0;
}

static bool check_public(const struct jwt_key *key, const struct algorithm *algorithm,
                         struct slice text, struct slice signature)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *options;
    const EVP_MD *digest = algorithm->digest ? algorithm->digest() : NULL;
    bool is_good =
        context && EVP_DigestVerifyInit(context, &options, digest, NULL, key->public) == 1;
    if (is_good && algorithm->is_pss)
        is_good = EVP_PKEY_CTX_set_rsa_padding(options, RSA_PKCS1_PSS_PADDING) > 0;
    is_good = is_good && EVP_DigestVerify(context, bytes_of(signature), signature.length,
                                          bytes_of(text), text.length) == 1;
    EVP_MD_CTX_free(context);
    ERR_clear_error(); /* TLS would take what is left there for its own. */
    return is_good;
}

/* A token has the signature's two numbers side by side, and OpenSSL wants them in DER. */
static bool check_elliptic(const struct jwt_key *key, const struct algorithm *algorithm,
                           struct slice text, struct slice signature)
{
    int size = (EVP_PKEY_get_bits(key->public) + 7) / 8;
    if (signature.length != 2 * (size_t)size)
        return false;
    ECDSA_SIG *numbers = ECDSA_SIG_new();
    ECDSA_SIG_set0(numbers, BN_bin2bn(bytes_of(signature), size, NULL),
                   BN_bin2bn(bytes_of(signature) + size, size, NULL));
    unsigned char *der = NULL;
    int length = i2d_ECDSA_SIG(numbers, &der);
    bool is_good = length > 0 &&
                   check_public(key, algorithm, text, (struct slice){(char *)der, (size_t)length});
    OPENSSL_free(der);
    ECDSA_SIG_free(numbers);
    return is_good;
}

static bool has_signed(const struct jwt_key *key, const struct algorithm *algorithm,
                       struct slice text, struct slice signature)
{
    if (key->family == JWT_SHARED)
        return check_shared(key, algorithm, text, signature);
    if (key->family == JWT_RSA || key->family == JWT_EDWARDS)
        return check_public(key, algorithm, text, signature);
    return check_elliptic(key, algorithm, text, signature);
}

static bool suits(const struct jwt_key *key, const struct algorithm *algorithm, const char *id)
{
    return key->family == algorithm->family && (!id || !key->id || text_equal(id, key->id)) &&
           (!key->algorithm || text_equal(key->algorithm, algorithm->name));
}

static int check_signature(const json_t *header, const struct jwt_keys *keys, struct slice text,
                           struct slice signature, struct error *err)
{
    const struct algorithm *algorithm = find_algorithm(json_text_at(header, "alg", NULL));
    const char *id = json_text_at(header, "kid", NULL);
    if (!algorithm)
        return error_say(err, -EACCES, "the token's algorithm is not supported");
    if (json_at(header, "crit"))
        return error_say(err, -EACCES, "the token needs extensions that are not supported");

    bool was_tried = false;
    for (size_t i = 0; i < keys->count; i++) {
        if (!suits(&keys->items[i], algorithm, id))
            continue;
        if (has_signed(&keys->items[i], algorithm, text, signature))
            return 0;
        was_tried = true;
    }
    if (!was_tried)
        return error_say(err, -ENOKEY, "the route has no key for the token's alg and kid");
    return error_say(err, id ? -EACCES : -ENOKEY, "the token's signature is wrong");
}

/* Claims */

/* A token that names an audience is for nobody else, so also not for a route that names none. */
static bool is_for_us(const json_t *named, const json_t *ours)
{
    if (guards_list_has(ours, SLICE("*")) || (!named && !ours))
        return true;
    for (size_t i = 0; i < json_array_size(named); i++)
        if (json_lists(ours, json_array_get(named, i)))
            return true;
    return json_lists(ours, named);
}

static int check_claims(const json_t *claims, const struct auth_rules *rules, int64_t now_ms,
                        struct error *err)
{
    const json_t *expiry = json_at(claims, "exp"), *start = json_at(claims, "nbf");
    double now = (double)now_ms / SECOND_MS;
    if ((expiry && !json_is_number(expiry)) || (start && !json_is_number(start)))
        return error_say(err, -EACCES, "the token's exp and nbf must be numbers");
    if (expiry && json_number_value(expiry) + LEEWAY_S <= now)
        return error_say(err, -EACCES, "the token has expired");
    if (start && json_number_value(start) - LEEWAY_S > now)
        return error_say(err, -EACCES, "the token is not valid yet");
    if (rules->issuer && !text_equal(json_text_at(claims, "iss", NULL), rules->issuer))
        return error_say(err, -EACCES, "the token's iss is not the route's jwtIssuer");
    if (!is_for_us(json_at(claims, "aud"), rules->audiences))
        return error_say(err, -EACCES, "the token's aud is not the route's jwtAudience");
    return 0;
}

/* The whole */

/* NULL unless the part is a JSON object. The caller owns it. */
static json_t *decode_part(struct slice part)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_JSON json_t *value = NULL;
    struct error ignored;
    if (base64url_decode(part, &text) < 0 || json_parse(buffer_slice(&text), &value, &ignored) < 0)
        return NULL;
    return json_is_object(value) ? take_ptr(&value) : NULL;
}

int jwt_verify(struct slice token, const struct jwt_keys *keys, const struct auth_rules *rules,
               int64_t now_ms, json_t **ret, struct error *err)
{
    if (token.length > LONGEST_TOKEN)
        return error_say(err, -EACCES, "the token is longer than %d bytes", LONGEST_TOKEN);
    struct slice rest = token;
    struct slice first = slice_split(&rest, '.'), second = slice_split(&rest, '.');
    AUTO_JSON json_t *header = decode_part(first);
    AUTO_BUFFER struct buffer signature = {0};
    if (!header || rest.length == 0 || base64url_decode(rest, &signature) < 0)
        return error_say(err, -EACCES, "the token is not a signed JWT");

    struct slice text = {token.data, first.length + 1 + second.length};
    int r = check_signature(header, keys, text, buffer_slice(&signature), err);
    if (r < 0)
        return r;
    AUTO_JSON json_t *claims = decode_part(second);
    if (!claims)
        return error_say(err, -EACCES, "the token's claims are not a JSON object");
    r = check_claims(claims, rules, now_ms, err);
    if (r == 0)
        *ret = take_ptr(&claims);
    return r;
}
