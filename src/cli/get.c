#include <stdio.h>

#include "base/text.h"
#include "cli/absence.h"
#include "cli/colour.h"
#include "cli/mistakes.h"
#include "cli/outcome.h"
#include "cli/output.h"
#include "cli/revisions.h"
#include "cli/table.h"
#include "cli/triggers.h"
#include "model/selector.h"

enum { SHORT_DIGEST = 19, RETRY_MS = 250 };

static void add_list(struct table *table, const json_t *list)
{
    AUTO_FREE char *text = join(list, ",");
    table_add(table, "%s", text);
}

static void add_function(struct table *table, const json_t *function)
{
    table_add_text(table, function, "spec.runtime");
    table_add(table, "%s", function_state(function, NULL));
    table_add_count(table, json_int_at(function, "status.readyRevision", 0));
    table_add_count(table, json_int_at(function, "status.latestRevision", 0));
}

static void add_revision(struct table *table, const json_t *revision)
{
    table_add_text(table, revision, "spec.runtime");
    table_add_text(table, revision, "spec.handler");
    if (json_at(revision, "spec.source.image"))
        table_add_text(table, revision, "spec.source.image");
    else
        table_add(table, "%.*s", SHORT_DIGEST, json_text_at(revision, "spec.source.digest", ""));
    table_add(table, "%s", build_state(revision));
}

static void add_trigger(struct table *table, const json_t *trigger)
{
    AUTO_FREE char *source = trigger_describe_source(trigger);
    AUTO_FREE char *targets = trigger_describe_targets(trigger);
    table_add_text(table, trigger, "spec.type");
    table_add(table, "%s", source);
    table_add(table, "%s", targets);
    table_add(table, "%s", trigger_state(trigger));
    (json_at(trigger, "status.lag") ? table_add_number : table_add_text)(table, trigger,
                                                                         "status.lag");
}

static void add_trigger_type(struct table *table, const json_t *type)
{
    add_list(table, json_at(type, "spec.guarantees"));
    table_add_text(table, type, "spec.summary");
}

static void add_runtime(struct table *table, const json_t *runtime)
{
    add_list(table, json_at(runtime, "spec.extensions"));
    table_add_text(table, runtime, "spec.handler");
    add_list(table, json_at(runtime, "spec.styles"));
}

static void add_secret(struct table *table, const json_t *secret)
{
    add_list(table, json_at(secret, "status.keys"));
}

static void add_config(struct table *table, const json_t *config)
{
    AUTO_JSON json_t *keys = json_array();
    const char *map_name, *key;
    json_t *map, *value;
    json_object_foreach(json_at(config, "spec"), map_name, map)
        json_object_foreach(map, key, value)
            json_array_append_new(keys, json_string(key));
    add_list(table, keys);
}

/* Every table starts with the name and ends with the age; add gives the cells between. */
static const struct view {
    const char *headings[TABLE_MOST_COLUMNS];
    void (*add)(struct table *table, const json_t *object);
} views[KIND_COUNT] = {
    [KIND_SECRET] = {{"NAME", "KEYS", "AGE"}, add_secret},
    [KIND_CONFIG] = {{"NAME", "KEYS", "AGE"}, add_config},
    [KIND_RUNTIME] = {{"NAME", "EXTENSIONS", "HANDLER", "STYLES", "AGE"}, add_runtime},
    [KIND_REVISION] = {{"NAME", "RUNTIME", "HANDLER", "CODE", "BUILD", "AGE"}, add_revision},
    [KIND_FUNCTION] = {{"NAME", "RUNTIME", "STATE", "SERVING", "LATEST", "AGE"}, add_function},
    [KIND_TRIGGER_TYPE] = {{"NAME", "GUARANTEES", "SUMMARY", "AGE"}, add_trigger_type},
    [KIND_TRIGGER] = {{"NAME", "TYPE", "SOURCE", "TARGETS", "STATE", "LAG", "AGE"}, add_trigger},
};

struct listing {
    struct session *session;
    const struct kind *kind;
    const char *name;     /* of the one object wanted, or NULL */
    const char *function; /* whose revisions are wanted, or NULL */
    char *path;           /* of the list */
    enum format format;
    struct table table;
    char *version; /* of the last change shown */
};

static void listing_release(struct listing *listing)
{
    session_close(&listing->session);
    free(listing->path);
    free(listing->version);
}

static void add_row(struct listing *listing, const json_t *object, bool deleted)
{
    table_add(&listing->table, "%s", reference_of(object).name);
    views[listing->kind->id].add(&listing->table, object);
    if (deleted)
        table_add(&listing->table, "deleted");
    else
        table_add_age(&listing->table, json_text_at(object, "metadata.creationTimestamp", ""));
}

/* bill@9 goes before bill@10. */
static int compare_names(const void *a, const void *b)
{
    return strverscmp(reference_of(*(json_t *const *)a).name,
                      reference_of(*(json_t *const *)b).name);
}

static void show_all(struct listing *listing, const json_t *objects)
{
    size_t count = json_array_size(objects);
    AUTO_FREE void **sorted = xcalloc(count + 1, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(objects, i);
    qsort(sorted, count, sizeof *sorted, compare_names);

    for (size_t i = 0; i < count; i++) {
        if (listing->format == FORMAT_TEXT)
            add_row(listing, sorted[i], false);
        else
            print_item(sorted[i], listing->format);
    }
    if (listing->format == FORMAT_TEXT && count)
        table_print(&listing->table);
}

static int get_one(struct listing *listing, struct error *err)
{
    struct reference reference = session_refer(listing->session, listing->kind->id, listing->name);
    AUTO_JSON json_t *object = NULL;
    int r = absence_get(listing->session, reference, &object, err);
    if (r < 0)
        return r;
    if (listing->format != FORMAT_TEXT) {
        print_value(object, listing->format);
        return 0;
    }
    add_row(listing, object, false);
    table_print(&listing->table);
    return 0;
}

static void explain_emptiness(const struct listing *listing)
{
    if (!listing->function) {
        absence_note_empty(listing->session, listing->kind);
        return;
    }
    struct error absent;
    struct reference function = session_refer(listing->session, KIND_FUNCTION, listing->function);
    if (absence_get(listing->session, function, NULL, &absent) == -ENOENT)
        note_error("%s", absent.message);
    else
        note("No revisions of %s found.", function.name);
}

static int get_all(struct listing *listing, struct error *err)
{
    AUTO_JSON json_t *list = NULL;
    int r = session_list(listing->session, listing->path, &list, err);
    if (r < 0)
        return r;
    if (listing->format == FORMAT_JSON)
        print_value(list, FORMAT_JSON);
    else if (json_array_size(json_at(list, "items")))
        show_all(listing, json_at(list, "items"));
    else
        explain_emptiness(listing);
    return 0;
}

static void show_event(struct listing *listing, const json_t *event)
{
    const json_t *object = json_at(event, "object");
    if (!object || (listing->name && !text_equal(reference_of(object).name, listing->name)))
        return;
    if (listing->format == FORMAT_TEXT)
        add_row(listing, object, text_equal(json_text_at(event, "type", ""), "DELETED"));
    else
        print_item(event, listing->format);
}

static int flush_events(struct listing *listing)
{
    if (listing->format == FORMAT_TEXT)
        table_print(&listing->table);
    return fflush(stdout) == 0 ? 0 : -errno;
}

static int on_event(json_t *event, void *arg)
{
    struct listing *listing = arg;
    const char *bookmark = json_text_at(event, "resourceVersion", "");
    replace_string(&listing->version,
                   json_text_at(event, "object.metadata.resourceVersion", bookmark));
    show_event(listing, event);
    return flush_events(listing);
}

static int show_present(struct listing *listing, struct error *err)
{
    AUTO_JSON json_t *list = NULL;
    int r = session_list(listing->session, listing->path, &list, err);
    if (r < 0)
        return r;
    size_t i;
    json_t *object;
    json_array_foreach(json_at(list, "items"), i, object) {
        AUTO_JSON json_t *event = json_pack("{ss sO}", "type", "ADDED", "object", object);
        show_event(listing, event);
    }
    replace_string(&listing->version, json_text_at(list, "metadata.resourceVersion", ""));
    flush_events(listing);
    return 0;
}

static int watch(struct listing *listing, struct error *err)
{
    int r = show_present(listing, err);
    while (r == 0) {
        AUTO_BUFFER struct buffer path = {0};
        buffer_append(&path, slice_of(listing->path));
        client_add_parameter(&path, "watch", "true");
        client_add_parameter(&path, "bookmarks", "true");
        client_add_parameter(&path, "resourceVersion", listing->version);
        struct client_request request = {.path = buffer_string(&path), .on_message = on_event};
        r = session_call(listing->session, &request, listing, NULL, err);
        if (r == -ERANGE) {
            note("Some changes were missed; this is how things stand now.");
            r = show_present(listing, err);
        } else if (session_should_resume(r)) {
            session_sleep(listing->session, RETRY_MS);
            r = 0;
        }
    }
    return r;
}

static int read_listing(const struct arguments *arguments, struct listing *listing,
                        struct error *err)
{
    const char *name = arguments_word(arguments, 1);
    const char *selector = arguments_value(arguments, "selector", "");
    if (kind_read(arguments->words[0], &listing->kind, err) < 0 ||
        selector_check(selector, err) < 0)
        return WRONG_USAGE;
    bool of_revisions = listing->kind->id == KIND_REVISION;
    if (name && (of_revisions ? name_check_target : name_check)(name, err) < 0)
        return WRONG_USAGE;
    int r = format_of(arguments, &listing->format, err);
    if (r == 0)
        r = session_open(arguments, &listing->session, err);
    if (r < 0)
        return r;

    bool of_function = of_revisions && name && !strchr(name, '@');
    AUTO_BUFFER struct buffer query = {0};
    client_add_parameter(&query, "labelSelector", selector);
    client_add_parameter(&query, "function", of_function ? name : NULL);
    struct reference all = session_refer(listing->session, listing->kind->id, NULL);
    listing->path = reference_path(all, buffer_string(&query));
    listing->function = of_function ? name : NULL;
    listing->name = of_function ? NULL : name;
    listing->table.headings = views[listing->kind->id].headings;
    return 0;
}

static int get(const struct arguments *arguments, struct error *err)
{
    CLEANUP(listing_release) struct listing listing = {0};
    int r = read_listing(arguments, &listing, err);
    if (r < 0)
        return r;
    if (arguments_has(arguments, "watch"))
        return watch(&listing, err);
    return listing.name ? get_one(&listing, err) : get_all(&listing, err);
}

static const struct flag get_flags[] = {
    {"selector", "KEY=VALUE,...", "Only objects with these labels", .letter = 'l'},
    {"watch", .help = "Go on printing each change", .letter = 'w'},
    {0},
};

const struct command get_command = {
    .name = "get",
    .operands = "KIND [NAME]",
    .least_words = 1,
    .most_words = 2,
    .summary = "List objects, or show one",
    .details =
        "KIND is functions, revisions, triggers, triggertypes, runtimes, secrets or configs.\n"
        "For revisions, NAME is a function's, or NAME@NUMBER.\n"
        "What -o prints can be applied again.",
    .example = "kaon get function hello -o yaml",
    .flags = {get_flags, format_flags, session_flags},
    .run = get,
};
