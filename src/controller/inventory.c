#include "controller/inventory.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/text.h"
#include "controller/layout.h"
#include "model/revision.h"

/* The revisions of one function. Each list has their numbers. */
struct lineage {
    char *uid; /* NULL until the Function itself is met */
    int64_t latest, serving;
    json_t *stored, *once_ready, *in_use;
    struct map contents; /* the bytes of a number: the digest of what that revision runs */
};

/* NULL for a function that is to be left alone. */
static struct lineage *lineage_of(struct inventory *inventory, struct slice function)
{
    if (inventory->to_thin && !map_get(inventory->to_thin, function))
        return NULL;
    struct lineage *lineage = map_get(&inventory->lineages, function);
    if (!lineage) {
        lineage = xmalloc(sizeof *lineage);
        *lineage = (struct lineage){
            .stored = json_array(), .once_ready = json_array(), .in_use = json_array()};
        map_put(&inventory->lineages, function, lineage);
    }
    return lineage;
}

/* Takes NAMESPACE/NAME@NUMBER. NULL too if there is no number. */
static struct lineage *find_revision(struct inventory *inventory, const char *name,
                                     int64_t *ret_number)
{
    struct slice number = slice_of(name);
    struct slice function = slice_split(&number, '@');
    return text_parse_number(number, ret_number) < 0 ? NULL : lineage_of(inventory, function);
}

/* Text is searched, rather than fields read, so that no kind or annotation can be overlooked. */
static void add_digests(struct inventory *inventory, struct slice text)
{
    const size_t length = sizeof(struct digest) - 1;
    for (const char *found;
         (found = memmem(text.data, text.length, DIGEST_PREFIX, strlen(DIGEST_PREFIX)));) {
        text = slice_skip(text, (size_t)(found - text.data));
        if (text.length >= length)
            map_put(&inventory->named, (struct slice){found, length}, inventory);
        text = slice_skip(text, strlen(DIGEST_PREFIX));
    }
}

/* Most objects need not be parsed. NULL unless this one has the text. */
static json_t *parse_if_it_has(struct slice object, const char *text)
{
    if (!memmem(object.data, object.length, text, strlen(text)))
        return NULL;
    return json_loadb(object.data, object.length, 0, NULL);
}

static void add_function(struct inventory *inventory, const char *name, struct slice object)
{
    struct lineage *lineage = lineage_of(inventory, slice_of(name));
    AUTO_JSON json_t *function = lineage ? parse_if_it_has(object, "latestRevision") : NULL;
    if (!function)
        return;
    lineage->uid = xstrdup(json_text_at(function, "metadata.uid", ""));
    lineage->latest = json_int_at(function, "status.latestRevision", 0);
    lineage->serving = json_int_at(function, "status.readyRevision", 0);
    json_array_append(lineage->in_use, json_at(function, "status.readyRevision"));
    json_array_append(lineage->in_use, json_at(function, "status.canary.revision"));
}

/* The same for a revision and the copies that rollbacks make of it. The caller frees it. */
static char *digest_content(struct slice object)
{
    AUTO_JSON json_t *revision = json_loadb(object.data, object.length, 0, NULL);
    json_t *spec = json_at(revision, "spec");
    json_object_del(spec, "number");
    AUTO_FREE char *text = json_dumps(spec, JSON_SORT_KEYS);
    return xstrdup(digest_of(slice_of(text ?: "")).text);
}

static void add_revision(struct inventory *inventory, const char *name, struct slice object)
{
    int64_t number;
    struct lineage *lineage = find_revision(inventory, name, &number);
    if (lineage) {
        json_array_append_new(lineage->stored, json_integer(number));
        map_put(&lineage->contents, SLICE_BYTES(number), digest_content(object));
    }

    AUTO_JSON json_t *revision = parse_if_it_has(object, build_phase_names[0]);
    if (!revision)
        revision = parse_if_it_has(object, build_phase_names[BUILD_RUNNING - BUILD_QUEUED]);
    int64_t asked_ms;
    if (build_is_under_way(revision_build_phase(revision)) &&
        timestamp_parse(json_text_at(revision, "metadata.creationTimestamp", ""), &asked_ms) == 0)
        inventory->oldest_build_ms = MIN(inventory->oldest_build_ms ?: asked_ms, asked_ms);
}

static void add_target(struct inventory *inventory, const json_t *trigger, const char *target)
{
    AUTO_FREE char *name =
        xasprintf("%s/%s", json_text_at(trigger, "metadata.namespace", ""), target);
    int64_t number;
    struct lineage *lineage = find_revision(inventory, name, &number);
    if (lineage)
        json_array_append_new(lineage->in_use, json_integer(number));
}

static void add_trigger(struct inventory *inventory, struct slice object)
{
    AUTO_JSON json_t *trigger = parse_if_it_has(object, "@");
    size_t i;
    const char *target;
    json_t *value;
    json_array_foreach(json_at(trigger, "spec.functions"), i, value)
        add_target(inventory, trigger, json_text_at(value, "", ""));
    json_object_foreach(json_at(trigger, "spec.split"), target, value)
        add_target(inventory, trigger, target);
}

static void add_readiness(struct inventory *inventory, const char *name)
{
    int64_t number;
    struct lineage *lineage = find_revision(inventory, name, &number);
    if (lineage)
        json_array_append_new(lineage->once_ready, json_integer(number));
}

void inventory_add(struct inventory *inventory, const char *key, struct slice value)
{
    struct slice object = layout_object(value);
    add_digests(inventory, object);

    const char *name;
    if (text_equal(key, LAYOUT_RESTORE))
        inventory->is_restoring = true;
    else if ((name = layout_name_in(key, KIND_FUNCTION)))
        add_function(inventory, name, object);
    else if ((name = layout_name_in(key, KIND_REVISION)))
        add_revision(inventory, name, object);
    else if (layout_name_in(key, KIND_TRIGGER))
        add_trigger(inventory, object);
    else if (slice_starts_with(slice_of(key), SLICE(LAYOUT_READY)))
        add_readiness(inventory, key + strlen(LAYOUT_READY));
}

/* What a rollback would go to, however many failed deploys, and undoings of them, lie between. */
static int64_t served_before(const struct lineage *lineage)
{
    const char *serving = map_get(&lineage->contents, SLICE_BYTES(lineage->serving));
    int64_t newest = 0;
    for (size_t i = 0; i < json_array_size(lineage->once_ready); i++) {
        int64_t number = json_integer_value(json_array_get(lineage->once_ready, i));
        if (number < lineage->serving &&
            !text_equal(map_get(&lineage->contents, SLICE_BYTES(number)), serving))
            newest = MAX(newest, number);
    }
    return newest;
}

static json_t *spare_numbers(const struct lineage *lineage, int64_t keep)
{
    json_t *spare = json_array();
    int64_t fallback = served_before(lineage);
    size_t i;
    json_t *number;
    json_array_foreach(lineage->stored, i, number)
        if (json_integer_value(number) <= lineage->latest - keep &&
            json_integer_value(number) != fallback && !json_lists(lineage->in_use, number))
            json_array_append(spare, number);
    return spare;
}

json_t *inventory_spare_revisions(const struct inventory *inventory)
{
    json_t *functions = json_array();
    MAP_FOR_EACH(entry, &inventory->lineages) {
        const struct lineage *lineage = entry->value;
        AUTO_JSON json_t *numbers = spare_numbers(lineage, inventory->keep);
        if (!lineage->uid || json_array_size(numbers) == 0)
            continue;
        struct slice name = slice_of(entry->key);
        struct slice namespace = slice_split(&name, '/');
        json_array_append_new(functions,
                              json_pack("{so so ss sO}", "namespace", json_text(namespace), "name",
                                        json_text(name), "uid", lineage->uid, "numbers", numbers));
    }
    return functions;
}

void inventory_release(struct inventory *inventory)
{
    MAP_FOR_EACH(entry, &inventory->lineages) {
        AUTO_FREE struct lineage *lineage = entry->value;
        MAP_FOR_EACH(content, &lineage->contents)
            free(content->value);
        map_release(&lineage->contents);
        json_decref(lineage->stored);
        json_decref(lineage->once_ready);
        json_decref(lineage->in_use);
        free(lineage->uid);
    }
    map_release(&inventory->lineages);
    map_release(&inventory->named);
}
