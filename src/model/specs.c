#include "model/specs.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/digest.h"
#include "base/encoding.h"
#include "base/map.h"
#include "base/text.h"
#include "model/canary.h"
#include "model/image.h"
#include "model/links.h"
#include "model/name.h"
#include "model/pod.h"
#include "model/scalar.h"
#include "model/scale.h"

#define LARGEST_ENV (32 * KIB)
#define LARGEST_DATA MIB

enum { LONGEST_LINE = 1024, MOST_INSTANCES = 10000, MOST_PARTS = 10000 };

#define MEMORY(name)                                                                 \
    {                                                                                \
        name, SCHEMA_AMOUNT, .parse = size_parse, .min = 16 * MIB, .max = 1024 * GIB \
    }
#define NAMES(name)                                                                            \
    {                                                                                          \
        name, SCHEMA_LIST, .item = &spec_name, .max = SPEC_LONGEST_LIST, .check = drop_repeats \
    }

/* Shared parts */

int spec_check_line(const char *text, struct error *err)
{
    if (strlen(text) > LONGEST_LINE)
        return error_say(err, -EINVAL, "may be at most %d bytes long", LONGEST_LINE);
    for (; *text; text++)
        if (iscntrl((unsigned char)*text))
            return error_say(err, -EINVAL, "must not hold control characters or line breaks");
    return 0;
}

int spec_check_filled_line(const char *text, struct error *err)
{
    return *text ? spec_check_line(text, err) : error_say(err, -EINVAL, "must not be empty");
}

const struct schema spec_text = {.type = SCHEMA_TEXT};
const struct schema spec_line = {.type = SCHEMA_TEXT, .check_text = spec_check_line};
const struct schema spec_name = {.type = SCHEMA_TEXT, .check_text = name_check};

static int check_size(size_t size, int64_t limit, struct fault *fault)
{
    if (size <= (size_t)limit)
        return 0;
    return fault_say(fault, "", "holds %zu bytes, more than the limit of %s", size,
                     size_format(limit).text);
}

static size_t map_bytes(const json_t *map)
{
    size_t size = 0;
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)map, key, value)
        size += strlen(key) + json_string_length(value);
    return size;
}

int spec_check_map_size(const json_t *map, int64_t limit, struct fault *fault)
{
    return check_size(map_bytes(map), limit, fault);
}

int spec_check_part(json_t *record, const char *name, const struct schema *schema,
                    struct fault *fault)
{
    AUTO_JSON json_t *empty = json_object();
    const json_t *given = json_object_get(record, name);
    json_t *tidy;
    if (schema_check(schema, given ? given : empty, &tidy, fault) < 0)
        return fault_within(fault, name);
    json_object_set_new(record, name, tidy);
    return 0;
}

int spec_check_variables(json_t *variables, struct fault *fault)
{
    return spec_check_map_size(variables, LARGEST_ENV, fault);
}

int spec_check_min_below_max(json_t *record, struct fault *fault)
{
    int64_t max = json_int_at(record, "max", INT64_MAX);
    if (json_int_at(record, "min", 0) > max)
        return fault_say(fault, "min", "must not be above max, which is %" PRId64, max);
    return 0;
}

static int drop_repeats(json_t *list, struct fault *fault)
{
    (void)fault;
    AUTO_MAP struct map seen = {0};
    for (size_t i = 0; i < json_array_size(list);) {
        if (map_put(&seen, slice_of(json_string_value(json_array_get(list, i))), list))
            json_array_remove(list, i);
        else
            i++;
    }
    return 0;
}

/* Function */

static int check_digest(const char *text, struct error *err)
{
    if (digest_is_valid(text))
        return 0;
    return error_say(err, -EINVAL, "must be " DIGEST_PREFIX " and 64 lower-case hex digits");
}

static int check_source(json_t *source, struct fault *fault)
{
    static const char *const of_images[] = {"port", "command", "args"};
    size_t kinds = json_object_size(source);
    for (size_t i = 0; i < ARRAY_LEN(of_images); i++) {
        if (!json_at(source, of_images[i]))
            continue;
        if (!json_at(source, "image"))
            return fault_say(fault, of_images[i], "is only for an image");
        kinds--;
    }
    if (kinds != 1)
        return fault_say(fault, "",
                         "must have exactly one of path, parts, inline, digest and image");
    if (pod_port_is_ours(json_int_at(source, "port", 0)))
        return fault_say(fault, "port", "must not be from %d to %d, which Kaon uses in a pod",
                         POD_PORT_CALLS, POD_PORT_HOOKS);
    return check_size(json_string_length(json_at(source, "inline")), LARGEST_DATA, fault);
}

static int check_words(json_t *words, struct fault *fault)
{
    size_t size = 0;
    for (size_t i = 0; i < json_array_size(words); i++)
        size += json_string_length(json_array_get(words, i));
    return check_size(size, LARGEST_ENV, fault);
}

static int check_url(const char *text, struct error *err)
{
    if (strncasecmp(text, "http://", strlen("http://")) == 0 ||
        strncasecmp(text, "https://", strlen("https://")) == 0)
        return 0;
    return error_say(err, -EINVAL, "must start with http:// or https://");
}

static int check_base64(const char *text, struct error *err)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (base64_decode(slice_of(text), &bytes) < 0)
        return error_say(err, -EINVAL, "must be base64");
    return 0;
}

static int check_source_part(json_t *part, struct fault *fault)
{
    static const char *const origins[] = {"path", "inline", "base64", "url"};
    size_t count = 0;
    for (size_t i = 0; i < ARRAY_LEN(origins); i++)
        count += json_at(part, origins[i]) != NULL;
    if (count != 1)
        return fault_say(fault, "", "must have exactly one of path, inline, base64 and url");
    return 0;
}

static const struct schema part_fields[] = {
    {"name", SCHEMA_TEXT, .required = true, .check_text = spec_check_filled_line},
    {"path", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    {"inline", SCHEMA_TEXT},
    {"base64", SCHEMA_TEXT, .check_text = check_base64},
    {"url", SCHEMA_TEXT, .check_text = check_url},
    {"checksum", SCHEMA_TEXT, .check_text = check_digest},
    {"unpack", SCHEMA_BOOLEAN},
    {0},
};

static const struct schema source_part = {
    .type = SCHEMA_RECORD, .fields = part_fields, .check = check_source_part};

static const struct schema source_fields[] = {
    {"path", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    {"parts", SCHEMA_LIST, .item = &source_part, .max = MOST_PARTS},
    {"inline", SCHEMA_TEXT},
    {"digest", SCHEMA_TEXT, .check_text = check_digest},
    {"image", SCHEMA_TEXT, .check_text = image_check_reference},
    {"port", SCHEMA_INTEGER, .min = 1, .max = UINT16_MAX},
    {"command", SCHEMA_LIST, .item = &spec_text, .max = SPEC_LONGEST_LIST, .check = check_words},
    {"args", SCHEMA_LIST, .item = &spec_text, .max = SPEC_LONGEST_LIST, .check = check_words},
    {0},
};

static int check_scale(json_t *scale, struct fault *fault)
{
    const json_t *target = json_at(scale, "target");
    if (text_equal(json_text_at(scale, "metric", NULL), "latency")) {
        if (target && scalar_amount_at(scale, "target", duration_parse, 0) <= 0)
            return fault_say(fault, "target", "must be a duration such as 200ms for latency");
    } else if (target && json_number_value(target) <= 0) {
        return fault_say(fault, "target", "must be a number above 0 unless the metric is latency");
    }
    return spec_check_min_below_max(scale, fault);
}

static const struct schema scale_fields[] = {
    {"min", SCHEMA_INTEGER, .max = MOST_INSTANCES},
    {"max", SCHEMA_INTEGER, .min = 1, .max = MOST_INSTANCES},
    {"concurrency", SCHEMA_INTEGER, .min = 1, .max = SPEC_MOST_SLOTS},
    SPEC_DURATION("idle", 0, 0),
    {"queue", SCHEMA_INTEGER, .max = 1000000},
    {"metric", SCHEMA_TEXT, .choices = scale_metric_names},
    {"target", SCHEMA_AMOUNT},
    {0},
};

static const struct schema build_fields[] = {
    {"skip", SCHEMA_BOOLEAN},
    SPEC_VARIABLES("env"),
    NAMES("secrets"),
    SPEC_DURATION("timeout", 1, SPEC_LONGEST_WAIT_MS),
    MEMORY("memory"),
    {"cacheKey", SCHEMA_TEXT, .check_text = spec_check_line},
    {0},
};

static const struct schema function_fields[] = {
    {"runtime", SCHEMA_TEXT, .check_text = name_check},
    {"source", SCHEMA_RECORD, .required = true, .fields = source_fields, .check = check_source},
    {"handler", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    {"style", SCHEMA_TEXT, .check_text = name_check},
    SPEC_VARIABLES("env"),
    NAMES("secrets"),
    NAMES("configs"),
    SPEC_LINKS("links"),
    SPEC_DURATION("timeout", 1, SPEC_LONGEST_WAIT_MS),
    SPEC_DURATION("queueTimeout", 1, SPEC_LONGEST_WAIT_MS),
    SPEC_DURATION("loadTimeout", 1, SPEC_LONGEST_WAIT_MS),
    MEMORY("memory"),
    {"cpu", SCHEMA_AMOUNT, .parse = cpu_parse, .min = 10, .max = 1024000},
    {"processes", SCHEMA_INTEGER, .min = 1, .max = 1000000},
    {"network", SCHEMA_TEXT, .choices = (const char *[]){"host", "private", "none", NULL}},
    {"fork", SCHEMA_BOOLEAN},
    {"build", SCHEMA_RECORD, .fields = build_fields},
    {"scale", SCHEMA_RECORD, .fields = scale_fields, .check = check_scale},
    {"canary", SCHEMA_RECORD, .keep_empty = true, .fields = canary_fields},
    {0},
};

static int check_function(json_t *spec, struct fault *fault)
{
    static const char *const of_code[] = {"handler", "style", "build"};
    if (!json_at(spec, "source.image"))
        return json_at(spec, "runtime") ? 0 : fault_say(fault, "runtime", "is required");

    for (size_t i = 0; i < ARRAY_LEN(of_code); i++)
        if (json_at(spec, of_code[i]))
            return fault_say(fault, of_code[i], "is only for code, and this function is an image");
    if (json_at(spec, "env.PORT"))
        return fault_say(fault, "env.PORT", "is set from the image's port; change that instead");
    if (!json_at(spec, "runtime"))
        json_object_set_new(spec, "runtime", json_string(IMAGE_RUNTIME));
    return 0;
}

const struct schema spec_of_function = {
    .type = SCHEMA_RECORD, .fields = function_fields, .check = check_function};

/* Secret and Config */

static int check_data(json_t *spec, struct fault *fault)
{
    const json_t *texts = json_at(spec, "data");
    size_t size = map_bytes(texts);

    const char *key;
    json_t *encoded;
    json_object_foreach(json_at(spec, "binaryData"), key, encoded) {
        AUTO_FREE char *field = xasprintf("binaryData.%s", key);
        AUTO_BUFFER struct buffer bytes = {0};
        if (json_object_get(texts, key))
            return fault_say(fault, field, "is also in data");
        if (base64_decode(slice_of(json_string_value(encoded)), &bytes) < 0)
            return fault_say(fault, field, "must be base64");
        size += strlen(key) + bytes.length;
    }
    return check_size(size, LARGEST_DATA, fault);
}

static const struct schema data_fields[] = {
    {"data", SCHEMA_MAP, .keep_empty = true, .check_key = name_check_file, .item = &spec_text},
    {"binaryData", SCHEMA_MAP, .keep_empty = true, .check_key = name_check_file,
     .item = &spec_text},
    {0},
};

const struct schema spec_of_data = {
    .type = SCHEMA_RECORD, .fields = data_fields, .check = check_data};
