#include "triggers/remote/peer.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "triggers/remote/options.h"

static char *copy_secret(const json_t *secret, const char *key)
{
    const char *text = options_secret(secret, key);
    return text ? xstrdup(text) : NULL;
}

struct peer peer_of(const struct source_options *options, int plain_port, int tls_port)
{
    /* A thread may still be inside OpenSSL when the program ends. */
    OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, NULL);

    struct peer peer = {
        .tls = json_bool_at(options->config, "tls", false),
        .username = copy_secret(options->secret, "username"),
        .password = copy_secret(options->secret, "password"),
        .authority = copy_secret(options->secret, "ca.crt"),
        .certificate = copy_secret(options->secret, "tls.crt"),
        .key = copy_secret(options->secret, "tls.key"),
    };

    const char *server = json_text_at(options->config, "server", "");
    bool bracketed = server[0] == '[';
    struct slice rest = slice_skip(slice_of(server), bracketed);
    struct slice host = slice_split(&rest, bracketed ? ']' : ':');
    struct slice port = slice_skip(rest, bracketed);
    peer.host = xstrndup(host.data, host.length);
    if (port.length) {
        peer.port = (int)strtol(port.data, NULL, 10);
        peer.address = xstrdup(server);
    } else {
        peer.port = peer.tls ? tls_port : plain_port;
        peer.address = xasprintf("%s:%d", server, peer.port);
    }
    return peer;
}

static void close_bio(BIO **bio)
{
    BIO_free(*bio);
}

/* Given as the passphrase, so that OpenSSL does not ask a terminal for one. */
static char no_passphrase[] = "";

static X509 *next_certificate(BIO *pem)
{
    return PEM_read_bio_X509(pem, NULL, NULL, no_passphrase);
}

static int trust(SSL_CTX *context, const char *authority, struct error *err)
{
    if (!authority) {
        SSL_CTX_set_default_verify_paths(context);
        return 0;
    }

    CLEANUP(close_bio) BIO *pem = BIO_new_mem_buf(authority, -1);
    size_t count = 0;
    for (X509 *certificate; (certificate = next_certificate(pem)); count++) {
        X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate);
        X509_free(certificate);
    }
    return count ? 0 : error_say(err, -EINVAL, "the secret's ca.crt holds no PEM certificate");
}

static int present_certificate(SSL_CTX *context, const char *chain, struct error *err)
{
    CLEANUP(close_bio) BIO *pem = BIO_new_mem_buf(chain, -1);
    X509 *certificate = next_certificate(pem);
    bool usable = certificate && SSL_CTX_use_certificate(context, certificate);
    X509_free(certificate);
    while (usable && (certificate = next_certificate(pem))) {
        usable = SSL_CTX_add1_chain_cert(context, certificate);
        X509_free(certificate);
    }
    if (!usable)
        return error_say(err, -EINVAL, "the secret's tls.crt holds no usable PEM certificate");
    return 0;
}

static int present_key(SSL_CTX *context, const char *text, struct error *err)
{
    CLEANUP(close_bio) BIO *pem = BIO_new_mem_buf(text, -1);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, no_passphrase);
    if (!key)
        return error_say(err, -EINVAL, "the secret's tls.key holds no unencrypted PEM key");
    bool fits = SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context);
    EVP_PKEY_free(key);
    return fits ? 0 : error_say(err, -EINVAL, "the secret's tls.key is not the key of its tls.crt");
}

static int present(SSL_CTX *context, const struct peer *peer, struct error *err)
{
    if (!peer->certificate && !peer->key)
        return 0;
    if (!peer->certificate || !peer->key)
        return error_say(err, -EINVAL, "the secret must have both tls.crt and tls.key, or neither");
    int r = present_certificate(context, peer->certificate, err);
    return r < 0 ? r : present_key(context, peer->key, err);
}

/* The client libraries say no more than "a TLS error occurred". */
static void note_fault(const SSL *connection, int where, int alert)
{
    if (!(where & SSL_CB_ALERT) || alert >> 8 != SSL3_AL_FATAL)
        return;
    struct peer *peer = SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection));
    long verdict = SSL_get_verify_result(connection);
    if (verdict != X509_V_OK)
        peer->tls_fault = X509_verify_cert_error_string(verdict);
    else if ((alert & 0xff) == SSL_AD_CERTIFICATE_REQUIRED)
        peer->tls_fault = "the broker requires a client certificate";
    else if (where & SSL_CB_READ || SSL_in_init(connection))
        peer->tls_fault = SSL_alert_desc_string_long(alert);
}

int peer_secure(struct peer *peer, SSL_CTX *context, struct error *err)
{
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_app_data(context, peer);
    SSL_CTX_set_info_callback(context, note_fault);

    X509_VERIFY_PARAM *expected = SSL_CTX_get0_param(context);
    if (!X509_VERIFY_PARAM_set1_ip_asc(expected, peer->host) &&
        !X509_VERIFY_PARAM_set1_host(expected, peer->host, 0))
        return error_say(err, -EINVAL, "TLS cannot verify the name %s", peer->host);

    int r = trust(context, peer->authority, err);
    if (r == 0)
        r = present(context, peer, err);
    ERR_clear_error();
    return r;
}

int peer_allow_plain(const struct peer *peer, struct error *err)
{
    if (!peer->authority && !peer->certificate)
        return 0;
    return error_say(err, -EINVAL, "the secret has %s, which needs tls=true",
                     peer->authority ? "ca.crt" : "tls.crt");
}

int peer_explain(const struct peer *peer, const char *why, struct error *err)
{
    if (peer->tls_fault)
        return error_say(err, -ECONNABORTED, "TLS: %s", peer->tls_fault);
    return error_say(err, -ECONNABORTED, "%s", why);
}

void peer_release(struct peer *peer)
{
    free(peer->host);
    free(peer->address);
    free(peer->username);
    free(peer->password);
    free(peer->authority);
    free(peer->certificate);
    free(peer->key);
}
