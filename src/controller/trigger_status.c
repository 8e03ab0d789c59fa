#include "controller/trigger_status.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/units.h"
#include "controller/objects.h"
#include "controller/privilege.h"
#include "model/patch.h"

#define LARGEST_STATUS MIB

static const char *const states[] = {"connected", "connecting", "disconnected", "paused", NULL};

/* Rewrites a time that is clear but that not every reader takes: one with a small t or z, a leap
 * second, or an offset of +0200. */
static int tidy_time(json_t *value, struct fault *fault)
{
    AUTO_FREE char *text = xstrdup(json_string_value(value));
    if (timestamp_check(text, &fault->error) == 0)
        return 0;
    for (char *letter = text; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    int64_t wall_ms;
    if (timestamp_parse(text, &wall_ms) == 0)
        json_string_set(value, timestamp_of(wall_ms).text);
    return timestamp_check(json_string_value(value), &fault->error);
}

static const struct schema any_text = {.type = SCHEMA_TEXT};
static const struct schema any_time = {.type = SCHEMA_TEXT, .check = tidy_time};

static const struct schema connection_fields[] = {
    {"state", SCHEMA_TEXT, .choices = states},
    {"message", SCHEMA_TEXT},
    {0},
};

static const struct schema ingress_fields[] = {
    {"name", SCHEMA_TEXT},
    {"address", SCHEMA_TEXT},
    {"origin", SCHEMA_TEXT},
    {"error", SCHEMA_TEXT},
    {"observedGeneration", SCHEMA_INTEGER},
    {0},
};

static const struct schema function_fields[] = {
    {"lag", SCHEMA_INTEGER},
    {"waiting", SCHEMA_TEXT},
    {0},
};
static const struct schema function_record = {.type = SCHEMA_RECORD, .fields = function_fields};

static const struct schema error_fields[] = {
    {"time", SCHEMA_TEXT, .check = tidy_time},
    {"function", SCHEMA_TEXT},
    {"message", SCHEMA_TEXT},
    {0},
};

static const struct schema status_fields[] = {
    {"observedGeneration", SCHEMA_INTEGER},
    {"connection", SCHEMA_RECORD, .fields = connection_fields},
    {"nextRuns", SCHEMA_LIST, .item = &any_time},
    {"position", SCHEMA_MAP, .item = &any_text},
    {"ingress", SCHEMA_RECORD, .fields = ingress_fields},
    {"lag", SCHEMA_INTEGER},
    {"functions", SCHEMA_MAP, .item = &function_record},
    {"lastError", SCHEMA_RECORD, .fields = error_fields},
    {0},
};
static const struct schema status_record = {.type = SCHEMA_RECORD, .fields = status_fields};

/* NULL for one that the schema does not speak of. */
static const struct schema *member_of(const struct schema *schema, const char *key)
{
    for (const struct schema *field = schema->fields; field && field->name; field++)
        if (strcmp(field->name, key) == 0)
            return field;
    return schema->item;
}

/* As schema_check, but nulls stay, since they remove, and so do a controller's own fields. */
static int check_patch(const struct schema *schema, const json_t *patch, json_t **ret,
                       struct fault *fault)
{
    bool is_merged = schema->type == SCHEMA_RECORD || schema->type == SCHEMA_MAP;
    if (!is_merged || !json_is_object(patch))
        return schema_check(schema, patch, ret, fault);

    AUTO_JSON json_t *tidy = json_copy((json_t *)patch);
    const char *key;
    json_t *given;
    json_object_foreach((json_t *)patch, key, given) {
        const struct schema *member = member_of(schema, key);
        json_t *value = NULL;
        /* TriggerStatus puts no bounds on an integer, where schema_check would. */
        if (!member || json_is_null(given) ||
            (member->type == SCHEMA_INTEGER && json_is_integer(given)))
            continue;
        if (check_patch(member, given, &value, fault) < 0)
            return fault_within(fault, *key ? key : "\"\"");
        json_object_set_new(tidy, key, value);
    }
    *ret = take_ptr(&tidy);
    return 0;
}

static int plan_status(struct edit *edit)
{
    int r = edit_require_old(edit);
    if (r == 0)
        r = privilege_check_trigger_status(edit);
    if (r < 0)
        return r;
    if (!json_is_object(json_at(edit->body, "status")))
        return fault_say(&edit->fault, "status", "must be a mapping");
    const json_t *metadata = json_at(edit->body, "metadata");
    if (metadata && !json_is_object(metadata))
        return fault_say(&edit->fault, "metadata", "must be a mapping");
    const json_t *uid = json_at(metadata, "uid");
    if (uid && !json_equal(uid, json_at(edit->old, "metadata.uid")))
        return edit_fail(edit, -ESTALE, "trigger \"%s\" has another uid", edit->name);

    AUTO_JSON json_t *patch = NULL;
    if (check_patch(&status_record, json_at(edit->body, "status"), &patch, &edit->fault) < 0)
        return fault_within(&edit->fault, "status");
    json_object_del(patch, "lanes");
    json_object_del(patch, "since");
    json_t *status = patch_merge(json_at(edit->old, "status"), patch);
    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old)};
    json_object_set_new(draft.object, "status", status);
    if (json_dumpb(status, NULL, 0, JSON_COMPACT) > LARGEST_STATUS)
        return fault_say(&edit->fault, "status", "may hold at most %s",
                         size_format(LARGEST_STATUS).text);
    return edit_save(edit, &draft);
}

void trigger_status_patch(const struct call *call)
{
    json_t *body;
    if (call_json(call, &body))
        edit_start(call, body, plan_status);
}
