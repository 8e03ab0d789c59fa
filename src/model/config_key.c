#include "model/config_key.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/text.h"
#include "model/scalar.h"
#include "model/schedule.h"
#include "model/specs.h"

#define LARGEST_TEXT (64 * KIB)

/* A pattern is matched on the API server's loop. */
enum { MATCH_STEPS = 100000, MATCH_HEAP_KIB = 1024 };

static int check_long_text(const char *text, struct error *err)
{
    if (strlen(text) > LARGEST_TEXT)
        return error_say(err, -EINVAL, "may be at most %s long", size_format(LARGEST_TEXT).text);
    return 0;
}

static const struct schema an_item = {.type = SCHEMA_TEXT, .check_text = spec_check_filled_line};
static const struct schema a_value = {.type = SCHEMA_TEXT, .check_text = check_long_text};

/* By the names that a key gives as its type. */
static const struct schema value_types[] = {
    {"text", SCHEMA_TEXT, .check_text = spec_check_line},
    {"multiline", SCHEMA_TEXT, .check_text = check_long_text},
    {"integer", SCHEMA_INTEGER, .min = INT64_MIN},
    {"boolean", SCHEMA_BOOLEAN},
    SPEC_DURATION("duration", 0, 0),
    SPEC_LIST_OF("list", &an_item),
    {"map", SCHEMA_MAP, .check_key = name_check_label, .item = &a_value},
    {"schedule", SCHEMA_TEXT, .check_text = schedule_check},
    {"timezone", SCHEMA_TEXT, .check_text = zone_check},
    {"topic", SCHEMA_TEXT, .check_text = name_check_topic},
};

static const struct schema *find_value_type(const char *name)
{
    for (size_t i = 0; i < ARRAY_LEN(value_types); i++)
        if (text_equal(value_types[i].name, name))
            return &value_types[i];
    return NULL;
}

const json_t *config_key_find(const json_t *keys, const char *name)
{
    size_t i;
    const json_t *key;
    json_array_foreach(keys, i, key)
        if (text_equal(json_text_at(key, "name", NULL), name))
            return key;
    return NULL;
}

/* Patterns */

static int compile(const char *pattern, pcre2_code **ret, struct error *err)
{
    uint32_t options = PCRE2_ANCHORED | PCRE2_ENDANCHORED | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C;
    int problem;
    PCRE2_SIZE offset;
    *ret =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &problem, &offset, NULL);
    if (*ret)
        return 0;
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(problem, reason, sizeof reason);
    return error_say(err, -EINVAL, "is not a valid regex: %s", (const char *)reason);
}

static int check_pattern(const char *pattern, struct error *err)
{
    pcre2_code *code;
    int r = compile(pattern, &code, err);
    pcre2_code_free(code);
    return r;
}

static bool matches(const char *pattern, const char *text)
{
    pcre2_code *code;
    struct error ignored;
    if (compile(pattern, &code, &ignored) < 0)
        return false;

    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_match_data *scratch = pcre2_match_data_create(1, NULL);
    if (!limits || !scratch)
        abort();
    pcre2_set_match_limit(limits, MATCH_STEPS);
    pcre2_set_heap_limit(limits, MATCH_HEAP_KIB);
    int r = pcre2_match(code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, scratch, limits);

    pcre2_match_data_free(scratch);
    pcre2_match_context_free(limits);
    pcre2_code_free(code);
    return r >= 0;
}

/* Values */

/* A whole value, or one item of a list or a map. */
static int check_wording(const json_t *key, const json_t *value, struct fault *fault)
{
    AUTO_FREE char *text = scalar_to_text(value);
    const json_t *listed = json_at(key, "choices");
    const char *choices[SPEC_LONGEST_LIST + 1] = {0};
    for (size_t i = 0; i < MIN(json_array_size(listed), (size_t)SPEC_LONGEST_LIST); i++)
        choices[i] = json_string_value(json_array_get(listed, i));
    if (listed && schema_check_choice(choices, text, fault) < 0)
        return -EINVAL;

    /* The value is not quoted: a pattern is often there to keep a password out of a URL. */
    const char *pattern = json_text_at(key, "pattern", NULL);
    if (!pattern || matches(pattern, text))
        return 0;
    const char *help = json_text_at(key, "patternHelp", NULL);
    return help ? fault_say(fault, "", "%s", help) : fault_say(fault, "", "must match %s", pattern);
}

static int64_t bound_of(const json_t *key, const char *which, const struct schema *type,
                        int64_t fallback)
{
    return type->parse ? scalar_amount_at(key, which, type->parse, fallback)
                       : json_int_at(key, which, fallback);
}

int config_key_check(const json_t *key, const json_t *value, json_t **ret, struct fault *fault)
{
    struct schema schema = *(find_value_type(json_text_at(key, "type", "")) ?: value_types);
    schema.min = bound_of(key, "min", &schema, schema.min);
    schema.max = bound_of(key, "max", &schema, schema.max);

    AUTO_JSON json_t *tidy = NULL;
    if (schema_check(&schema, value, &tidy, fault) < 0)
        return -EINVAL;
    if (!json_is_array(tidy) && !json_is_object(tidy) && check_wording(key, tidy, fault) < 0)
        return -EINVAL;
    const char *name;
    json_t *member;
    json_object_foreach(tidy, name, member)
        if (check_wording(key, member, fault) < 0)
            return fault_within(fault, name);
    for (size_t i = 0; i < json_array_size(tidy); i++) {
        AUTO_FREE char *step = xasprintf("%zu", i);
        if (check_wording(key, json_array_get(tidy, i), fault) < 0)
            return fault_within(fault, step);
    }
    *ret = take_ptr(&tidy);
    return 0;
}

/* The key itself */

static int check_value_type(const char *name, struct error *err)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < ARRAY_LEN(value_types); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", value_types[i].name);
    if (!find_value_type(name))
        return error_say(err, -EINVAL, "must be one of %s, not \"%.80s\"", buffer_string(&names),
                         name);
    return 0;
}

static int check_bounds(json_t *key, struct fault *fault)
{
    const struct schema *type = find_value_type(json_text_at(key, "type", "text"));
    const char *bound = json_at(key, "min") ? "min" : "max";
    if (!json_at(key, bound))
        return 0;
    if (type->type != SCHEMA_INTEGER && type->type != SCHEMA_AMOUNT)
        return fault_say(fault, bound, "is only for an integer or a duration");

    if ((json_at(key, "min") && spec_check_part(key, "min", type, fault) < 0) ||
        (json_at(key, "max") && spec_check_part(key, "max", type, fault) < 0))
        return -EINVAL;
    int64_t max = bound_of(key, "max", type, INT64_MAX);
    if (max <= 0)
        return fault_say(fault, "max", "must be above 0");
    if (bound_of(key, "min", type, 0) > max)
        return fault_say(fault, "min", "must not be above max");
    return 0;
}

static int check_key(json_t *key, struct fault *fault)
{
    if (check_bounds(key, fault) < 0)
        return -EINVAL;
    const json_t *given = json_at(key, "default");
    if (!given)
        return 0;
    if (json_bool_at(key, "required", false))
        return fault_say(fault, "default", "has no use, since the key is required");

    json_t *tidy = NULL;
    if (config_key_check(key, given, &tidy, fault) < 0)
        return fault_within(fault, "default");
    json_object_set_new(key, "default", tidy);
    return 0;
}

static const struct schema key_fields[] = {
    {"name", SCHEMA_TEXT, .required = true, .check_text = name_check_label},
    {"type", SCHEMA_TEXT, .check_text = check_value_type},
    {"required", SCHEMA_BOOLEAN},
    {"default", SCHEMA_ANY},
    SPEC_LIST_OF("choices", &an_item),
    {"min", SCHEMA_AMOUNT},
    {"max", SCHEMA_AMOUNT},
    {"pattern", SCHEMA_TEXT, .check_text = check_pattern},
    {"patternHelp", SCHEMA_TEXT, .check_text = spec_check_filled_line},
    {"receives", SCHEMA_BOOLEAN},
    {"help", SCHEMA_TEXT, .check_text = spec_check_line},
    {0},
};

const struct schema config_key_schema = {
    .type = SCHEMA_RECORD, .fields = key_fields, .check = check_key};
