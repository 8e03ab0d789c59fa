#include "base/text.h"
#include "compat/state.h"

static const struct platform *const platforms[] = {&platform_kubernetes, &platform_fission,
                                                   &platform_kubeless};

/* Telling what an object is */

static const char *text_in_any_case(const json_t *object, const char *wanted)
{
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value)
        if (strcasecmp(key, wanted) == 0 && json_string_length(value))
            return json_string_value(value);
    return NULL;
}

/* Empty for Kubernetes's own kinds. */
static struct slice group_of(const char *api_version)
{
    const char *slash = strchr(api_version, '/');
    return (struct slice){api_version, slash ? (size_t)(slash - api_version) : 0};
}

static const struct foreign_kind *find_kind(const json_t *object, const struct platform **ret)
{
    const char *version = text_in_any_case(object, "apiVersion");
    const char *name = text_in_any_case(object, "kind");
    for (size_t i = 0; i < ARRAY_LEN(platforms); i++) {
        bool in_group = version && slice_equal(group_of(version), slice_of(platforms[i]->group));
        for (const struct foreign_kind *kind = platforms[i]->kinds; kind->name; kind++) {
            if (text_equal(kind->name, name) && (in_group || kind->flat)) {
                *ret = platforms[i];
                return kind;
            }
        }
    }
    return NULL;
}

/* Fission passes over whatever else is kept among its specs, such as a chart's values. */
static bool is_stray(const json_t *object, const char *folder)
{
    if (!folder || !json_is_object(object) || text_in_any_case(object, "apiVersion") ||
        kind_by_name(text_in_any_case(object, "kind") ?: ""))
        return false;
    AUTO_FREE char *config = xasprintf("%s/" FISSION_CONFIG_FILE, folder);
    return access(config, F_OK) == 0;
}

bool import_claims(const json_t *object, const char *folder)
{
    const char *version = text_in_any_case(object, "apiVersion");
    const char *name = text_in_any_case(object, "kind");
    const struct platform *platform;
    if (is_stray(object, folder))
        return true;
    if (!name || (version && strncasecmp(version, "kaon", strlen("kaon")) == 0))
        return false;

    /* One of ours with a slip in its apiVersion is a fault, not something to pass over. */
    bool has_domain = version && memchr(version, '.', group_of(version).length);
    if (kind_by_name(name) && json_object_get(object, "spec") && !has_domain)
        return false;
    return version || find_kind(object, &platform);
}

json_t *import_original(const json_t *native)
{
    const char *text = json_text_at(native, "metadata.annotations." ANNOTATION_ORIGINAL, "");
    json_t *original = NULL;
    struct error ignored;
    json_parse(slice_of(text), &original, &ignored);
    return original;
}

/* Gathering */

struct import *import_new(const struct import_options *options)
{
    struct import *import = xmalloc(sizeof *import);
    *import = (struct import){.options = *options, .texts = json_object()};
    return import;
}

void import_add(struct import *import, const json_t *object, struct import_origin origin)
{
    const struct platform *platform = NULL;
    const struct foreign_kind *kind = find_kind(object, &platform);
    struct entry *entry = entry_add(import, json_deep_copy(object), platform, kind, &origin);
    if (kind)
        return;
    const char *version = text_in_any_case(object, "apiVersion");
    if (version && slice_equal(group_of(version), slice_of(platform_fission.group)) &&
        text_equal(text_in_any_case(object, "kind"), "CanaryConfig"))
        field_warn(entry->foreign.root, "kind",
                   "it is not imported, so the trigger's weights stay as they are. Kaon's canaries "
                   "are revisions of one function: deploy the new code under the old name with "
                   "\"kaon deploy --canary\"");
    else if (version)
        field_warn(entry->foreign.root, "kind", "%.80s of %.80s is not imported",
                   text_in_any_case(object, "kind"), version);
    else
        field_warn(entry->foreign.root, "", "it has no apiVersion, and is not imported");
}

/* After all that is given, since an original counts only if it was not given again. */
static void add_stored(struct import *import, json_t *native)
{
    AUTO_JSON json_t *original = import_original(native);
    const struct platform *platform = NULL;
    const struct foreign_kind *kind = find_kind(original, &platform);
    const char *namespace = json_text_at(original, "metadata.namespace", "");

    /* One that has been copied to another namespace no longer stands for its original. */
    if (!kind || !text_equal(namespace, json_text_at(native, "metadata.namespace", NULL)))
        return;
    struct foreign *foreign = foreign_find(&import->entries[0]->foreign, platform, kind->name,
                                           namespace, json_text_at(original, "metadata.name", ""));
    struct entry *entry =
        foreign ? entry_of(foreign) : entry_add(import, take_ptr(&original), platform, kind, NULL);
    json_array_append(entry->natives, native);
    entry->foreign.stored = json_array_get(entry->natives, 0);
    entry_hold_name(entry, native);
}

/* Translating */

static void translate_kind(struct import *import, const struct foreign_kind *kind)
{
    for (size_t i = 0; i < import->count; i++) {
        struct entry *entry = import->entries[i];
        struct foreign *foreign = &entry->foreign;
        if (foreign->kind != kind || !*foreign->name)
            continue;
        entry->translated = foreign->given || (kind->is_affected && kind->is_affected(foreign));
        if (entry->translated)
            kind->translate(foreign);
    }
}

static void hand_on_remarks(const struct entry *entry, const struct import_sink *sink)
{
    const struct foreign *foreign = &entry->foreign;
    AUTO_FREE char *subject =
        xasprintf("%.80s%s%.100s", text_in_any_case(entry->object, "kind") ?: "document",
                  *foreign->name ? " " : "", foreign->name);
    const char *key;
    json_t *remark;
    json_object_foreach(entry->remarks, key, remark) {
        enum import_level level = (enum import_level)json_integer_value(json_array_get(remark, 0));
        if (foreign->given || level == IMPORT_FAULT)
            sink->on_remark(level, foreign->origin.tag, subject,
                            json_string_value(json_array_get(remark, 1)),
                            json_string_value(json_array_get(remark, 2)), sink->arg);
    }
}

static bool is_drafted(const struct entry *entry, const json_t *native)
{
    LIST_FOR_EACH(draft, &entry->drafts, struct draft, node)
        if (json_equal(json_at(draft->object, "kind"), json_at(native, "kind")) &&
            json_equal(json_at(draft->object, "metadata.name"), json_at(native, "metadata.name")))
            return true;
    return false;
}

static void hand_on_objects(const struct entry *entry, const struct import_sink *sink)
{
    AUTO_FREE char *original = entry_original(entry);
    LIST_FOR_EACH(draft, &entry->drafts, struct draft, node) {
        draft_set_key(draft, "metadata.annotations", ANNOTATION_ORIGINAL, original, NULL);
        if (!draft->scratch)
            sink->on_object(draft->object, draft->causes, entry->foreign.origin.tag, sink->arg);
    }
    size_t i;
    json_t *native;
    json_array_foreach(entry->natives, i, native)
        if (!is_drafted(entry, native))
            sink->on_obsolete(native, sink->arg);
}

void import_translate(struct import *import, const struct import_sink *sink)
{
    for (size_t i = 0; i < import->count; i++) {
        struct foreign *given = &import->entries[i]->foreign;
        if (given->kind && given->kind->settle && !given->failed)
            given->kind->settle(given);
    }
    for (size_t i = 0; import->count && i < json_array_size(import->options.stored); i++)
        add_stored(import, json_array_get(import->options.stored, i));
    for (size_t i = 0; i < ARRAY_LEN(platforms); i++)
        for (const struct foreign_kind *kind = platforms[i]->kinds; kind->name; kind++)
            translate_kind(import, kind);

    for (size_t i = 0; i < import->count; i++) {
        struct entry *entry = import->entries[i];
        bool succeeded = entry->translated && !entry->foreign.failed;
        if (succeeded)
            field_warn_of_unread(entry->foreign.root);
        hand_on_remarks(entry, sink);
        if (succeeded)
            hand_on_objects(entry, sink);
    }
}

void import_free(struct import **import)
{
    AUTO_FREE struct import *self = take_ptr(import);
    if (!self)
        return;
    for (size_t i = 0; i < self->count; i++)
        entry_free(self->entries[i]);
    map_release(&self->by_identity);
    map_release(&self->holders);
    json_decref(self->texts);
    free(self->entries);
}
