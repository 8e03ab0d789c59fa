#include "base/digest.h"
#include "base/text.h"
#include "compat/state.h"
#include "model/patch.h"

enum { HASH_DIGITS = 6 };

const char *import_keep(struct import *import, const char *text)
{
    if (!text)
        return NULL;
    if (!json_object_get(import->texts, text))
        json_object_set_new_nocheck(import->texts, text, json_string_nocheck(text));
    return json_string_value(json_object_get(import->texts, text));
}

const char *foreign_native_name(const struct foreign *from, const char *name)
{
    struct error ignored;
    if (name_check(name, &ignored) == 0)
        return import_keep(from->import, name);

    /* The hash keeps a.b apart from a-b. */
    AUTO_FREE char *nearest = name_nearest(name);
    struct digest hash = digest_of(slice_of(name));
    AUTO_FREE char *valid = xasprintf("%.*s-%.*s", NAME_LONGEST - HASH_DIGITS - 1,
                                      nearest ? nearest : "x", HASH_DIGITS, digest_hex(hash.text));
    return import_keep(from->import, valid);
}

static char *identity(const struct platform *platform, const char *kind, const char *namespace,
                      const char *name)
{
    return xasprintf("%s/%s/%s/%s", platform->name, kind, namespace, name);
}

struct foreign *foreign_find(const struct foreign *from, const struct platform *platform,
                             const char *kind, const char *namespace, const char *name)
{
    AUTO_FREE char *key = identity(platform, kind, namespace, name);
    struct entry *entry = map_get(&from->import->by_identity, slice_of(key));
    return entry ? &entry->foreign : NULL;
}

struct foreign *foreign_next(const struct foreign *from, const struct platform *platform,
                             const char *kind, size_t *position)
{
    while (*position < from->import->count) {
        struct foreign *next = &from->import->entries[(*position)++]->foreign;
        if (next->platform == platform && next->kind && text_equal(next->kind->name, kind))
            return next;
    }
    return NULL;
}

bool foreign_move(struct foreign *foreign, const char *namespace)
{
    const char *kind = foreign->kind->name;
    if (foreign_find(foreign, foreign->platform, kind, namespace, foreign->name))
        return false;
    AUTO_FREE char *old = identity(foreign->platform, kind, foreign->namespace, foreign->name);
    AUTO_FREE char *new = identity(foreign->platform, kind, namespace, foreign->name);
    map_remove(&foreign->import->by_identity, slice_of(old));
    map_put(&foreign->import->by_identity, slice_of(new), entry_of(foreign));
    foreign->namespace = import_keep(foreign->import, namespace);
    return true;
}

/* Metadata */

static void ignore(struct field *field)
{
    field_skip(field, "");
    field_withhold(field, "");
}

static void read_texts(struct field *map, json_t *texts)
{
    /* kubectl keeps the whole object there, with a secret's values. */
    ignore(field_member(map, "kubectl.kubernetes.io/last-applied-configuration"));
    FIELD_FOR_MEMBERS(member, map, "")
        if (!member->withheld)
            json_object_set_new(texts, member->key, json_string(field_text(member, "", "")));
}

static void read_metadata(struct foreign *foreign)
{
    static const char *const servers_own[] = {
        "uid",      "resourceVersion", "generation",      "creationTimestamp",
        "selfLink", "managedFields",   "ownerReferences", "finalizers",
    };
    struct field *metadata = field_at(foreign->root, "metadata");
    foreign->name = field_required(metadata, "name");
    foreign->namespace = field_text(metadata, "namespace", foreign->namespace);
    read_texts(field_at(metadata, "labels"), foreign->labels);
    read_texts(field_at(metadata, "annotations"), foreign->annotations);
    for (size_t i = 0; i < ARRAY_LEN(servers_own); i++)
        ignore(field_at(metadata, servers_own[i]));
    field_withhold(metadata, "");
    ignore(field_at(foreign->root, "status"));
}

static void identify(struct entry *entry)
{
    struct foreign *foreign = &entry->foreign;
    field_text(foreign->root, "apiVersion", NULL);
    field_text(foreign->root, "kind", NULL);
    if (foreign->kind->flat)
        foreign->name = field_required(foreign->root, "name");
    else
        read_metadata(foreign);
    if (!foreign->name) {
        foreign->name = "";
        return;
    }
    AUTO_FREE char *key =
        identity(foreign->platform, foreign->kind->name, foreign->namespace, foreign->name);
    const struct entry *earlier = map_get(&foreign->import->by_identity, slice_of(key));
    if (!earlier)
        map_put(&foreign->import->by_identity, slice_of(key), entry);
    else if (!foreign->kind->flat)
        field_fault(foreign->root, "metadata.name", "is declared already, in %s",
                    earlier->foreign.origin.file ? earlier->foreign.origin.file : "this command");
}

struct entry *entry_add(struct import *import, json_t *object, const struct platform *platform,
                        const struct foreign_kind *kind, const struct import_origin *origin)
{
    struct entry *entry = xmalloc(sizeof *entry);
    *entry = (struct entry){.object = object, .natives = json_array(), .remarks = json_object()};
    entry->foreign = (struct foreign){
        .import = import,
        .options = &import->options,
        .platform = platform,
        .kind = kind,
        .name = json_text_at(object, "metadata.name", ""),
        .namespace = import->options.namespace,
        .root = field_tree_new(&entry->foreign, object),
        .labels = json_object(),
        .annotations = json_object(),
        .given = origin != NULL,
    };
    if (origin)
        entry->foreign.origin = (struct import_origin){
            import_keep(import, origin->file), import_keep(import, origin->folder), origin->tag};

    if (import->count == import->capacity) {
        import->capacity = 2 * import->capacity + 1;
        import->entries = xrealloc(import->entries, import->capacity, sizeof(struct entry *));
    }
    import->entries[import->count++] = entry;
    if (kind)
        identify(entry);
    return entry;
}

void entry_remark(struct entry *entry, enum import_level level, const char *field, const char *text)
{
    AUTO_FREE char *key = xasprintf("%s: %s", field, text);
    json_object_set_new_nocheck(
        entry->remarks, key,
        json_pack("[ioo]", level, json_text(slice_of(field)), json_text(slice_of(text))));
    entry->foreign.failed |= level == IMPORT_FAULT;
}

char *entry_original(const struct entry *entry)
{
    const struct foreign *foreign = &entry->foreign;
    AUTO_JSON json_t *original = field_tidy(foreign->root);
    patch_set(original, "metadata.name", json_string(foreign->name));
    patch_set(original, "metadata.namespace", json_string(foreign->namespace));
    if (json_object_size(foreign->labels))
        patch_set(original, "metadata.labels", json_incref(foreign->labels));
    if (json_object_size(foreign->annotations))
        patch_set(original, "metadata.annotations", json_incref(foreign->annotations));
    return json_dumps(original, JSON_COMPACT | JSON_SORT_KEYS);
}

const json_t *foreign_stored(const struct foreign *foreign, enum kind_id kind)
{
    size_t i;
    json_t *native;
    json_array_foreach(entry_of(foreign)->natives, i, native)
        if (text_equal(json_text_at(native, "kind", NULL), kinds[kind].name))
            return native;
    return NULL;
}

bool foreign_has_changed(const struct foreign *foreign)
{
    if (!foreign->given)
        return false;
    AUTO_FREE char *original = entry_original(entry_of(foreign));
    return !text_equal(
        original, json_text_at(foreign->stored, "metadata.annotations." ANNOTATION_ORIGINAL, NULL));
}

void entry_free(struct entry *entry)
{
    LIST_FOR_EACH(draft, &entry->drafts, struct draft, node) {
        json_decref(draft->object);
        json_decref(draft->causes);
        free(draft);
    }
    field_tree_free(entry->foreign.root);
    json_decref(entry->foreign.labels);
    json_decref(entry->foreign.annotations);
    json_decref(entry->object);
    json_decref(entry->natives);
    json_decref(entry->remarks);
    free(entry);
}
