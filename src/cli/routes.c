#include "cli/routes.h"

#include "base/net.h"
#include "base/text.h"
#include "cli/output.h"

static const char *path_of(const json_t *config)
{
    return json_text_at(config, "path", json_text_at(config, "prefix", "/"));
}

char *route_describe(const json_t *trigger)
{
    const json_t *config = json_at(trigger, "spec.config");
    const char *path = path_of(config), *below = "";
    if (json_is_string(json_at(config, "prefix")) || json_bool_at(config, "prefix", false))
        below = *path && path[strlen(path) - 1] == '/' ? "*" : "/*";

    AUTO_FREE char *methods = join(json_at(config, "methods"), ",");
    return xasprintf("%s%s%s%s%s", methods, *methods ? " " : "", json_text_at(config, "host", ""),
                     path, below);
}

/* A server that listens on every interface is reached at the host that its API is. */
static struct slice reachable_host(const struct session *session, struct slice bound)
{
    if (bound.length && !slice_equal(bound, SLICE("0.0.0.0")) && !slice_equal(bound, SLICE("[::]")))
        return bound;
    if (!session->url || slice_starts_with(slice_of(session->url), SLICE(NET_UNIX_PREFIX)))
        return SLICE("localhost");
    const char *scheme_end = strstr(session->url, "://");
    const char *host = scheme_end ? scheme_end + strlen("://") : session->url;
    return (struct slice){host, host[0] == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/")};
}

char *route_url(struct session *session, const json_t *trigger)
{
    const json_t *config = json_at(trigger, "spec.config"), *server = NULL;
    const char *origin = json_text_at(trigger, "status.ingress.origin", NULL);
    if (origin && json_equal(json_at(trigger, "status.ingress.observedGeneration"),
                             json_at(trigger, "metadata.generation")))
        return xasprintf("%s%s", origin, path_of(config));

    struct error ignored; /* The path alone is still worth showing. */
    session_server(session, &server, &ignored);

    const char *listen = json_text_at(server, "listen", "");
    const char *port = strrchr(listen, ':'), *named = json_text_at(config, "host", NULL);
    if (!port || slice_starts_with(slice_of(listen), SLICE(NET_UNIX_PREFIX)))
        return xstrdup(path_of(config));
    struct slice bound = {listen, (size_t)(port - listen)};
    struct slice host = named ? slice_of(named) : reachable_host(session, bound);
    return xasprintf("%s://%.*s%s%s", json_text_at(server, "scheme", "http"), SLICE_ARGS(host),
                     port, path_of(config));
}
