#include "controller/trigger_types.h"

#include <libgen.h>

#include "base/fs.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/layout.h"
#include "controller/objects.h"
#include "model/brokers.h"
#include "model/suggest.h"
#include "model/trigger_type.h"

#define FILE_SUFFIX ".yaml"
#define NOT_INSTALLED "the trigger type \"%s\" is no longer installed on this server"

static char *types_prefix(void)
{
    return layout_kind_prefix(&kinds[KIND_TRIGGER_TYPE], DEFAULT_NAMESPACE);
}

static bool has_gone(const json_t *type)
{
    return json_is_false(json_at(type, "status.installed"));
}

/* Finding */

static int refuse_type(struct edit *edit, const char *name)
{
    struct error absence;
    if (brokers_explain_absence(name, &absence))
        return fault_say(&edit->fault, "spec.type", "%s", absence.message);

    AUTO_FREE char *prefix = types_prefix();
    const struct store_page *page;
    int r = transaction_list(edit->transaction, prefix, &page);
    if (r < 0)
        return r;

    struct suggestion suggestion = {.typed = name};
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < page->count; i++) {
        const char *registered = page->entries[i].key + strlen(prefix);
        suggest_offer(&suggestion, registered);
        buffer_printf(&names, "%s%s", i ? ", " : "", registered);
    }
    AUTO_FREE char *hint =
        suggestion.best ? xasprintf(" (did you mean \"%s\"?)", suggestion.best) : NULL;
    return fault_say(&edit->fault, "spec.type", "unknown trigger type \"%s\"%s; this server has %s",
                     name, hint ?: "", names.length ? buffer_string(&names) : "none");
}

int trigger_types_read(struct edit *edit, const json_t *trigger, json_t **ret)
{
    const char *name = json_text_at(trigger, "spec.type", "");
    AUTO_JSON json_t *type = NULL;
    int r = edit_read(edit, KIND_TRIGGER_TYPE, DEFAULT_NAMESPACE, name, &type);
    if (r < 0)
        return r;
    if (!type)
        return refuse_type(edit, name);
    if (has_gone(type) && !edit->old)
        return fault_say(&edit->fault, "spec.type", NOT_INSTALLED, name);
    *ret = take_ptr(&type);
    return 0;
}

/* Writing and deleting */

static int list_users(struct edit *edit, const struct store_page **ret)
{
    AUTO_FREE char *prefix = xasprintf(LAYOUT_EVENT_TRIGGERS "%s/", edit->name);
    return transaction_list(edit->transaction, prefix, ret);
}

static int prepare(struct edit *edit, struct draft *draft)
{
    if (text_equal(edit->name, TRIGGER_TYPE_HTTP) &&
        !json_equal(json_at(draft->object, "spec"), json_at(edit->old, "spec")))
        return fault_say(&edit->fault, "spec",
                         "the http type is the routers' and cannot be changed");

    /* Whoever registers it again serves it. */
    if (has_gone(draft->object))
        json_object_del(json_at(draft->object, "status"), "installed");
    return 0;
}

static int check_removable(struct edit *edit)
{
    const struct store_page *users;
    int r = list_users(edit, &users);
    if (r < 0)
        return r;
    if (users->count) {
        struct slice name = slice_skip(slice_of(users->entries->key),
                                       strlen(LAYOUT_EVENT_TRIGGERS) + strlen(edit->name) + 1);
        struct slice namespace = slice_split(&name, '/');
        return edit_fail(
            edit, -EEXIST,
            "the trigger type \"%s\" is in use, by trigger \"%.*s\" in namespace %.*s%s",
            edit->name, SLICE_ARGS(name), SLICE_ARGS(namespace),
            users->count > 1 ? " and others" : "");
    }
    if (json_bool_at(edit->old, "status.installed", false))
        return edit_fail(edit, -EEXIST, "the trigger type \"%s\" is installed with the server",
                         edit->name);
    return 0;
}

const struct object_rules trigger_type_rules = {NULL, prepare, check_removable};

/* Installing */

/* The file says what the program takes, so it replaces whatever spec is stored. */
static int plan_install(struct edit *edit)
{
    AUTO_DRAFT struct draft draft = {
        .object = edit->old ? json_deep_copy(edit->old)
                            : edit_new_object(edit, edit->kind, edit->name, json_object()),
    };
    json_object_set(draft.object, "spec", json_at(edit->body, "spec"));
    json_object_set_new(json_at(draft.object, "status"), "installed", json_true());
    return edit_save(edit, &draft);
}

/* Their last controller has left them looking connected. */
static int disconnect_users(struct edit *edit)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[KIND_TRIGGER], NULL);
    const struct store_page *page;
    int r = transaction_list(edit->transaction, prefix, &page);
    for (size_t i = 0; r == 0 && i < page->count; i++) {
        AUTO_JSON json_t *trigger = NULL;
        r = layout_decode(page->entries[i].value, 0, &trigger, &edit->fault.error);
        if (!text_equal(json_text_at(trigger, "spec.type", NULL), edit->name))
            continue;
        json_t *status = json_at(trigger, "status");
        json_object_del(status, "nextRuns");
        json_object_set_new(status, "connection",
                            json_pack("{ss so}", "state", "disconnected", "message",
                                      json_sprintf(NOT_INSTALLED, edit->name)));
        edit_put(edit, trigger, NULL);
    }
    return r;
}

/* For a stored type that has no file. */
static int plan_retire(struct edit *edit)
{
    if (!json_at(edit->old, "status.installed"))
        return 0;
    const struct store_page *users;
    int r = list_users(edit, &users);
    if (r < 0)
        return r;
    if (users->count == 0) {
        AUTO_FREE char *key = layout_object_key(edit->kind, edit->namespace, edit->name);
        transaction_delete(edit->transaction, key);
        return 0;
    }
    if (has_gone(edit->old))
        return 0;

    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old)};
    json_object_set_new(json_at(draft.object, "status"), "installed", json_false());
    r = disconnect_users(edit);
    return r < 0 ? r : edit_save(edit, &draft);
}

static void install(struct installation *installation, const char *path, struct slice name)
{
    AUTO_FREE char *failure = xasprintf("the trigger type %.*s is not installed", SLICE_ARGS(name));
    AUTO_JSON json_t *type = NULL;
    struct error err;
    int r = built_in_read(path, KIND_TRIGGER_TYPE, &type, &err);
    if (r == 0 && !slice_equal(name, slice_of(json_text_at(type, "metadata.name", ""))))
        r = error_say(&err, -EINVAL, "%s describes a type of another name", path);
    if (r == 0)
        built_in_store(installation, type, plan_install, failure);
    else
        log_warning("%s: %s", failure, err.message);
}

static void retire(struct installation *installation, const char *name)
{
    AUTO_FREE char *failure = xasprintf("cannot retire the trigger type %s", name);
    AUTO_JSON json_t *type =
        json_pack("{ss s{ss}}", "kind", kinds[KIND_TRIGGER_TYPE].name, "metadata", "name", name);
    built_in_store(installation, type, plan_retire, failure);
}

static void retire_those_without_files(struct store_result *result, void *arg)
{
    struct installation *installation = arg;
    AUTO_FREE char *prefix = types_prefix();
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++) {
        const char *name = result->page.entries[i].key + strlen(prefix);
        AUTO_FREE char *file = xasprintf(ROLE_TRIGGER_PROGRAM "%s" FILE_SUFFIX, name);
        AUTO_FREE char *path = installation_path(file);
        if (access(path, F_OK) < 0)
            retire(installation, name);
    }
    built_in_end_step(installation, result, "cannot list the trigger types");
}

/* The TYPE of kaon-trigger-TYPE.yaml. Empty for any other name. */
static struct slice type_of_file(const char *file)
{
    if (!slice_starts_with(slice_of(file), SLICE(ROLE_TRIGGER_PROGRAM)))
        return (struct slice){0};
    const char *name = file + strlen(ROLE_TRIGGER_PROGRAM);
    size_t length = strcspn(name, ".");
    return (struct slice){name, text_equal(name + length, FILE_SUFFIX) ? length : 0};
}

int trigger_types_install(struct installation *installation, struct error *err)
{
    AUTO_FREE char *http = installation_path(ROLE_TRIGGER_PROGRAM TRIGGER_TYPE_HTTP FILE_SUFFIX);
    if (access(http, R_OK) < 0)
        return error_set(err, -errno, "read %s", http);
    const char *folder = dirname(http);
    AUTO_FOLDER DIR *entries = opendir(folder);
    if (!entries)
        return error_set(err, -errno, "open the trigger types in %s", folder);

    for (struct dirent *entry; (entry = fs_next_entry(entries));) {
        struct slice name = type_of_file(entry->d_name);
        AUTO_FREE char *path = xasprintf("%s/%s", folder, entry->d_name);
        if (name.length)
            install(installation, path, name);
    }
    if (installation->only_adds)
        return 0;

    AUTO_FREE char *prefix = types_prefix();
    installation->pending++;
    store_read(installation->controller->store, &(struct store_range){prefix, .prefix = true},
               retire_those_without_files, installation);
    return 0;
}
