#include "controller/layout.h"

#include <inttypes.h>

#define PADDED "%010" PRId64

/* Every object's metadata has this before any text of the user's. */
#define VERSION_SLOT "\"resourceVersion\":\""

char *layout_kind_prefix(const struct kind *kind, const char *namespace)
{
    if (!namespace)
        return xasprintf(LAYOUT_OBJECTS "%s/", kind->plural);
    return xasprintf(LAYOUT_OBJECTS "%s/%s/", kind->plural, namespace);
}

char *layout_object_key(const struct kind *kind, const char *namespace, const char *name)
{
    AUTO_FREE char *prefix = layout_kind_prefix(kind, namespace);
    const char *at = strchr(name, '@');
    if (!at)
        return xasprintf("%s%s", prefix, name);
    return xasprintf("%s%.*s@" PADDED, prefix, (int)(at - name), name,
                     (int64_t)strtoll(at + 1, NULL, 10));
}

char *layout_revisions_prefix(const char *namespace, const char *function)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[KIND_REVISION], namespace);
    return xasprintf("%s%s@", prefix, function);
}

char *layout_ready_prefix(const char *namespace, const char *function)
{
    return xasprintf(LAYOUT_READY "%s/%s@", namespace, function);
}

char *layout_ready_key(const char *namespace, const char *function, int64_t number)
{
    AUTO_FREE char *prefix = layout_ready_prefix(namespace, function);
    return xasprintf("%s" PADDED, prefix, number);
}

char *layout_uid_key(const json_t *function)
{
    return xasprintf(LAYOUT_UIDS "%s", json_text_at(function, "metadata.uid", ""));
}

const char *layout_name_in(const char *key, enum kind_id kind)
{
    struct slice rest = slice_of(key);
    if (!slice_starts_with(rest, SLICE(LAYOUT_OBJECTS)))
        return NULL;
    rest = slice_skip(rest, strlen(LAYOUT_OBJECTS));
    return slice_equal(slice_split(&rest, '/'), slice_of(kinds[kind].plural)) ? rest.data : NULL;
}

void layout_encode(struct buffer *out, const json_t *object, const char *sealed)
{
    AUTO_JSON json_t *copy = json_copy((json_t *)object);
    json_t *metadata = json_copy(json_at(object, "metadata"));
    json_object_set_new(metadata, "resourceVersion", json_string(""));
    json_object_set_new(copy, "metadata", metadata);

    json_append(out, copy);
    if (sealed)
        buffer_printf(out, "\n%s", sealed);
}

void layout_present(struct buffer *out, struct slice value, int64_t revision)
{
    struct slice line = layout_object(value);
    const char *slot = memmem(line.data, line.length, VERSION_SLOT, strlen(VERSION_SLOT));
    size_t head = slot ? (size_t)(slot - line.data) + strlen(VERSION_SLOT) : 0;

    buffer_append(out, (struct slice){line.data, head});
    if (slot)
        buffer_append_number(out, (uint64_t)revision);
    buffer_append(out, slice_skip(line, head));
}

int layout_decode(struct slice value, int64_t revision, json_t **ret, struct error *err)
{
    AUTO_BUFFER struct buffer text = {0};
    layout_present(&text, value, revision);
    if (json_parse(buffer_slice(&text), ret, err) < 0)
        return error_wrap(err, -EIO, "a stored object is damaged");
    return 0;
}

struct slice layout_object(struct slice value)
{
    return slice_split(&value, '\n');
}

struct slice layout_sealed(struct slice value)
{
    slice_split(&value, '\n');
    return value;
}

json_t *layout_version(int64_t revision)
{
    return json_sprintf("%" PRId64, revision);
}
