/* route.h: what an http trigger matches, parsed from its config. */
#pragma once

#include "base/json.h"

enum { ROUTE_MAX_SEGMENTS = 32 };

struct route_pattern;

struct route_segment {
    char *literal;                 /* percent-decoded; NULL in a template */
    char *name;                    /* of a template's variable */
    char *regex;                   /* NULL unless written {name:regex} */
    struct route_pattern *pattern; /* the regex, compiled */
};

struct route {
    char *host;                     /* lower-case; NULL for any */
    struct route_segment *segments; /* an exact path that ends in "/" ends in an empty literal */
    size_t segment_count;
    bool prefix;                /* also matches what lies below */
    struct route_segment *rest; /* of a prefix: the {name...} that all below must match, or NULL */
    char *outline;              /* if it has variables: "/a/{id}/{rest+}", with no regexes */
    bool strip_prefix;
    bool cloud_events;
    char **methods; /* upper-case; none means all */
    size_t method_count;
};

/* config is a trigger's spec.config. The caller owns *ret. */
int route_parse(const json_t *config, struct route **ret, struct error *err);

/* Whether route_parse would take it. If not, *ret_key is the key at fault, or "" for no one key. */
int route_check(const json_t *config, const char **ret_key, struct error *err);

/* The key that holds a config's path: "path", "prefix", or "" if it has none. */
const char *route_path_key(const json_t *config);

/* Accepts NULL. */
void route_free(struct route *route);

/* As outline, whether it has variables or not. The caller frees it. */
char *route_draw(const struct route *route);

/* The same for two routes that match the same hosts and paths, whatever their variables are called.
 * Such routes conflict if they share a method. The caller frees it. */
char *route_key(const struct route *route);
bool route_shares_method(const struct route *a, const struct route *b);

/* Whether some request that held takes could match route as well, by host and path, unless held is
 * sure to win by its host. Any two templates count as able to match the same. */
bool route_intrudes_on(const struct route *route, const struct route *held);

/* Whether the whole decoded segment matches. A match that takes too many steps fails. */
bool route_pattern_matches(struct route_pattern *pattern, struct slice segment);

/* Whether the method is in the route's list. */
bool route_names_method(const struct route *route, struct slice method);

/* Whether a decoded segment is "." or "..", or holds one between slashes or backslashes. */
bool route_segment_has_dots(struct slice segment);

struct route_host {
    struct slice name; /* without a final dot */
    struct slice port; /* with its colon; may be empty */
};

struct route_host route_host_split(struct slice host);
