#include "cli/completion/offers.h"

#include <ctype.h>

#include "base/text.h"
#include "cli/census.h"
#include "cli/help.h"
#include "cli/init.h"
#include "cli/logins.h"
#include "cli/output.h"
#include "cli/trigger_types.h"
#include "model/trigger_type.h"

static bool needs_no_quotes(struct slice word)
{
    for (size_t i = 0; i < word.length; i++)
        if (!isalnum((unsigned char)word.data[i]) && !strchr("-_.@=", word.data[i]))
            return false;
    return word.length > 0;
}

void offer_word(struct offers *offers, struct slice word, const char *description)
{
    if (!needs_no_quotes(word) || !slice_starts_with(word, slice_of(offers->typed)))
        return;
    AUTO_FREE char *whole = xasprintf("%.*s%.*s", SLICE_ARGS(offers->lead), SLICE_ARGS(word));
    description = description ?: "";
    if (!json_object_get(offers->words, whole))
        json_object_set_new(offers->words, whole,
                            json_text((struct slice){description, strcspn(description, "\t\n")}));
}

void offer_commands(struct offers *offers, const char *group)
{
    for (const struct command *const *next = commands; *next; next++) {
        const struct command *command = *next;
        if (!command->summary)
            continue;
        if (group && slice_equal(command_group(command), slice_of(group))) {
            offer_word(offers, slice_of(command_verb(command)), command->summary);
        } else if (!group) {
            AUTO_FREE char *choices = help_describe_group(command);
            offer_word(offers, command_group(command), choices ?: command->summary);
        }
    }
}

/* What the server has */

/* NULL if the command works without one, or there is none. */
static struct session *server_of(struct offers *offers)
{
    struct error ignored;
    if (!offers->session && command_flag_named(offers->command, "server"))
        session_open_at_once(offers->arguments, &offers->session, &ignored);
    return offers->session;
}

/* The items of a collection in the namespace. The caller owns the result, which may be NULL. */
static json_t *fetch_collection(struct offers *offers, const char *collection, const char *query)
{
    struct session *session = server_of(offers);
    AUTO_FREE char *path = session ? session_path(session, collection, NULL, query) : NULL;
    return path ? census_of_path(session, path) : NULL;
}

/* Each item's text at one field, described by that at another, which may be NULL. */
static void offer_items(struct offers *offers, const json_t *items, const char *field,
                        const char *description)
{
    size_t i;
    json_t *item;
    json_array_foreach(items, i, item)
        offer_word(offers, slice_of(json_text_at(item, field, "")),
                   description ? json_text_at(item, description, NULL) : NULL);
}

static void offer_objects(struct offers *offers, enum kind_id kind)
{
    static const char *const descriptions[KIND_COUNT] = {
        [KIND_FUNCTION] = "spec.runtime",
        [KIND_TRIGGER] = "spec.type",
    };
    AUTO_JSON json_t *objects = fetch_collection(offers, kinds[kind].plural, "?limit=1000");
    offer_items(offers, objects, "metadata.name", descriptions[kind]);
}

/* NAME is any of the kind that came before it. Elsewhere it is a new one. */
static void offer_names(struct offers *offers)
{
    const struct kind *kind;
    struct error ignored;
    if (slice_starts_with(slice_of(offers->command->operands ?: ""), SLICE("KIND")) &&
        kind_find(arguments_word(offers->arguments, 0) ?: "", &kind, &ignored) == 0)
        offer_objects(offers, kind->id == KIND_REVISION ? KIND_FUNCTION : kind->id);
}

static void offer_revisions(struct offers *offers)
{
    AUTO_BUFFER struct buffer query = {0};
    client_add_parameter(&query, "function", arguments_word(offers->arguments, 0));
    AUTO_JSON json_t *revisions = fetch_collection(offers, "revisions", buffer_string(&query));
    size_t i;
    json_t *revision;
    json_array_foreach(revisions, i, revision) {
        struct slice number = slice_of(reference_of(revision).name);
        slice_split(&number, '@');
        AUTO_FREE char *age = xasprintf(
            "%s old", age_of(json_text_at(revision, "metadata.creationTimestamp", "")).text);
        offer_word(offers, number, age);
    }
}

static void offer_topics(struct offers *offers)
{
    AUTO_JSON json_t *topics = fetch_collection(offers, "topics", "");
    offer_items(offers, topics, "name", NULL);
}

static void offer_tokens(struct offers *offers)
{
    AUTO_JSON json_t *tokens = fetch_collection(offers, "tokens", "");
    offer_items(offers, tokens, "name", "role");
}

static void offer_namespaces(struct offers *offers)
{
    struct session *session = server_of(offers);
    AUTO_JSON json_t *functions = session ? census_of_kind(session, &kinds[KIND_FUNCTION]) : NULL;
    offer_items(offers, functions, "metadata.namespace", NULL);
}

/* What is installed here, and the server may add to */

static void offer_runtimes(struct offers *offers)
{
    AUTO_JSON json_t *built_in = init_starters();
    offer_items(offers, built_in, "", NULL);
    offer_objects(offers, KIND_RUNTIME);
}

/* The caller owns the result, which may be NULL. */
static json_t *fetch_types(struct offers *offers)
{
    json_t *types = fetch_collection(offers, kinds[KIND_TRIGGER_TYPE].plural, "");
    if (json_array_size(types))
        return types;
    json_decref(take_ptr(&types));
    struct error ignored;
    trigger_types_installed(&types, &ignored);
    return types;
}

static void offer_types(struct offers *offers)
{
    AUTO_JSON json_t *types = fetch_types(offers);
    offer_items(offers, types, "metadata.name", "spec.summary");
}

static const json_t *find_named(const json_t *objects, const char *name)
{
    size_t i;
    json_t *object;
    json_array_foreach(objects, i, object)
        if (text_equal(reference_of(object).name, name))
            return object;
    return NULL;
}

/* Those of --type, or else of the type that the trigger has or would get. */
static void offer_trigger_keys(struct offers *offers)
{
    const char *name = arguments_value(offers->arguments, "type", NULL);
    AUTO_JSON json_t *triggers = name ? NULL : fetch_collection(offers, "triggers", "?limit=1000");
    const json_t *trigger = find_named(triggers, arguments_word(offers->arguments, 0));
    AUTO_JSON json_t *types = fetch_types(offers);
    const json_t *type =
        find_named(types, name ?: json_text_at(trigger, "spec.type", TRIGGER_TYPE_HTTP));
    size_t i;
    json_t *key;
    json_array_foreach(json_at(type, "spec.config"), i, key) {
        AUTO_FREE char *word = xasprintf("%s=", json_text_at(key, "name", ""));
        offer_word(offers, slice_of(word), json_text_at(key, "help", NULL));
    }
}

/* What needs no server */

static void offer_kinds(struct offers *offers)
{
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        offer_word(offers, slice_of(kind->plural), NULL);
}

static void offer_servers(struct offers *offers)
{
    AUTO_JSON json_t *logins = NULL;
    struct error ignored;
    logins_read(&logins, &ignored);
    const char *name;
    json_t *server;
    json_object_foreach(json_at(logins, "servers"), name, server)
        offer_word(offers, slice_of(name), json_text_at(server, "url", NULL));
    offer_word(offers, SLICE(LOGIN_LOCAL), "The server on the data folder");
}

static void offer_help_topics(struct offers *offers)
{
    offer_commands(offers, arguments_word(offers->arguments, 0));
}

static void offer_files(struct offers *offers)
{
    offers->paths = PATHS_ALL;
}

static void offer_folders(struct offers *offers)
{
    offers->paths = PATHS_FOLDERS;
}

/* Besides these, a kind's name in capitals stands for the objects of that kind. */
static const struct {
    const char *noun;
    void (*offer)(struct offers *offers);
} nouns[] = {
    {"NAME", offer_names},          {"REVISION", offer_revisions},   {"TOPIC", offer_topics},
    {"TOKEN", offer_tokens},        {"NAMESPACE", offer_namespaces}, {"RUNTIME", offer_runtimes},
    {"TYPE", offer_types},          {"KIND", offer_kinds},           {"SERVER", offer_servers},
    {"COMMAND", offer_help_topics}, {"FILE", offer_files},           {"PATH", offer_files},
    {"FILE_OR_DIR", offer_files},   {"DIR", offer_folders},          {"FOLDER", offer_folders},
};

static void offer_noun(struct offers *offers, struct slice noun)
{
    for (size_t i = 0; i < ARRAY_LEN(nouns); i++) {
        if (slice_equal(noun, slice_of(nouns[i].noun))) {
            nouns[i].offer(offers);
            return;
        }
    }
    for (const struct kind *kind = kinds; kind < kinds + KIND_COUNT; kind++)
        if (slice_equal_nocase(noun, slice_of(kind->singular)))
            offer_objects(offers, kind->id);
}

void offer_values(struct offers *offers, struct slice placeholder)
{
    if (offers->command == &trigger_set_command &&
        slice_starts_with(placeholder, SLICE("[KEY=VALUE]")))
        offer_trigger_keys(offers);
    if (slice_starts_with(placeholder, SLICE("[")))
        placeholder = slice_skip(placeholder, 1);
    while (placeholder.length) {
        struct slice choice = slice_split(&placeholder, '|');
        struct slice word = {choice.data, 0};
        while (word.length < choice.length && !strchr("[]=.,", choice.data[word.length]))
            word.length++;
        if (word.length && islower((unsigned char)word.data[0]))
            offer_word(offers, word, NULL);
        else
            offer_noun(offers, word);
    }
}
