#include "router/table.h"

#include "base/map.h"
#include "http/message.h"
#include "http/percent.h"

struct entry {
    struct list_node node;
    const struct route *route;
    void *value;
};

struct node {
    struct map literals;
    struct node *template;
    struct list exact, prefixes; /* of entries, those with regexes first */
};

struct route_table {
    struct node any_host;
    struct node hosts; /* its literals are host names */

    /* Scratch space for one match. */
    struct buffer decoded, rest, host, answer;
    struct map allowed;
};

struct segment {
    struct slice text;      /* decoded */
    struct slice from_here; /* the path as sent, from the slash before it */
};

struct search {
    struct route_table *table;
    struct slice method;
    /* One more than any route has is enough to tell that a path is longer. */
    struct segment segments[ROUTE_MAX_SEGMENTS + 1];
    size_t segment_count;
    size_t regex_tries;
    bool method_was_wrong; /* for some route that fits the path */
    bool explains;         /* notes the methods of those routes */
};

struct route_table *route_table_new(void)
{
    return xcalloc(1, sizeof(struct route_table));
}

static struct node *child_of(const struct node *node, const char *literal)
{
    return literal ? map_get(&node->literals, slice_of(literal)) : node->template;
}

static struct node *make_child(struct node *node, const char *literal)
{
    struct node *child = child_of(node, literal);
    if (child)
        return child;
    child = xcalloc(1, sizeof *child);
    if (literal)
        map_put(&node->literals, slice_of(literal), child);
    else
        node->template = child;
    return child;
}

static void prune_child(struct node *node, const char *literal)
{
    struct node *child = child_of(node, literal);
    if (map_size(&child->literals) || child->template || child->exact.first ||
        child->prefixes.first)
        return;
    if (literal)
        map_remove(&node->literals, slice_of(literal));
    else
        node->template = NULL;
    map_release(&child->literals);
    free(child);
}

/* A template with a regex goes first. */
static int compare_templates(const struct route_segment *a, const struct route_segment *b)
{
    if (a->regex && b->regex)
        return strcmp(a->regex, b->regex);
    return !a->regex - !b->regex;
}

/* For two routes of one node. It never depends on which came first, so all routers agree. */
static bool goes_before(const struct route *a, const struct route *b)
{
    if (!a->rest != !b->rest)
        return a->rest != NULL;
    for (size_t i = 0; i < a->segment_count; i++) {
        int order = compare_templates(&a->segments[i], &b->segments[i]);
        if (order)
            return order < 0;
    }
    return a->rest && compare_templates(a->rest, b->rest) < 0;
}

void route_table_add(struct route_table *table, const struct route *route, void *value)
{
    struct node *node = route->host ? make_child(&table->hosts, route->host) : &table->any_host;
    for (size_t i = 0; i < route->segment_count; i++)
        node = make_child(node, route->segments[i].literal);

    struct entry *added = xmalloc(sizeof *added);
    *added = (struct entry){.route = route, .value = value};
    struct list *entries = route->prefix ? &node->prefixes : &node->exact;
    LIST_FOR_EACH(entry, entries, struct entry, node) {
        if (goes_before(route, entry->route)) {
            list_insert_before(&entry->node, &added->node);
            return;
        }
    }
    list_append(entries, &added->node);
}

void route_table_remove(struct route_table *table, const struct route *route)
{
    struct node *trail[ROUTE_MAX_SEGMENTS + 1];
    trail[0] = route->host ? child_of(&table->hosts, route->host) : &table->any_host;
    for (size_t i = 0; i < route->segment_count; i++)
        trail[i + 1] = child_of(trail[i], route->segments[i].literal);

    struct node *node = trail[route->segment_count];
    LIST_FOR_EACH(entry, route->prefix ? &node->prefixes : &node->exact, struct entry, node) {
        if (entry->route == route) {
            list_remove(&entry->node);
            free(entry);
            break;
        }
    }
    for (size_t i = route->segment_count; i > 0; i--)
        prune_child(trail[i - 1], route->segments[i - 1].literal);
    if (route->host)
        prune_child(&table->hosts, route->host);
}

/* Splits before it decodes, so that an escaped slash stays inside its segment. */
static enum route_outcome split_path(struct search *search, struct slice path)
{
    struct buffer *decoded = &search->table->decoded;
    decoded->length = 0;
    buffer_reserve(decoded, path.length); /* Segments point into it, so it must not move. */

    while (path.length) {
        struct slice rest = slice_skip(path, 1);
        struct slice raw = slice_split(&rest, '/');
        size_t start = decoded->length;
        if (percent_decode(raw, decoded) < 0)
            return ROUTE_BAD_ESCAPE;
        struct slice text = {decoded->data + start, decoded->length - start};
        if (route_segment_has_dots(text))
            return ROUTE_DOT_SEGMENT;
        if (search->segment_count < ARRAY_LEN(search->segments))
            search->segments[search->segment_count++] = (struct segment){text, path};
        path = slice_skip(path, raw.length + 1);
    }
    return ROUTE_FOUND;
}

static bool fits(struct search *search, const struct route_segment *template, struct slice text)
{
    return !template->pattern || (++search->regex_tries <= ROUTE_MAX_REGEX_TRIES &&
                                  route_pattern_matches(template->pattern, text));
}

/* What {name...} stands for, decoded. It lasts until the next call. */
static struct slice rest_of_path(const struct search *search, const struct route *route)
{
    struct buffer *rest = &search->table->rest;
    rest->length = 0;
    percent_decode(slice_skip(search->segments[route->segment_count].from_here, 1), rest);
    return buffer_slice(rest);
}

static bool templates_match(struct search *search, const struct route *route)
{
    for (size_t i = 0; i < route->segment_count; i++)
        if (!fits(search, &route->segments[i], search->segments[i].text))
            return false;
    if (!route->rest)
        return true;
    return search->segment_count > route->segment_count &&
           fits(search, route->rest, rest_of_path(search, route));
}

static void note_allowed(struct search *search, const struct route *route)
{
    for (size_t i = 0; i < route->method_count; i++) {
        map_put(&search->table->allowed, slice_of(route->methods[i]), NULL);
        if (strcmp(route->methods[i], "GET") == 0)
            map_put(&search->table->allowed, SLICE("HEAD"), NULL);
    }
}

static const struct entry *choose(struct search *search, const struct list *entries)
{
    const struct entry *stand_in = NULL; /* a route for GET also answers HEAD */
    LIST_FOR_EACH(entry, entries, struct entry, node) {
        const struct route *route = entry->route;
        if (search->regex_tries > ROUTE_MAX_REGEX_TRIES)
            break;
        if (stand_in && goes_before(stand_in->route, route))
            break;
        if (!templates_match(search, route))
            continue;
        if (route->method_count == 0 || route_names_method(route, search->method))
            return entry;
        if (slice_equal(search->method, SLICE("HEAD")) && route_names_method(route, SLICE("GET")))
            stand_in = entry;
        if (search->explains)
            note_allowed(search, route);
        search->method_was_wrong = true;
    }
    return stand_in;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than ROUTE_MAX_SEGMENTS */
static const struct entry *descend(struct search *search, const struct node *node, size_t depth)
{
    if (!node)
        return NULL;
    const struct entry *found;
    if (depth == search->segment_count) {
        found = choose(search, &node->exact);
    } else {
        struct slice text = search->segments[depth].text;
        found = descend(search, map_get(&node->literals, text), depth + 1);
        if (!found && text.length)
            found = descend(search, node->template, depth + 1);
    }
    return found ? found : choose(search, &node->prefixes);
}

static const struct entry *search_host(struct search *search, struct slice host)
{
    struct route_table *table = search->table;
    struct route_host parts = route_host_split(host);
    table->host.length = 0;
    http_append_lower(&table->host, parts.name);
    buffer_append(&table->host, parts.port);

    const struct map *hosts = &table->hosts.literals;
    struct slice name = {table->host.data, parts.name.length};
    const struct entry *found =
        parts.port.length ? descend(search, map_get(hosts, buffer_slice(&table->host)), 0) : NULL;
    return found ? found : descend(search, map_get(hosts, name), 0);
}

static const struct entry *search_all(struct search *search, struct slice host)
{
    struct route_table *table = search->table;
    search->regex_tries = 0;
    const struct entry *found = map_size(&table->hosts.literals) ? search_host(search, host) : NULL;
    return found ? found : descend(search, &table->any_host, 0);
}

/* Searches once more, so that a search that succeeds need not keep notes. */
static struct slice list_allowed(struct search *search, struct slice host)
{
    struct route_table *table = search->table;
    search->explains = true;
    search_all(search, host);
    MAP_FOR_EACH(method, &table->allowed)
        buffer_printf(&table->answer, "%s%s", table->answer.length ? ", " : "", method->key);
    map_release(&table->allowed);
    return buffer_slice(&table->answer);
}

static void append_param(struct buffer *params, const char *name, struct slice value)
{
    if (params->length)
        buffer_append_byte(params, '&');
    buffer_append(params, slice_of(name));
    buffer_append_byte(params, '=');
    percent_encode(value, params);
}

static struct slice list_params(const struct search *search, const struct route *route)
{
    struct buffer *params = &search->table->answer;
    for (size_t i = 0; i < route->segment_count; i++)
        if (route->segments[i].name)
            append_param(params, route->segments[i].name, search->segments[i].text);
    if (route->rest)
        append_param(params, route->rest->name, rest_of_path(search, route));
    return buffer_slice(params);
}

enum route_outcome route_table_match(struct route_table *table, struct slice host,
                                     struct slice method, struct slice path,
                                     struct route_match *ret)
{
    struct search search = {.table = table, .method = method};
    enum route_outcome outcome = split_path(&search, path);
    if (outcome != ROUTE_FOUND)
        return outcome;

    table->answer.length = 0;
    const struct entry *found = search_all(&search, host);
    if (search.regex_tries > ROUTE_MAX_REGEX_TRIES)
        return ROUTE_TOO_COSTLY;
    if (!found && !search.method_was_wrong)
        return ROUTE_NOT_FOUND;
    if (!found) {
        *ret = (struct route_match){.allow = list_allowed(&search, host)};
        return ROUTE_WRONG_METHOD;
    }
    *ret = (struct route_match){
        .route = found->route,
        .value = found->value,
        .params = list_params(&search, found->route),
    };
    if (!found->route->rest)
        ret->below = search.segments[found->route->segment_count].from_here;
    return ROUTE_FOUND;
}

void route_table_free(struct route_table *table)
{
    map_release(&table->any_host.literals);
    map_release(&table->hosts.literals);
    buffer_release(&table->decoded);
    buffer_release(&table->rest);
    buffer_release(&table->host);
    buffer_release(&table->answer);
    free(table);
}
