#include <math.h>

#include "base/text.h"
#include "compat/state.h"
#include "model/scalar.h"

static bool is_absent(const struct field *field)
{
    const json_t *value = field->value;
    if (json_is_object(value) || json_is_array(value))
        return !field->children;
    return !value || json_is_null(value) || text_equal(json_string_value(value), "");
}

static struct field *find_among(struct field *first, struct slice key,
                                bool (*equal)(struct slice a, struct slice b))
{
    while (first && !equal(slice_of(first->key), key))
        first = first->next;
    return first;
}

static struct field *find_missing(struct field *parent, struct slice key)
{
    struct field *field = find_among(parent->missing, key, slice_equal);
    if (field)
        return field;
    field = xmalloc(sizeof *field);
    *field = (struct field){.owner = parent->owner, .parent = parent, .next = parent->missing};
    field->key = xstrndup(key.data, key.length);
    parent->missing = field;
    return field;
}

/* Whether the field has children of that sort. One that holds anything else is at fault. */
static bool enter(struct field *field, json_type type)
{
    field->entered = true;
    if (is_absent(field))
        return false;
    if (json_typeof(field->value) == type)
        return true;
    field_fault(field, "", "must be a %s", type == JSON_ARRAY ? "list" : "mapping");
    return false;
}

static struct field *step(struct field *parent, struct slice key)
{
    int64_t index;
    if (!enter(parent, text_parse_number(key, &index) == 0 ? JSON_ARRAY : JSON_OBJECT))
        return find_missing(parent, key);
    struct field *child = find_among(parent->children, key, slice_equal);
    if (!child)
        child = find_among(parent->children, key, slice_equal_nocase);
    if (!child)
        return find_missing(parent, key);
    if (!child->spelling)
        child->spelling = xstrndup(key.data, key.length);
    return child;
}

struct field *field_at(struct field *from, const char *path)
{
    for (struct slice rest = slice_of(path); rest.length;)
        from = step(from, slice_split(&rest, '.'));
    return from;
}

struct field *field_member(struct field *map, const char *key)
{
    struct field *member = find_among(field_first_member(map, ""), slice_of(key), slice_equal);
    return member ? member : find_missing(map, slice_of(key));
}

bool field_has(struct field *from, const char *path)
{
    return !is_absent(field_at(from, path));
}

struct foreign *field_owner(const struct field *field)
{
    return field->owner;
}

const char *field_key(const struct field *field)
{
    return field->key;
}

struct field *field_first_item(struct field *from, const char *path)
{
    struct field *list = field_at(from, path);
    return enter(list, JSON_ARRAY) ? list->children : NULL;
}

struct field *field_first_member(struct field *from, const char *path)
{
    struct field *map = field_at(from, path);
    return enter(map, JSON_OBJECT) ? map->children : NULL;
}

struct field *field_next(struct field *field)
{
    return field->next;
}

/* Values */

const char *field_text(struct field *from, const char *path, const char *fallback)
{
    struct field *field = field_at(from, path);
    field->read = true;
    if (is_absent(field))
        return fallback;
    AUTO_FREE char *text = scalar_to_text(field->value);
    if (!text) {
        field_fault(field, "", "must be a single value, not a list or a mapping");
        return fallback;
    }
    if (!field->typed)
        field->typed = json_string(text);
    return json_is_string(field->value) ? json_string_value(field->value)
                                        : import_keep(field->owner->import, text);
}

static void retype(struct field *field, json_t *typed)
{
    json_decref(field->typed);
    field->typed = typed;
}

int64_t field_int(struct field *from, const char *path, int64_t fallback)
{
    struct field *field = field_at(from, path);
    const char *text = field_text(field, "", NULL);
    double number;
    if (!text)
        return fallback;
    if (scalar_parse_number(text, &number) < 0 || number != floor(number) ||
        fabs(number) > SCALAR_LARGEST_WHOLE) {
        field_fault(field, "", "must be a whole number");
        return fallback;
    }
    retype(field, json_integer((json_int_t)number));
    return (int64_t)number;
}

bool field_bool(struct field *from, const char *path, bool fallback)
{
    struct field *field = field_at(from, path);
    const char *text = field_text(field, "", NULL);
    bool value = fallback;
    if (text && scalar_parse_boolean(text, &value) < 0)
        field_fault(field, "", "must be true or false");
    else if (text)
        retype(field, json_boolean(value));
    return value;
}

const char *field_required(struct field *from, const char *path)
{
    if (!field_has(from, path))
        field_fault(from, path, "is required");
    return field_text(from, path, NULL);
}

static double worth_of(const char *suffix)
{
    static const struct {
        const char *suffix;
        double worth;
    } units[] = {
        {"n", 1e-9},    {"u", 1e-6},    {"m", 1e-3},    {"", 1},        {"k", 1e3},
        {"M", 1e6},     {"G", 1e9},     {"T", 1e12},    {"P", 1e15},    {"Ki", 0x1p10},
        {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}, {"Pi", 0x1p50},
    };
    for (size_t i = 0; i < ARRAY_LEN(units); i++)
        if (text_equal(suffix, units[i].suffix))
            return units[i].worth;
    return NAN;
}

static int64_t read_quantity(struct field *field, double scale, const char *example)
{
    const char *text = field_text(field, "", "0");
    size_t length = strspn(text, "0123456789+.eE");
    AUTO_FREE char *digits = xstrndup(text, length);
    double number = NAN;
    scalar_parse_number(digits, &number);
    number *= worth_of(text + length) * scale;
    if (number <= SCALAR_LARGEST_WHOLE)
        return llround(number);
    field_fault(field, "", "\"%.40s\" is not a quantity such as %s", text, example);
    return 0;
}

int64_t field_bytes(struct field *from, const char *path)
{
    return read_quantity(field_at(from, path), 1, "128Mi");
}

int64_t field_millicores(struct field *from, const char *path)
{
    return read_quantity(field_at(from, path), 1000, "250m");
}

const json_t *field_value(struct field *from, const char *path)
{
    struct field *field = field_at(from, path);
    field->read = true;
    if (is_absent(field))
        return NULL;
    retype(field, json_deep_copy(field->value));
    return field->value;
}

void field_skip(struct field *from, const char *path)
{
    field_at(from, path)->read = true;
}

void field_skip_if(struct field *from, const char *path, const char *value)
{
    struct field *field = field_at(from, path);
    AUTO_FREE char *text = scalar_to_text(field->value);
    field->read |= text_equal(text, value);
}

void field_withhold(struct field *from, const char *path)
{
    field_at(from, path)->withheld = true;
}

void field_redact(struct field *from, const char *path, json_t *value)
{
    retype(field_at(from, path), value);
}

/* Remarks */

static PRINTF_LIKE(3, 0) void remark(struct field *field, enum import_level level,
                                     const char *format, va_list args)
{
    AUTO_FREE char *path = field_path(field);
    AUTO_FREE char *text = xvasprintf(format, args);
    entry_remark(entry_of(field->owner), level, path, text);
    field->read |= field->parent != NULL;
}

void field_notice(struct field *from, const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    remark(field_at(from, path), IMPORT_NOTICE, format, args);
    va_end(args);
}

void field_warn(struct field *from, const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    remark(field_at(from, path), IMPORT_WARNING, format, args);
    va_end(args);
}

void field_fault(struct field *from, const char *path, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    remark(field_at(from, path), IMPORT_FAULT, format, args);
    va_end(args);
}

void field_decline(struct field *from, const char *path, const char *reason)
{
    struct field *field = field_at(from, path);
    if (field_asks_for_something(field))
        field_warn(field, "", "is not honoured: %s", reason);
}
