/* `kaon secret set` and `kaon config set`. No message here may quote a value. */
#include "base/encoding.h"
#include "base/text.h"
#include "cli/input.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/write.h"

#define LARGEST_FILE MIB

/* A key lives in one of the two maps, so it is always taken out of the other. */
static void set_value(json_t *patch, struct slice key, const struct slice *value)
{
    bool text = value && text_is_utf8(*value);
    AUTO_FREE char *encoded = value && !text ? base64_encode(*value) : NULL;
    patch_set_key(patch, "spec.data", key, text ? json_text(*value) : json_null());
    patch_set_key(patch, "spec.binaryData", key, encoded ? json_string(encoded) : json_null());
}

static int set_from_file(json_t *patch, const char *word, struct error *err)
{
    struct slice key = slice_of(basename(word));
    const char *path = word;
    if (!pair_split(word, &key, &path) && text_equal(word, "-"))
        return usage_error(err, "--from-file needs a key for standard input: KEY=-");

    AUTO_BUFFER struct buffer bytes = {0};
    int r = input_read(path, LARGEST_FILE, &bytes, err);
    if (r == 0)
        set_value(patch, key, &(struct slice){bytes.data, bytes.length});
    return r;
}

static int make_patch(const struct arguments *arguments, json_t *patch, struct error *err)
{
    int r = 0;
    for (size_t i = 0; i < arguments->flag_count && r == 0; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (text_equal(given->flag->name, "unset"))
            set_value(patch, slice_of(given->value), NULL);
        else if (text_equal(given->flag->name, "from-file"))
            r = set_from_file(patch, given->value, err);
    }
    for (size_t i = 1; i < arguments->word_count && r == 0; i++) {
        struct slice key;
        const char *value;
        if (!pair_split(arguments->words[i], &key, &value))
            return usage_error(err, "argument %zu after the name is not KEY=VALUE", i);
        set_value(patch, key, &(struct slice){value, strlen(value)});
    }
    return r;
}

static int set_values(enum kind_id kind, const struct arguments *arguments, struct error *err)
{
    const char *name = arguments->words[0];
    if (strchr(name, '='))
        return usage_error(err, "give the %s's name before its values", kinds[kind].singular);
    AUTO_SESSION struct session *session = NULL;
    int r = name_check(name, err) < 0 ? WRONG_USAGE : session_open(arguments, &session, err);
    if (r < 0)
        return r;

    struct reference reference = session_refer(session, kind, name);
    AUTO_JSON json_t *patch = patch_new(reference);
    AUTO_JSON json_t *existing = NULL;
    AUTO_JSON json_t *written = NULL;
    r = make_patch(arguments, patch, err);
    if (r == 0)
        r = session_find(session, reference, &existing, err);
    if (r == 0)
        r = write_patch(session, patch, WRITE_FOR_REAL, &written, err);
    if (r == 0)
        r = session_sync(session, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *changed = json_pack("[O]", written);
    r = outcome_await_values(session, changed, err);
    if (r == 0)
        print("%s %s %s", kinds[kind].singular, name, write_effect(existing, written));
    return r;
}

static int set_secret(const struct arguments *arguments, struct error *err)
{
    return set_values(KIND_SECRET, arguments, err);
}

static int set_config(const struct arguments *arguments, struct error *err)
{
    return set_values(KIND_CONFIG, arguments, err);
}

static const struct flag value_flags[] = {
    {"from-file", "KEY=PATH", "Take a value from a file, or - for standard input", .repeats = true},
    {"unset", "KEY", "Remove a key", .repeats = true},
    {0},
};

const struct command secret_set_command = {
    .name = "secret set",
    .operands = "SECRET [KEY=VALUE]...",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .summary = "Create or update a secret",
    .details =
        "A function deployed with --secret NAME reads /secrets/NAMESPACE/NAME/KEY. Other keys\n"
        "stay as they were. The command returns when running functions see the change.\n"
        "Values can never be read back; --from-file also keeps them out of shell history.",
    .example = "kaon secret set db user=shop password=hunter2",
    .flags = {value_flags, session_flags},
    .run = set_secret,
};

const struct command config_set_command = {
    .name = "config set",
    .operands = "CONFIG [KEY=VALUE]...",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .summary = "Create or update a config",
    .details =
        "A function deployed with --config NAME reads /configs/NAMESPACE/NAME/KEY. Other keys\n"
        "stay as they were. The command returns when running functions see the change.",
    .example = "kaon config set shop currency=EUR",
    .flags = {value_flags, session_flags},
    .run = set_config,
};
