#include "model/scalar.h"

#include <math.h>

char *scalar_to_text(const json_t *value)
{
    if (json_is_string(value))
        return xstrdup(json_string_value(value));
    if (json_is_integer(value))
        return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value))
        return xasprintf("%.15g", json_real_value(value));
    if (json_is_boolean(value))
        return xstrdup(json_is_true(value) ? "true" : "false");
    return NULL;
}

int scalar_parse_boolean(const char *text, bool *ret)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};

    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *ret = i % 2;
            return 0;
        }
    }
    return -EINVAL;
}

int scalar_parse_number(const char *text, double *ret)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || text[strspn(text, "0123456789+-.eE")] || !isfinite(number))
        return -EINVAL;
    *ret = number;
    return 0;
}

json_t *scalar_from_number(double number)
{
    bool whole = number == floor(number) && fabs(number) <= SCALAR_LARGEST_WHOLE;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

int64_t scalar_amount_at(const json_t *root, const char *path,
                         int (*parse)(const char *text, int64_t *ret, struct error *err),
                         int64_t fallback)
{
    AUTO_FREE char *text = scalar_to_text(json_at(root, path));
    int64_t amount;
    struct error ignored;
    return text && parse(text, &amount, &ignored) == 0 ? amount : fallback;
}
