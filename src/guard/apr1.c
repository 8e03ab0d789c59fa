/* It is MD5-crypt under another prefix. Each step is as that format fixes it, and has no reason. */
#include "guard/apr1.h"

#include <openssl/evp.h>

#include "base/buffer.h"

enum { MD5_SIZE = 16, LONGEST_SALT = 8, ROUNDS = 1000 };

/* Hashes input, and empties it. */
static bool digest(struct buffer *input, unsigned char sum[MD5_SIZE])
{
    size_t length = input->length;
    input->length = 0;
    return EVP_Digest(input->data, length, sum, NULL, EVP_md5(), NULL) == 1;
}

static bool begin(struct slice password, struct slice salt, unsigned char sum[MD5_SIZE])
{
    AUTO_BUFFER struct buffer input = {0};
    buffer_append(&input, password);
    buffer_append(&input, salt);
    buffer_append(&input, password);
    if (!digest(&input, sum))
        return false;

    buffer_append(&input, password);
    buffer_append(&input, SLICE(APR1_PREFIX));
    buffer_append(&input, salt);
    for (size_t i = 0; i < password.length; i++)
        buffer_append_byte(&input, (char)sum[i % MD5_SIZE]);
    for (size_t bits = password.length; bits; bits >>= 1)
        buffer_append(&input, (struct slice){bits & 1 ? "" : password.data, 1});
    return digest(&input, sum);
}

static bool stretch(struct slice password, struct slice salt, unsigned char sum[MD5_SIZE])
{
    AUTO_BUFFER struct buffer input = {0};
    struct slice previous = {(const char *)sum, MD5_SIZE};
    for (int round = 0; round < ROUNDS; round++) {
        buffer_append(&input, round % 2 ? password : previous);
        if (round % 3)
            buffer_append(&input, salt);
        if (round % 7)
            buffer_append(&input, password);
        buffer_append(&input, round % 2 ? previous : password);
        if (!digest(&input, sum))
            return false;
    }
    return true;
}

static void append_digits(struct buffer *out, unsigned bits, int count)
{
    static const char digits[] = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    for (; count > 0; count--, bits >>= 6)
        buffer_append_byte(out, digits[bits & 63]);
}

char *apr1_hash(struct slice password, struct slice setting)
{
    static const int order[][3] = {{0, 6, 12}, {1, 7, 13}, {2, 8, 14}, {3, 9, 15}, {4, 10, 5}};

    setting = slice_skip(setting, strlen(APR1_PREFIX));
    struct slice salt = slice_split(&setting, '$');
    salt.length = MIN(salt.length, (size_t)LONGEST_SALT);
    unsigned char sum[MD5_SIZE];
    if (!begin(password, salt, sum) || !stretch(password, salt, sum))
        return NULL;

    struct buffer hash = {0};
    buffer_printf(&hash, APR1_PREFIX "%.*s$", SLICE_ARGS(salt));
    for (size_t i = 0; i < ARRAY_LEN(order); i++) {
        const int *at = order[i];
        append_digits(&hash, (unsigned)(sum[at[0]] << 16 | sum[at[1]] << 8 | sum[at[2]]), 4);
    }
    append_digits(&hash, sum[11], 2);
    return buffer_take(&hash);
}
