/* `kubeless function`, but for calls, logs and top. */
#include "base/text.h"
#include "cli/kubeless/commands.h"
#include "compat/kubeless/kubeless.h"

char *kubeless_describe_labels(const json_t *labels)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)labels, key, value)
        buffer_printf(&text, "%s%s=%s", text.length ? "," : "", key, json_string_value(value));
    return buffer_take(&text);
}

/* What a package.json depends on, or else the lines of the file. The caller frees it. */
static char *summarize_deps(const char *deps)
{
    AUTO_JSON json_t *package = json_loads(deps, 0, NULL);
    AUTO_JSON json_t *names = json_array();
    const char *name;
    json_t *version;
    json_object_foreach(json_at(package, "dependencies"), name, version)
        json_array_append_new(names, json_string(name));
    for (struct slice rest = slice_of(package ? "" : deps); rest.length;) {
        struct slice line = slice_split(&rest, '\n');
        line = slice_trim(slice_split(&line, '\r'));
        if (line.length && line.data[0] != '#')
            json_array_append_new(names, json_text(line));
    }
    return join(names, ", ");
}

/* Scripts wait for these words. A function that can be called is ready, instances or not. */
static const char *status_of(const json_t *native)
{
    return json_at(native, "status.readyRevision") ? "1/1 READY" : "0/1 NOT READY";
}

static void add_cells(struct table *table, const json_t *function, const json_t *native)
{
    AUTO_FREE char *deps = summarize_deps(json_text_at(function, "spec.deps", ""));
    table_add_text(table, function, "spec.handler");
    table_add_text(table, function, "spec.runtime");
    table_add(table, "%s", deps);
    table_add(table, "%s", status_of(native));
}

static const struct resource resource = {
    .kind = "Function",
    .title = "Function",
    .edit = kubeless_edit_function,
    .headings = (const char *const[]){"NAME", "NAMESPACE", "HANDLER", "RUNTIME", "DEPENDENCIES",
                                      "STATUS", NULL},
    .add_cells = add_cells,
};

static void print_function(const json_t *function, const json_t *native)
{
    AUTO_FREE char *labels = kubeless_describe_labels(json_at(function, "metadata.labels"));
    AUTO_FREE char *variables = kubeless_describe_labels(json_at(native, "spec.env"));
    AUTO_FREE char *deps = summarize_deps(json_text_at(function, "spec.deps", ""));
    print("Name:         %s", json_text_at(function, "metadata.name", ""));
    print("Namespace:    %s", json_text_at(function, "metadata.namespace", ""));
    print("Handler:      %s", json_text_at(function, "spec.handler", "-"));
    print("Runtime:      %s", json_text_at(function, "spec.runtime", "-"));
    print("Label:        %s", *labels ? labels : "-");
    print("Envvar:       %s", *variables ? variables : "-");
    print("Memory:       %s", json_text_at(native, "spec.memory", "-"));
    print("Dependencies: %s", *deps ? deps : "-");
    print("Status:       %s", status_of(native));
}

static int describe(const struct arguments *arguments, struct error *err)
{
    struct foreign_reference reference = {KUBELESS, resource.kind, arguments->words[0]};
    enum format format;
    AUTO_SESSION struct session *session = NULL;
    AUTO_JSON json_t *entry = NULL;
    int r = resource_format(arguments, &format, err);
    if (r == 0)
        r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = imports_get(session, reference, &entry, err);
    if (r < 0)
        return r;
    if (format == FORMAT_TEXT)
        print_function(json_at(entry, "original"), resource_native(entry));
    else
        print_value(json_at(entry, "original"), format);
    return 0;
}

static int delete_triggers(struct session *session, const char *kind, const char *function,
                           struct error *err)
{
    struct foreign_reference reference = {KUBELESS, kind};
    AUTO_JSON json_t *entries = NULL;
    int r = imports_list(session, reference, &entries, err);
    for (size_t i = 0; i < json_array_size(entries) && r == 0; i++) {
        const json_t *trigger = json_at(json_array_get(entries, i), "original");
        reference.name = json_text_at(trigger, "metadata.name", "");
        if (text_equal(json_text_at(trigger, "spec.function-name", NULL), function))
            r = imports_delete(session, reference, err);
    }
    return r;
}

/* Triggers that name it go too. Those that select it stay. */
static int delete_function(const struct arguments *arguments, struct error *err)
{
    AUTO_SESSION struct session *session = NULL;
    int r = resource_delete(&resource, arguments, err);
    if (r == 0)
        r = foreign_session_open(arguments, &session, err);
    if (r == 0)
        r = delete_triggers(session, "HTTPTrigger", arguments->words[0], err);
    return r < 0 ? r : delete_triggers(session, "CronJobTrigger", arguments->words[0], err);
}

static const struct foreign_command deploy_function_command = {
    .name = "deploy",
    .summary = "Deploy a function, and wait until it is ready",
    ONE_NAME,
    .flags = {kubeless_function_flags, resource_write_flags},
    .run_on = resource_create,
};

static const struct foreign_command update_command = {
    .name = "update",
    .summary = "Change a function",
    ONE_NAME,
    .flags = {kubeless_function_flags, resource_write_flags},
    .run_on = resource_update,
};

static const struct foreign_command describe_command = {
    .name = "describe",
    .summary = "Describe a function",
    ONE_NAME,
    .flags = {resource_read_flags},
    .run = describe,
};

static const struct foreign_command delete_function_command = {
    .name = "delete",
    .summary = "Delete a function, with its http and cronjob triggers",
    ONE_NAME,
    .run = delete_function,
};

const struct foreign_command kubeless_function_command = {
    .name = "function",
    .summary = "Deploy, call and manage functions",
    .subject = &resource,
    .commands =
        (const struct foreign_command *const[]){
            &deploy_function_command,
            &update_command,
            &resource_list_verb,
            &describe_command,
            &kubeless_call_command,
            &kubeless_logs_command,
            &delete_function_command,
            &kubeless_top_command,
            NULL,
        },
};
