#include "cli/handler.h"

#include "cli/runtimes.h"
#include "model/patterns.h"

static const char *usual_handler(const json_t *runtime)
{
    return json_text_at(runtime, "spec.handler", "");
}

struct slice handler_stem(const char *text)
{
    const char *dot = strrchr(text, '.');
    return (struct slice){text, dot ? (size_t)(dot - text) : 0};
}

bool handler_is_needed(const json_t *runtime)
{
    return json_at(runtime, "spec.extensions") && handler_stem(usual_handler(runtime)).length;
}

static const char *without_dot_slash(const char *path)
{
    return path[0] == '.' && path[1] == '/' ? path + 2 : path;
}

static bool has_source(const struct code *code, const json_t *runtime, struct slice stem,
                       const char *ending)
{
    size_t i;
    json_t *extension;
    json_array_foreach(json_at(runtime, "spec.extensions"), i, extension) {
        AUTO_FREE char *file =
            xasprintf("%.*s%s%s", SLICE_ARGS(stem), ending, json_string_value(extension));
        if (map_get(&code->files, slice_of(file)))
            return true;
    }
    return false;
}

bool handler_has_file(const struct code *code, const json_t *runtime, const char *handler)
{
    struct slice stem = handler_stem(without_dot_slash(handler));
    AUTO_FREE char *name = xstrndup(stem.data, stem.length);
    if (map_get(&code->files, stem) && runtime_takes_file(runtime, name))
        return true;
    for (char *dot = name; (dot = strchr(dot, '.'));)
        *dot = '/';

    static const char *const endings[] = {"", "/__init__", "/index"};
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        if (has_source(code, runtime, stem, endings[i]) ||
            has_source(code, runtime, slice_of(name), endings[i]))
            return true;
    return false;
}

static char *handler_in(const json_t *runtime, struct slice stem, const char *ending)
{
    return xasprintf("%.*s%s%s", SLICE_ARGS(stem), ending, strrchr(usual_handler(runtime), '.'));
}

/* As in Node, main may leave out its extension or name a folder. Empty if it is not for runtime. */
static struct slice package_stem(const struct code *code, const json_t *runtime)
{
    if (!code->package_main || !runtime_takes_file(runtime, ".js"))
        return SLICE("");
    const char *file = without_dot_slash(code->package_main);
    struct slice stem = runtime_takes_file(runtime, file) ? handler_stem(file) : slice_of(file);
    if (stem.length && stem.data[stem.length - 1] == '/')
        stem.length--;
    return stem;
}

char *handler_find(const struct code *code, const json_t *runtime)
{
    struct slice named = package_stem(code, runtime);
    if (named.length && has_source(code, runtime, named, ""))
        return handler_in(runtime, named, "");
    if (named.length && has_source(code, runtime, named, "/index"))
        return handler_in(runtime, named, "/index");
    if (handler_has_file(code, runtime, usual_handler(runtime)))
        return xstrdup(usual_handler(runtime));
    const char *lone = code_lone_file(code);
    if (lone && runtime_takes_file(runtime, lone))
        return handler_in(runtime, handler_stem(lone), "");
    return NULL;
}

static const char *only_source(const struct code *code, const json_t *runtime)
{
    const char *found = NULL;
    MAP_FOR_EACH(file, &code->files) {
        if (!runtime_takes_file(runtime, file->key))
            continue;
        if (found)
            return NULL;
        found = file->key;
    }
    return found;
}

char *handler_guess(const struct code *code, const json_t *runtime)
{
    const char *only = only_source(code, runtime);
    if (only && !strchr(only, '/'))
        return handler_in(runtime, handler_stem(only), "");
    return xstrdup(usual_handler(runtime));
}

bool handler_may_be_built(const struct code *code, const json_t *runtime)
{
    const json_t *step = json_at(runtime, "spec.build.compile");
    MAP_FOR_EACH(file, &code->files)
        if (patterns_match(json_at(step, "when"), file->key))
            return true;
    return step && !json_at(step, "when");
}
