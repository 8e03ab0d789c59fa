#include "edge/tls_cipher.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

enum {
    RECORD_SIZE = SSL3_RT_MAX_PLAIN_LENGTH,
    HANDSHAKE_WEIGHT = 3 * RECORD_SIZE, /* OpenSSL's buffers: in, out and the present message */
};

struct tls_cipher {
    struct cipher cipher;
    SSL_CTX *context;
    struct buffer hello; /* until there is an ssl */
    SSL *ssl;
    size_t handshake_bytes;
    bool has_failed;

    /* What OpenSSL reads and writes, during a call into it. */
    struct slice input;
    struct buffer *wire;
};

static struct tls_cipher *tls_of(const struct cipher *cipher)
{
    return CONTAINER_OF(cipher, struct tls_cipher, cipher);
}

static int read_input(BIO *bio, char *bytes, size_t room, size_t *ret_count)
{
    struct tls_cipher *tls = BIO_get_data(bio);
    BIO_clear_retry_flags(bio);
    *ret_count = MIN(room, tls->input.length);
    if (*ret_count == 0) {
        BIO_set_retry_read(bio);
        return 0;
    }
    memcpy(bytes, tls->input.data, *ret_count);
    tls->input = slice_skip(tls->input, *ret_count);
    return 1;
}

static int write_wire(BIO *bio, const char *bytes, size_t count, size_t *ret_count)
{
    struct tls_cipher *tls = BIO_get_data(bio);
    buffer_append(tls->wire, (struct slice){bytes, count});
    *ret_count = count;
    return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
    (void)bio;
    (void)number;
    (void)pointer;
    return command == BIO_CTRL_FLUSH;
}

static const BIO_METHOD *bio_method(void)
{
    static BIO_METHOD *method;
    if (!method) {
        method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream");
        BIO_meth_set_read_ex(method, read_input);
        BIO_meth_set_write_ex(method, write_wire);
        BIO_meth_set_ctrl(method, control);
    }
    return method;
}

static void start_handshake(struct tls_cipher *tls)
{
    tls->ssl = SSL_new(tls->context);
    BIO *bio = BIO_new(bio_method());
    if (!tls->ssl || !bio)
        abort(); /* Only for want of memory. */
    BIO_set_data(bio, tls);
    BIO_set_init(bio, 1);
    SSL_set_bio(tls->ssl, bio, bio);
    SSL_set_accept_state(tls->ssl);
}

/* OpenSSL's errors are the thread's, and would be taken for those of the next connection. */
static void fail(struct tls_cipher *tls)
{
    tls->has_failed = true;
    ERR_clear_error();
}

static enum cipher_verdict read_records(struct tls_cipher *tls, struct slice input,
                                        struct buffer *plain)
{
    bool was_shaking_hands = !SSL_is_init_finished(tls->ssl);
    if (was_shaking_hands)
        tls->handshake_bytes += input.length;
    tls->input = input;
    ERR_clear_error();
    size_t count;
    while (SSL_read_ex(tls->ssl, buffer_reserve(plain, RECORD_SIZE), RECORD_SIZE, &count) == 1)
        plain->length += count;
    tls->input = (struct slice){0};
    if (was_shaking_hands && SSL_is_init_finished(tls->ssl))
        SSL_certs_clear(tls->ssl); /* There is no second handshake to need them. */

    int error = SSL_get_error(tls->ssl, 0);
    if (error == SSL_ERROR_WANT_READ)
        return CIPHER_GOES_ON;
    if (error == SSL_ERROR_ZERO_RETURN)
        return CIPHER_ENDED;
    fail(tls);
    return CIPHER_FAILED;
}

/* A length that no record can have is OpenSSL's to refuse. */
static bool lacks_part_of_record(struct slice bytes)
{
    if (bytes.length < SSL3_RT_HEADER_LENGTH)
        return true;
    size_t length = (size_t)(unsigned char)bytes.data[3] << 8 | (unsigned char)bytes.data[4];
    return length <= RECORD_SIZE && bytes.length < SSL3_RT_HEADER_LENGTH + length;
}

static enum cipher_verdict open_input(struct cipher *cipher, struct slice input,
                                      struct buffer *plain, struct buffer *wire)
{
    struct tls_cipher *tls = tls_of(cipher);
    tls->wire = wire;
    if (tls->ssl)
        return read_records(tls, input, plain);
    if (tls->hello.length == 0 && input.data[0] != SSL3_RT_HANDSHAKE)
        return CIPHER_UNSPOKEN;

    buffer_append(&tls->hello, input);
    if (lacks_part_of_record(buffer_slice(&tls->hello)))
        return CIPHER_GOES_ON;
    start_handshake(tls);
    enum cipher_verdict verdict = read_records(tls, buffer_slice(&tls->hello), plain);
    buffer_release(&tls->hello);
    return verdict;
}

static bool seal(struct cipher *cipher, struct slice plain, struct buffer *wire)
{
    struct tls_cipher *tls = tls_of(cipher);
    if (plain.length == 0 || tls->has_failed)
        return true;
    tls->wire = wire;
    size_t count;
    if (SSL_write_ex(tls->ssl, plain.data, plain.length, &count) != 1)
        fail(tls);
    return !tls->has_failed;
}

static void finish(struct cipher *cipher, struct buffer *wire)
{
    struct tls_cipher *tls = tls_of(cipher);
    if (!tls->ssl || tls->has_failed || (SSL_get_shutdown(tls->ssl) & SSL_SENT_SHUTDOWN))
        return;
    tls->wire = wire;
    if (SSL_shutdown(tls->ssl) < 0)
        fail(tls);
}

static size_t weigh(const struct cipher *cipher)
{
    const struct tls_cipher *tls = tls_of(cipher);
    if (!tls->ssl)
        return tls->hello.capacity;
    if (!SSL_is_init_finished(tls->ssl))
        return HANDSHAKE_WEIGHT + tls->handshake_bytes;
    bool is_in_body_of_record = strcmp(SSL_rstate_string(tls->ssl), "RB") == 0;
    return is_in_body_of_record ? RECORD_SIZE : 0;
}

static void release(struct cipher *cipher)
{
    struct tls_cipher *tls = tls_of(cipher);
    SSL_free(tls->ssl);
    buffer_release(&tls->hello);
    free(tls);
}

struct cipher *tls_cipher_new(SSL_CTX *context)
{
    static const struct cipher_driver driver = {open_input, seal, finish, weigh, release};

    struct tls_cipher *tls = xmalloc(sizeof *tls);
    *tls = (struct tls_cipher){.cipher.driver = &driver, .context = context};
    return &tls->cipher;
}
