#include "bundle/manifest.h"

#include <inttypes.h>

#include "base/digest.h"
#include "base/encoding.h"
#include "base/text.h"

struct manifest manifest_of_request(const json_t *request)
{
    return (struct manifest){
        .namespace = json_text_at(request, "function.namespace", ""),
        .function_uid = json_text_at(request, "functionUid", ""),
        .revision = json_int_at(request, "function.revision", 0),
        .runtime = json_text_at(request, "function.runtime", ""),
        .digest = json_text_at(request, "digest", ""),
        .handler = json_text_at(request, "handler", ""),
        .style = json_text_at(request, "style", ""),
        .env = json_at(request, "env"),
        .layer = json_text_at(request, "layer.digest", NULL),
        .layer_folder = json_text_at(request, "layer.folder", ""),
        .libraries = json_text_at(request, "librariesDigest", NULL),
    };
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Each name and value ends in a NUL, which neither can hold, so no two sets hash alike. */
static struct digest hash_variables(const json_t *env)
{
    size_t count = 0;
    AUTO_FREE const char **names = xcalloc(json_object_size(env), sizeof *names);
    for (void *at = json_object_iter((json_t *)env); at;
         at = json_object_iter_next((json_t *)env, at))
        names[count++] = json_object_iter_key(at);
    qsort(names, count, sizeof *names, compare_names);

    struct digester digester;
    digester_start(&digester);
    for (size_t i = 0; i < count; i++) {
        const char *value = json_text_at(json_object_get(env, names[i]), "", "");
        digester_add(&digester, (struct slice){names[i], strlen(names[i]) + 1});
        digester_add(&digester, (struct slice){value, strlen(value) + 1});
    }
    return digester_finish(&digester);
}

static struct digest hash_words(const json_t *words)
{
    struct digester digester;
    digester_start(&digester);
    for (size_t i = 0; i < json_array_size(words); i++) {
        const char *word = json_text_at(json_array_get(words, i), "", "");
        digester_add(&digester, (struct slice){word, strlen(word) + 1});
    }
    return digester_finish(&digester);
}

static char *render_source(const struct manifest *manifest)
{
    const struct manifest_image *image = &manifest->image;
    if (image->reference)
        return xasprintf("image %s\nport %" PRId64 "\ncommand %s\nargs %s\n", image->reference,
                         image->port, hash_words(image->command).text,
                         hash_words(image->args).text);

    AUTO_BUFFER struct buffer lines = {0};
    buffer_printf(&lines, "digest %s\n", manifest->digest);
    if (manifest->layer)
        buffer_printf(&lines, "dependencies %s %s\n", manifest->layer, manifest->layer_folder);
    if (manifest->libraries)
        buffer_printf(&lines, "libraries %s\n", manifest->libraries);
    return buffer_take(&lines);
}

static char *render(const struct manifest *manifest, const char *key_id)
{
    AUTO_FREE char *source = render_source(manifest);
    return xasprintf("kaon-manifest 1\n"
                     "key %s\n"
                     "namespace %s\n"
                     "function %s\n"
                     "revision %" PRId64 "\n"
                     "runtime %s\n"
                     "%s"
                     "handler %s\n"
                     "style %s\n"
                     "variables %s\n",
                     key_id, manifest->namespace, manifest->function_uid, manifest->revision,
                     manifest->runtime, source, manifest->handler, manifest->style,
                     hash_variables(manifest->env).text);
}

void manifest_key_from_seed(const unsigned char *seed, struct manifest_key *ret)
{
    crypto_sign_seed_keypair(ret->public_key, ret->secret_key, seed);
    struct digest digest =
        digest_of((struct slice){(char *)ret->public_key, sizeof ret->public_key});
    text_copy(ret->id, sizeof ret->id, digest_hex(digest.text));
}

json_t *manifest_key_publish(const struct manifest_key *key)
{
    AUTO_FREE char *encoded =
        base64_encode((struct slice){(const char *)key->public_key, sizeof key->public_key});
    return json_pack("{ss ss}", "id", key->id, "publicKey", encoded);
}

json_t *manifest_sign(const struct manifest *manifest, const struct manifest_key *key)
{
    AUTO_FREE char *text = render(manifest, key->id);
    unsigned char signature[crypto_sign_BYTES];
    crypto_sign_detached(signature, NULL, (unsigned char *)text, strlen(text), key->secret_key);

    AUTO_FREE char *encoded = base64_encode((struct slice){(char *)signature, sizeof signature});
    return json_pack("{ss ss ss}", "key", key->id, "manifest", text, "signature", encoded);
}

static const json_t *find_key(const json_t *keys, const char *id)
{
    for (size_t i = 0; i < json_array_size(keys); i++)
        if (text_equal(json_text_at(json_array_get(keys, i), "id", NULL), id))
            return json_array_get(keys, i);
    return NULL;
}

static bool decode_exactly(const char *text, size_t size, struct buffer *out)
{
    return base64_decode(slice_of(text), out) == 0 && out->length == size;
}

static bool is_signed_by(const json_t *entry, const json_t *key)
{
    const char *text = json_text_at(entry, "manifest", "");
    AUTO_BUFFER struct buffer public_key = {0};
    AUTO_BUFFER struct buffer signature = {0};
    if (!decode_exactly(json_text_at(key, "publicKey", ""), crypto_sign_PUBLICKEYBYTES,
                        &public_key) ||
        !decode_exactly(json_text_at(entry, "signature", ""), crypto_sign_BYTES, &signature))
        return false;
    return crypto_sign_verify_detached((unsigned char *)signature.data, (const unsigned char *)text,
                                       strlen(text), (unsigned char *)public_key.data) == 0;
}

/* Names the first field in which two manifests differ. */
static int report_mismatch(struct slice found, struct slice expected, struct error *err)
{
    struct slice line = {0};
    while (expected.length) {
        line = slice_split(&expected, '\n');
        if (!slice_equal(line, slice_split(&found, '\n')))
            break;
    }
    struct slice field = slice_split(&line, ' ');
    return error_say(err, -EKEYREJECTED,
                     "the signed manifest is not this revision's: it differs in \"%.*s\"",
                     SLICE_ARGS(field));
}

static int verify_one(const struct manifest *expected, const json_t *entry, const json_t *keys,
                      struct error *err)
{
    const char *key_id = json_text_at(entry, "key", "");
    const json_t *key = find_key(keys, key_id);
    if (!key)
        return error_say(err, -EKEYREJECTED, "the manifest is signed with the unknown key %s",
                         key_id);
    if (!is_signed_by(entry, key))
        return error_say(err, -EKEYREJECTED, "the manifest's signature is not valid");

    AUTO_FREE char *text = render(expected, key_id);
    const char *found = json_text_at(entry, "manifest", "");
    return text_equal(found, text) ? 0 : report_mismatch(slice_of(found), slice_of(text), err);
}

int manifest_verify(const struct manifest *expected, const json_t *signatures, const json_t *keys,
                    struct error *err)
{
    int r = error_say(err, -EKEYREJECTED, "the revision has no signature");
    for (size_t i = 0; r < 0 && i < json_array_size(signatures); i++)
        r = verify_one(expected, json_array_get(signatures, i), keys, err);
    return r;
}
