#include "controller/route_index.h"

#include "base/map.h"
#include "controller/layout.h"

/* The label of a template, and of no host. No literal or host holds this byte. */
#define ANY ((struct slice){"", 1})

struct branch {
    struct branch *parent;
    struct map children; /* by label */
    struct list claims;  /* the routes that end here */
    size_t label_length;
    char label[];
};

struct claim {
    struct list_node node;
    struct branch *branch;
    bool is_prefix;
    char *namespace;
};

struct route_index {
    struct transaction_mirror mirror;
    struct branch *root;
    struct map claims; /* by key in the store */
};

static struct slice host_label(const struct route *route)
{
    return route->host ? route_host_split(slice_of(route->host)).name : ANY;
}

static struct branch *grow(struct branch *parent, struct slice label)
{
    struct branch *branch = map_get(&parent->children, label);
    if (branch)
        return branch;
    branch = xcalloc(1, sizeof *branch + label.length);
    branch->parent = parent;
    branch->label_length = label.length;
    memcpy(branch->label, label.data, label.length);
    map_put(&parent->children, label, branch);
    return branch;
}

static void prune(struct branch *branch)
{
    while (branch->parent && !branch->claims.first && map_size(&branch->children) == 0) {
        struct branch *parent = branch->parent;
        map_remove(&parent->children, (struct slice){branch->label, branch->label_length});
        map_release(&branch->children);
        free(branch);
        branch = parent;
    }
}

static void add_claim(struct route_index *index, const char *key, const struct route *route)
{
    struct branch *branch = grow(index->root, host_label(route));
    for (size_t i = 0; i < route->segment_count; i++) {
        const char *literal = route->segments[i].literal;
        branch = grow(branch, literal ? slice_of(literal) : ANY);
    }

    struct slice rest = slice_of(key + strlen(LAYOUT_ROUTES));
    slice_split(&rest, '/');
    struct slice namespace = slice_split(&rest, '/');
    struct claim *claim = xmalloc(sizeof *claim);
    *claim = (struct claim){
        .branch = branch,
        .is_prefix = route->prefix,
        .namespace = xstrndup(namespace.data, namespace.length),
    };
    list_append(&branch->claims, &claim->node);
    map_put(&index->claims, slice_of(key), claim);
}

static void remove_claim(struct route_index *index, const char *key)
{
    AUTO_FREE struct claim *claim = map_remove(&index->claims, slice_of(key));
    if (!claim)
        return;
    list_remove(&claim->node);
    prune(claim->branch);
    free(claim->namespace);
}

static void clear(struct transaction_mirror *mirror)
{
    struct route_index *index = CONTAINER_OF(mirror, struct route_index, mirror);
    MAP_FOR_EACH(entry, &index->claims)
        remove_claim(index, entry->key);
    map_release(&index->claims);
    map_release(&index->root->children);
}

static void take(struct transaction_mirror *mirror, const struct store_entry *entry)
{
    struct route_index *index = CONTAINER_OF(mirror, struct route_index, mirror);
    remove_claim(index, entry->key);

    AUTO_JSON json_t *config = NULL;
    struct route *route;
    struct error ignored;
    if (!entry->value.data || json_parse(entry->value, &config, &ignored) < 0 ||
        route_parse(config, &route, &ignored) < 0)
        return;
    add_claim(index, entry->key, route);
    route_free(route);
}

struct route_index *route_index_new(void)
{
    struct route_index *index = xmalloc(sizeof *index);
    *index = (struct route_index){
        .mirror = {LAYOUT_ROUTES, clear, take},
        .root = xcalloc(1, sizeof *index->root),
    };
    return index;
}

void route_index_free(struct route_index *index)
{
    clear(&index->mirror);
    free(index->root);
    free(index);
}

struct transaction_mirror *route_index_mirror(struct route_index *index)
{
    return &index->mirror;
}

/* The branch, which may be NULL, lies depth segments below a host. */
static bool has_rival(const struct branch *branch, size_t depth, const struct route *route,
                      const char *namespace)
{
    if (!branch)
        return false;
    bool has_ended = depth >= route->segment_count;
    LIST_FOR_EACH(claim, &branch->claims, struct claim, node)
        if ((has_ended || claim->is_prefix) && strcmp(claim->namespace, namespace) != 0)
            return true;
    if (has_ended && !route->prefix)
        return false;

    const struct map *children = &branch->children;
    const char *literal = has_ended ? NULL : route->segments[depth].literal;
    if (literal)
        return has_rival(map_get(children, slice_of(literal)), depth + 1, route, namespace) ||
               has_rival(map_get(children, ANY), depth + 1, route, namespace);
    MAP_FOR_EACH(child, children)
        if (has_rival(child->value, depth + 1, route, namespace))
            return true;
    return false;
}

bool route_index_has_rival(const struct route_index *index, const struct route *route,
                           const char *namespace)
{
    const struct map *hosts = &index->root->children;
    return has_rival(map_get(hosts, ANY), 0, route, namespace) ||
           (route->host && has_rival(map_get(hosts, host_label(route)), 0, route, namespace));
}
