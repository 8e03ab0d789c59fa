/* Differences are shown field by field, which needs no search for matching lines. */
#include "cli/colour.h"
#include "cli/imports.h"
#include "cli/output.h"
#include "cli/plan.h"

static void add_value(struct buffer *out, char sign, const char *path, const json_t *value)
{
    if (!value)
        return;
    const char *text = json_string_value(value);
    if (text && strchr(text, '\n')) {
        AUTO_FREE char *prefix = xasprintf("%c   ", sign);
        AUTO_FREE char *lines = indent(prefix, text);
        buffer_printf(out, "\n%c %s: |\n%s", sign, path, lines);
        return;
    }
    buffer_printf(out, "\n%c %s: ", sign, path);
    if (text && *text)
        buffer_append(out, slice_of(text));
    else
        json_append(out, value);
}

/* Either value may be NULL. */
static void compare(struct buffer *out, const char *path, json_t *before, json_t *after)
{
    if (json_equal(before, after))
        return;
    if ((before && !json_is_object(before)) || (after && !json_is_object(after))) {
        add_value(out, '-', path, before);
        add_value(out, '+', path, after);
        return;
    }
    const char *key;
    json_t *value;
    json_object_foreach(before, key, value) {
        AUTO_FREE char *field = xasprintf("%s.%s", path, key);
        compare(out, field, value, json_object_get(after, key));
    }
    json_object_foreach(after, key, value) {
        AUTO_FREE char *field = xasprintf("%s.%s", path, key);
        if (!json_object_get(before, key))
            compare(out, field, NULL, value);
    }
}

static void compare_at(struct buffer *out, const char *path, const json_t *before,
                       const json_t *after)
{
    compare(out, path, json_at(before, path), json_at(after, path));
}

/* A Secret's spec is never looked at. Its generation tells whether the values differ. */
static void compare_secrets(struct buffer *out, const json_t *before, const json_t *after)
{
    compare(out, "keys", json_at(before, "status.keys"), json_at(after, "status.keys"));
    const char *generation = "metadata.generation";
    if (before && !json_equal(json_at(before, generation), json_at(after, generation)))
        buffer_printf(out, "\n~ values change (not shown)");
}

static void print_changes(struct slice lines)
{
    while (lines.length) {
        struct slice line = slice_split(&lines, '\n');
        if (line.length == 0)
            continue;
        enum tone unless_added = line.data[0] == '-' ? TONE_BAD : TONE_WARNING;
        print_in(line.data[0] == '+' ? TONE_GOOD : unless_added, "%.*s", SLICE_ARGS(line));
    }
}

static bool show_item(const struct session *session, const struct item *item)
{
    if (item->change == CHANGE_NONE)
        return false;
    AUTO_BUFFER struct buffer lines = {0};
    compare_at(&lines, "metadata.labels", item->before, item->after);
    compare_at(&lines, "metadata.annotations", item->before, item->after);
    if (item->reference.kind->id == KIND_SECRET)
        compare_secrets(&lines, item->before, item->after);
    else
        compare_at(&lines, "spec", item->before, item->after);
    if (item->before && lines.length == 0)
        return false;

    AUTO_FREE char *object = reference_describe(session, item->reference);
    print_in(TONE_STRONG, "%s would be %s", object, change_name(item->change));
    print_changes(buffer_slice(&lines));
    return true;
}

static int diff(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    AUTO_PLAN struct apply_plan plan = {0};
    int r = session_open(arguments, &session, err);
    if (r == 0)
        r = plan_make(session, arguments, &plan, err);
    if (r < 0)
        return r;

    bool differs = json_array_size(plan.pruned) > 0;
    for (size_t i = 0; i < plan.manifests.count; i++)
        differs |= show_item(session, plan.manifests.items[i]);
    for (size_t i = 0; i < json_array_size(plan.pruned); i++) {
        struct reference reference = reference_of(json_array_get(plan.pruned, i));
        AUTO_FREE char *object = reference_describe(session, reference);
        print_in(TONE_STRONG, "%s would be deleted", object);
    }
    if (!differs)
        note("No changes.");
    return differs && arguments_has(arguments, "exit-code") ? error_reported(err) : 0;
}

static const struct flag diff_flags[] = {
    {"exit-code", .help = "Exit with 1 if anything would change"},
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .summary = "Show what apply would change",
    .details = "A secret's values are never shown, only whether they differ.",
    .example = "kaon diff -f app.yaml",
    .flags = {plan_flags, diff_flags, import_flags, session_flags},
    .run = diff,
};
