#include "cli/kubeless/resource.h"

#include "base/text.h"
#include "cli/apply.h"
#include "compat/kubeless/kubeless.h"
#include "model/patch.h"

const struct foreign_flag resource_write_flags[] = {
    {{"dryrun", .help = "Print the Kubeless object, and change nothing"}},
    {{"output", "FORMAT", "For --dryrun: yaml (the default) or json", .letter = 'o'}},
    {{0}},
};

const struct foreign_flag resource_read_flags[] = {
    {{"output", "FORMAT", "Print Kubeless objects, as json or yaml", .letter = 'o'}, "out"},
    {{0}},
};

static struct foreign_reference refer(const struct resource *resource, const char *name)
{
    return (struct foreign_reference){KUBELESS, resource->kind, name};
}

json_t *resource_new_object(const char *kind, const char *name)
{
    return json_pack("{ss ss s{so s{ss}} s{}}", "apiVersion", KUBELESS_API_VERSION, "kind", kind,
                     "metadata", "name", json_text(slice_of(name)), "labels", "created-by",
                     KUBELESS, "spec");
}

const json_t *resource_native(const json_t *entry)
{
    return json_array_get(json_at(entry, "natives"), 0);
}

void edition_take(struct edition *edition, const char *flag, const char *field)
{
    const char *value = arguments_value(edition->arguments, flag, "");
    if (*value)
        patch_set(edition->object, field, json_text(slice_of(value)));
}

int edition_require(struct edition *edition, const char *flag, const char *field, struct error *err)
{
    edition_take(edition, flag, field);
    return edition->native ? 0 : arguments_require(edition->arguments, flag, &field, err);
}

int resource_format(const struct arguments *arguments, enum format *ret, struct error *err)
{
    *ret = FORMAT_TEXT;
    if (text_equal(arguments_value(arguments, "output", ""), "wide"))
        return 0;
    return format_of(arguments, ret, err);
}

static int print_objects(const struct arguments *arguments, const json_t *objects,
                         struct error *err)
{
    enum format format;
    int r = format_of(arguments, &format, err);
    if (r < 0)
        return r;
    for (size_t i = 0; i < json_array_size(objects); i++) {
        if (i > 0 && format != FORMAT_JSON)
            print("---");
        print_value(json_array_get(objects, i), format == FORMAT_JSON ? format : FORMAT_YAML);
    }
    return 0;
}

/* A function stays on its Runtime, which --runtime-for may have chosen, unless a flag names one. */
static int apply_edition(const struct edition *edition, const json_t *objects, struct error *err)
{
    const struct arguments *given = edition->arguments;
    const char *theirs = json_text_at(edition->object, "spec.runtime", NULL);
    const char *ours = json_text_at(edition->native, "spec.runtime", NULL);
    bool stays =
        theirs && ours && !arguments_has(given, "runtime") && !arguments_has(given, "runtime-for");
    AUTO_FREE char *choice = stays ? xasprintf("%s=%s", theirs, ours) : NULL;

    AUTO_FREE struct given_flag *flags = xcalloc(given->flag_count + 1, sizeof *flags);
    struct arguments arguments = {.flags = flags};
    for (size_t i = 0; i < given->flag_count; i++)
        flags[arguments.flag_count++] = given->flags[i];
    const struct flag runtime_for = {.name = "runtime-for"};
    if (stays)
        flags[arguments.flag_count++] = (struct given_flag){&runtime_for, choice};

    struct apply_input input = {.objects = objects, .quiet = true, .forgiving = true};
    return apply_given(edition->session, &arguments, &input, err);
}

static int edit_and_apply(const struct resource *resource, struct edition edition,
                          struct error *err)
{
    AUTO_JSON json_t *objects = json_pack("[O]", edition.object);
    edition.companions = objects;
    int r = resource->edit(&edition, err);
    if (r < 0)
        return r;
    if (arguments_switch(edition.arguments, "dryrun"))
        return print_objects(edition.arguments, objects, err);

    r = apply_edition(&edition, objects, err);
    if (r == 0)
        note("%s %s %s in namespace %s", resource->title, edition.arguments->words[0],
             edition.native ? "updated" : "created", edition.session->namespace);
    return r;
}

static int check_absent(struct session *session, const struct resource *resource, const char *name,
                        struct error *err)
{
    AUTO_JSON json_t *entry = NULL;
    int r = imports_get(session, refer(resource, name), &entry, err);
    if (r == 0)
        return error_say(err, -EEXIST, "%s %s already exists in namespace %s; use update",
                         resource->title, name, session->namespace);
    return r == -ENOENT ? 0 : r;
}

int resource_create(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct resource *resource = subject;
    AUTO_SESSION struct session *session = NULL;
    if (!arguments_switch(arguments, "dryrun")) {
        int r = foreign_session_open(arguments, &session, err);
        if (r == 0)
            r = check_absent(session, resource, arguments->words[0], err);
        if (r < 0)
            return r;
    }
    AUTO_JSON json_t *object = resource_new_object(resource->kind, arguments->words[0]);
    struct edition edition = {session, arguments, object};
    edition_take(&edition, "namespace", "metadata.namespace");
    return edit_and_apply(resource, edition, err);
}

int resource_update(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct resource *resource = subject;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *entry = NULL;
    int r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = imports_get(session, refer(resource, arguments->words[0]), &entry, err);
    if (r < 0)
        return r;
    struct edition edition = {session, arguments, json_at(entry, "original"),
                              resource_native(entry)};
    return edit_and_apply(resource, edition, err);
}

int resource_delete(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct resource *resource = subject;
    AUTO_SESSION struct session *session = NULL;
    int r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = imports_delete(session, refer(resource, arguments->words[0]), err);
    if (r == 0)
        note("%s %s deleted from namespace %s", resource->title, arguments->words[0],
             session->namespace);
    return r;
}

static int fetch_named(struct session *session, const struct resource *resource,
                       const struct arguments *arguments, json_t **ret, struct error *err)
{
    if (arguments->word_count == 0)
        return imports_list(session, refer(resource, NULL), ret, err);
    AUTO_JSON json_t *entries = json_array();
    for (size_t i = 0; i < arguments->word_count; i++) {
        json_t *entry;
        int r = imports_get(session, refer(resource, arguments->words[i]), &entry, err);
        if (r < 0)
            return r;
        json_array_append_new(entries, entry);
    }
    *ret = take_ptr(&entries);
    return 0;
}

static int list(const void *subject, const struct arguments *arguments, struct error *err)
{
    const struct resource *resource = subject;
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *entries = NULL;
    int r = resource_format(arguments, &format, err);
    if (r == 0)
        r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = fetch_named(session, resource, arguments, &entries, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *objects = json_array();
    struct table table = {.headings = resource->headings};
    size_t i;
    json_t *entry;
    json_array_foreach(entries, i, entry) {
        json_t *object = json_at(entry, "original");
        if (resource->listed_with && !json_at(object, resource->listed_with))
            continue;
        json_array_append(objects, object);
        if (format != FORMAT_TEXT)
            continue;
        table_add_text(&table, object, "metadata.name");
        table_add_text(&table, object, "metadata.namespace");
        resource->add_cells(&table, object, resource_native(entry));
    }
    if (format == FORMAT_TEXT)
        table_print(&table);
    else
        print_value(objects, format);
    return 0;
}

const struct foreign_command resource_list_verb = {
    .name = "list",
    .aliases = "ls",
    .summary = "List them",
    .operands = "[NAME...]",
    .most_words = SIZE_MAX,
    .flags = {resource_read_flags},
    .run_on = list,
};
