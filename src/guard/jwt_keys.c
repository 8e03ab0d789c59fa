#include "guard/jwt_keys.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>

#include "base/encoding.h"
#include "base/text.h"
#include "guard/secrets.h"

enum { SHORTEST_SHARED = 32, FEWEST_RSA_BITS = 2048, MOST_RSA_BITS = 8192 };

static void release_key(struct jwt_key *key)
{
    EVP_PKEY_free(key->public);
    buffer_release(&key->shared);
    free(key->id);
    free(key->algorithm);
}

static int classify(struct jwt_key *key, struct error *err)
{
    char curve[32] = "";
    int bits = EVP_PKEY_get_bits(key->public);
    if (EVP_PKEY_is_a(key->public, "EC"))
        EVP_PKEY_get_group_name(key->public, curve, sizeof curve, NULL);

    if (EVP_PKEY_is_a(key->public, "RSA") && bits >= FEWEST_RSA_BITS && bits <= MOST_RSA_BITS)
        key->family = JWT_RSA;
    else if (EVP_PKEY_is_a(key->public, "ED25519") || EVP_PKEY_is_a(key->public, "ED448"))
        key->family = JWT_EDWARDS;
    else if (text_equal(curve, "prime256v1"))
        key->family = JWT_P256;
    else if (text_equal(curve, "secp384r1"))
        key->family = JWT_P384;
    else if (text_equal(curve, "secp521r1"))
        key->family = JWT_P521;
    else
        return error_say(
            err, -EINVAL,
            "a key must be RSA of %d to %d bits, P-256, P-384, P-521, Ed25519 or Ed448",
            FEWEST_RSA_BITS, MOST_RSA_BITS);
    return 0;
}

/* Takes what key holds, also when it fails. */
static int add_key(struct jwt_keys *keys, struct jwt_key key, struct error *err)
{
    int r = 0;
    if (keys->count == JWT_MOST_KEYS)
        r = error_say(err, -EINVAL, "there are more than %d keys", JWT_MOST_KEYS);
    else if (key.public)
        r = classify(&key, err);
    else if (key.shared.length < SHORTEST_SHARED)
        r = error_say(err, -EINVAL, "a shared secret needs at least %d bytes", SHORTEST_SHARED);
    if (r < 0) {
        release_key(&key);
        return r;
    }
    keys->items = xrealloc(keys->items, keys->count + 1, sizeof key);
    keys->items[keys->count++] = key;
    return 0;
}

/* JWK */

static bool append_member(const json_t *jwk, const char *name, struct buffer *out)
{
    const char *text = json_text_at(jwk, name, "");
    return *text && base64url_decode((struct slice){text, strcspn(text, "=")}, out) == 0;
}

/* Frees builder. */
static EVP_PKEY *key_from_parameters(const char *type, OSSL_PARAM_BLD *builder)
{
    OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);
    EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, type, NULL);
    EVP_PKEY *key = NULL;
    if (parameters && context && EVP_PKEY_fromdata_init(context) == 1)
        EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
    EVP_PKEY_CTX_free(context);
    OSSL_PARAM_free(parameters);
    OSSL_PARAM_BLD_free(builder);
    return key;
}

static EVP_PKEY *read_rsa(const json_t *jwk)
{
    AUTO_BUFFER struct buffer n = {0}, e = {0};
    if (!append_member(jwk, "n", &n) || !append_member(jwk, "e", &e))
        return NULL;
    BIGNUM *modulus = BN_bin2bn((const unsigned char *)n.data, (int)n.length, NULL);
    BIGNUM *exponent = BN_bin2bn((const unsigned char *)e.data, (int)e.length, NULL);
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent);
    EVP_PKEY *key = key_from_parameters("RSA", builder);
    BN_free(modulus);
    BN_free(exponent);
    return key;
}

/* Some libraries leave out a coordinate's leading zeros. */
static bool append_coordinate(const json_t *jwk, const char *name, size_t size, struct buffer *out)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (!append_member(jwk, name, &bytes))
        return false;
    for (size_t length = bytes.length; length < size; length++)
        buffer_append_byte(out, 0);
    buffer_append(out, buffer_slice(&bytes));
    return true;
}

static EVP_PKEY *read_elliptic(const json_t *jwk)
{
    const char *curve = json_text_at(jwk, "crv", "");
    size_t size = text_equal(curve, "P-521") ? 66 : text_equal(curve, "P-384") ? 48 : 32;
    AUTO_BUFFER struct buffer point = {0};
    buffer_append_byte(&point, POINT_CONVERSION_UNCOMPRESSED);
    if (!append_coordinate(jwk, "x", size, &point) || !append_coordinate(jwk, "y", size, &point))
        return NULL;
    OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, curve, 0);
    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point.data, point.length);
    return key_from_parameters("EC", builder);
}

static EVP_PKEY *read_edwards(const json_t *jwk)
{
    AUTO_BUFFER struct buffer x = {0};
    if (!append_member(jwk, "x", &x))
        return NULL;
    return EVP_PKEY_new_raw_public_key_ex(NULL, json_text_at(jwk, "crv", ""), NULL,
                                          (const unsigned char *)x.data, x.length);
}

static int add_jwk(struct jwt_keys *keys, const json_t *jwk, bool is_published, struct error *err)
{
    const char *type = json_text_at(jwk, "kty", "");
    if (!text_equal(json_text_at(jwk, "use", "sig"), "sig"))
        return error_say(err, -EINVAL, "a JWK is not for signatures");

    struct jwt_key key = {0};
    if (text_equal(type, "RSA"))
        key.public = read_rsa(jwk);
    else if (text_equal(type, "EC"))
        key.public = read_elliptic(jwk);
    else if (text_equal(type, "OKP"))
        key.public = read_edwards(jwk);
    bool is_shared = text_equal(type, "oct") && !is_published;
    if (!key.public && !(is_shared && append_member(jwk, "k", &key.shared))) {
        release_key(&key);
        return error_say(err, -EINVAL, "a JWK is not a valid public key");
    }
    replace_string(&key.id, json_text_at(jwk, "kid", NULL));
    replace_string(&key.algorithm, json_text_at(jwk, "alg", NULL));
    return add_key(keys, key, err);
}

/* A set may also hold keys for other purposes. */
static int add_set(struct jwt_keys *keys, const json_t *set, bool is_published, struct error *err)
{
    size_t before = keys->count, i;
    error_say(err, -EINVAL, "it is not a JWK Set with keys in it");
    const json_t *jwk;
    json_array_foreach(json_at(set, "keys"), i, jwk)
        add_jwk(keys, jwk, is_published, err);
    return keys->count > before ? 0 : -EINVAL;
}

/* PEM */

static EVP_PKEY *read_der(const char *label, const unsigned char *der, long length)
{
    if (text_equal(label, PEM_STRING_PUBLIC))
        return d2i_PUBKEY(NULL, &der, length);
    if (text_equal(label, PEM_STRING_RSA_PUBLIC))
        return d2i_PublicKey(EVP_PKEY_RSA, NULL, &der, length);
    X509 *certificate = text_equal(label, PEM_STRING_X509) ? d2i_X509(NULL, &der, length) : NULL;
    EVP_PKEY *key = certificate ? X509_get_pubkey(certificate) : NULL;
    X509_free(certificate);
    return key;
}

/* Only the first block counts: the rest of a chain are authorities, which sign no tokens. */
static int add_pem(struct jwt_keys *keys, const char *text, struct error *err)
{
    BIO *input = BIO_new_mem_buf(text, -1);
    char *label = NULL, *header = NULL;
    unsigned char *der = NULL;
    long length;
    struct jwt_key key = {0};
    if (PEM_read_bio(input, &label, &header, &der, &length) == 1)
        key.public = read_der(label, der, length);
    OPENSSL_free(label);
    OPENSSL_free(header);
    OPENSSL_free(der);
    BIO_free(input);
    if (!key.public)
        return error_say(err, -EINVAL, "it must be a public key or a certificate%s",
                         strstr(text, "PRIVATE KEY") ? ", not a private key" : "");
    return add_key(keys, key, err);
}

/* Sets */

static int add_value(struct jwt_keys *keys, const char *name, const char *text, struct error *err)
{
    if (strstr(text, "-----BEGIN "))
        return add_pem(keys, text, err);
    AUTO_JSON json_t *document = json_loads(text, 0, NULL);
    if (json_at(document, "keys"))
        return add_set(keys, document, false, err);
    if (json_at(document, "kty"))
        return add_jwk(keys, document, false, err);
    if (!is_shared_secret(name))
        return 0;
    struct jwt_key key = {.family = JWT_SHARED};
    buffer_append(&key.shared, slice_of(text));
    return add_key(keys, key, err);
}

static int hand_over(struct jwt_keys *keys, int result, struct jwt_keys **ret)
{
    ERR_clear_error(); /* TLS would take what is left there for its own. */
    if (result < 0)
        jwt_keys_free(keys);
    else
        *ret = keys;
    return result;
}

int jwt_keys_from_secret(const json_t *values, struct jwt_keys **ret, struct error *err)
{
    struct jwt_keys *keys = xcalloc(1, sizeof *keys);
    int r = 0;
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)values, name, value)
        if (r == 0 && add_value(keys, name, json_string_value(value), err) < 0)
            r = error_wrap(err, -EINVAL, "%s", name);
    if (r == 0 && keys->count == 0)
        r = error_say(err, -EINVAL, "it needs a public key as PEM or JWK, or a key named secret");
    return hand_over(keys, r, ret);
}

int jwt_keys_from_set(struct slice text, struct jwt_keys **ret, struct error *err)
{
    AUTO_JSON json_t *set = json_loadb(text.data, text.length, 0, NULL);
    struct jwt_keys *keys = xcalloc(1, sizeof *keys);
    return hand_over(keys, add_set(keys, set, true, err), ret);
}

void jwt_keys_free(struct jwt_keys *keys)
{
    if (!keys)
        return;
    for (size_t i = 0; i < keys->count; i++)
        release_key(&keys->items[i]);
    free(keys->items);
    free(keys);
}
