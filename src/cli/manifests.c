#include "cli/manifests.h"

#include <libgen.h>

#include "base/charset.h"
#include "base/fs.h"
#include "base/text.h"
#include "cli/output.h"
#include "compat/import.h"
#include "model/patch.h"

#define LARGEST_SCRIPT MIB

enum { MOST_FAULTS_SHOWN = 50 };

void manifests_fault(struct manifests *manifests, const char *message)
{
    manifests->faults++;
    if (manifests->faults <= MOST_FAULTS_SHOWN)
        note("%s", message);
}

static int line_of(const struct place *place, const char *field)
{
    AUTO_FREE char *whole = xasprintf("%s%s", place->within, field);
    return yaml_line(place->document, whole);
}

char *place_describe(const struct place *place, const char *field)
{
    return place->file ? xasprintf("%s:%d: ", place->file, line_of(place, field)) : xstrdup("");
}

/* The foreign field from which this one, or the nearest above it, was made; or NULL. */
static const char *cause_of(const struct item *item, const char *field)
{
    for (size_t length = strlen(field); length;) {
        const json_t *cause = json_object_getn(item->causes, field, length);
        if (cause)
            return json_string_value(cause);
        const char *dot = memrchr(field, '.', length);
        length = dot ? (size_t)(dot - field) : 0;
    }
    return NULL;
}

void manifests_report(struct manifests *manifests, struct item *item, const char *field,
                      const char *reason)
{
    const struct kind *kind = item->reference.kind;
    const char *name = item->reference.name;
    const char *cause = cause_of(item, field);
    AUTO_FREE char *where = place_describe(&item->place, cause ? cause : field);
    AUTO_BUFFER struct buffer message = {0};
    buffer_printf(&message, "%s%s%s%.100s: %s", where, kind ? kind->singular : "object",
                  *name ? " " : "", name, reason);
    if (cause && !text_equal(cause, field))
        buffer_printf(&message, " (from %s)", cause);
    manifests_fault(manifests, buffer_string(&message));
    item->failed = true;
}

struct item *manifests_find(const struct manifests *manifests, struct reference reference)
{
    AUTO_FREE char *path = reference_path(reference, "");
    return map_get(&manifests->by_path, slice_of(path));
}

/* What `kaon get` prints can be applied, however the object has changed since. */
static void drop_servers_fields(json_t *object)
{
    static const char *const fields[] = {"uid", "resourceVersion", "generation",
                                         "creationTimestamp"};
    for (size_t i = 0; i < ARRAY_LEN(fields); i++)
        json_object_del(json_at(object, "metadata"), fields[i]);
    json_object_del(object, "status");
}

/* A path that the item names, as seen from here. The caller frees it. */
static char *path_beside(const struct item *item, const char *path)
{
    if (item->causes || !item->place.file)
        return xstrdup(path);
    AUTO_FREE char *file = xstrdup(item->place.file);
    const char *folder = dirname(file);
    if (path[0] == '/' || text_equal(folder, "."))
        return xstrdup(path);
    if (slice_starts_with(slice_of(path), SLICE("./")))
        path += strlen("./");
    return xasprintf("%s/%s", folder, path);
}

/* Interpreters and shells stumble over a byte-order mark, and over CRLF. */
static int read_script(const char *path, json_t **ret, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer text = {0};
    int r = fs_read_file(AT_FDCWD, path, LARGEST_SCRIPT, &bytes, err);
    if (r < 0)
        return r;
    if (charset_decode_file(buffer_slice(&bytes), &text) < 0)
        return error_say(err, -EINVAL, "%s is not text", path);

    bytes.length = 0;
    for (const char *byte = buffer_string(&text); *byte; byte++)
        if (byte[0] != '\r' || byte[1] != '\n')
            buffer_append_byte(&bytes, *byte);
    *ret = json_text(slice_of(buffer_string(&bytes)));
    return 0;
}

/* Puts the text of the file in place of each {path: FILE} among a Runtime's scripts. */
static int inline_scripts(const struct item *item, json_t *object, struct fault *fault)
{
    json_t *scripts = json_at(object, "spec.run.scripts"), *script;
    const char *name;
    json_object_foreach(scripts, name, script) {
        if (!json_is_object(script))
            continue;
        AUTO_FREE char *field = xasprintf("spec.run.scripts.%s", name);
        const char *written = json_text_at(script, "path", NULL);
        if (!written || json_object_size(script) != 1)
            return fault_say(fault, field, "must be text, or {path: FILE}");

        AUTO_FREE char *path = path_beside(item, written);
        json_t *text = NULL;
        struct error err;
        if (read_script(path, &text, &err) < 0)
            return fault_say(fault, field, "%s", err.message);
        json_object_set_new(scripts, name, text);
    }
    return 0;
}

/* Only a manifest's Config has a source, so the server's schema for it knows of none. */
static int take_config_source(json_t *object, json_t **ret, struct fault *fault)
{
    json_t *source = json_at(object, "spec.source");
    if (!json_at(source, "parts") || reference_of(object).kind != &kinds[KIND_CONFIG])
        return 0;
    AUTO_JSON json_t *spec = json_pack("{ss sO}", "runtime", "any", "source", source);
    AUTO_JSON json_t *tidy = NULL;
    if (schema_check(kinds[KIND_FUNCTION].spec, spec, &tidy, fault) < 0)
        return fault_within(fault, "spec");
    json_object_del(json_at(object, "spec"), "source");
    *ret = json_incref(json_at(tidy, "source"));
    return 0;
}

static int check_object(struct item *item, const json_t *value, struct fault *fault)
{
    AUTO_JSON json_t *whole = json_deep_copy(value);
    AUTO_JSON json_t *source = NULL;
    if (inline_scripts(item, whole, fault) < 0 || take_config_source(whole, &source, fault) < 0 ||
        kind_check_object(whole, OBJECT_FROM_MANIFEST, &item->object, fault) < 0)
        return -EINVAL;
    if (source)
        patch_set(item->object, "spec.source", take_ptr(&source));
    return 0;
}

static int check(const struct manifests *manifests, struct item *item, const json_t *value,
                 struct fault *fault)
{
    if (check_object(item, value, fault) < 0)
        return -EINVAL;
    drop_servers_fields(item->object);

    const char *namespace = json_text_at(item->object, "metadata.namespace", NULL);
    bool shared = kind_is_shared(kind_by_name(json_text_at(item->object, "kind", NULL)));
    bool confined = manifests->only_there && item->place.file && !shared;
    if (namespace && confined && !text_equal(namespace, manifests->namespace))
        return fault_say(fault, "metadata.namespace", "is %s, but --namespace is %s", namespace,
                         manifests->namespace);
    if (!namespace)
        patch_set(item->object, "metadata.namespace", json_string(manifests->namespace));

    const struct item *earlier = manifests_find(manifests, reference_of(item->object));
    if (earlier && !earlier->place.file)
        return fault_say(fault, "metadata.name", "is declared already");
    if (earlier)
        return fault_say(fault, "metadata.name", "is declared already, at %s:%d",
                         earlier->place.file, line_of(&earlier->place, "metadata.name"));
    return 0;
}

static void locate_parts(struct manifests *manifests, struct item *item)
{
    size_t i;
    json_t *part;
    json_array_foreach(json_at(item->object, "spec.source.parts"), i, part) {
        if (!json_at(part, "path"))
            continue;
        AUTO_FREE char *path = path_beside(item, json_text_at(part, "path", ""));
        AUTO_FREE char *real = realpath(path, NULL);
        json_object_set_new(part, "path", json_string_nocheck(path));
        if (real)
            map_put(&manifests->code_folders, slice_of(real), item);
    }
}

static void locate_source(struct manifests *manifests, struct item *item)
{
    locate_parts(manifests, item);
    const char *path = json_text_at(item->object, "spec.source.path", NULL);
    if (!path)
        return;
    item->source = path_beside(item, path);

    AUTO_FREE char *real = realpath(item->source, NULL);
    if (real)
        map_put(&manifests->code_folders, slice_of(real), item);
}

static void add_item(struct manifests *manifests, struct item candidate, const json_t *value)
{
    struct fault fault;
    if (check(manifests, &candidate, value, &fault) < 0) {
        candidate.reference = reference_of(value);
        manifests_report(manifests, &candidate, fault.field, fault.error.message);
        json_decref(candidate.object);
        json_decref(candidate.causes);
        return;
    }
    struct item *item = xmalloc(sizeof *item);
    *item = candidate;
    item->reference = reference_of(item->object);
    locate_source(manifests, item);

    if (manifests->count == manifests->capacity) {
        manifests->capacity = 2 * manifests->capacity + 1;
        manifests->items = xrealloc(manifests->items, manifests->capacity, sizeof(struct item *));
    }
    manifests->items[manifests->count++] = item;
    AUTO_FREE char *path = reference_path(item->reference, "");
    map_put(&manifests->by_path, slice_of(path), item);
}

void manifests_add(struct manifests *manifests, const json_t *value, struct place place,
                   const char *folder)
{
    if (!import_claims(value, folder)) {
        add_item(manifests, (struct item){.place = place}, value);
        return;
    }
    struct foreign_item *item = xmalloc(sizeof *item);
    *item = (struct foreign_item){.value = value, .place = place, .folder = folder};
    list_append(&manifests->foreign_items, &item->node);
}

void manifests_add_imported(struct manifests *manifests, const json_t *value, struct place place,
                            const json_t *causes)
{
    add_item(manifests, (struct item){.place = place, .causes = json_deep_copy(causes)}, value);
}

void manifests_release(struct manifests *manifests)
{
    for (size_t i = 0; i < manifests->count; i++) {
        AUTO_FREE struct item *item = manifests->items[i];
        json_decref(item->object);
        json_decref(item->before);
        json_decref(item->after);
        json_decref(item->causes);
        free(item->source);
    }
    LIST_FOR_EACH(item, &manifests->foreign_items, struct foreign_item, node)
        free(item);
    manifests_release_files(manifests);
    map_release(&manifests->code_folders);
    map_release(&manifests->by_path);
    free(manifests->items);
}
