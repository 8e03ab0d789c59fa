#include "model/kind.h"

#include "base/text.h"
#include "base/units.h"
#include "model/specs.h"
#include "model/suggest.h"

#define LARGEST_LABELS (16 * KIB)
#define LARGEST_ANNOTATIONS (64 * KIB)

const struct kind kinds[KIND_COUNT] = {
    {KIND_SECRET, "Secret", "secret", "secrets", &spec_of_data},
    {KIND_CONFIG, "Config", "config", "configs", &spec_of_data},
    {KIND_RUNTIME, "Runtime", "runtime", "runtimes", &spec_of_runtime},
    {KIND_REVISION, "Revision", "revision", "revisions", NULL},
    {KIND_FUNCTION, "Function", "function", "functions", &spec_of_function},
    {KIND_TRIGGER_TYPE, "TriggerType", "triggertype", "triggertypes", &spec_of_trigger_type},
    {KIND_TRIGGER, "Trigger", "trigger", "triggers", &spec_of_trigger},
};

const struct kind *kind_by_name(const char *name)
{
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (text_equal(kind->name, name))
            return kind;
    return NULL;
}

const struct kind *kind_by_plural(struct slice plural)
{
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (slice_equal(slice_of(kind->plural), plural))
            return kind;
    return NULL;
}

bool kind_is_shared(const struct kind *kind)
{
    return kind->id == KIND_TRIGGER_TYPE;
}

const char *kind_namespace(const struct kind *kind, const char *namespace)
{
    return kind_is_shared(kind) ? DEFAULT_NAMESPACE : namespace;
}

/* in_object picks the spelling to suggest: "Function" rather than "functions". */
static int refuse_kind(const char *typed, bool in_object, struct error *err)
{
    struct suggestion suggestion = {.typed = typed};
    AUTO_BUFFER struct buffer valid = {0};
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        const char *name = in_object ? kind->name : kind->plural;
        suggest_offer(&suggestion, name);
        buffer_printf(&valid, "%s%s", valid.length ? ", " : "", name);
    }
    if (suggestion.best)
        return error_say(err, -EINVAL, "unknown kind \"%s\"; did you mean \"%s\"?", typed,
                         suggestion.best);
    return error_say(err, -EINVAL, "unknown kind \"%.80s\"; the kinds are %s", typed,
                     buffer_string(&valid));
}

int kind_find(const char *typed, const struct kind **ret, struct error *err)
{
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++) {
        if (strcasecmp(typed, kind->singular) == 0 || strcasecmp(typed, kind->plural) == 0) {
            *ret = kind;
            return 0;
        }
    }
    return refuse_kind(typed, false, err);
}

static int check_kind(const char *text, struct error *err)
{
    const struct kind *kind = kind_by_name(text);
    if (!kind)
        return refuse_kind(text, true, err);
    if (!kind->spec)
        return error_say(err, -EINVAL, "%s are read-only: change the function instead",
                         kind->plural);
    return 0;
}

static int check_labels(json_t *labels, struct fault *fault)
{
    return spec_check_map_size(labels, LARGEST_LABELS, fault);
}

static int check_annotations(json_t *annotations, struct fault *fault)
{
    return spec_check_map_size(annotations, LARGEST_ANNOTATIONS, fault);
}

static const struct schema metadata_fields[] = {
    {"name", SCHEMA_TEXT, .required = true, .check_text = name_check},
    {"namespace", SCHEMA_TEXT, .check_text = name_check},
    {"labels", SCHEMA_MAP, .check_key = name_check_label, .item = &spec_line,
     .check = check_labels},
    {"annotations", SCHEMA_MAP, .check_key = name_check_label, .item = &spec_text,
     .check = check_annotations},
    {"uid", SCHEMA_TEXT},
    {"resourceVersion", SCHEMA_TEXT},
    {"generation", SCHEMA_INTEGER},
    {"creationTimestamp", SCHEMA_TEXT},
    {0},
};

static int check_spec(json_t *object, struct fault *fault)
{
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    if (kind_is_shared(kind))
        json_object_set_new(json_at(object, "metadata"), "namespace",
                            json_string(DEFAULT_NAMESPACE));
    return spec_check_part(object, "spec", kind->spec, fault);
}

static const struct schema object_fields[] = {
    {"apiVersion", SCHEMA_TEXT, .required = true, .choices = (const char *[]){API_VERSION, NULL}},
    {"kind", SCHEMA_TEXT, .required = true, .check_text = check_kind},
    {"metadata", SCHEMA_RECORD, .required = true, .fields = metadata_fields},
    {"spec", SCHEMA_ANY},
    {"status", SCHEMA_ANY},
    {0},
};

int kind_check_object(const json_t *object, enum object_origin origin, json_t **ret,
                      struct fault *fault)
{
    static const struct schema schema = {
        .type = SCHEMA_RECORD, .fields = object_fields, .check = check_spec};

    if (!json_is_object(object))
        return fault_say(fault, "",
                         "an object must be a mapping with apiVersion, kind and metadata");
    AUTO_JSON json_t *tidy = NULL;
    if (schema_check(&schema, object, &tidy, fault) < 0)
        return -EINVAL;
    if (origin == OBJECT_FROM_API && json_at(tidy, "spec.source.path"))
        return fault_say(fault, "spec.source.path",
                         "only kaon apply can read a path; upload a bundle and give its digest");
    if (origin == OBJECT_FROM_API && json_at(tidy, "spec.source.parts"))
        return fault_say(fault, "spec.source.parts",
                         "only kaon apply can gather parts; upload a bundle and give its digest");
    *ret = take_ptr(&tidy);
    return 0;
}
