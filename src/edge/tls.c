#include "edge/tls.h"

#include <openssl/ssl.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "base/timer.h"
#include "base/work.h"
#include "edge/certificates.h"
#include "edge/tls_cipher.h"

/* For TLS 1.2: forward secrecy and AEAD, which is also what HTTP/2 asks. */
#define CIPHERS "ECDHE+AESGCM:ECDHE+CHACHA20"
#define PROTOCOLS "\x02h2\x08http/1.1\x08http/1.0"
#define TICKET_KEY_LIFE_MS (12 * HOUR_MS)

/* Files are read again rather than watched: a renewal may replace a file, a link to it, or a link
 * to a folder above it. */
enum { LOOK_AGAIN_MS = 1000, TICKET_KEYS_SIZE = 80 };

struct pair {
    const char *cert_path, *key_path;
    struct certificate *serving; /* NULL if it has never loaded */

    /* The pool's thread has these while it looks. */
    struct digest fingerprint;
    bool has_changed;
    struct certificate *fresh; /* if it has changed and is NULL, problem says why */
    struct error problem;
};

struct tls {
    struct cipher_maker maker;
    uv_loop_t *loop;
    SSL_CTX *context;
    struct timer *look_again, *new_ticket_keys;
    struct pair *pairs;
    size_t count;
};

static void look(void *arg)
{
    struct tls *tls = arg;
    for (struct pair *pair = tls->pairs; pair < tls->pairs + tls->count; pair++) {
        struct digest fingerprint = certificate_fingerprint(pair->cert_path, pair->key_path);
        pair->has_changed = strcmp(fingerprint.text, pair->fingerprint.text) != 0;
        pair->fingerprint = fingerprint;
        if (pair->has_changed)
            certificate_read(pair->cert_path, pair->key_path, &pair->fresh, &pair->problem);
    }
}

static void adopt(struct pair *pair)
{
    if (!pair->fresh) {
        log_warning("%s; %s", pair->problem.message,
                    pair->serving ? "the certificate from before serves on"
                                  : "it is not offered until that is mended");
        return;
    }
    int64_t expiry_ms = certificate_expiry_ms(pair->fresh);
    if (expiry_ms < clock_wall_ms())
        log_warning("the certificate in %s expired at %s", pair->cert_path,
                    timestamp_of(expiry_ms).text);
    else if (pair->serving)
        log_info("serving the new certificate in %s, valid until %s", pair->cert_path,
                 timestamp_of(expiry_ms).text);
    certificate_free(&pair->serving);
    pair->serving = take_ptr(&pair->fresh);
}

static void on_looked(void *arg)
{
    struct tls *tls = arg;
    for (size_t i = 0; i < tls->count; i++)
        if (tls->pairs[i].has_changed)
            adopt(&tls->pairs[i]);
    timer_start(tls->look_again, LOOK_AGAIN_MS);
}

static void on_look_again(void *arg)
{
    struct tls *tls = arg;
    work_submit(tls->loop, look, on_looked, tls);
}

/* Whoever learned keys that lasted for years could read all the sessions that they had sealed. */
static void renew_ticket_keys(void *arg)
{
    struct tls *tls = arg;
    unsigned char keys[TICKET_KEYS_SIZE];
    random_fill(keys, sizeof keys);
    SSL_CTX_set_tlsext_ticket_keys(tls->context, keys, sizeof keys);
    explicit_bzero(keys, sizeof keys);
    timer_start(tls->new_ticket_keys, TICKET_KEY_LIFE_MS);
}

static enum certificate_fit best_fit(const struct tls *tls, const char *host)
{
    enum certificate_fit best = CERTIFICATE_UNFIT;
    for (size_t i = 0; host && i < tls->count; i++) {
        const struct certificate *certificate = tls->pairs[i].serving;
        enum certificate_fit fit = certificate ? certificate_fit(certificate, host) : best;
        best = MAX(best, fit);
    }
    return best;
}

/* Offers the first of each type of key among those that fit best, and OpenSSL takes one that the
 * client can use. If none fits, it offers the first of all. */
static int choose_certificates(SSL *ssl, void *arg)
{
    const struct tls *tls = arg;
    const char *host = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
    enum certificate_fit best = best_fit(tls, host);
    if (best == CERTIFICATE_UNFIT) {
        const struct certificate *first = tls->pairs[0].serving;
        return first && SSL_use_cert_and_key(ssl, first->leaf, first->key, first->chain, 1) == 1;
    }
    for (size_t i = tls->count; i-- > 0;) {
        const struct certificate *next = tls->pairs[i].serving;
        if (next && certificate_fit(next, host) == best)
            SSL_use_cert_and_key(ssl, next->leaf, next->key, next->chain, 1);
    }
    return 1;
}

static int choose_protocol(SSL *ssl, const unsigned char **ret, unsigned char *ret_length,
                           const unsigned char *offered, unsigned offered_length, void *arg)
{
    (void)ssl;
    (void)arg;
    int r =
        SSL_select_next_proto((unsigned char **)ret, ret_length, (const unsigned char *)PROTOCOLS,
                              strlen(PROTOCOLS), offered, offered_length);
    return r == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *make_context(struct tls *tls)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    if (!context)
        abort(); /* Only for want of memory: the check of the certificates has made one. */
    if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
        SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, CIPHERS);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF); /* Tickets cost no memory. */
    SSL_CTX_set_num_tickets(context, 1);
    SSL_CTX_set_cert_cb(context, choose_certificates, tls);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
}

static struct cipher *make_cipher(struct cipher_maker *maker)
{
    return tls_cipher_new(CONTAINER_OF(maker, struct tls, maker)->context);
}

struct cipher_maker *tls_start(uv_loop_t *loop, const json_t *pairs)
{
    struct tls *tls = xmalloc(sizeof *tls);
    *tls = (struct tls){
        .maker.make = make_cipher,
        .loop = loop,
        .context = make_context(tls),
        .look_again = timer_new(loop, on_look_again, tls),
        .new_ticket_keys = timer_new(loop, renew_ticket_keys, tls),
        .pairs = xcalloc(json_array_size(pairs), sizeof *tls->pairs),
        .count = json_array_size(pairs),
    };
    for (size_t i = 0; i < tls->count; i++) {
        tls->pairs[i].cert_path = json_text_at(json_array_get(pairs, i), "cert", "");
        tls->pairs[i].key_path = json_text_at(json_array_get(pairs, i), "key", "");
    }
    renew_ticket_keys(tls);
    look(tls);
    on_looked(tls);
    return &tls->maker;
}
