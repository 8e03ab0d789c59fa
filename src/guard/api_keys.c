#include "guard/api_keys.h"

#include "base/digest.h"
#include "base/map.h"

struct api_keys {
    struct map holders; /* by a key's digest, which is safe to compare in variable time */
};

static int add_key(struct api_keys *keys, const char *name, struct slice key, struct error *err)
{
    if (key.length == 0 || memchr(key.data, '\n', key.length))
        return error_say(err, -EINVAL, "%s must be one line that is not empty", name);
    const char *other = api_keys_find(keys, key);
    if (other)
        return error_say(err, -EINVAL, "%s and %s have the same key", other, name);
    struct digest digest = digest_of(key);
    map_put(&keys->holders, slice_of(digest.text), xstrdup(name));
    return 0;
}

int api_keys_parse(const json_t *values, struct api_keys **ret, struct error *err)
{
    struct api_keys *keys = xcalloc(1, sizeof *keys);
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)values, name, value) {
        if (add_key(keys, name, slice_trim(slice_of(json_string_value(value))), err) < 0) {
            api_keys_free(keys);
            return -EINVAL;
        }
    }
    *ret = keys;
    return 0;
}

const char *api_keys_find(const struct api_keys *keys, struct slice key)
{
    struct digest digest = digest_of(key);
    return map_get(&keys->holders, slice_of(digest.text));
}

void api_keys_free(struct api_keys *keys)
{
    if (!keys)
        return;
    MAP_FOR_EACH(entry, &keys->holders)
        free(entry->value);
    map_release(&keys->holders);
    free(keys);
}
