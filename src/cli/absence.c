#include "cli/absence.h"

#include "base/fs.h"
#include "base/text.h"
#include "cli/census.h"
#include "cli/output.h"
#include "model/suggest.h"

enum { MOST_FILES = 10000, MOST_NAMESPACES = 5 };

void error_advise(struct error *err, const char *advice)
{
    if (!advice)
        return;
    AUTO_FREE char *whole = xasprintf("%s; %s", err->message, advice);
    text_copy(err->message, sizeof err->message, whole);
}

void error_suggest(struct error *err, const char *name)
{
    AUTO_FREE char *advice = name ? xasprintf("did you mean \"%s\"?", name) : NULL;
    error_advise(err, advice);
}

struct search {
    bool is_there;
    const char *elsewhere; /* a namespace that has it */
    struct suggestion nearest;
};

/* The result borrows from objects. */
static struct search search_among(const json_t *objects, struct reference wanted)
{
    struct search search = {.nearest.typed = wanted.name};
    size_t i;
    json_t *object;
    json_array_foreach(objects, i, object) {
        struct reference found = reference_of(object);
        bool is_here = text_equal(found.namespace, wanted.namespace);
        bool is_named = text_equal(found.name, wanted.name);
        search.is_there |= is_here && is_named;
        if (is_here)
            suggest_offer(&search.nearest, found.name);
        else if (is_named)
            search.elsewhere = search.elsewhere ?: found.namespace;
    }
    return search;
}

char *absence_nearest(struct session *session, struct reference reference)
{
    AUTO_JSON json_t *objects = census_of_kind(session, reference.kind);
    struct search search = search_among(objects, reference);
    return search.nearest.best && !search.is_there ? xstrdup(search.nearest.best) : NULL;
}

int absence_explain(struct session *session, struct reference reference, int result,
                    struct error *err)
{
    if (result != -ENOENT)
        return result;
    /* The nearest name to bill@7 is just another revision, and there may be very many. */
    bool is_revision = reference.kind->id == KIND_REVISION;
    AUTO_JSON json_t *objects = is_revision ? NULL : census_of_kind(session, reference.kind);
    struct search search = search_among(objects, reference);
    if (search.is_there)
        return result;

    AUTO_FREE char *advice = NULL;
    if (search.elsewhere)
        advice =
            xasprintf("namespace %s has one: use \"-n %s\"", search.elsewhere, search.elsewhere);
    else if (search.nearest.best)
        error_suggest(err, search.nearest.best);
    else
        advice = xasprintf("\"kaon get %s%s\" lists them", reference.kind->plural,
                           namespace_flag(session->namespace).text);
    error_advise(err, advice);
    return result;
}

int absence_get(struct session *session, struct reference reference, json_t **ret,
                struct error *err)
{
    return absence_explain(session, reference, session_get(session, reference, "", ret, err), err);
}

void absence_note_empty(struct session *session, const struct kind *kind)
{
    static const char *const makers[KIND_COUNT] = {
        [KIND_SECRET] = "secret set", [KIND_CONFIG] = "config set",   [KIND_RUNTIME] = "apply",
        [KIND_FUNCTION] = "deploy",   [KIND_TRIGGER] = "trigger set",
    };
    note("No %s found in namespace %s.", kind->plural, session->namespace);
    if (!makers[kind->id])
        return;

    AUTO_JSON json_t *objects = census_of_kind(session, kind);
    AUTO_JSON json_t *namespaces = json_object();
    size_t i;
    json_t *object;
    json_array_foreach(objects, i, object)
        json_object_set(namespaces, reference_of(object).namespace, json_true());
    if (json_object_get(namespaces, session->namespace))
        return; /* A selector has left them out. */

    AUTO_JSON json_t *shown = json_array();
    const char *namespace;
    json_object_foreach(namespaces, namespace, object)
        if (json_array_size(shown) < MOST_NAMESPACES)
            json_array_append_new(shown, json_string(namespace));
    AUTO_FREE char *others = join(shown, ", ");
    if (*others)
        note("There are some in %s%s: -n picks a namespace.", others,
             json_object_size(namespaces) > MOST_NAMESPACES ? " and more" : "");
    else
        note("\"kaon %s\" adds one.", makers[kind->id]);
}

int absence_explain_file(const char *path, int result, struct error *err)
{
    const char *name = basename(path);
    AUTO_FREE char *folder_path = xasprintf("%.*s.", (int)(name - path), path);
    AUTO_FOLDER DIR *folder = result == -ENOENT ? fs_open_folder(AT_FDCWD, folder_path) : NULL;
    if (!folder)
        return result;

    AUTO_JSON json_t *names = json_array();
    struct suggestion suggestion = {.typed = name};
    const struct dirent *entry;
    while (json_array_size(names) < MOST_FILES && (entry = fs_next_entry(folder))) {
        json_t *kept = json_text(slice_of(entry->d_name));
        json_array_append_new(names, kept);
        if (!text_equal(entry->d_name, name)) /* as with a link that leads nowhere */
            suggest_offer(&suggestion, json_string_value(kept));
    }
    AUTO_FREE char *nearest =
        suggestion.best ? xasprintf("%.*s%s", (int)(name - path), path, suggestion.best) : NULL;
    error_suggest(err, nearest);
    return result;
}
