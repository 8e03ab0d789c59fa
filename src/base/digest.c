#include "base/digest.h"

#include <unistd.h>

enum { HEX_DIGITS = 2 * crypto_hash_sha256_BYTES };

void digester_start(struct digester *digester)
{
    crypto_hash_sha256_init(&digester->state);
}

void digester_add(struct digester *digester, struct slice bytes)
{
    if (bytes.length)
        crypto_hash_sha256_update(&digester->state, (const unsigned char *)bytes.data,
                                  bytes.length);
}

struct digest digester_finish(struct digester *digester)
{
    unsigned char hash[crypto_hash_sha256_BYTES];
    struct digest digest = {DIGEST_PREFIX};
    crypto_hash_sha256_final(&digester->state, hash);
    sodium_bin2hex(digest.text + strlen(DIGEST_PREFIX), HEX_DIGITS + 1, hash, sizeof hash);
    return digest;
}

struct digest digest_of(struct slice bytes)
{
    struct digester digester;
    digester_start(&digester);
    digester_add(&digester, bytes);
    return digester_finish(&digester);
}

int digest_file(int fd, struct digest *ret, struct error *err)
{
    struct digester digester;
    digester_start(&digester);

    char block[64 * KIB];
    for (off_t offset = 0;;) {
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, block, sizeof block, offset));
        if (got < 0)
            return error_set(err, -errno, "read");
        if (got == 0)
            break;
        digester_add(&digester, (struct slice){block, (size_t)got});
        offset += got;
    }
    *ret = digester_finish(&digester);
    return 0;
}

bool digest_is_valid(const char *text)
{
    if (!slice_starts_with(slice_of(text), SLICE(DIGEST_PREFIX)))
        return false;
    const char *hex = digest_hex(text);
    return strspn(hex, "0123456789abcdef") == HEX_DIGITS && hex[HEX_DIGITS] == '\0';
}
