#include "controller/keyring.h"

#include "base/digest.h"
#include "base/encoding.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"

enum {
    KEY_SIZE = crypto_aead_xchacha20poly1305_ietf_KEYBYTES,
    NONCE_SIZE = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES,
    TAG_SIZE = crypto_aead_xchacha20poly1305_ietf_ABYTES,
};
_Static_assert((int)KEY_SIZE == (int)MANIFEST_SEED_SIZE && (int)KEY_SIZE == (int)KEYRING_KEY_SIZE,
               "one reader serves both files");

const char *const key_purpose_names[] = {[KEY_SIGNING] = "signing", [KEY_SECRETS] = "secrets"};

struct keyring {
    struct keyring_secrets secrets;
    struct manifest_key signing;
    char sealing_id[17];
    struct keyring *other; /* or NULL; where there is no other key, it has the same as this one */
};

struct key_file {
    const char *path;
    const char *dependents; /* what needs it, for messages */
    const char *used_id;
    bool is_given;
};

static char *path_of(const char *folder, enum key_purpose purpose, bool is_other)
{
    return xasprintf("%s/%s%s.key", folder, key_purpose_names[purpose], is_other ? ".other" : "");
}

static int write_key(const char *path, const unsigned char *key, struct error *err)
{
    return fs_replace_file(AT_FDCWD, path, 0600, (struct slice){(const char *)key, KEY_SIZE}, err);
}

/* Leaves key alone on failure. */
static int read_key(const char *path, unsigned char *key, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = {0};
    int r = fs_read_file(AT_FDCWD, path, 4 * KIB, &bytes, err);
    if (r < 0)
        return r;
    if (bytes.length != KEY_SIZE)
        return error_say(err, -EINVAL, "%s is damaged: it has %zu bytes, and a key has %d", path,
                         bytes.length, KEY_SIZE);
    memcpy(key, bytes.data, KEY_SIZE);
    sodium_memzero(bytes.data, KEY_SIZE);
    return 0;
}

static int load_key(const struct key_file *file, unsigned char *key, struct error *err)
{
    int r = read_key(file->path, key, err);
    if (r == -ENOENT && file->is_given)
        return error_say(err, -ENOKEY,
                         "%s is missing; the release's Secret must hold it, as %d random bytes",
                         file->path, KEY_SIZE);
    if (r == -ENOENT && file->used_id)
        return error_say(err, -ENOKEY,
                         "%s is missing from the data folder, but the stored %s that key (id %s); "
                         "restore the file from a backup",
                         file->path, file->dependents, file->used_id);
    if (r != -ENOENT)
        return r;
    random_fill(key, KEY_SIZE);
    return write_key(file->path, key, err);
}

/* Replaces each of the present keys that has an other. */
static int load_others(const char *folder, struct keyring_secrets *secrets, struct error *err)
{
    unsigned char *keys[] = {[KEY_SIGNING] = secrets->signing, [KEY_SECRETS] = secrets->sealing};
    for (enum key_purpose purpose = 0; purpose < KEY_PURPOSE_COUNT; purpose++) {
        AUTO_FREE char *path = path_of(folder, purpose, true);
        int r = read_key(path, keys[purpose], err);
        if (r < 0 && r != -ENOENT)
            return r;
    }
    return 0;
}

int keyring_renew(const char *folder, enum key_purpose purpose, struct error *err)
{
    AUTO_FREE char *present = path_of(folder, purpose, false);
    AUTO_FREE char *other = path_of(folder, purpose, true);
    unsigned char key[KEY_SIZE];
    int r = read_key(present, key, err);
    if (r == 0)
        r = write_key(other, key, err);
    random_fill(key, KEY_SIZE);
    if (r == 0)
        r = write_key(present, key, err);
    sodium_memzero(key, KEY_SIZE);
    return r;
}

int keyring_retire(const char *folder, enum key_purpose purpose, struct error *err)
{
    AUTO_FREE char *other = path_of(folder, purpose, true);
    return fs_remove_tree(AT_FDCWD, other, err);
}

/* Not an error: putting a new key in place is the way on once the old one is lost for good. */
static void warn_if_replaced(const struct key_file *file, const char *id, const char *other_id)
{
    bool is_known = file->used_id && !text_equal(file->used_id, KEYRING_UNKNOWN_ID);
    if (is_known && !text_equal(file->used_id, id) && !text_equal(file->used_id, other_id))
        log_warning("%s holds the key %s, but some stored %s the key %s", file->path, id,
                    file->dependents, file->used_id);
}

struct keyring *keyring_new(const struct keyring_secrets *secrets)
{
    struct keyring *keyring = xcalloc(1, sizeof *keyring);
    keyring->secrets = *secrets;
    manifest_key_from_seed(secrets->signing, &keyring->signing);
    struct digest digest = digest_of(SLICE_BYTES(secrets->sealing));
    text_copy(keyring->sealing_id, sizeof keyring->sealing_id, digest_hex(digest.text));
    return keyring;
}

const struct keyring_secrets *keyring_secrets(const struct keyring *keyring)
{
    return &keyring->secrets;
}

int keyring_open(const char *folder, const struct keyring_use *use, struct keyring **ret,
                 struct error *err)
{
    if (sodium_init() < 0)
        return error_say(err, -EIO, "libsodium cannot start");

    AUTO_FREE char *signing_path = path_of(folder, KEY_SIGNING, false);
    AUTO_FREE char *sealing_path = path_of(folder, KEY_SECRETS, false);
    struct key_file signing = {signing_path, "revisions are signed with", use->signing,
                               use->are_given};
    struct key_file sealing = {sealing_path, "secrets are encrypted with", use->sealing,
                               use->are_given};

    struct keyring_secrets secrets;
    int r = use->are_given ? 0 : fs_make_folders(AT_FDCWD, folder, 0700, err);
    if (r == 0)
        r = load_key(&signing, secrets.signing, err);
    if (r == 0)
        r = load_key(&sealing, secrets.sealing, err);
    if (r < 0)
        return r;

    struct keyring *keyring = keyring_new(&secrets);
    r = load_others(folder, &secrets, err);
    keyring->other = keyring_new(&secrets);
    sodium_memzero(&secrets, sizeof secrets);
    if (r < 0) {
        keyring_free(keyring);
        return r;
    }
    warn_if_replaced(&signing, keyring->signing.id, keyring->other->signing.id);
    warn_if_replaced(&sealing, keyring->sealing_id, keyring->other->sealing_id);
    *ret = keyring;
    return 0;
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    keyring_free(keyring->other);
    sodium_memzero(keyring, sizeof *keyring);
    free(keyring);
}

static const char *id_of(const struct keyring *keyring, enum key_purpose purpose)
{
    return purpose == KEY_SIGNING ? keyring->signing.id : keyring->sealing_id;
}

const char *keyring_other_id(const struct keyring *keyring, enum key_purpose purpose)
{
    const char *id = keyring->other ? id_of(keyring->other, purpose) : NULL;
    return text_equal(id, id_of(keyring, purpose)) ? NULL : id;
}

json_t *keyring_public_keys(const struct keyring *keyring)
{
    json_t *keys = json_pack("[o]", manifest_key_publish(&keyring->signing));
    if (keyring_other_id(keyring, KEY_SIGNING))
        json_array_append_new(keys, manifest_key_publish(&keyring->other->signing));
    return keys;
}

json_t *keyring_describe(const struct keyring *keyring)
{
    json_t *sealing = json_pack("[{ss}]", "id", keyring->sealing_id);
    if (keyring_other_id(keyring, KEY_SECRETS))
        json_array_append_new(sealing, json_pack("{ss}", "id", keyring->other->sealing_id));
    return json_pack("{so so}", "items", keyring_public_keys(keyring), "secrets", sealing);
}

const struct manifest_key *keyring_signing_key(const struct keyring *keyring)
{
    return &keyring->signing;
}

char *keyring_seal(const struct keyring *keyring, const char *owner, struct slice plain)
{
    size_t size = NONCE_SIZE + plain.length + TAG_SIZE;
    AUTO_FREE unsigned char *box = xmalloc(size);
    random_fill(box, NONCE_SIZE);
    crypto_aead_xchacha20poly1305_ietf_encrypt(
        box + NONCE_SIZE, NULL, (const unsigned char *)plain.data, plain.length,
        (const unsigned char *)owner, strlen(owner), NULL, box, keyring->secrets.sealing);

    AUTO_FREE char *encoded = base64_encode((struct slice){(char *)box, size});
    return xasprintf("%s:%s", keyring->sealing_id, encoded);
}

struct slice keyring_sealed_by(struct slice sealed)
{
    return slice_split(&sealed, ':');
}

int keyring_unseal(const struct keyring *keyring, const char *owner, struct slice sealed,
                   struct buffer *out, struct error *err)
{
    struct slice id = slice_split(&sealed, ':');
    while (keyring && !slice_equal(id, slice_of(keyring->sealing_id)))
        keyring = keyring->other;
    if (!keyring)
        return error_say(err, -ENOKEY, "it is encrypted with the key %.*s, which this server lacks",
                         SLICE_ARGS(id));

    AUTO_BUFFER struct buffer box = {0};
    unsigned long long length;
    if (base64_decode(sealed, &box) < 0 || box.length < NONCE_SIZE + TAG_SIZE ||
        crypto_aead_xchacha20poly1305_ietf_decrypt(
            (unsigned char *)buffer_reserve(out, box.length), &length, NULL,
            (unsigned char *)box.data + NONCE_SIZE, box.length - NONCE_SIZE,
            (const unsigned char *)owner, strlen(owner), (unsigned char *)box.data,
            keyring->secrets.sealing) < 0)
        return error_say(err, -EBADMSG, "its stored form has been altered");
    out->length += length;
    return 0;
}
