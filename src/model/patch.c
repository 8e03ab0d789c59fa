#include "model/patch.h"

json_t *patch_merge(const json_t *target, const json_t *patch)
{
    if (!json_is_object(patch))
        return json_incref((json_t *)patch);

    json_t *result = json_is_object(target) ? json_copy((json_t *)target) : json_object();
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)patch, key, value) {
        if (json_is_null(value))
            json_object_del(result, key);
        else
            json_object_set_new(result, key, patch_merge(json_object_get(result, key), value));
    }
    return result;
}

static json_t *reach(json_t *object, struct slice path)
{
    while (path.length) {
        struct slice key = slice_split(&path, '.');
        if (!json_is_object(json_object_getn(object, key.data, key.length)))
            json_object_setn_new(object, key.data, key.length, json_object());
        object = json_object_getn(object, key.data, key.length);
    }
    return object;
}

void patch_set(json_t *patch, const char *path, json_t *value)
{
    const char *dot = strrchr(path, '.');
    json_t *parent = dot ? reach(patch, (struct slice){path, (size_t)(dot - path)}) : patch;
    json_object_set_new(parent, dot ? dot + 1 : path, value);
}

void patch_set_key(json_t *patch, const char *path, struct slice key, json_t *value)
{
    AUTO_JSON json_t *valid_key = json_text(key);
    json_object_set_new(reach(patch, slice_of(path)), json_string_value(valid_key), value);
}
