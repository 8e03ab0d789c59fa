#include "native/fission_headers.h"

#include <inttypes.h>

#include "base/text.h"

enum { MOST_ADDED = 7 }; /* but for the route's variables */

/* Only a direct call, as from `fission fn test`, may bring variables of its own. */
static bool is_routers_to_set(const char *name, bool is_direct)
{
    return slice_starts_with(slice_of(name), SLICE("x-fission-function-")) ||
           (!is_direct && slice_starts_with(slice_of(name), SLICE("x-fission-params-"))) ||
           text_equal(name, "x-fission-full-url") || text_equal(name, "x-fission-request-id");
}

/* A variable is decoded from the path, so it can hold anything. */
static struct kaon_field header_of_variable(struct arena *arena, const struct kaon_field *variable)
{
    char *name = arena_printf(arena, "x-fission-params-%s", variable->name);
    for (char *at = name; *at; at++)
        *at = http_lower(*at);
    char *value = arena_copy(arena, slice_of(variable->value));
    for (char *at = value; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    return (struct kaon_field){name, value};
}

struct kaon_fields fission_headers(struct arena *arena, const json_t *load,
                                   const struct kaon_event *event)
{
    struct kaon_fields own = event->headers;
    size_t most = own.count + event->params.count + MOST_ADDED, count = 0;
    struct kaon_field *all = arena_allocate(arena, most * sizeof *all);
    bool is_direct = !event_find(own, "kaon-trigger");
    for (size_t i = 0; i < own.count; i++)
        if (!is_routers_to_set(own.items[i].name, is_direct))
            all[count++] = own.items[i];
    for (size_t i = 0; i < event->params.count; i++)
        all[count++] = header_of_variable(arena, &event->params.items[i]);

    const char *host = event_find(own, "x-forwarded-host");
    bool lacks_forwarded = host && !event_find(own, "forwarded");
    const struct kaon_field added[MOST_ADDED] = {
        {"x-fission-function-uid", json_text_at(load, "function.uid", NULL)},
        {"x-fission-function-name", json_text_at(load, "function.name", NULL)},
        {"x-fission-function-namespace", json_text_at(load, "function.namespace", NULL)},
        {"x-fission-function-resourceversion",
         arena_printf(arena, "%" PRId64, json_int_at(load, "function.revision", 0))},
        {"x-fission-full-url", event_find(own, "kaon-target") ?: event_target(arena, event)},
        {"x-fission-request-id", event_find(own, "kaon-request-id")},
        {"forwarded", lacks_forwarded ? arena_printf(arena, "host=%s;", host) : NULL},
    };
    for (size_t i = 0; i < ARRAY_LEN(added); i++)
        if (added[i].value)
            all[count++] = added[i];
    return (struct kaon_fields){all, count};
}
