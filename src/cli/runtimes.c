#include "cli/runtimes.h"

#include "base/text.h"
#include "cli/absence.h"
#include "cli/output.h"
#include "model/revision.h"
#include "model/style.h"
#include "model/suggest.h"

static int add_runtimes(struct session *session, const char *namespace, json_t *runtimes,
                        struct error *err)
{
    AUTO_FREE char *path = reference_path((struct reference){&kinds[KIND_RUNTIME], namespace}, "");
    AUTO_JSON json_t *list = NULL;
    int r = session_list(session, path, &list, err);
    size_t i;
    json_t *runtime;
    json_array_foreach(json_at(list, "items"), i, runtime)
        json_object_set(runtimes, reference_of(runtime).name, runtime);
    return r;
}

int runtimes_fetch(struct session *session, const char *namespace, json_t **ret, struct error *err)
{
    AUTO_JSON json_t *runtimes = json_object();
    int r = add_runtimes(session, DEFAULT_NAMESPACE, runtimes, err);
    if (r == 0 && !text_equal(namespace, DEFAULT_NAMESPACE))
        r = add_runtimes(session, namespace, runtimes, err);
    if (r == 0)
        *ret = take_ptr(&runtimes);
    return r;
}

int runtimes_find(const json_t *runtimes, const char *name, const json_t **ret, struct error *err)
{
    *ret = json_object_get(runtimes, name);
    if (*ret)
        return 0;

    struct suggestion suggestion = {.typed = name};
    AUTO_BUFFER struct buffer names = {0};
    const char *known;
    json_t *runtime;
    json_object_foreach((json_t *)runtimes, known, runtime) {
        suggest_offer(&suggestion, known);
        buffer_printf(&names, "%s%s", names.length ? ", " : "", known);
    }
    if (suggestion.best)
        return error_say(err, -EINVAL, "unknown runtime \"%s\"; did you mean \"%s\"?", name,
                         suggestion.best);
    return error_say(err, -EINVAL, "unknown runtime \"%s\"; this server has %s", name,
                     names.length ? buffer_string(&names) : "none");
}

json_t *runtimes_for_style(const json_t *runtimes, const char *style)
{
    json_t *styled = json_object(), *runtime;
    const char *name;
    json_object_foreach((json_t *)runtimes, name, runtime)
        json_object_set_new(styled, name, runtime_for_style(runtime, style));
    return styled;
}

int runtime_check_style(const json_t *runtime, const char *style, struct error *err)
{
    const json_t *styles = json_at(runtime, "spec.styles");
    if (!style || (!styles && text_equal(style, REVISION_DEFAULT_STYLE)))
        return 0;
    size_t i;
    json_t *known;
    json_array_foreach(styles, i, known)
        if (text_equal(json_string_value(known), style))
            return 0;

    struct suggestion suggestion = {.typed = style};
    json_array_foreach(styles, i, known)
        suggest_offer(&suggestion, json_text_at(known, "", ""));
    AUTO_FREE char *names = join(styles, ", ");
    error_say(err, -EINVAL, "the runtime %s has no style \"%s\"; it has %s",
              reference_of(runtime).name, style, styles ? names : REVISION_DEFAULT_STYLE);
    error_suggest(err, suggestion.best);
    return -EINVAL;
}

bool runtime_takes_file(const json_t *runtime, const char *file)
{
    size_t i;
    json_t *extension;
    json_array_foreach(json_at(runtime, "spec.extensions"), i, extension)
        if (text_equal(strrchr(file, '.'), json_string_value(extension)))
            return true;
    return false;
}

void runtime_append_ignored(struct buffer *rules, const json_t *runtime, const char *path)
{
    const char *name;
    json_t *patterns;
    json_object_foreach(json_at(runtime, "spec.build.ignore"), name, patterns) {
        AUTO_FREE char *file = xasprintf("%s/%s", path, name);
        AUTO_FREE char *lines = join(patterns, "\n");
        if (access(file, F_OK) == 0)
            buffer_printf(rules, "%s\n", lines);
    }
}

void runtimes_append_ignored(struct buffer *rules, const json_t *runtimes, const char *path)
{
    const char *name;
    json_t *runtime;
    json_object_foreach((json_t *)runtimes, name, runtime)
        runtime_append_ignored(rules, runtime, path);
}
