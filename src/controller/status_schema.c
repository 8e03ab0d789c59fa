#include "controller/status_schema.h"

#include "base/clock.h"
#include "base/digest.h"
#include "model/canary.h"
#include "model/patch.h"

static int check_digest(const char *text, struct error *err)
{
    if (digest_is_valid(text))
        return 0;
    return error_say(err, -EINVAL, "must be " DIGEST_PREFIX " and 64 lower-case hex digits");
}

/* A function's */

static const char *const truths[] = {"True", "False", NULL};
static const char *const canary_phases[] = {"Pending", "Running", "Promoted", "RolledBack", NULL};

static const struct schema condition_fields[] = {
    {"type", SCHEMA_TEXT, .required = true},
    {"status", SCHEMA_TEXT, .required = true, .choices = truths},
    {"reason", SCHEMA_TEXT},
    {"message", SCHEMA_TEXT},
    {"lastTransitionTime", SCHEMA_TEXT, .check_text = timestamp_check},
    {0},
};
static const struct schema condition_record = {.type = SCHEMA_RECORD, .fields = condition_fields};

static const struct schema progress_fields[] = {
    {"revision", SCHEMA_INTEGER, .required = true},
    {"phase", SCHEMA_TEXT, .required = true, .choices = canary_phases},
    {"weight", SCHEMA_INTEGER, .required = true, .max = CANARY_WHOLE},
    {"reason", SCHEMA_TEXT, .required = true},
    {"message", SCHEMA_TEXT, .required = true},
    {"startedAt", SCHEMA_TEXT, .check_text = timestamp_check},
    {"finishedAt", SCHEMA_TEXT, .check_text = timestamp_check},
    {0},
};

static const struct schema function_fields[] = {
    {"latestRevision", SCHEMA_INTEGER},
    {"readyRevision", SCHEMA_INTEGER},
    {"observedGeneration", SCHEMA_INTEGER},
    {"conditions", SCHEMA_LIST, .keep_empty = true, .item = &condition_record},
    {"canary", SCHEMA_RECORD, .fields = progress_fields},
    {0},
};

/* A build's */

static const char *const build_phases[] = {"Queued", "Running",   "Succeeded",
                                           "Failed", "Cancelled", NULL};
static const char *const steps[] = {"libraries", "dependencies", "compile", NULL};

static const struct schema any_step = {.type = SCHEMA_TEXT, .choices = steps};
static const struct schema anything = {.type = SCHEMA_ANY};

static const struct schema libraries_fields[] = {
    {"digest", SCHEMA_TEXT, .check_text = check_digest},
    {"cached", SCHEMA_BOOLEAN},
    {0},
};

static const struct schema dependencies_fields[] = {
    {"digest", SCHEMA_TEXT, .check_text = check_digest},
    {"folder", SCHEMA_TEXT},
    {"cached", SCHEMA_BOOLEAN},
    {0},
};

static const struct schema build_fields[] = {
    {"phase", SCHEMA_TEXT, .required = true, .choices = build_phases},
    {"steps", SCHEMA_LIST, .required = true, .item = &any_step},
    {"message", SCHEMA_TEXT},
    {"attempt", SCHEMA_INTEGER},
    {"startedAt", SCHEMA_TEXT, .check_text = timestamp_check},
    {"finishedAt", SCHEMA_TEXT, .check_text = timestamp_check},
    {"from", SCHEMA_INTEGER},
    {"digest", SCHEMA_TEXT, .check_text = check_digest},
    {"libraries", SCHEMA_RECORD, .fields = libraries_fields},
    {"dependencies", SCHEMA_RECORD, .fields = dependencies_fields},
    {"cache", SCHEMA_MAP, .keep_empty = true, .item = &anything},
    {0},
};

/* Applying a patch */

static json_t *without_unknown_fields(const struct schema *schema, json_t *value)
{
    if (schema->type == SCHEMA_LIST && json_is_array(value)) {
        json_t *list = json_array();
        for (size_t i = 0; i < json_array_size(value); i++)
            json_array_append_new(list,
                                  without_unknown_fields(schema->item, json_array_get(value, i)));
        return list;
    }
    if (schema->type != SCHEMA_RECORD || !json_is_object(value))
        return json_incref(value);

    json_t *record = json_object();
    for (const struct schema *field = schema->fields; field->name; field++) {
        json_t *given = json_object_get(value, field->name);
        if (given)
            json_object_set_new(record, field->name, without_unknown_fields(field, given));
    }
    return record;
}

static int apply(const struct schema *fields, const json_t *old, const json_t *patch, json_t **ret,
                 struct fault *fault)
{
    const struct schema record = {.type = SCHEMA_RECORD, .fields = fields};
    AUTO_JSON json_t *merged = patch_merge(old, patch);
    AUTO_JSON json_t *known = without_unknown_fields(&record, merged);
    return schema_check(&record, known, ret, fault);
}

int status_schema_patch_function(const json_t *status, const json_t *patch, json_t **ret,
                                 struct fault *fault)
{
    return apply(function_fields, status, patch, ret, fault);
}

int status_schema_patch_build(const json_t *build, const json_t *patch, json_t **ret,
                              struct fault *fault)
{
    return apply(build_fields, build, patch, ret, fault);
}
