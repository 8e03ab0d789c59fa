#include <inttypes.h>

#include "compat/state.h"
#include "model/patch.h"

static char *holder_key(const char *kind, const char *namespace, const char *name)
{
    return xasprintf("%s/%s/%s", kind, namespace, name);
}

void entry_hold_name(struct entry *entry, const json_t *native)
{
    AUTO_FREE char *key =
        holder_key(json_text_at(native, "kind", ""), json_text_at(native, "metadata.namespace", ""),
                   json_text_at(native, "metadata.name", ""));
    map_put(&entry->foreign.import->holders, slice_of(key), entry);
}

static const struct entry *holder_of(const struct foreign *foreign, enum kind_id kind,
                                     const char *name)
{
    AUTO_FREE char *key = holder_key(kinds[kind].name, foreign->namespace, name);
    return map_get(&foreign->import->holders, slice_of(key));
}

/* An object keeps a name with a suffix even when the plain one has become free. */
static const char *choose_name(struct foreign *foreign, enum kind_id kind, const char *part)
{
    AUTO_FREE char *wanted = xasprintf("%s%s%s", foreign->name, part ? "-" : "", part ? part : "");
    const char *plain = foreign_native_name(foreign, wanted);
    if (!foreign->kind->suffix)
        return plain;

    AUTO_FREE char *longer = xasprintf("%s-%s", wanted, foreign->kind->suffix);
    const char *suffixed = foreign_native_name(foreign, longer);
    const struct entry *self = entry_of(foreign), *holder = holder_of(foreign, kind, plain);
    return (holder && holder != self) || holder_of(foreign, kind, suffixed) == self ? suffixed
                                                                                    : plain;
}

static struct draft *add_draft(struct foreign *foreign)
{
    struct draft *draft = xmalloc(sizeof *draft);
    *draft = (struct draft){.object = json_object(), .causes = json_object()};
    list_append(&entry_of(foreign)->drafts, &draft->node);
    return draft;
}

struct draft *draft_new_scratch(struct foreign *foreign)
{
    struct draft *draft = add_draft(foreign);
    draft->scratch = true;
    draft_set_text(draft, "metadata.namespace", foreign->namespace, NULL);
    return draft;
}

struct draft *draft_new(struct foreign *foreign, enum kind_id kind, const char *part)
{
    struct field *metadata = field_at(foreign->root, "metadata");
    const char *name = choose_name(foreign, kind, part);
    if (!part && strcmp(name, foreign->name) != 0)
        field_notice(metadata, "name", "here it is the %s %s", kinds[kind].singular, name);

    struct draft *draft = add_draft(foreign);
    draft_set_text(draft, "apiVersion", API_VERSION, NULL);
    draft_set_text(draft, "kind", kinds[kind].name, NULL);
    draft_set_text(draft, "metadata.name", name, field_at(metadata, "name"));
    draft_set_text(draft, "metadata.namespace", foreign->namespace,
                   field_at(metadata, "namespace"));
    draft_set(draft, "metadata.labels", json_copy(foreign->labels), field_at(metadata, "labels"));
    draft_set(draft, "metadata.annotations", json_copy(foreign->annotations),
              field_at(metadata, "annotations"));
    draft_set_key(draft, "metadata.labels", LABEL_IMPORTED_FROM, foreign->platform->name, NULL);
    draft_set(draft, "spec", json_object(), NULL);
    entry_hold_name(entry_of(foreign), draft->object);
    return draft;
}

/* A field of another object has no line in this one's document, but its path still tells. */
static void note_cause(struct draft *draft, const char *path, const struct field *cause)
{
    if (!cause)
        return;
    AUTO_FREE char *origin = field_path(cause);
    json_object_set_new(draft->causes, path, json_string(origin));
}

void draft_set(struct draft *draft, const char *path, json_t *value, struct field *cause)
{
    patch_set(draft->object, path, value);
    note_cause(draft, path, cause);
}

void draft_set_text(struct draft *draft, const char *path, const char *text, struct field *cause)
{
    if (text)
        draft_set(draft, path, json_text(slice_of(text)), cause);
}

void draft_set_key(struct draft *draft, const char *path, const char *key, const char *text,
                   struct field *cause)
{
    if (!text)
        return;
    patch_set_key(draft->object, path, slice_of(key), json_text(slice_of(text)));
    AUTO_FREE char *whole = xasprintf("%s.%s", path, key);
    note_cause(draft, whole, cause);
}

void draft_append(struct draft *draft, const char *path, json_t *value, struct field *cause)
{
    if (!json_at(draft->object, path))
        draft_set(draft, path, json_array(), cause);
    json_t *list = json_at(draft->object, path);
    AUTO_FREE char *whole = xasprintf("%s.%zu", path, json_array_size(list));
    note_cause(draft, whole, cause);
    json_array_append_new(list, value);
}

void draft_set_seconds(struct draft *draft, const char *path, int64_t seconds, struct field *cause)
{
    draft_set(draft, path, json_sprintf("%" PRId64 "s", seconds), cause);
}

json_t *draft_object(struct draft *draft)
{
    return draft->object;
}
