#include "controller/objects.h"

#include "base/text.h"
#include "controller/disk.h"
#include "controller/layout.h"
#include "model/patch.h"
#include "model/scalar.h"

static const struct object_rules *rules_of(const struct edit *edit)
{
    static const struct object_rules none;
    static const struct object_rules *const rules[KIND_COUNT] = {
        [KIND_CONFIG] = &config_rules,
        [KIND_FUNCTION] = &function_rules,
        [KIND_SECRET] = &secret_rules,
        [KIND_TRIGGER] = &trigger_rules,
        [KIND_TRIGGER_TYPE] = &trigger_type_rules,
    };
    return rules[edit->kind->id] ? rules[edit->kind->id] : &none;
}

/* The URL says what the body leaves out, and the two must not disagree. */
static int agree(struct edit *edit, json_t *record, const char *field, const char *expected)
{
    const char *dot = strrchr(field, '.');
    const char *key = dot ? dot + 1 : field;
    const json_t *value = json_object_get(record, key);
    if (json_is_object(value) || json_is_array(value))
        return fault_say(&edit->fault, field, "must be text");
    AUTO_FREE char *given = scalar_to_text(value);
    if (given && !text_equal(given, expected))
        return fault_say(&edit->fault, field, "is \"%.80s\", but the URL is for \"%s\"", given,
                         expected);
    json_object_set_new(record, key, json_string(expected));
    return 0;
}

static int check_given(struct edit *edit, const json_t *given, json_t **ret)
{
    AUTO_JSON json_t *defaults = json_pack("{ss s{}}", "apiVersion", API_VERSION, "metadata");
    AUTO_JSON json_t *whole = json_deep_copy(given);
    json_object_update_missing(whole, defaults);

    json_t *metadata = json_at(whole, "metadata");
    if (kind_is_shared(edit->kind))
        json_object_del(metadata, "namespace");
    if (agree(edit, whole, "kind", edit->kind->name) < 0 ||
        agree(edit, metadata, "metadata.name", edit->name) < 0 ||
        agree(edit, metadata, "metadata.namespace", edit->namespace) < 0)
        return -EINVAL;
    return kind_check_object(whole, OBJECT_FROM_API, ret, &edit->fault);
}

/* A version or uid in a request says which object the client based it on. */
static int check_current(struct edit *edit, const char *version, const char *uid)
{
    const char *singular = edit->kind->singular;
    const char *now = json_text_at(edit->old, "metadata.resourceVersion", NULL);

    if (*version && !edit->old)
        return edit_fail(edit, -ESTALE,
                         "%s \"%s\" does not exist; leave out resourceVersion to create it",
                         singular, edit->name);
    if (*version && !text_equal(version, now))
        return edit_fail(edit, -ESTALE,
                         "%s \"%s\" has changed: its resourceVersion is %s, not %.40s; read it "
                         "again and repeat the change",
                         singular, edit->name, now, version);
    if (*uid && edit->old && !text_equal(uid, json_text_at(edit->old, "metadata.uid", NULL)))
        return edit_fail(edit, -ESTALE,
                         "%s \"%s\" has been deleted and made anew, with another uid", singular,
                         edit->name);
    return 0;
}

/* The user's parts of the valid object, with the platform's parts of the stored one. */
static json_t *assemble(const struct edit *edit, const json_t *valid)
{
    static const char *const users_metadata[] = {"labels", "annotations"};

    json_t *object = edit->old ? json_deep_copy(edit->old)
                               : edit_new_object(edit, edit->kind, edit->name, json_object());
    json_object_set(object, "spec", json_at(valid, "spec"));

    json_t *metadata = json_at(object, "metadata");
    for (size_t i = 0; i < ARRAY_LEN(users_metadata); i++) {
        json_t *value = json_object_get(json_at(valid, "metadata"), users_metadata[i]);
        json_object_del(metadata, users_metadata[i]);
        if (value)
            json_object_set(metadata, users_metadata[i], value);
    }
    return object;
}

/* What does not add to the disk may go on: a pause, a new scale, a new value of a secret. In a
 * cluster objects are not on this disk at all. */
static int check_room(struct edit *edit, const json_t *valid)
{
    const struct role *role = edit->controller->role;
    bool adds = !edit->old || json_at(valid, "spec.source.inline");
    if (!adds || role->in_cluster || !edit->reply.type)
        return 0;
    return disk_check_room(role->settings.min_free_disk, 0, &edit->fault.error);
}

static int write_object(struct edit *edit, const json_t *given, bool conditional)
{
    AUTO_JSON json_t *valid = NULL;
    int r = check_given(edit, given, &valid);
    if (r == 0 && conditional)
        r = check_current(edit, json_text_at(valid, "metadata.resourceVersion", ""),
                          json_text_at(valid, "metadata.uid", ""));
    if (r == 0)
        r = check_room(edit, valid);
    if (r < 0)
        return r;

    AUTO_DRAFT struct draft draft = {.object = assemble(edit, valid)};
    if (rules_of(edit)->prepare)
        r = rules_of(edit)->prepare(edit, &draft);
    return r < 0 ? r : edit_save(edit, &draft);
}

static int plan_get(struct edit *edit)
{
    edit->answer = json_incref(edit->old);
    return edit_require_old(edit);
}

static int plan_create(struct edit *edit)
{
    if (edit->old)
        return edit_fail(edit, -EEXIST, "there is already a %s \"%s\" in namespace %s",
                         edit->kind->singular, edit->name, edit->namespace);
    return write_object(edit, edit->body, false);
}

int objects_plan_replace(struct edit *edit)
{
    return write_object(edit, edit->body, true);
}

static int plan_patch(struct edit *edit)
{
    AUTO_JSON json_t *base = json_deep_copy(edit->old);
    int r = edit_require_old(edit);
    if (r == 0 && rules_of(edit)->before_patch)
        r = rules_of(edit)->before_patch(edit, base);
    if (r < 0)
        return r;

    AUTO_JSON json_t *patched = patch_merge(base, edit->body);
    return write_object(edit, patched, true);
}

static int plan_delete(struct edit *edit)
{
    int r = edit_require_old(edit);
    if (r == 0)
        r = check_current(edit, json_text_at(edit->body, "resourceVersion", ""), "");
    if (r == 0 && rules_of(edit)->remove)
        r = rules_of(edit)->remove(edit);
    if (r < 0)
        return r;

    AUTO_FREE char *key = layout_object_key(edit->kind, edit->namespace, edit->name);
    transaction_delete(edit->transaction, key);
    edit->answer = json_incref(edit->old);
    edit->change = EDIT_DELETED;
    return 0;
}

void objects_get(const struct call *call)
{
    edit_start(call, NULL, plan_get);
}

void objects_create(const struct call *call)
{
    AUTO_JSON json_t *body = NULL;
    if (!call_json(call, &body))
        return;

    AUTO_FREE char *name = scalar_to_text(json_at(body, "metadata.name"));
    struct fault fault = {.error = {"is required"}};
    if (!name || name_check(name, &fault.error) < 0) {
        fault_within(&fault, "metadata.name");
        call_refuse(call->request, 422, fault.error.message, fault.field);
        return;
    }
    http_request_remark(call->request, "name", slice_of(name));
    struct call named = *call;
    named.name = name;
    edit_start(&named, take_ptr(&body), plan_create);
}

void objects_replace(const struct call *call)
{
    json_t *body;
    if (call_json(call, &body))
        edit_start(call, body, objects_plan_replace);
}

void objects_patch(const struct call *call)
{
    json_t *body;
    if (call_json(call, &body))
        edit_start(call, body, plan_patch);
}

void objects_delete(const struct call *call)
{
    AUTO_FREE char *version = http_request_parameter(call->request, "resourceVersion");
    json_t *conditions = json_pack("{so}", "resourceVersion", json_text(slice_of(version ?: "")));
    edit_start(call, conditions, plan_delete);
}
