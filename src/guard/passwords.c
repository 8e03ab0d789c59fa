#include "guard/passwords.h"

#include <crypt.h>
#include <openssl/evp.h>
#include <sodium.h>

#include "base/encoding.h"
#include "base/map.h"
#include "base/random.h"
#include "base/text.h"
#include "guard/apr1.h"

/* All routes share one thread, which no hash may keep for more than a second or so. */
enum { HIGHEST_BCRYPT_COST = 14, MOST_SHA_ROUNDS = 1000000 };
enum { DES_LENGTH = 13, SHA1_SIZE = 20 };

#define SHA1_PREFIX "{SHA}"
#define PLAIN_PREFIX "{PLAIN}"

struct fingerprint {
    unsigned char bytes[crypto_generichash_BYTES];
};

struct user {
    char *hash; /* NULL if the password was given as it is */
    bool is_known;
    struct fingerprint known; /* of the right password */
};

struct passwords {
    struct map users;
    const char *decoy; /* some user's hash, or NULL */
    unsigned char pepper[crypto_generichash_KEYBYTES];
};

static struct fingerprint fingerprint_of(const struct passwords *passwords, struct slice password)
{
    struct fingerprint print;
    crypto_generichash(print.bytes, sizeof print.bytes, (const unsigned char *)password.data,
                       password.length, passwords->pepper, sizeof passwords->pepper);
    return print;
}

/* Reading */

static bool is_bcrypt(struct slice text)
{
    return slice_starts_with(text, SLICE("$2y$")) || slice_starts_with(text, SLICE("$2b$")) ||
           slice_starts_with(text, SLICE("$2a$"));
}

static bool is_sha_crypt(struct slice text)
{
    return slice_starts_with(text, SLICE("$5$")) || slice_starts_with(text, SLICE("$6$"));
}

/* A "$" or "_" would start one of libcrypt's other kinds, whose cost is not checked. */
static bool is_des_crypt(struct slice text)
{
    return text.length == DES_LENGTH && !strchr("$_{", text.data[0]);
}

static bool has_hash_prefix(struct slice text)
{
    return is_bcrypt(text) || is_sha_crypt(text) || slice_starts_with(text, SLICE("$1$")) ||
           slice_starts_with(text, SLICE(APR1_PREFIX)) ||
           slice_starts_with(text, SLICE(SHA1_PREFIX));
}

/* Whether the number that text starts with, up to a "$", is no more than limit. */
static bool is_within(struct slice text, int64_t limit)
{
    int64_t number;
    return text_parse_number(slice_split(&text, '$'), &number) == 0 && number <= limit;
}

static int check_cost(struct slice hash, struct error *err)
{
    struct slice rounds = SLICE("rounds="), setting = slice_skip(hash, strlen("$5$"));
    if (is_bcrypt(hash) && !is_within(slice_skip(hash, strlen("$2y$")), HIGHEST_BCRYPT_COST))
        return error_say(err, -EINVAL, "bcrypt's cost may be at most %d", HIGHEST_BCRYPT_COST);
    if (is_sha_crypt(hash) && slice_starts_with(setting, rounds) &&
        !is_within(slice_skip(setting, rounds.length), MOST_SHA_ROUNDS))
        return error_say(err, -EINVAL, "a hash may have at most %d rounds", MOST_SHA_ROUNDS);
    return 0;
}

static int add_user(struct passwords *passwords, struct slice name, struct slice text, bool is_hash,
                    struct error *err)
{
    if (name.length == 0 || text.length == 0)
        return error_say(err, -EINVAL, "neither a name nor a password may be empty");
    if (text.length > PASSWORD_LONGEST || memchr(text.data, '\n', text.length))
        return error_say(err, -EINVAL, "a password is one line of up to %d bytes",
                         PASSWORD_LONGEST);
    if (is_hash && check_cost(text, err) < 0)
        return -EINVAL;
    if (map_get(&passwords->users, name))
        return 0; /* The first line counts, as in Apache and nginx. */

    struct user *user = xcalloc(1, sizeof *user);
    if (is_hash)
        passwords->decoy = user->hash = xstrndup(text.data, text.length);
    else
        *user = (struct user){.is_known = true, .known = fingerprint_of(passwords, text)};
    map_put(&passwords->users, name, user);
    return 0;
}

/* NAME:HASH, and perhaps :COMMENT. */
static int add_line(struct passwords *passwords, struct slice line, struct error *err)
{
    struct slice name = slice_split(&line, ':'), text = slice_split(&line, ':');
    if (slice_starts_with(text, SLICE(PLAIN_PREFIX)))
        return add_user(passwords, name, slice_skip(text, strlen(PLAIN_PREFIX)), false, err);
    if (has_hash_prefix(text) || is_des_crypt(text))
        return add_user(passwords, name, text, true, err);
    return error_say(err, -EINVAL, "expected NAME:HASH, as `htpasswd -B` writes it");
}

static int add_file(struct passwords *passwords, const char *key, struct slice file,
                    struct error *err)
{
    for (int number = 1; file.length; number++) {
        struct slice line = slice_trim(slice_split(&file, '\n'));
        if (line.length && line.data[0] != '#' && add_line(passwords, line, err) < 0)
            return error_wrap(err, -EINVAL, "%s, line %d", key, number);
    }
    return 0;
}

static int add_pair(struct passwords *passwords, const char *name, const char *password,
                    struct error *err)
{
    struct slice text = slice_of(password);
    if (add_user(passwords, slice_of(name), text, has_hash_prefix(text), err) < 0)
        return error_wrap(err, -EINVAL, "user %.80s", name);
    return 0;
}

static int add_values(struct passwords *passwords, const json_t *values, struct error *err)
{
    const char *key = json_at(values, "auth") ? "auth" : "htpasswd";
    if (json_at(values, key))
        return add_file(passwords, key, slice_of(json_text_at(values, key, "")), err);
    if (json_at(values, "username") || json_at(values, "password"))
        return add_pair(passwords, json_text_at(values, "username", ""),
                        json_text_at(values, "password", ""), err);

    json_t *value;
    json_object_foreach((json_t *)values, key, value) {
        struct slice rest = slice_of(json_string_value(value));
        slice_split(&rest, ':');
        if (has_hash_prefix(rest))
            return error_say(err, -EINVAL, "%s is an htpasswd file, so its key must be auth", key);
        if (add_pair(passwords, key, json_string_value(value), err) < 0)
            return -EINVAL;
    }
    return 0;
}

int passwords_parse(const json_t *values, struct passwords **ret, struct error *err)
{
    struct passwords *passwords = xcalloc(1, sizeof *passwords);
    random_fill(passwords->pepper, sizeof passwords->pepper);
    if (add_values(passwords, values, err) < 0) {
        passwords_free(passwords);
        return -EINVAL;
    }
    *ret = passwords;
    return 0;
}

void passwords_free(struct passwords *passwords)
{
    if (!passwords)
        return;
    MAP_FOR_EACH(entry, &passwords->users) {
        struct user *user = entry->value;
        free(user->hash);
        free(user);
    }
    map_release(&passwords->users);
    free(passwords);
}

/* Checking */

bool passwords_recall(const struct passwords *passwords, struct slice user, struct slice password,
                      const char **ret_hash)
{
    const struct user *found = map_get(&passwords->users, user);
    struct fingerprint print = fingerprint_of(passwords, password);
    bool is_possible =
        password.length <= PASSWORD_LONGEST && !memchr(password.data, 0, password.length);

    /* A wrong guess stays slow even once the right password is known. */
    *ret_hash = !is_possible ? NULL : found ? found->hash : passwords->decoy;
    return found && found->is_known && sodium_memcmp(&print, &found->known, sizeof print) == 0;
}

void passwords_remember(struct passwords *passwords, struct slice user, struct slice password,
                        const char *hash)
{
    struct user *found = map_get(&passwords->users, user);
    if (!found || !text_equal(found->hash, hash))
        return;
    found->is_known = true;
    found->known = fingerprint_of(passwords, password);
}

/* The password hashed as hash was, which the caller frees; NULL if that cannot be done. */
static char *hash_like(const char *password, const char *hash)
{
    if (slice_starts_with(slice_of(hash), SLICE(APR1_PREFIX)))
        return apr1_hash(slice_of(password), slice_of(hash));
    if (slice_starts_with(slice_of(hash), SLICE(SHA1_PREFIX))) {
        unsigned char sum[SHA1_SIZE];
        if (EVP_Digest(password, strlen(password), sum, NULL, EVP_sha1(), NULL) != 1)
            return NULL;
        AUTO_FREE char *encoded = base64_encode(SLICE_BYTES(sum));
        return xasprintf(SHA1_PREFIX "%s", encoded);
    }
    AUTO_FREE struct crypt_data *scratch = xcalloc(1, sizeof *scratch);
    const char *hashed = crypt_rn(password, hash, scratch, sizeof *scratch);
    return hashed ? xstrdup(hashed) : NULL;
}

bool password_matches(const char *password, const char *hash)
{
    AUTO_FREE char *hashed = hash_like(password, hash);
    return hashed && strlen(hashed) == strlen(hash) &&
           sodium_memcmp(hashed, hash, strlen(hash)) == 0;
}
