#include "cli/trigger_flags.h"

#include "base/text.h"
#include "cli/triggers.h"
#include "cli/write.h"
#include "model/config_key.h"
#include "model/suggest.h"

#define CONFIG "spec.config"
#define DELIVERY "spec.delivery"
#define BATCH DELIVERY ".batch"
#define FUNCTIONS "spec.functions"
#define SELECTOR "spec.selector"
#define SPLIT "spec.split"

const struct flag trigger_flags[] = {
    {"type", "TYPE", "What sets it off (http)", "spec.type"},
    {"function", "FUNCTION[@REV]", "Each of these gets every event", FUNCTIONS, .repeats = true},
    {"selector", "KEY=VALUE", "Or each function with these labels", SELECTOR, .repeats = true},
    {"split", "FUNCTION[@REV]=WEIGHT", "Or one of these, by weight", SPLIT, .repeats = true},
    {"secret", "SECRET", "The secret with a broker's or callers' credentials", "spec.secret"},
    {"guarantee", "at-least-once|at-most-once", "How often an event is delivered (the type's)",
     DELIVERY ".guarantee"},
    {"retries", "N", "More attempts after a failed one (3)", DELIVERY ".retries"},
    {"backoff", "DURATION", "The first wait between attempts (1s)", DELIVERY ".backoff"},
    {"max-backoff", "DURATION", "The longest such wait (5m)", DELIVERY ".maxBackoff"},
    {"concurrency", "N", "Calls at once to each function (64)", DELIVERY ".concurrency"},
    {"batch-size", "N", "Send up to this many events in one call", BATCH ".size"},
    {"batch-wait", "DURATION", "How long a batch may take to fill (100ms)", BATCH ".wait"},
    {"reply-topic", "TOPIC", "Publish the answers there", DELIVERY ".replyTopic"},
    {"dead-letter-topic", "TOPIC", "Publish what fails there", DELIVERY ".deadLetterTopic"},
    {"unset", "KEY|FLAG", "Remove a key, or what a flag set", .repeats = true},
    {0},
};

/* A route has a path or a prefix, so naming one of them replaces the other. */
static void replace_rival_route(json_t *patch, const json_t *existing)
{
    const json_t *config = json_at(patch, CONFIG);
    bool names_path = json_is_string(json_at(config, "path"));
    const char *prefix = json_text_at(config, "prefix", NULL);
    const char *old_prefix = json_text_at(existing, CONFIG ".prefix", NULL);

    if (names_path && !prefix && old_prefix)
        patch_set(patch, CONFIG ".prefix", json_null());
    else if (!names_path && prefix && prefix[0] == '/')
        patch_set(patch, CONFIG ".path", json_null());
    else if (!names_path && prefix && old_prefix)
        patch_set(patch, CONFIG ".path", json_string(old_prefix));
}

/* A merge patch would keep the members of a map that it does not name. */
static void drop_unnamed(json_t *patch, const json_t *existing, const char *field)
{
    const char *key;
    json_t *value;
    json_object_foreach(json_at(existing, field), key, value)
        if (!json_object_get(json_at(patch, field), key))
            patch_set_key(patch, field, slice_of(key), json_null());
}

/* Whether a word is MAP.NAME: a member of one of the type's keys. */
static bool is_map_member(const json_t *type, struct slice word)
{
    struct slice map = slice_split(&word, '.');
    AUTO_FREE char *name = xstrndup(map.data, map.length);
    const json_t *key = config_key_find(json_at(type, "spec.config"), name);
    return word.length && text_equal(json_text_at(key, "type", NULL), "map");
}

/* Takes the reference to value. */
static void set_config(json_t *patch, const json_t *existing, const json_t *type, struct slice key,
                       json_t *value)
{
    if (!is_map_member(type, key)) {
        patch_set_key(patch, CONFIG, key, value);
        return;
    }
    struct slice map = slice_split(&key, '.');
    AUTO_FREE char *field = xasprintf(CONFIG ".%.*s", SLICE_ARGS(map));
    bool was_emptied = json_is_null(json_at(patch, field));
    patch_set_key(patch, field, key, value);
    if (was_emptied)
        drop_unnamed(patch, existing, field);
}

static int read_config(const struct arguments *arguments, const json_t *existing,
                       const json_t *type, json_t *patch, struct error *err)
{
    for (size_t i = 1; i < arguments->word_count; i++) {
        struct slice key;
        const char *value;
        if (!pair_split(arguments->words[i], &key, &value))
            return usage_error(err, "expected KEY=VALUE, not \"%s\"; quote a value that has spaces",
                               arguments->words[i]);
        if (!text_is_utf8(slice_of(value)))
            return usage_error(err, "the value of %.*s must be UTF-8 text", SLICE_ARGS(key));
        set_config(patch, existing, type, key, *value ? json_string(value) : json_null());
    }
    return 0;
}

/* Takes one pair, or several with commas between them. */
static int read_pairs(const struct given_flag *given, json_t *patch, struct error *err)
{
    const struct flag *flag = given->flag;
    struct slice rest = slice_of(given->value), key;
    do {
        struct slice term = slice_split(&rest, ',');
        AUTO_FREE char *pair = xstrndup(term.data, term.length);
        const char *value;
        if (!pair_split(pair, &key, &value) || key.data[key.length - 1] == '!')
            return usage_error(err, "--%s needs %s, not \"%s\"", flag->name, flag->value, pair);
        patch_set_key(patch, flag->field, key, json_string(value));
    } while (rest.length);
    return 0;
}

static int apply_flag(const struct given_flag *given, json_t *patch, struct error *err)
{
    const struct flag *flag = given->flag;
    if (!text_is_utf8(slice_of(given->value)))
        return usage_error(err, "--%s must be UTF-8 text", flag->name);

    if (text_equal(flag->field, FUNCTIONS)) {
        if (!json_is_array(json_at(patch, FUNCTIONS)))
            patch_set(patch, FUNCTIONS, json_array());
        json_array_append_new(json_at(patch, FUNCTIONS), json_string(given->value));
    } else if (flag->repeats) {
        return read_pairs(given, patch, err);
    } else {
        patch_set(patch, flag->field, json_string(given->value));
    }
    return 0;
}

static int replace_targets(json_t *patch, const json_t *existing, struct error *err)
{
    static const char *const ways[] = {FUNCTIONS, SELECTOR, SPLIT};
    size_t named = 0;
    for (size_t i = 0; i < ARRAY_LEN(ways); i++)
        named += json_at(patch, ways[i]) != NULL;
    if (named > 1)
        return usage_error(err, "use only one of --function, --selector and --split");
    if (named == 0 && !existing)
        return usage_error(err, "a new trigger needs --function NAME, --selector or --split");

    for (size_t i = 0; i < ARRAY_LEN(ways) && named; i++) {
        if (json_at(patch, ways[i]))
            drop_unnamed(patch, existing, ways[i]);
        else if (json_at(existing, ways[i]))
            patch_set(patch, ways[i], json_null());
    }
    return 0;
}

/* A field goes by its flag's name or by any end of its path: "max-backoff", "maxBackoff",
 * "delivery.maxBackoff". */
static bool is_called(const struct flag *flag, const char *text)
{
    for (const char *dot = flag->field; (dot = strchr(dot, '.')); dot++)
        if (text_equal(dot + 1, text))
            return true;
    return text_equal(flag->name, text) || text_equal(flag->field, text);
}

static int unset_flag(const struct flag *flag, json_t *patch, struct error *err)
{
    if (flag->repeats)
        return usage_error(err, "--unset: a trigger must call something; --function, --selector "
                                "and --split each replace what it calls now");
    if (text_equal(flag->name, "type"))
        return usage_error(err, "--unset: a trigger's type cannot be changed");

    /* Without a size there are no batches to wait for. */
    patch_set(patch, text_equal(flag->field, BATCH ".size") ? BATCH : flag->field, json_null());
    return 0;
}

/* Each field is removed by itself, so that "--unset delivery --retries 1" leaves just that one. */
static void unset_delivery(const json_t *existing, json_t *patch)
{
    const char *key;
    json_t *value;
    json_object_foreach(json_at(existing, DELIVERY), key, value)
        patch_set_key(patch, DELIVERY, slice_of(key), json_null());
}

static int unset(const char *text, const json_t *existing, const json_t *type, json_t *patch,
                 struct error *err)
{
    struct suggestion suggestion = {.typed = text};
    bool is_key =
        json_object_get(json_at(existing, CONFIG), text) || is_map_member(type, slice_of(text));
    size_t i;
    json_t *field;
    json_array_foreach(json_at(type, "spec.config"), i, field) {
        is_key |= text_equal(json_text_at(field, "name", ""), text);
        suggest_offer(&suggestion, json_text_at(field, "name", ""));
    }
    if (is_key) {
        set_config(patch, existing, type, slice_of(text), json_null());
        return 0;
    }
    if (text_equal(text, "delivery")) {
        unset_delivery(existing, patch);
        return 0;
    }
    for (const struct flag *flag = trigger_flags; flag->field; flag++) {
        if (is_called(flag, text_equal(text, "batch") ? "batch-size" : text))
            return unset_flag(flag, patch, err);
        suggest_offer(&suggestion, flag->name);
    }
    if (suggestion.best)
        return usage_error(err, "--unset: unknown key or flag \"%s\"; did you mean \"%s\"?", text,
                           suggestion.best);
    return usage_error(err, "--unset: unknown key or flag \"%s\"", text);
}

int trigger_flags_apply(const struct arguments *arguments, const json_t *existing,
                        const json_t *type, json_t *patch, struct error *err)
{
    const struct given_flag *end = arguments->flags + arguments->flag_count;
    int r = 0;
    for (const struct given_flag *given = arguments->flags; given < end && r == 0; given++)
        if (text_equal(given->flag->name, "unset"))
            r = unset(given->value, existing, type, patch, err);
    bool unsets_batch = json_is_null(json_at(patch, BATCH));
    for (const struct given_flag *given = arguments->flags; given < end && r == 0; given++)
        if (given->flag->field)
            r = apply_flag(given, patch, err);
    if (unsets_batch && json_is_object(json_at(patch, BATCH)))
        drop_unnamed(patch, existing, BATCH);
    if (r == 0)
        r = replace_targets(patch, existing, err);
    if (r == 0)
        r = read_config(arguments, existing, type, patch, err);
    if (r < 0)
        return r;

    if (!existing && !json_at(patch, "spec.type"))
        patch_set(patch, "spec.type", json_string(TRIGGER_TYPE_HTTP));
    if (trigger_is_route(existing ?: patch))
        replace_rival_route(patch, existing);
    return 0;
}

/* What follows field, or a member of it, at the start of message; NULL if it is about another. */
static const char *after_field(const char *message, const char *field)
{
    size_t length = strlen(field);
    bool matches = strncmp(message, field, length) == 0 && strchr(".:", message[length]);
    return matches ? message + length : NULL;
}

int trigger_flags_blame(int result, struct error *err)
{
    AUTO_FREE char *message = xstrdup(err->message);
    const char *rest = after_field(message, CONFIG);
    if (rest && *rest == '.' && result == -EINVAL)
        return usage_error(err, "%s\n\"kaon trigger types TYPE\" lists the keys.", rest + 1);
    for (const struct flag *flag = trigger_flags; flag->field; flag++)
        if ((rest = after_field(message, flag->field)))
            return usage_error(err, "--%s%s", flag->name, strchrnul(rest, ':'));
    return result;
}
