#include "cli/trigger_types.h"

#include <ctype.h>
#include <fnmatch.h>
#include <libgen.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/text.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/table.h"
#include "cli/triggers.h"
#include "model/brokers.h"
#include "model/suggest.h"
#include "model/yaml.h"

#define FILE_PATTERN "kaon-trigger-*.yaml"

enum { KEY_COLUMN = 28 };

json_t *trigger_type_fetch(struct session *session, const char *name)
{
    json_t *type = NULL;
    struct error ignored;
    if (name_check(name, &ignored) == 0)
        session_get(session, session_refer(session, KIND_TRIGGER_TYPE, name), "", &type, &ignored);
    return type;
}

static int read_installed(const char *path, json_t *types, struct error *err)
{
    AUTO_YAML struct yaml_file file = {0};
    int r = yaml_read_file(path, &file, err);
    for (size_t i = 0; i < file.count; i++)
        json_array_append(types, file.documents[i].value);
    return r;
}

static int is_description(const struct dirent *entry)
{
    return fnmatch(FILE_PATTERN, entry->d_name, 0) == 0;
}

/* The descriptions lie together, and that of routes is always among them. */
int trigger_types_installed(json_t **ret, struct error *err)
{
    AUTO_FREE char *known = installation_path("kaon-trigger-" TRIGGER_TYPE_HTTP ".yaml");
    const char *folder = dirname(known);
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_description, alphasort);
    if (count < 0)
        return error_set(err, -errno, "no server is running, and cannot list %s", folder);

    AUTO_JSON json_t *types = json_array();
    int r = 0;
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->d_name);
        if (r == 0)
            r = read_installed(path, types, err);
    }
    if (r == 0)
        *ret = take_ptr(&types);
    return r;
}

/* The server's, or else those that one would have if it were started. */
static int list_types(const struct arguments *arguments, json_t **ret, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = session_open(arguments, &session, err);
    if (r == 0)
        r = session_list_kind(session, KIND_TRIGGER_TYPE, ret, err);
    if (r != -ECONNREFUSED)
        return r;
    if (session && session->url)
        note("%s does not answer; these are the types installed here.", session->url);
    return trigger_types_installed(ret, err);
}

static int find_type(const json_t *types, const char *name, const json_t **ret, struct error *err)
{
    struct suggestion suggestion = {.typed = name};
    AUTO_JSON json_t *names = json_array();
    size_t i;
    json_t *type;
    json_array_foreach(types, i, type) {
        if (text_equal(reference_of(type).name, name)) {
            *ret = type;
            return 0;
        }
        suggest_offer(&suggestion, reference_of(type).name);
        json_array_append(names, json_at(type, "metadata.name"));
    }
    if (brokers_explain_absence(name, err))
        return -ENOENT;
    if (suggestion.best)
        return error_say(err, -ENOENT, "there is no trigger type \"%s\"; did you mean \"%s\"?",
                         name, suggestion.best);
    AUTO_FREE char *all = join(names, ", ");
    return error_say(err, -ENOENT, "there is no trigger type \"%s\"; there are %s", name, all);
}

/* What may follow the key's sign: "a|b", "DURATION", "0..9". The caller frees it. */
static char *describe_values(const json_t *key)
{
    const char *type = json_text_at(key, "type", "text");
    if (json_at(key, "choices"))
        return join(json_at(key, "choices"), "|");
    if (text_equal(type, "boolean"))
        return xstrdup("true|false");
    if (text_equal(type, "list"))
        return xstrdup("A,B...");
    if (json_at(key, "min") && json_at(key, "max") && text_equal(type, "integer"))
        return xasprintf("%jd..%jd", (intmax_t)json_int_at(key, "min", 0),
                         (intmax_t)json_int_at(key, "max", 0));

    char *word = xstrdup(type);
    for (char *letter = word; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return word;
}

static void append_key(struct buffer *out, const json_t *key)
{
    AUTO_FREE char *values = describe_values(key);
    bool is_map = text_equal(json_text_at(key, "type", NULL), "map");
    AUTO_FREE char *pair = xasprintf("%s%s=%s", json_text_at(key, "name", ""), is_map ? ".KEY" : "",
                                     is_map ? "TEXT" : values);
    AUTO_FREE char *usual = config_value_text(json_at(key, "default"));
    buffer_printf(out, "\n  %-*s  %s", KEY_COLUMN, pair, json_text_at(key, "help", ""));
    if (json_bool_at(key, "required", false))
        buffer_append(out, SLICE(" (required)"));
    else if (*usual)
        buffer_printf(out, " (%s)", usual);
}

static void append_rule(struct buffer *out, const json_t *rule)
{
    const char *key, *word = "\n  With";
    json_t *value;
    json_object_foreach(json_at(rule, "when"), key, value) {
        AUTO_FREE char *text = config_value_text(value);
        bool any = text_equal(text, "*");
        buffer_printf(out, "%s %s%s%s", word, key, any ? "" : "=", any ? "" : text);
        word = " and";
    }
    AUTO_FREE char *guarantees = join(json_at(rule, "guarantees"), " or ");
    AUTO_FREE char *required = join(json_at(rule, "requires"), " and ");
    if (json_bool_at(rule, "refuse", false))
        buffer_append(out, SLICE(", it is refused"));
    if (*guarantees)
        buffer_printf(out, ", only %s", guarantees);
    if (*required)
        buffer_printf(out, ", it needs %s", required);
    buffer_printf(out, ": %s", json_text_at(rule, "reason", ""));
}

/* The caller frees it. */
static char *describe_type(const json_t *type)
{
    const json_t *spec = json_at(type, "spec");
    struct buffer out = {0};
    size_t i;
    json_t *item;
    buffer_printf(&out, "%s: %s", reference_of(type).name, json_text_at(spec, "summary", ""));
    json_array_foreach(json_at(spec, "config"), i, item) {
        buffer_printf(&out, "%s", i ? "" : "\n\nKeys:");
        append_key(&out, item);
    }
    json_array_foreach(json_at(spec, "secretKeys"), i, item)
        buffer_printf(&out, "%s\n  %-*s  %s", i ? "" : "\n\nKeys of its --secret:", KEY_COLUMN,
                      json_text_at(item, "name", ""), json_text_at(item, "help", ""));
    json_array_foreach(json_at(spec, "guarantees"), i, item)
        buffer_printf(&out, i ? ", or %s" : "\n\nGuarantee: %s", json_text_at(item, "", ""));
    json_array_foreach(json_at(spec, "rules"), i, item) {
        buffer_printf(&out, "%s", i ? "" : "\n\nRules:");
        append_rule(&out, item);
    }
    return buffer_take(&out);
}

/* The caller frees it. */
static char *example_of(const json_t *type)
{
    const char *name = reference_of(type).name;
    return xasprintf("kaon trigger set my-%s --type %s --function hello %s", name, name,
                     json_text_at(type, "spec.example", ""));
}

int trigger_set_help(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments_value(arguments, "type", NULL);
    if (!name) {
        help_print(&trigger_set_command);
        return 0;
    }
    AUTO_JSON json_t *types = NULL;
    const json_t *type = NULL;
    int r = list_types(arguments, &types, err);
    if (r == 0)
        r = find_type(types, name, &type, err);
    if (r < 0)
        return r;

    AUTO_FREE char *details = describe_type(type);
    AUTO_FREE char *example = example_of(type);
    struct command for_type = trigger_set_command;
    for_type.details = details;
    for_type.example = example;
    help_print(&for_type);
    return 0;
}

static void print_types(const json_t *types, enum format format)
{
    if (format != FORMAT_TEXT) {
        AUTO_JSON json_t *list = json_pack("{sO}", "items", types);
        print_value(list, format);
        return;
    }
    static const char *const headings[] = {"TYPE", "SUMMARY", NULL};
    struct table table = {.headings = headings};
    for (size_t i = 0; i < json_array_size(types); i++) {
        table_add_text(&table, json_array_get(types, i), "metadata.name");
        table_add_text(&table, json_array_get(types, i), "spec.summary");
    }
    table_print(&table);
}

static void print_type(const json_t *type, enum format format)
{
    if (format != FORMAT_TEXT) {
        print_value(type, format);
        return;
    }
    AUTO_FREE char *details = describe_type(type);
    AUTO_FREE char *example = example_of(type);
    print("%s\n\nExample:\n  %s", details, example);
}

static int show_types(const struct arguments *arguments, struct error *err)
{
    const char *name = arguments_word(arguments, 0);
    enum format format;
    AUTO_JSON json_t *types = NULL;
    const json_t *type = NULL;
    int r = format_of(arguments, &format, err);
    if (r == 0)
        r = list_types(arguments, &types, err);
    if (r == 0 && name)
        r = find_type(types, name, &type, err);
    if (r != 0)
        return r;
    if (type)
        print_type(type, format);
    else
        print_types(types, format);
    return 0;
}

const struct command trigger_types_command = {
    .name = "trigger types",
    .operands = "[TYPE]",
    .most_words = 1,
    .summary = "List the types of trigger, or the keys of one",
    .details = "They are the server's. If none is running, they are those installed here.",
    .example = "kaon trigger types cron",
    .flags = {format_flags, session_flags},
    .run = show_types,
};
