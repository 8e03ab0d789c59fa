#include "model/selector.h"

#include "model/name.h"

struct term {
    struct slice key, value;
    bool has_value;
    bool negated;
};

static struct term take_term(struct slice *rest)
{
    struct slice text = slice_trim(slice_split(rest, ','));
    struct term term = {.has_value = text.length && memchr(text.data, '=', text.length)};

    if (!term.has_value) {
        term.negated = slice_starts_with(text, SLICE("!"));
        term.key = slice_skip(text, term.negated);
        return term;
    }
    struct slice key = slice_split(&text, '=');
    term.negated = key.length && key.data[key.length - 1] == '!';
    key.length -= term.negated;
    term.key = slice_trim(key);
    term.value = slice_trim(slice_skip(text, slice_starts_with(text, SLICE("="))));
    return term;
}

int selector_check(const char *selector, struct error *err)
{
    for (struct slice rest = slice_of(selector); rest.length;) {
        struct term term = take_term(&rest);
        AUTO_FREE char *key = xasprintf("%.*s", SLICE_ARGS(term.key));
        if (name_check_label(key, err) < 0)
            return error_say(err, -EINVAL, "\"%s\" is not a label selector such as team=shop",
                             selector);
    }
    return 0;
}

bool selector_matches(const char *selector, const json_t *labels)
{
    for (struct slice rest = slice_of(selector); rest.length;) {
        struct term term = take_term(&rest);
        const char *value =
            json_string_value(json_object_getn(labels, term.key.data, term.key.length));
        bool found = value && (!term.has_value || slice_equal(slice_of(value), term.value));
        if (found == term.negated)
            return false;
    }
    return true;
}
