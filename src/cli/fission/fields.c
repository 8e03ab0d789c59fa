#include "cli/fission/fields.h"

#include "base/text.h"
#include "cli/write.h"
#include "model/patch.h"

const struct foreign_flag resource_flags[] = {
    {{"mincpu", "MILLICORES", "The CPU to request", "spec.resources.requests.cpu"}},
    {{"maxcpu", "MILLICORES", "The most CPU to use", "spec.resources.limits.cpu"}},
    {{"minmemory", "MIB", "The memory to request", "spec.resources.requests.memory"}},
    {{"maxmemory", "MIB", "The most memory to use", "spec.resources.limits.memory"}},
    {{0}},
};

const struct foreign_flag metadata_flags[] = {
    {{"labels", "KEY=VALUE", "Its labels", "metadata.labels"}, .splits = true},
    {{"annotation", "KEY=VALUE", "Its annotations", "metadata.annotations"}, .splits = true},
    {{0}},
};

int fields_read_number(const char *name, const char *text, int64_t *ret, struct error *err)
{
    if (text_parse_number(slice_of(text), ret) < 0 || *ret > INT32_MAX)
        return usage_error(err, "--%s must be a whole number from 0, not \"%s\"", name, text);
    return 0;
}

/* The values of a flag as an array of [key, value], which the caller owns. */
static int read_pairs(const struct arguments *arguments, const char *name, json_t **ret,
                      struct error *err)
{
    AUTO_JSON json_t *pieces = arguments_list(arguments, name);
    AUTO_JSON json_t *pairs = json_array();
    json_t *last = NULL;
    for (size_t i = 0; i < json_array_size(pieces); i++) {
        const char *piece = json_string_value(json_array_get(pieces, i)), *value;
        struct slice key;
        if (pair_split(piece, &key, &value)) {
            last = json_string(value);
            json_array_append_new(pairs, json_pack("[oo]", json_text(key), last));
        } else if (last) {
            /* The comma was a part of the value, as in a list of brokers. */
            AUTO_FREE char *whole = xasprintf("%s,%s", json_string_value(last), piece);
            json_string_set(last, whole);
        } else if (*piece) {
            return usage_error(err, "--%s needs KEY=VALUE, not \"%s\"", name, piece);
        }
    }
    *ret = take_ptr(&pairs);
    return 0;
}

int fields_read_methods(const struct arguments *arguments, json_t **ret, struct error *err)
{
    static const char *const known[] = {"GET",    "HEAD",    "POST",    "PUT",  "PATCH",
                                        "DELETE", "OPTIONS", "CONNECT", "TRACE"};
    AUTO_JSON json_t *methods = arguments_list(arguments, "method");
    size_t i;
    json_t *method;
    json_array_foreach(methods, i, method) {
        size_t found = 0;
        while (found < ARRAY_LEN(known) && strcasecmp(known[found], json_string_value(method)) != 0)
            found++;
        if (found == ARRAY_LEN(known))
            return usage_error(err, "\"%s\" is not an HTTP method", json_string_value(method));
        json_string_set(method, known[found]);
    }
    *ret = json_array_size(methods) ? take_ptr(&methods) : json_pack("[s]", "GET");
    return 0;
}

/* Each of these reads all that was given for one flag. */

static int read_count(const struct errand *errand, const struct flag *flag, json_t **ret,
                      struct error *err)
{
    const char *text = arguments_value(errand->arguments, flag->name, "");
    int64_t number;
    int r = fields_read_number(flag->name, text, &number, err);
    if (r == 0)
        *ret = json_integer(number);
    return r;
}

static int read_quantity(const struct errand *errand, const struct flag *flag, json_t **ret,
                         struct error *err)
{
    AUTO_JSON json_t *count = NULL;
    int r = read_count(errand, flag, &count, err);
    if (r == 0)
        *ret = json_sprintf("%jd%s", (intmax_t)json_integer_value(count),
                            text_equal(flag->value, "MIB") ? "Mi" : "m");
    return r;
}

static int read_map(const struct errand *errand, const struct flag *flag, json_t **ret,
                    struct error *err)
{
    AUTO_JSON json_t *pairs = NULL;
    int r = read_pairs(errand->arguments, flag->name, &pairs, err);
    if (r < 0)
        return r;
    *ret = json_object();
    size_t i;
    json_t *pair;
    json_array_foreach(pairs, i, pair)
        json_object_set(*ret, json_string_value(json_array_get(pair, 0)), json_array_get(pair, 1));
    return 0;
}

static int read_variables(const struct errand *errand, const struct flag *flag, json_t **ret,
                          struct error *err)
{
    AUTO_JSON json_t *map = NULL;
    int r = read_map(errand, flag, &map, err);
    if (r < 0)
        return r;
    *ret = json_array();
    const char *name;
    json_t *value;
    json_object_foreach(map, name, value)
        json_array_append_new(*ret, json_pack("{ss sO}", "name", name, "value", value));
    return 0;
}

static int read_references(const struct errand *errand, const struct flag *flag, json_t **ret,
                           struct error *err)
{
    (void)err;
    AUTO_JSON json_t *names = arguments_list(errand->arguments, flag->name);
    *ret = json_array();
    size_t i;
    json_t *name;
    json_array_foreach(names, i, name)
        if (json_string_length(name))
            json_array_append_new(*ret, errand_refer(errand, json_string_value(name)));
    return 0;
}

static int read_value(const struct errand *errand, const struct flag *flag, json_t **ret,
                      struct error *err)
{
    static const struct {
        const char *value;
        int (*read)(const struct errand *, const struct flag *, json_t **, struct error *);
    } readers[] = {
        {"N", read_count},           {"SECONDS", read_count}, {"MILLICORES", read_quantity},
        {"MIB", read_quantity},      {"KEY=VALUE", read_map}, {"NAME=VALUE", read_variables},
        {"OBJECT", read_references},
    };
    for (size_t i = 0; i < ARRAY_LEN(readers); i++)
        if (text_equal(flag->value, readers[i].value))
            return readers[i].read(errand, flag, ret, err);

    if (flag->value)
        *ret = json_text(slice_of(arguments_value(errand->arguments, flag->name, "")));
    else
        *ret = json_boolean(arguments_switch(errand->arguments, flag->name));
    return 0;
}

int fields_apply(const struct errand *errand, json_t *object, struct error *err)
{
    AUTO_JSON json_t *done = json_object();
    for (size_t i = 0; i < errand->arguments->flag_count; i++) {
        const struct flag *flag = errand->arguments->flags[i].flag;
        if (!flag->field || json_object_get(done, flag->name))
            continue;
        json_t *value = NULL;
        int r = read_value(errand, flag, &value, err);
        if (r < 0)
            return r;
        patch_set(object, flag->field, value);
        json_object_set_new(done, flag->name, json_true());
    }
    return 0;
}
