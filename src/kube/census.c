#include "kube/census.h"

#include "base/text.h"

struct known {
    char *uid, *version;
    uint64_t round;
};

static char *key_of(const json_t *object)
{
    return xasprintf("%s/%s", json_text_at(object, "metadata.namespace", ""),
                     json_text_at(object, "metadata.name", ""));
}

static void forget(struct census *census, const char *key)
{
    struct known *known = map_remove(&census->objects, slice_of(key));
    if (!known)
        return;
    free(known->uid);
    free(known->version);
    free(known);
}

static void bury(struct census *census, const char *key, census_gone_fn *gone, void *arg)
{
    const struct known *known = map_get(&census->objects, slice_of(key));
    struct slice name = slice_of(key);
    struct slice namespace = slice_split(&name, '/');
    json_t *metadata = json_pack("{so ss}", "name", json_text(name), "uid", known->uid);
    if (namespace.length)
        json_object_set_new(metadata, "namespace", json_text(namespace));

    AUTO_JSON json_t *remains = json_pack("{so}", "metadata", metadata);
    forget(census, key);
    gone(remains, arg);
}

enum census_verdict census_put(struct census *census, const json_t *object, census_gone_fn *gone,
                               void *arg)
{
    AUTO_FREE char *key = key_of(object);
    const char *uid = json_text_at(object, "metadata.uid", "");
    const char *version = json_text_at(object, "metadata.resourceVersion", "");
    struct known *known = map_get(&census->objects, slice_of(key));
    if (known && text_equal(known->uid, uid)) {
        known->round = census->round;
        if (text_equal(known->version, version))
            return CENSUS_SAME;
        replace_string(&known->version, version);
        return CENSUS_CHANGED;
    }

    if (known)
        bury(census, key, gone, arg);
    known = xmalloc(sizeof *known);
    *known = (struct known){xstrdup(uid), xstrdup(version), census->round};
    map_put(&census->objects, slice_of(key), known);
    return CENSUS_NEW;
}

void census_remove(struct census *census, const json_t *object)
{
    AUTO_FREE char *key = key_of(object);
    forget(census, key);
}

void census_begin_round(struct census *census)
{
    census->round++;
}

void census_end_round(struct census *census, census_gone_fn *gone, void *arg)
{
    MAP_FOR_EACH(entry, &census->objects) {
        const struct known *known = entry->value;
        if (known->round != census->round)
            bury(census, entry->key, gone, arg);
    }
}

void census_release(struct census *census)
{
    MAP_FOR_EACH(entry, &census->objects)
        forget(census, entry->key);
    map_release(&census->objects);
}
