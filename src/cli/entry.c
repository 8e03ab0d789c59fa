#include "cli/entry.h"

#include "base/text.h"
#include "cli/output.h"
#include "model/revision.h"
#include "model/suggest.h"

#define DEFAULT_FUNCTION "handler"

enum { MOST_FILES_SHOWN = 20, MOST_BYTES_SHOWN = 500 };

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

int runtime_check_style(const json_t *runtime, const char *style, struct error *err)
{
    const json_t *styles = json_at(runtime, "spec.styles");
    style = style ? style : REVISION_DEFAULT_STYLE;
    if (!styles && text_equal(style, REVISION_DEFAULT_STYLE))
        return 0;
    size_t i;
    json_t *known;
    json_array_foreach(styles, i, known)
        if (text_equal(json_string_value(known), style))
            return 0;
    AUTO_FREE char *names = join(styles, ", ");
    return error_say(err, -EINVAL, "the runtime %s has no style \"%s\"; it has %s",
                     reference_of(runtime).name, style, styles ? names : REVISION_DEFAULT_STYLE);
}

static const json_t *extensions_of(const json_t *runtime)
{
    return json_at(runtime, "spec.extensions");
}

/* What stands before the last dot: a handler's file, or a file's name less its extension. */
static struct slice stem_of(const char *text)
{
    const char *dot = strrchr(text, '.');
    return (struct slice){text, dot ? (size_t)(dot - text) : 0};
}

static const char *without_dot_slash(const char *path)
{
    return path[0] == '.' && path[1] == '/' ? path + 2 : path;
}

static bool takes_extension(const json_t *runtime, const char *file)
{
    size_t i;
    json_t *extension;
    json_array_foreach(extensions_of(runtime), i, extension)
        if (text_equal(strrchr(file, '.'), json_string_value(extension)))
            return true;
    return false;
}

static bool has_source(const struct code *code, const json_t *runtime, struct slice stem,
                       const char *ending)
{
    size_t i;
    json_t *extension;
    json_array_foreach(extensions_of(runtime), i, extension) {
        AUTO_FREE char *file =
            xasprintf("%.*s%s%s", SLICE_ARGS(stem), ending, json_string_value(extension));
        if (map_get(&code->files, slice_of(file)))
            return true;
    }
    return false;
}

/* The runtime has the last word, so this allows every way in which one might read the name. */
static bool has_handler_file(const struct code *code, const json_t *runtime, const char *handler)
{
    struct slice stem = stem_of(without_dot_slash(handler));
    AUTO_FREE char *name = xstrndup(stem.data, stem.length);
    if (map_get(&code->files, stem) && takes_extension(runtime, name))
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

/* As in Node, main may leave out its extension or name a folder. */
static char *package_handler(const struct code *code, const json_t *runtime)
{
    if (!code->package_main || !takes_extension(runtime, ".js"))
        return NULL;
    const char *file = without_dot_slash(code->package_main);
    struct slice stem = takes_extension(runtime, file) ? stem_of(file) : slice_of(file);
    if (stem.length && stem.data[stem.length - 1] == '/')
        stem.length--;

    if (has_source(code, runtime, stem, ""))
        return xasprintf("%.*s." DEFAULT_FUNCTION, SLICE_ARGS(stem));
    if (has_source(code, runtime, stem, "/index"))
        return xasprintf("%.*s/index." DEFAULT_FUNCTION, SLICE_ARGS(stem));
    return NULL;
}

/* The handler that runtime would start from, or NULL if the files have none for it. */
static char *handler_for(const struct code *code, const json_t *runtime, const char *wished)
{
    if (wished)
        return has_handler_file(code, runtime, wished) ? xstrdup(wished) : NULL;

    char *named = package_handler(code, runtime);
    if (named)
        return named;
    const char *usual = json_text_at(runtime, "spec.handler", NULL);
    if (usual && has_handler_file(code, runtime, usual))
        return xstrdup(usual);
    const struct map_entry *first = LIST_FIRST(&code->files.entries, struct map_entry, order);
    if (first && !first->order.next && takes_extension(runtime, first->key))
        return xasprintf("%.*s." DEFAULT_FUNCTION, SLICE_ARGS(stem_of(first->key)));
    return NULL;
}

static void describe_sought(struct buffer *out, const json_t *runtime, const char *handler)
{
    const char *extension = json_string_value(json_array_get(extensions_of(runtime), 0));
    struct slice stem = stem_of(handler ? handler : json_text_at(runtime, "spec.handler", ""));
    AUTO_FREE char *file = xasprintf("%.*s%s", SLICE_ARGS(stem), extension ? extension : "");
    if (extension && stem.length && !strstr(buffer_string(out), file))
        buffer_printf(out, "%s%s", out->length ? " or " : "", file);
}

/* Those at the top come first, since the entry point is likeliest there. */
static void describe_files(struct buffer *out, const struct code *code)
{
    size_t shown = 0;
    for (int nested = 0; nested <= 1; nested++) {
        MAP_FOR_EACH(file, &code->files) {
            bool room = shown < MOST_FILES_SHOWN && out->length < MOST_BYTES_SHOWN;
            if (room && (strchr(file->key, '/') != NULL) == nested)
                buffer_printf(out, "%s%s", shown++ ? ", " : "", file->key);
        }
    }
    if (shown < map_size(&code->files))
        buffer_printf(out, " and %zu more", map_size(&code->files) - shown);
}

static int refuse_missing(const struct code *code, const json_t *runtimes, struct entry_wish wish,
                          struct error *err)
{
    AUTO_BUFFER struct buffer sought = {0};
    const char *name;
    json_t *runtime;
    json_object_foreach((json_t *)runtimes, name, runtime)
        if (!wish.runtime || text_equal(name, wish.runtime))
            describe_sought(&sought, runtime, wish.handler);

    AUTO_BUFFER struct buffer found = {0};
    describe_files(&found, code);
    return error_say(err, -ENOENT,
                     "%s has no entry point: looked for %s, and found %s. Name it with the "
                     "handler setting, as FILE.FUNCTION",
                     code->path, sought.length ? buffer_string(&sought) : "a runtime's files",
                     buffer_string(&found));
}

static const char *created_at(const json_t *runtime)
{
    return json_text_at(runtime, "metadata.creationTimestamp", "");
}

static bool is_same_language(const json_t *a, const json_t *b)
{
    return takes_extension(a, json_text_at(json_array_get(extensions_of(b), 0), "", ""));
}

static int find_among_all(const struct code *code, const json_t *runtimes, const char *wished,
                          struct entry *found, struct error *err)
{
    const char *name;
    json_t *runtime;
    json_object_foreach((json_t *)runtimes, name, runtime) {
        AUTO_FREE char *handler = handler_for(code, runtime, wished);
        if (!handler)
            continue;
        if (found->runtime && !is_same_language(found->runtime, runtime))
            return error_say(err, -EINVAL,
                             "%s has entry points for %s and %s: choose with --runtime", code->path,
                             reference_of(found->runtime).name, name);
        /* Of several for one language, the oldest is the one that came with the server. */
        if (!found->runtime || strcmp(created_at(runtime), created_at(found->runtime)) < 0) {
            found->runtime = runtime;
            replace_string(&found->handler, handler);
        }
    }
    return 0;
}

int entry_find(const struct code *code, const json_t *runtimes, struct entry_wish wish,
               struct entry *ret, struct error *err)
{
    struct entry found = {0};
    int r = wish.runtime ? runtimes_find(runtimes, wish.runtime, &found.runtime, err) : 0;
    if (r < 0)
        return r;
    if (wish.runtime && !extensions_of(found.runtime)) {
        replace_string(&found.handler, wish.handler); /* Its files could be called anything. */
        *ret = found;
        return 0;
    }
    if (wish.handler && !stem_of(wish.handler).length)
        return error_say(err, -EINVAL, "the handler must be FILE.FUNCTION, as in main.%s",
                         wish.handler);

    if (wish.runtime)
        found.handler = handler_for(code, found.runtime, wish.handler);
    else
        r = find_among_all(code, runtimes, wish.handler, &found, err);
    if (r == 0 && !found.handler)
        r = refuse_missing(code, runtimes, wish, err);
    if (r < 0)
        free(found.handler);
    else
        *ret = found;
    return r;
}
