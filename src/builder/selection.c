#include "builder/selection.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/map.h"
#include "bundle/bundle.h"
#include "model/patterns.h"

enum { MOST_LINKS_IN_A_ROW = 16 };

struct picker {
    const json_t *patterns;
    struct map paths;   /* a set, in the form that a bundle has; "" is the whole source */
    struct map folders; /* a set of all that leads to those */
    bool has_news;
    struct digester *digester;
};

static struct slice parent_of(struct slice path)
{
    const char *slash = path.length ? memrchr(path.data, '/', path.length) : NULL;
    return (struct slice){path.data, slash ? (size_t)(slash - path.data) : 0};
}

static void add_path(struct picker *picker, const char *path)
{
    AUTO_BUFFER struct buffer plain = {0};
    buffer_string(&plain);
    for (struct slice rest = slice_of(path); rest.length;) {
        struct slice name = slice_split(&rest, '/');
        if (slice_equal(name, SLICE("..")))
            plain.length = parent_of(buffer_slice(&plain)).length;
        else if (name.length && !slice_equal(name, SLICE(".")))
            buffer_printf(&plain, "%s%.*s", plain.length ? "/" : "", SLICE_ARGS(name));
    }
    picker->has_news |= !map_put(&picker->paths, buffer_slice(&plain), picker);
    for (struct slice above = buffer_slice(&plain); (above = parent_of(above)).length;)
        map_put(&picker->folders, above, picker);
}

static bool is_picked(const struct picker *picker, const struct bundle_entry *entry)
{
    struct slice path = slice_of(entry->path);
    if (entry->target && map_get(&picker->folders, path))
        return true;
    for (; path.length; path = parent_of(path))
        if (map_get(&picker->paths, path))
            return true;
    return map_get(&picker->paths, path) || patterns_match(picker->patterns, entry->path);
}

static bool note_match(const struct bundle_entry *entry, void *arg)
{
    struct picker *picker = arg;
    picker->has_news |= patterns_match(picker->patterns, entry->path);
    return false;
}

int selection_matches(int source, const json_t *patterns, bool *ret, struct error *err)
{
    struct picker picker = {.patterns = patterns};
    int r = bundle_visit(source, &(struct bundle_visitor){note_match}, &picker, err);
    if (r == 0)
        *ret = picker.has_news;
    return r;
}

static bool hash_entry(const struct bundle_entry *entry, void *arg)
{
    struct picker *picker = arg;
    if (!is_picked(picker, entry))
        return false;

    const char *target = entry->target ? entry->target : "";
    AUTO_BUFFER struct buffer head = {0};
    buffer_printf(&head, "%s%c%s%c%d %" PRId64 "\n", entry->path, 0, target, 0, entry->executable,
                  entry->size);
    digester_add(picker->digester, buffer_slice(&head));
    if (entry->target) {
        AUTO_FREE char *path = xasprintf("%s/../%s", entry->path, target);
        add_path(picker, path);
    }
    return true;
}

static int hash_piece(struct slice piece, void *arg, struct error *err)
{
    (void)err;
    digester_add(((struct picker *)arg)->digester, piece);
    return 0;
}

int selection_hash(int source, const struct selection *selection, struct digester *digester,
                   struct error *err)
{
    static const struct bundle_visitor visitor = {hash_entry, hash_piece};
    struct picker picker = {.patterns = selection->patterns, .digester = digester};
    for (size_t i = 0; i < json_array_size(selection->paths); i++)
        add_path(&picker, json_text_at(json_array_get(selection->paths, i), "", ""));

    /* A link may lead to something that the pass has gone by already. */
    int r = 0;
    picker.has_news = true;
    for (int pass = 0; r == 0 && picker.has_news; pass++) {
        if (pass == MOST_LINKS_IN_A_ROW)
            add_path(&picker, ".");
        picker.has_news = false;
        r = bundle_visit(source, &visitor, &picker, err);
    }
    map_release(&picker.paths);
    map_release(&picker.folders);
    return r;
}
