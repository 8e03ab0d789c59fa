#include "edge/certificates.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/clock.h"
#include "base/fs.h"

enum { LARGEST_FILE = MIB };

static void close_bio(BIO **bio)
{
    BIO_free(*bio);
}

static void wipe(struct buffer *text)
{
    if (text->data)
        explicit_bzero(text->data, text->length);
    buffer_release(text);
}

static int open_pem(const char *path, BIO **ret, struct error *err)
{
    CLEANUP(wipe) struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, LARGEST_FILE, &text, err);
    if (r < 0)
        return r;
    *ret = BIO_new(BIO_s_mem());
    BIO_set_mem_eof_return(*ret, 0);
    BIO_write(*ret, buffer_string(&text), (int)text.length);
    return 0;
}

/* OpenSSL would ask at the terminal. */
static int refuse_passphrase(char *passphrase, int size, int is_writing, void *was_asked)
{
    (void)passphrase;
    (void)size;
    (void)is_writing;
    *(bool *)was_asked = true;
    return -1;
}

static int read_chain(const char *path, struct certificate *certificate, struct error *err)
{
    CLEANUP(close_bio) BIO *pem = NULL;
    int r = open_pem(path, &pem, err);
    if (r < 0)
        return r;

    bool ignored;
    certificate->chain = sk_X509_new_null();
    for (X509 *next; (next = PEM_read_bio_X509(pem, NULL, refuse_passphrase, &ignored));)
        sk_X509_push(certificate->chain, next);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return error_say(err, -EINVAL, "%s holds a certificate that is cut short or damaged", path);
    certificate->leaf = sk_X509_shift(certificate->chain);
    if (!certificate->leaf)
        return error_say(err, -EINVAL, "%s holds no certificate in PEM form", path);
    return 0;
}

static int read_key(const char *path, struct certificate *certificate, struct error *err)
{
    CLEANUP(close_bio) BIO *pem = NULL;
    int r = open_pem(path, &pem, err);
    if (r < 0)
        return r;

    bool is_locked = false;
    certificate->key = PEM_read_bio_PrivateKey(pem, NULL, refuse_passphrase, &is_locked);
    if (certificate->key)
        return 0;
    if (is_locked)
        return error_say(err, -EINVAL,
                         "the key in %s needs a passphrase: remove it with `openssl pkey`", path);
    return error_say(err, -EINVAL, "%s holds no whole private key in PEM form", path);
}

/* OpenSSL has rules of its own, such as on the size of keys, and would apply them only then. */
static int try_for_handshake(const struct certificate *certificate, const char *path,
                             struct error *err)
{
    ERR_clear_error();
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    bool is_taken =
        context && SSL_CTX_use_cert_and_key(context, certificate->leaf, certificate->key,
                                            certificate->chain, 1) == 1;
    SSL_CTX_free(context);
    if (is_taken)
        return 0;
    return error_say(err, -EINVAL, "the certificate in %s cannot be used: %s", path,
                     ERR_reason_error_string(ERR_peek_last_error()) ?: "OpenSSL refuses it");
}

int certificate_read(const char *cert_path, const char *key_path, struct certificate **ret,
                     struct error *err)
{
    AUTO_CERTIFICATE struct certificate *certificate = xcalloc(1, sizeof *certificate);
    int r = read_chain(cert_path, certificate, err);
    if (r == 0)
        r = read_key(key_path, certificate, err);
    if (r == 0 && X509_check_private_key(certificate->leaf, certificate->key) != 1)
        r = error_say(err, -EINVAL, "the key in %s is not that of the first certificate in %s",
                      key_path, cert_path);
    if (r == 0)
        r = try_for_handshake(certificate, cert_path, err);
    ERR_clear_error();
    if (r == 0)
        *ret = take_ptr(&certificate);
    return r;
}

static struct digest digest_or_failure(const char *path)
{
    CLEANUP(wipe) struct buffer text = {0};
    struct error err;
    if (fs_read_file(AT_FDCWD, path, LARGEST_FILE, &text, &err) < 0)
        return digest_of(slice_of(err.message));
    return digest_of(buffer_slice(&text));
}

struct digest certificate_fingerprint(const char *cert_path, const char *key_path)
{
    AUTO_FREE char *both =
        xasprintf("%s %s", digest_or_failure(cert_path).text, digest_or_failure(key_path).text);
    return digest_of(slice_of(both));
}

enum certificate_fit certificate_fit(const struct certificate *certificate, const char *host)
{
    X509 *leaf = certificate->leaf;
    if (X509_check_host(leaf, host, 0, X509_CHECK_FLAG_NO_WILDCARDS, NULL) == 1)
        return CERTIFICATE_FITS;
    if (X509_check_host(leaf, host, 0, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS, NULL) == 1)
        return CERTIFICATE_FITS_BY_WILDCARD;
    return CERTIFICATE_UNFIT;
}

static int64_t wall_ms_of(const ASN1_TIME *time)
{
    struct tm fields = {0};
    ASN1_TIME_to_tm(time, &fields);
    return timegm(&fields) * SECOND_MS;
}

int64_t certificate_start_ms(const struct certificate *certificate)
{
    return wall_ms_of(X509_get0_notBefore(certificate->leaf));
}

int64_t certificate_expiry_ms(const struct certificate *certificate)
{
    return wall_ms_of(X509_get0_notAfter(certificate->leaf));
}

void certificate_free(struct certificate **certificate)
{
    AUTO_FREE struct certificate *freed = take_ptr(certificate);
    if (!freed)
        return;
    X509_free(freed->leaf);
    sk_X509_pop_free(freed->chain, X509_free);
    EVP_PKEY_free(freed->key);
}
