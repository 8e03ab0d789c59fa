/* digest.h: SHA-256, written as "sha256:" and 64 lower-case hex digits. */
#pragma once

#include <sodium.h>

#include "base/error.h"
#include "base/slice.h"

#define DIGEST_PREFIX "sha256:"

struct digest {
    char text[sizeof DIGEST_PREFIX + 64];
};

struct digester {
    crypto_hash_sha256_state state;
};

void digester_start(struct digester *digester);
void digester_add(struct digester *digester, struct slice bytes);
struct digest digester_finish(struct digester *digester);

struct digest digest_of(struct slice bytes);

/* Hashes the whole file without moving its offset. Blocks. */
int digest_file(int fd, struct digest *ret, struct error *err);

bool digest_is_valid(const char *text);

/* The hex digits of a valid digest: safe as a file name. */
static inline const char *digest_hex(const char *text)
{
    return text + strlen(DIGEST_PREFIX);
}
