#include "controller/runtimes.h"

#include "base/digest.h"
#include "base/fs.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/layout.h"
#include "controller/objects.h"
#include "model/patch.h"
#include "model/revision.h"
#include "model/style.h"
#include "model/suggest.h"

/* The digest of the spec as it was installed. If the spec no longer has it, it is the user's. */
#define ANNOTATION_BUILT_IN "kaon/built-in"

enum { BAD_PATCH = -EDOM };

static struct digest digest_spec(const json_t *runtime)
{
    AUTO_BUFFER struct buffer text = {0};
    json_append(&text, json_at(runtime, "spec"));
    return digest_of(buffer_slice(&text));
}

static bool is_unchanged(const json_t *runtime)
{
    const char *installed =
        json_text_at(runtime, "metadata.annotations." ANNOTATION_BUILT_IN, NULL);
    return text_equal(installed, digest_spec(runtime).text);
}

static bool is_installed(const char *name)
{
    AUTO_FREE char *folder = installation_path("runtimes");
    AUTO_FREE char *path = xasprintf("%s/%s/runtime.yaml", folder, name);
    return access(path, F_OK) == 0;
}

/* A copy under another name bears the mark too. */
bool runtimes_is_built_in(const json_t *runtime)
{
    return is_unchanged(runtime) &&
           text_equal(json_text_at(runtime, "metadata.namespace", NULL), DEFAULT_NAMESPACE) &&
           is_installed(json_text_at(runtime, "metadata.name", ""));
}

static int plan_install(struct edit *edit)
{
    if (!edit->old)
        return objects_plan_replace(edit);

    if (!is_unchanged(edit->old)) {
        if (json_object_get(edit->controller->role->settings.runtimes, edit->name))
            return edit_fail(edit, -EEXIST,
                             "the stored one was changed by hand, so the setting runtimes.%s has "
                             "no effect on it",
                             edit->name);
        return 0;
    }

    /* The user's labels and annotations stay. */
    AUTO_DRAFT struct draft draft = {.object = json_deep_copy(edit->old)};
    json_object_set(draft.object, "spec", json_at(edit->body, "spec"));
    json_object_update(json_at(draft.object, "metadata.annotations"),
                       json_at(edit->body, "metadata.annotations"));
    return edit_save(edit, &draft);
}

static int apply_patch(json_t **runtime, const json_t *patch, struct error *err)
{
    AUTO_JSON json_t *unpatched = take_ptr(runtime);
    json_object_set_new(unpatched, "spec", patch_merge(json_at(unpatched, "spec"), patch));
    struct fault fault;
    if (kind_check_object(unpatched, OBJECT_FROM_API, runtime, &fault) < 0)
        return error_say(err, BAD_PATCH, "the setting runtimes.%s: %s",
                         json_text_at(unpatched, "metadata.name", ""), fault.error.message);
    return 0;
}

/* patch is from the settings, or NULL. The mark covers it, so it is taken back once it is gone. */
static int read_runtime(const char *path, const json_t *patch, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *runtime = NULL;
    int r = built_in_read(path, KIND_RUNTIME, &runtime, err);
    if (r == 0 && patch)
        r = apply_patch(&runtime, patch, err);
    if (r < 0)
        return r;

    AUTO_JSON json_t *mark = json_pack("{s{s{ss}}}", "metadata", "annotations", ANNOTATION_BUILT_IN,
                                       digest_spec(runtime).text);
    *ret = patch_merge(runtime, mark);
    return 0;
}

static void warn_of_stray_patches(const json_t *patches)
{
    const char *name;
    const json_t *patch;
    json_object_foreach((json_t *)patches, name, patch)
        if (!is_installed(name))
            log_warning("the setting runtimes.%s is ignored: no such runtime is built in", name);
}

int runtimes_install(struct installation *installation, const char *folder, struct error *err)
{
    AUTO_FOLDER DIR *entries = opendir(folder);
    if (!entries)
        return error_set(err, -errno, "open the built-in runtimes in %s", folder);

    const json_t *patches = installation->controller->role->settings.runtimes;
    for (struct dirent *entry; (entry = fs_next_entry(entries));) {
        AUTO_FREE char *path = xasprintf("%s/%s/runtime.yaml", folder, entry->d_name);
        AUTO_FREE char *failure = xasprintf("the runtime %s is not installed", entry->d_name);
        AUTO_JSON json_t *runtime = NULL;
        int r = read_runtime(path, json_object_get(patches, entry->d_name), &runtime, err);
        if (r == BAD_PATCH)
            return -EINVAL;
        if (r == 0)
            built_in_store(installation, runtime, plan_install, failure);
        else if (r != -ENOENT && r != -ENOTDIR)
            log_warning("%s: %s", failure, err->message);
    }
    if (!installation->only_adds)
        warn_of_stray_patches(patches);
    return 0;
}

static int offer_runtimes(struct edit *edit, const char *namespace, struct suggestion *suggestion,
                          struct buffer *names)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[KIND_RUNTIME], namespace);
    const struct store_page *page;
    int r = transaction_list(edit->transaction, prefix, &page);
    for (size_t i = 0; r == 0 && i < page->count; i++) {
        const char *name = page->entries[i].key + strlen(prefix);
        suggest_offer(suggestion, name);
        buffer_printf(names, "%s%s", names->length ? ", " : "", name);
    }
    return r;
}

static int refuse_runtime(struct edit *edit, const char *name)
{
    struct suggestion suggestion = {.typed = name};
    AUTO_BUFFER struct buffer names = {0};
    int r = offer_runtimes(edit, edit->namespace, &suggestion, &names);
    if (r == 0 && !text_equal(edit->namespace, DEFAULT_NAMESPACE))
        r = offer_runtimes(edit, DEFAULT_NAMESPACE, &suggestion, &names);
    if (r < 0)
        return r;
    if (suggestion.best)
        return fault_say(&edit->fault, "spec.runtime",
                         "there is no runtime \"%s\"; did you mean \"%s\"?", name, suggestion.best);
    return fault_say(&edit->fault, "spec.runtime", "there is no runtime \"%s\"; this server has %s",
                     name, names.length ? buffer_string(&names) : "none");
}

int runtimes_read(struct edit *edit, const json_t *spec, json_t **ret)
{
    const char *name = json_text_at(spec, "runtime", "");
    AUTO_JSON json_t *runtime = NULL;
    int r = edit_read(edit, KIND_RUNTIME, edit->namespace, name, &runtime);
    if (r == 0 && !runtime)
        r = edit_read(edit, KIND_RUNTIME, DEFAULT_NAMESPACE, name, &runtime);
    if (r < 0)
        return r;
    if (!runtime)
        return refuse_runtime(edit, name);
    *ret = runtime_for_style(runtime, json_text_at(spec, "style", NULL));
    return 0;
}

/* Empty if the runtime is to find the entry point by itself. */
static const char *handler_of(const json_t *runtime, const json_t *spec)
{
    return json_text_at(spec, "handler", json_text_at(runtime, "spec.handler", ""));
}

static int check_style(const json_t *runtime, const char *style, struct fault *fault)
{
    AUTO_BUFFER struct buffer names = {0};
    struct suggestion suggestion = {.typed = style};
    size_t i;
    const json_t *offered;
    json_array_foreach(json_at(runtime, "spec.styles"), i, offered) {
        if (text_equal(json_string_value(offered), style))
            return 0;
        buffer_printf(&names, "%s%s", i ? ", " : "", json_string_value(offered));
        suggest_offer(&suggestion, json_string_value(offered));
    }
    if (!names.length && text_equal(style, REVISION_DEFAULT_STYLE))
        return 0;
    if (suggestion.best)
        buffer_printf(&names, "; did you mean \"%s\"?", suggestion.best);
    return fault_say(fault, "spec.style", "runtime %s has no style \"%s\"; it has %s",
                     json_text_at(runtime, "metadata.name", ""), style,
                     names.length ? buffer_string(&names) : REVISION_DEFAULT_STYLE);
}

int runtimes_resolve(const json_t *runtime, json_t *spec, struct fault *fault)
{
    bool is_image = json_at(spec, "source.image") != NULL;
    if (is_image != json_bool_at(runtime, "spec.images", false))
        return fault_say(fault, "spec.runtime", "runtime %s runs %s, and this function is %s",
                         json_text_at(runtime, "metadata.name", ""),
                         is_image ? "code" : "ready-made images", is_image ? "an image" : "code");
    if (is_image)
        return 0;

    json_object_set_new(spec, "handler", json_string(handler_of(runtime, spec)));

    const json_t *first_style = json_array_get(json_at(runtime, "spec.styles"), 0);
    const char *style =
        json_text_at(spec, "style", json_text_at(first_style, "", REVISION_DEFAULT_STYLE));
    if (!text_equal(style, REVISION_DEFAULT_STYLE))
        json_object_set_new(spec, "style", json_string(style));
    return check_style(runtime, json_text_at(spec, "style", REVISION_DEFAULT_STYLE), fault);
}

int runtimes_name_file(const json_t *runtime, const json_t *spec, char **ret, struct fault *fault)
{
    const json_t *extensions = json_at(runtime, "spec.extensions");
    const char *extension = json_string_value(json_array_get(extensions, 0));
    const char *handler = handler_of(runtime, spec);

    /* To such a runtime a handler is a file, a command or a bare name. */
    if (!strchr(json_text_at(runtime, "spec.handler", ""), '.')) {
        bool is_file = strchr(handler, '.') && !strpbrk(handler, " /") &&
                       !json_bool_at(runtime, "spec.findsHandler", false);
        *ret = is_file ? xstrdup(handler) : xasprintf("main%s", extension ?: "");
        return 0;
    }
    const char *dot = strrchr(handler, '.');
    if (!dot || dot == handler)
        return fault_say(fault, "spec.handler", "must be FILE.FUNCTION, such as main.handler");

    AUTO_FREE char *file = xstrndup(handler, (size_t)(dot - handler));
    for (size_t i = 0; i < json_array_size(extensions); i++)
        if (text_equal(strrchr(file, '.'), json_string_value(json_array_get(extensions, i))))
            extension = NULL;
    *ret = xasprintf("%s%s", file, extension ?: "");
    return 0;
}
