#include "store/etcd_format.h"

#include <inttypes.h>
#include <zlib.h>

#include "base/encoding.h"
#include "base/text.h"

enum { DISTANCE_DIGITS = 6 };

/* A full Secret is sealed and in base64, and fits etcd's 1.5 MiB only once that is undone. */
#define LARGEST_PLAIN ((size_t)(1280 * KIB))
#define LARGEST_VALUE (64 * MIB)

int64_t etcd_number_at(const json_t *json, const char *path)
{
    int64_t number = 0;
    return text_parse_number(slice_of(json_text_at(json, path, "0")), &number) < 0 ? 0 : number;
}

json_t *etcd_bytes(struct slice bytes)
{
    AUTO_FREE char *text = base64_encode(bytes);
    return json_string_nocheck(text);
}

json_t *etcd_with(json_t *object, const char *name, json_t *value)
{
    json_object_set_new(object, name, value);
    return object;
}

json_t *etcd_key(const char *prefix, const char *folder, const char *key)
{
    AUTO_FREE char *whole = xasprintf("%s/%s%s", prefix, folder, key);
    return json_pack("{so}", "key", etcd_bytes(slice_of(whole)));
}

json_t *etcd_up_to(json_t *keys, json_t *end)
{
    json_object_set(keys, "range_end", json_at(end, "key"));
    json_decref(end);
    return keys;
}

/* Keys are printable, so these two characters sort before and after all of theirs. */
json_t *etcd_key_after(const char *prefix, const char *key, bool is_prefix)
{
    AUTO_FREE char *after = xasprintf("%s%c", key, is_prefix ? '\x7f' : '\x01');
    return etcd_key(prefix, ETCD_DATA, after);
}

json_t *etcd_data(const char *prefix, const char *key, bool is_prefix)
{
    json_t *keys = etcd_key(prefix, ETCD_DATA, key);
    return is_prefix ? etcd_up_to(keys, etcd_key_after(prefix, key, true)) : keys;
}

json_t *etcd_get(json_t *keys)
{
    return json_pack("{so}", "request_range", keys);
}

json_t *etcd_put(json_t *key, json_t *value)
{
    return json_pack("{so}", "request_put", etcd_with(key, "value", value));
}

json_t *etcd_delete(json_t *keys)
{
    return json_pack("{so}", "request_delete_range", keys);
}

json_t *etcd_touch(const char *prefix, const char *name)
{
    return etcd_put(etcd_key(prefix, name, ""), json_string(""));
}

json_t *etcd_compare(json_t *keys, const char *relation, int64_t revision)
{
    etcd_with(keys, "target", json_string("MOD"));
    etcd_with(keys, "result", json_string(relation));
    return etcd_with(keys, "mod_revision", json_integer(revision));
}

static bool append_deflated(struct buffer *out, struct slice bytes)
{
    size_t before = out->length;
    buffer_printf(out, "z%zu:", bytes.length);
    uLongf size = compressBound(bytes.length);
    Bytef *room = (Bytef *)buffer_reserve(out, size);
    bool done = compress2(room, &size, (const Bytef *)bytes.data, bytes.length, 1) == Z_OK;
    out->length = done ? out->length + size : before;
    return done;
}

json_t *etcd_value(int64_t distance, struct slice bytes)
{
    AUTO_BUFFER struct buffer value = {0};
    buffer_printf(&value, "%0*" PRId64, DISTANCE_DIGITS, distance);
    if (bytes.length <= LARGEST_PLAIN || !append_deflated(&value, bytes)) {
        buffer_append_byte(&value, '=');
        buffer_append(&value, bytes);
    }
    return etcd_bytes(buffer_slice(&value));
}

json_t *etcd_value_floor(int64_t distance)
{
    AUTO_FREE char *digits = xasprintf("%0*" PRId64, DISTANCE_DIGITS, distance);
    return etcd_bytes(slice_of(digits));
}

const json_t *etcd_found(const json_t *reply, size_t index)
{
    return json_at(json_array_get(json_at(reply, "responses"), index), "response_range");
}

const json_t *etcd_first_found(const json_t *reply, size_t index)
{
    return json_array_get(json_at(etcd_found(reply, index), "kvs"), 0);
}

void etcd_pair_read_key(struct etcd_pair *pair, const char *prefix, const json_t *kv)
{
    AUTO_FREE char *folder = xasprintf("%s/" ETCD_DATA, prefix);
    base64_decode(slice_of(json_text_at(kv, "key", "")), &pair->whole_key);
    if (slice_starts_with(slice_of(buffer_string(&pair->whole_key)), slice_of(folder)))
        pair->key = pair->whole_key.data + strlen(folder);
}

static bool inflate_value(struct etcd_pair *pair, struct slice packed)
{
    int64_t length = 0;
    if (text_parse_number(slice_split(&packed, ':'), &length) < 0 || length > LARGEST_VALUE)
        return false;

    struct buffer plain = {0};
    uLongf size = (uLongf)length;
    Bytef *room = (Bytef *)buffer_reserve(&plain, size);
    bool done = uncompress(room, &size, (const Bytef *)packed.data, packed.length) == Z_OK;
    buffer_release(&pair->bytes);
    pair->bytes = plain;
    pair->value = (struct slice){plain.data, size};
    return done;
}

static bool decode_value(struct etcd_pair *pair, const json_t *kv)
{
    int64_t distance = 0;
    if (base64_decode(slice_of(json_text_at(kv, "value", "")), &pair->bytes) < 0 ||
        pair->bytes.length <= DISTANCE_DIGITS ||
        text_parse_number((struct slice){pair->bytes.data, DISTANCE_DIGITS}, &distance) < 0)
        return false;

    char form = pair->bytes.data[DISTANCE_DIGITS];
    pair->revision = etcd_number_at(kv, "mod_revision") * ETCD_STRIDE - distance;
    pair->value = slice_skip(buffer_slice(&pair->bytes), DISTANCE_DIGITS + 1);
    return form == '=' || (form == 'z' && inflate_value(pair, pair->value));
}

int etcd_pair_read(struct etcd_pair *pair, const char *prefix, const json_t *kv, struct error *err)
{
    etcd_pair_read_key(pair, prefix, kv);
    if (pair->key && decode_value(pair, kv))
        return 0;
    return error_say(err, -EPROTO, "%s in etcd was not written by this version of Kaon",
                     buffer_string(&pair->whole_key));
}

void etcd_pair_release(struct etcd_pair *pair)
{
    buffer_release(&pair->whole_key);
    buffer_release(&pair->bytes);
}
