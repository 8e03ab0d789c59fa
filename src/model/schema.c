#include "model/schema.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "model/scalar.h"
#include "model/suggest.h"

int fault_say(struct fault *fault, const char *field, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);

    fault->field[0] = '\0';
    error_say(&fault->error, -EINVAL, "%s", message);
    return *field ? fault_within(fault, field) : -EINVAL;
}

int fault_within(struct fault *fault, const char *step)
{
    enum { LONGEST_STEP = 256 };
    char shown[LONGEST_STEP];
    text_copy(shown, sizeof shown, step);

    bool nested = fault->field[0];
    AUTO_FREE char *field = xasprintf("%s%s%s", shown, nested ? "." : "", fault->field);
    text_copy(fault->field, sizeof fault->field, field);
    return error_say(&fault->error, -EINVAL, "%s%s%s", shown, nested ? "." : ": ",
                     fault->error.message);
}

static const char *describe(const json_t *value)
{
    if (json_is_object(value))
        return "a mapping";
    if (json_is_array(value))
        return "a list";
    if (json_is_string(value))
        return "text";
    if (json_is_number(value))
        return "a number";
    return json_is_boolean(value) ? "true or false" : "null";
}

static int refuse_type(const char *wanted, const json_t *value, struct fault *fault)
{
    return fault_say(fault, "", "must be %s, not %s", wanted, describe(value));
}

int schema_check_choice(const char *const *choices, const char *text, struct fault *fault)
{
    AUTO_BUFFER struct buffer valid = {0};
    for (const char *const *choice = choices; *choice; choice++) {
        if (text_equal(*choice, text))
            return 0;
        const char *separator = choice[1] ? ", " : " or ";
        buffer_printf(&valid, "%s%s", choice == choices ? "" : separator, *choice);
    }
    const char *nearest = suggest_nearest(text, choices);
    if (nearest)
        return fault_say(fault, "", "must be %s, not \"%.80s\"; did you mean \"%s\"?",
                         buffer_string(&valid), text, nearest);
    return fault_say(fault, "", "must be %s, not \"%.80s\"", buffer_string(&valid), text);
}

static int check_text(const struct schema *schema, const json_t *value, json_t **ret,
                      struct fault *fault)
{
    AUTO_FREE char *text = scalar_to_text(value);
    if (!text)
        return refuse_type("text", value, fault);
    if (schema->choices && schema_check_choice(schema->choices, text, fault) < 0)
        return -EINVAL;
    if (schema->check_text && schema->check_text(text, &fault->error) < 0)
        return -EINVAL;
    *ret = json_text(slice_of(text));
    return 0;
}

static int check_boolean(const struct schema *schema, const json_t *value, json_t **ret,
                         struct fault *fault)
{
    (void)schema;
    AUTO_FREE char *text = scalar_to_text(value);
    bool truth;
    if (!text || scalar_parse_boolean(text, &truth) < 0)
        return fault_say(fault, "", "must be true or false");
    *ret = json_boolean(truth);
    return 0;
}

/* A bound, in the unit of its field. */
static struct quantity format_bound(const struct schema *schema, int64_t bound)
{
    if (schema->parse == duration_parse)
        return duration_format(bound);
    if (schema->parse == size_parse)
        return size_format(bound);

    struct quantity result;
    double scale = schema->parse == cpu_parse ? 1000 : 1;
    snprintf(result.text, sizeof result.text, "%.15g", (double)bound / scale);
    return result;
}

static int check_range(const struct schema *schema, int64_t amount, struct fault *fault)
{
    if (amount < schema->min)
        return fault_say(fault, "", "must be at least %s", format_bound(schema, schema->min).text);
    if (schema->max && amount > schema->max)
        return fault_say(fault, "", "must be at most %s", format_bound(schema, schema->max).text);
    return 0;
}

static int check_integer(const struct schema *schema, const json_t *value, json_t **ret,
                         struct fault *fault)
{
    AUTO_FREE char *text = scalar_to_text(value);
    double number;
    if (!text || scalar_parse_number(text, &number) < 0 || number != floor(number))
        return fault_say(fault, "", "must be a whole number");

    int64_t integer = (int64_t)CLAMP(number, -SCALAR_LARGEST_WHOLE, SCALAR_LARGEST_WHOLE);
    if (check_range(schema, integer, fault) < 0)
        return -EINVAL;
    *ret = json_integer(integer);
    return 0;
}

static int check_amount(const struct schema *schema, const json_t *value, json_t **ret,
                        struct fault *fault)
{
    AUTO_FREE char *text = scalar_to_text(value);
    if (!text)
        return refuse_type("an amount", value, fault);

    int64_t amount;
    if (schema->parse &&
        (schema->parse(text, &amount, &fault->error) < 0 || check_range(schema, amount, fault) < 0))
        return -EINVAL;

    /* One form for 2, 2.0 and "2", so that rewriting one as another is no change. */
    double number;
    bool bare = schema->parse != duration_parse && scalar_parse_number(text, &number) == 0;
    *ret = bare ? scalar_from_number(number) : json_text(slice_of(text));
    return 0;
}

static json_t *list_from_text(const char *text)
{
    json_t *list = json_array();
    for (struct slice rest = slice_of(text); rest.length;) {
        struct slice item = slice_trim(slice_split(&rest, ','));
        if (item.length)
            json_array_append_new(list, json_text(item));
    }
    return list;
}

static int check_list(const struct schema *schema, const json_t *value, json_t **ret,
                      struct fault *fault)
{
    AUTO_FREE char *text = scalar_to_text(value);
    AUTO_JSON json_t *split = text ? list_from_text(text) : NULL;
    const json_t *items = split ? split : value;
    if (!json_is_array(items))
        return refuse_type("a list", value, fault);
    if (schema->max && json_array_size(items) > (size_t)schema->max)
        return fault_say(fault, "", "may have at most %" PRId64 " items", schema->max);

    AUTO_JSON json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(items); i++) {
        json_t *item;
        if (schema_check(schema->item, json_array_get(items, i), &item, fault) < 0) {
            AUTO_FREE char *step = xasprintf("%zu", i);
            return fault_within(fault, step);
        }
        json_array_append_new(list, item);
    }
    *ret = take_ptr(&list);
    return 0;
}

static int check_map(const struct schema *schema, const json_t *value, json_t **ret,
                     struct fault *fault)
{
    if (!json_is_object(value))
        return refuse_type("a mapping", value, fault);

    AUTO_JSON json_t *map = json_object();
    const char *key;
    json_t *given;
    json_object_foreach((json_t *)value, key, given) {
        json_t *item;
        if (json_is_null(given))
            continue;
        if ((schema->check_key && schema->check_key(key, &fault->error) < 0) ||
            schema_check(schema->item, given, &item, fault) < 0)
            return fault_within(fault, *key ? key : "\"\"");
        json_object_set_new(map, key, item);
    }
    *ret = take_ptr(&map);
    return 0;
}

static const struct schema *find_field(const struct schema *record, const char *name)
{
    for (const struct schema *field = record->fields; field && field->name; field++)
        if (text_equal(field->name, name))
            return field;
    return NULL;
}

static int refuse_field(const struct schema *record, const char *key, struct fault *fault)
{
    struct suggestion suggestion = {.typed = key};
    AUTO_BUFFER struct buffer valid = {0};

    for (const struct schema *field = record->fields; field->name; field++) {
        if (find_field(field, key))
            return fault_say(fault, key, "unknown field; did you mean \"%s.%s\"?", field->name,
                             key);
        suggest_offer(&suggestion, field->name);
        buffer_printf(&valid, "%s%s", valid.length ? ", " : "", field->name);
    }
    if (suggestion.best)
        return fault_say(fault, key, "unknown field; did you mean \"%s\"?", suggestion.best);
    return fault_say(fault, key, "unknown field; the fields here are %s", buffer_string(&valid));
}

static bool is_empty_collection(const json_t *value)
{
    return (json_is_object(value) && json_object_size(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

static int check_field(const struct schema *field, const json_t *given, json_t *record,
                       struct fault *fault)
{
    AUTO_JSON json_t *value = NULL;
    if (given && !json_is_null(given) && schema_check(field, given, &value, fault) < 0)
        return fault_within(fault, field->name);

    if (value && (field->keep_empty || !is_empty_collection(value)))
        json_object_set(record, field->name, value);
    else if (field->required)
        return fault_say(fault, field->name, "is required");
    return 0;
}

static int check_record(const struct schema *schema, const json_t *value, json_t **ret,
                        struct fault *fault)
{
    if (!json_is_object(value))
        return refuse_type("a mapping", value, fault);

    /* Unknown fields come first: a misspelt one would otherwise be reported as a missing one. */
    const char *key;
    json_t *given;
    json_object_foreach((json_t *)value, key, given)
        if (!find_field(schema, key))
            return refuse_field(schema, key, fault);

    AUTO_JSON json_t *record = json_object();
    for (const struct schema *field = schema->fields; field->name; field++)
        if (check_field(field, json_object_get(value, field->name), record, fault) < 0)
            return -EINVAL;
    *ret = take_ptr(&record);
    return 0;
}

static int check_any(const struct schema *schema, const json_t *value, json_t **ret,
                     struct fault *fault)
{
    (void)schema;
    (void)fault;
    *ret = json_deep_copy(value);
    return 0;
}

int schema_check(const struct schema *schema, const json_t *value, json_t **ret,
                 struct fault *fault)
{
    static int (*const checks[])(const struct schema *, const json_t *, json_t **,
                                 struct fault *) = {
        [SCHEMA_TEXT] = check_text,       [SCHEMA_BOOLEAN] = check_boolean,
        [SCHEMA_INTEGER] = check_integer, [SCHEMA_AMOUNT] = check_amount,
        [SCHEMA_LIST] = check_list,       [SCHEMA_MAP] = check_map,
        [SCHEMA_RECORD] = check_record,   [SCHEMA_ANY] = check_any,
    };

    fault->field[0] = '\0';
    AUTO_JSON json_t *tidy = NULL;
    if (checks[schema->type](schema, value, &tidy, fault) < 0 ||
        (schema->check && schema->check(tidy, fault) < 0))
        return -EINVAL;
    *ret = take_ptr(&tidy);
    return 0;
}
