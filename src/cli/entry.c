#include "cli/entry.h"

#include "base/text.h"
#include "cli/handler.h"
#include "cli/runtimes.h"

/* Whichever runtime runs these runs any other program too. */
#define SCRIPT_EXTENSION ".sh"

enum { MOST_FILES_SHOWN = 20, MOST_BYTES_SHOWN = 500 };

/* How strongly the files speak for a runtime. A marker counts only beside a source, since many a
 * project has a Makefile or a package.json for its chores; and most have a script or two. */
enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_SCRIPT,
    EVIDENCE_SOURCE,
    EVIDENCE_MARKER,
    EVIDENCE_ENTRY,
    EVIDENCE_MARKER_AND_ENTRY,
    EVIDENCE_LAUNCHER, /* a program that starts the rest, whatever its language */
};

static const char *first_extension(const json_t *runtime)
{
    return json_string_value(json_array_get(json_at(runtime, "spec.extensions"), 0));
}

static bool has_marker(const struct code *code, const json_t *runtime)
{
    size_t i;
    json_t *marker;
    json_array_foreach(json_at(runtime, "spec.markers"), i, marker)
        if (map_get(&code->files, slice_of(json_string_value(marker))))
            return true;
    return false;
}

static bool has_source(const struct code *code, const json_t *runtime)
{
    MAP_FOR_EACH(file, &code->files)
        if (runtime_takes_file(runtime, file->key))
            return true;
    return false;
}

/* For a runtime that finds the entry by itself. */
static enum evidence weigh_sources(const struct code *code, const json_t *runtime,
                                   const char *wished)
{
    if (has_marker(code, runtime) && runtime_takes_file(runtime, SCRIPT_EXTENSION))
        return EVIDENCE_LAUNCHER;
    bool source = has_source(code, runtime);
    if (has_marker(code, runtime) && (source || !first_extension(runtime)))
        return EVIDENCE_MARKER_AND_ENTRY;
    if (!runtime_takes_file(runtime, SCRIPT_EXTENSION))
        return source ? EVIDENCE_SOURCE : EVIDENCE_NONE;
    if (wished && map_get(&code->files, slice_of(wished)))
        return EVIDENCE_ENTRY;
    return source || code->has_program ? EVIDENCE_SCRIPT : EVIDENCE_NONE;
}

/* A build may yet make a handler's file, in a folder such as dist, or install it as a package. */
static bool may_turn_up(const struct code *code, const json_t *runtime, struct entry_wish wish)
{
    struct slice stem = handler_stem(wish.handler);
    if (memchr(stem.data, '/', stem.length) && handler_may_be_built(code, runtime))
        return true;
    bool in_package = memchr(stem.data, '.', stem.length);
    return stem.length && has_marker(code, runtime) && (!wish.handler_is_old || in_package);
}

struct candidate {
    const json_t *runtime;
    enum evidence evidence;
    char *handler; /* owned */
};

static struct candidate consider(const struct code *code, const json_t *runtime,
                                 struct entry_wish wish)
{
    const char *wished = wish.handler;
    struct candidate candidate = {runtime};
    if (!handler_is_needed(runtime)) {
        candidate.evidence = weigh_sources(code, runtime, wished);
        replace_string(&candidate.handler, wished);
        return candidate;
    }

    if (!wished)
        candidate.handler = handler_find(code, runtime);
    else if (handler_has_file(code, runtime, wished))
        candidate.handler = xstrdup(wished);
    bool marker = has_marker(code, runtime);
    if (candidate.handler) {
        candidate.evidence = marker ? EVIDENCE_MARKER_AND_ENTRY : EVIDENCE_ENTRY;
    } else if (has_source(code, runtime)) {
        candidate.evidence = marker ? EVIDENCE_MARKER : EVIDENCE_SOURCE;
        if (!wished)
            candidate.handler = handler_guess(code, runtime);
        else if (may_turn_up(code, runtime, wish))
            candidate.handler = xstrdup(wished);
    }
    return candidate;
}

static const char *created_at(const json_t *runtime)
{
    return json_text_at(runtime, "metadata.creationTimestamp", "");
}

static bool is_same_language(const json_t *a, const json_t *b)
{
    if (first_extension(b))
        return runtime_takes_file(a, first_extension(b));
    return json_equal(json_at(a, "spec.markers"), json_at(b, "spec.markers"));
}

static int choose(const struct code *code, const json_t *runtimes, struct entry_wish wish,
                  struct candidate *best, struct error *err)
{
    const char *name, *rival = NULL;
    json_t *runtime;
    json_object_foreach((json_t *)runtimes, name, runtime) {
        struct candidate next = consider(code, runtime, wish);
        bool better = next.evidence > best->evidence;
        bool tied = best->runtime && next.evidence == best->evidence;
        if (better)
            rival = NULL;
        else if (tied && !is_same_language(best->runtime, runtime))
            rival = name;
        else if (tied) /* Of several for one language, the oldest came with the server. */
            better = strcmp(created_at(runtime), created_at(best->runtime)) < 0;

        free(better ? best->handler : next.handler);
        if (better)
            *best = next;
    }
    if (!rival)
        return 0;
    return error_say(err, -EINVAL, "%s has files for %s and %s: choose with --runtime", code->path,
                     reference_of(best->runtime).name, rival);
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

static int refuse_unknown(const struct code *code, struct error *err)
{
    AUTO_BUFFER struct buffer found = {0};
    describe_files(&found, code);
    return error_say(err, -ENOENT,
                     "%s has no entry point that a runtime knows: found %s. Choose a runtime with "
                     "--runtime; \"kaon get runtimes\" lists them",
                     code->path, buffer_string(&found));
}

static int refuse_missing(const struct code *code, const json_t *runtime, const char *wished,
                          struct error *err)
{
    if (wished && !handler_stem(wished).length)
        return error_say(err, -EINVAL, "the handler must be FILE.FUNCTION, as in main.%s", wished);
    struct slice stem = handler_stem(wished ? wished : json_text_at(runtime, "spec.handler", ""));
    AUTO_BUFFER struct buffer found = {0};
    describe_files(&found, code);
    return error_say(err, -ENOENT,
                     "%s has no entry point: looked for %.*s%s, and found %s. Name it with the "
                     "handler setting, as FILE.FUNCTION",
                     code->path, SLICE_ARGS(stem), first_extension(runtime), buffer_string(&found));
}

static bool still_fits(const struct code *code, const json_t *runtimes, const struct candidate *old)
{
    /* With no extensions, or a handler of the user's choosing, such a runtime may run any file. */
    if (!handler_is_needed(old->runtime))
        return old->evidence || old->handler || !first_extension(old->runtime);
    if (old->evidence >= EVIDENCE_ENTRY)
        return true;

    struct candidate best = {0};
    struct error tie;
    choose(code, runtimes, (struct entry_wish){0}, &best, &tie);
    free(best.handler);
    return old->evidence >= best.evidence;
}

int entry_find(const struct code *code, const json_t *runtimes, struct entry_wish wish,
               struct entry *ret, struct error *err)
{
    struct candidate best = {0};
    int r = wish.runtime ? runtimes_find(runtimes, wish.runtime, &best.runtime, err)
                         : choose(code, runtimes, wish, &best, err);
    if (r == 0 && wish.runtime)
        best = consider(code, best.runtime, wish);

    AUTO_FREE char *handler = best.handler;
    if (r < 0)
        return r;
    if (!best.runtime || (wish.runtime_is_old && !still_fits(code, runtimes, &best)))
        return refuse_unknown(code, err);
    if (!handler && handler_is_needed(best.runtime))
        return refuse_missing(code, best.runtime, wish.handler, err);
    *ret = (struct entry){best.runtime, take_ptr(&handler)};
    return 0;
}
