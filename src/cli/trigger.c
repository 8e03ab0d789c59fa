#include "base/text.h"
#include "cli/output.h"
#include "cli/routes.h"
#include "cli/write.h"

#define CONFIG "spec.config"

/* A route has a path or a prefix, so naming one of them replaces the other. */
static void replace_rival(json_t *patch, const json_t *existing)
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

static int read_config(const struct arguments *arguments, json_t *patch, struct error *err)
{
    for (size_t i = 1; i < arguments->word_count; i++) {
        struct slice key;
        const char *value;
        if (!pair_split(arguments->words[i], &key, &value))
            return usage_error(err, "expected KEY=VALUE, as in path=/hello, not \"%s\"",
                               arguments->words[i]);
        patch_set_key(patch, CONFIG, key, *value ? json_text(slice_of(value)) : json_null());
    }
    return 0;
}

static int make_patch(const struct arguments *arguments, const json_t *existing, json_t *patch,
                      struct error *err)
{
    AUTO_JSON json_t *functions = json_array();
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (text_equal(given->flag->name, "function"))
            json_array_append_new(functions, json_text(slice_of(given->value)));
        else if (text_equal(given->flag->name, "unset"))
            patch_set_key(patch, CONFIG, slice_of(given->value), json_null());
    }
    if (json_array_size(functions))
        patch_set(patch, "spec.functions", take_ptr(&functions));
    else if (!existing)
        return usage_error(err, "a new trigger needs --function NAME");

    const char *type = arguments_value(arguments, "type", existing ? NULL : "http");
    if (type)
        patch_set(patch, "spec.type", json_text(slice_of(type)));
    int r = read_config(arguments, patch, err);
    replace_rival(patch, existing);
    return r;
}

static void warn_of_absent_functions(struct session *session, const json_t *trigger)
{
    size_t i;
    json_t *target;
    json_array_foreach(json_at(trigger, "spec.functions"), i, target) {
        const char *name = json_string_value(target);
        const struct kind *kind = &kinds[strchr(name, '@') ? KIND_REVISION : KIND_FUNCTION];
        struct error ignored;
        if (session_get(session, session_refer(session, kind->id, name), "", NULL, &ignored) ==
            -ENOENT)
            note("There is no %s %s yet: calls will fail until there is.", kind->singular, name);
    }
}

static int set_trigger(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[0];
    AUTO_SESSION struct session *session = NULL;
    int r = name_check(name, err) < 0 ? WRONG_USAGE : session_open(arguments, &session, err);
    if (r < 0)
        return r;

    struct reference reference = session_refer(session, KIND_TRIGGER, name);
    AUTO_JSON json_t *patch = patch_new(reference);
    AUTO_JSON json_t *existing = NULL;
    AUTO_JSON json_t *trigger = NULL;
    r = session_find(session, reference, &existing, err);
    if (r == 0)
        r = make_patch(arguments, existing, patch, err);
    if (r == 0)
        r = write_patch(session, patch, WRITE_FOR_REAL, &trigger, err);
    if (r == 0)
        r = session_sync(session, err);
    if (r < 0)
        return r;

    AUTO_FREE char *url = route_url(session, trigger);
    print("trigger %s %s\n%s", name, write_effect(existing, trigger), url);
    warn_of_absent_functions(session, trigger);
    return 0;
}

static const struct flag trigger_flags[] = {
    {"type", "TYPE", "What sets it off (http)"},
    {"function", "NAME[@REV]", "What it calls", .repeats = true},
    {"unset", "KEY", "Remove a key; KEY= does the same", .repeats = true},
    {0},
};

const struct command trigger_set_command = {
    .name = "trigger set",
    .operands = "NAME [KEY=VALUE]...",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .summary = "Create or update a trigger",
    .details = "What is not named stays as it was. The keys of an http trigger:\n"
               "  path=/a/{b}        this path; {name:regex} limits what a segment may be\n"
               "  prefix=/a          or this path and all below it\n"
               "  stripPrefix=true   the function sees only what follows the prefix\n"
               "  host=example.com   only for this host\n"
               "  methods=GET,POST   only for these methods\n"
               "  cloudEvents=true   callers may set the event's attributes",
    .example = "kaon trigger set greet --function hello path=/greet/{name} methods=GET",
    .flags = {trigger_flags, session_flags},
    .run = set_trigger,
};
