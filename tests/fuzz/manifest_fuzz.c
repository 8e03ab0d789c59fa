/* A file of manifests, as `kaon apply` reads it: YAML, our schemas, and Fission's and Kubeless's
 * objects. A Trigger is checked against the last TriggerType before it. */
#include <glob.h>

#include "base/text.h"
#include "compat/import.h"
#include "model/kind.h"
#include "model/trigger.h"
#include "model/trigger_type.h"
#include "model/yaml.h"
#include "scratch.h"

typedef int glob_error_fn(const char *path, int error);

/* Fission's specs name files by patterns. The linker sends them here, to keep them at home. */
int real_glob(const char *pattern, int flags, glob_error_fn *on_error, glob_t *ret) REAL(glob64);
int homely_glob(const char *pattern, int flags, glob_error_fn *on_error, glob_t *ret)
    WRAPPER(glob64);
int homely_glob(const char *pattern, int flags, glob_error_fn *on_error, glob_t *ret)
{
    if (!fs_path_within(pattern, scratch_folder()) || strstr(pattern, "..") ||
        strchr(pattern, '\\'))
        return GLOB_NOMATCH;
    return real_glob(pattern, flags, on_error, ret);
}

static void require_same_value(const json_t *a, const json_t *b)
{
    AUTO_BUFFER struct buffer one = {0}, other = {0};
    yaml_append(&one, a);
    yaml_append(&other, b);
    REQUIRE_SAME(buffer_slice(&one), buffer_slice(&other));
}

/* What `kaon get` prints, `kaon apply` takes for the same. */
static void check_printing(const json_t *value)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    yaml_append(&text, value);
    REQUIRE(yaml_read("printed", buffer_slice(&text), &file, &err) == 0 && file.count == 1);
    require_same_value(value, file.documents[0].value);
}

static void check_trigger(json_t *trigger, const json_t *type)
{
    struct fault fault;
    if (trigger_type_check(type, trigger, &fault) < 0)
        return;
    struct delivery_policy policy = trigger_policy(trigger, type);
    REQUIRE(trigger_window(&policy) > 0);
    json_decref(trigger_config(trigger, type));
    json_decref(trigger_assign_lanes(NULL, trigger));
}

static bool check_native(const struct yaml_document *document, json_t **type)
{
    AUTO_JSON json_t *tidy = NULL, *again = NULL;
    struct fault fault;
    if (kind_check_object(document->value, OBJECT_FROM_MANIFEST, &tidy, &fault) < 0) {
        REQUIRE(*fault.error.message && yaml_line(document, fault.field) > 0);
        return false;
    }

    /* The server checks once more what the CLI has tidied. */
    REQUIRE(kind_check_object(tidy, OBJECT_FROM_MANIFEST, &again, &fault) == 0);
    require_same_value(tidy, again);

    enum kind_id kind = kind_by_name(json_text_at(tidy, "kind", NULL))->id;
    if (kind == KIND_TRIGGER && *type)
        check_trigger(tidy, *type);
    if (kind == KIND_TRIGGER_TYPE) {
        json_decref(*type);
        *type = json_incref(tidy);
    }
    return true;
}

static void on_object(const json_t *object, const json_t *causes, const void *tag, void *objects)
{
    (void)causes;
    (void)tag;
    json_t *tidy;
    struct fault fault;
    if (kind_check_object(object, OBJECT_FROM_MANIFEST, &tidy, &fault) == 0)
        json_array_append_new(objects, tidy);
}

static void on_remark(enum import_level level, const void *tag, const char *subject,
                      const char *field, const char *text, void *objects)
{
    (void)level;
    (void)objects;
    REQUIRE(subject && field && text && *text);
    REQUIRE(!tag || yaml_line(tag, field) > 0);
}

static void on_obsolete(const json_t *stored, void *objects)
{
    (void)objects;
    REQUIRE(json_is_object(stored));
}

/* The valid objects that come of the foreign documents from first on. The caller owns the list. */
static json_t *translate(const struct yaml_file *file, size_t first, const json_t *stored)
{
    AUTO_FREE char *path = xasprintf("%s/main.py", scratch_folder());
    AUTO_CLOSE int code = open(path, O_WRONLY | O_CREAT, 0600);
    AUTO_FREE char *origin = xasprintf("%s/specs.yaml", scratch_folder());

    AUTO_IMPORT struct import *import =
        import_new(&(struct import_options){"default", .stored = stored});
    for (size_t i = first; i < file->count; i++)
        if (import_claims(file->documents[i].value, NULL))
            import_add(import, file->documents[i].value,
                       (struct import_origin){origin, .tag = &file->documents[i]});

    json_t *objects = json_array();
    import_translate(import, &(struct import_sink){on_object, on_remark, on_obsolete, objects});
    return objects;
}

static bool check_foreign(const struct yaml_file *file)
{
    AUTO_JSON json_t *objects = translate(file, 0, NULL);
    if (json_array_size(objects) == 0)
        return false;
    AUTO_JSON json_t *again = translate(file, 0, NULL);
    REQUIRE(json_equal(objects, again));

    /* A later apply of some of them finds the rest on the server. */
    json_decref(translate(file, file->count / 2, objects));
    return true;
}

bool fuzz_target(struct slice input)
{
    AUTO_YAML struct yaml_file file = {0};
    struct error err;
    if (yaml_read("input", input, &file, &err) < 0) {
        REQUIRE(slice_starts_with(slice_of(err.message), SLICE("input:")));
        return false;
    }

    AUTO_JSON json_t *type = NULL;
    bool has_valid = false;
    for (size_t i = 0; i < file.count; i++) {
        check_printing(file.documents[i].value);
        has_valid |= check_native(&file.documents[i], &type);
    }
    return check_foreign(&file) || has_valid;
}
