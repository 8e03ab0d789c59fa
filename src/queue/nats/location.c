#include "queue/nats/location.h"

#include "base/text.h"
#include "http/percent.h"

enum { MOST_REPLICAS = 5, LONGEST_NAME = 64 };

#define DEFAULT_NAME "kaon-queue"
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

void location_release(struct location *location)
{
    free(location->servers);
    free(location->name);
    free(location->ca);
    free(location->cert);
    free(location->key);
    free(location->credentials);
}

static bool is_server(struct slice text)
{
    AUTO_FREE char *host = xstrndup(text.data, text.length);
    char *colon = strrchr(host, ':');
    int64_t port;
    if (!colon || colon == host || text_parse_number(slice_of(colon + 1), &port) < 0)
        return false;
    return port > 0 && port <= UINT16_MAX && strspn(host, WORD_CHARACTERS ".:[]") == text.length;
}

static int parse_servers(struct slice servers, struct location *location, struct error *err)
{
    location->servers = xstrndup(servers.data, servers.length);
    do {
        struct slice server = slice_split(&servers, ',');
        if (!is_server(server))
            return error_say(err, -EINVAL, "\"%.*s\" is not HOST:PORT", SLICE_ARGS(server));
    } while (servers.length);
    return 0;
}

static int parse_name(struct slice name, struct location *location, struct error *err)
{
    location->name = name.length ? xstrndup(name.data, name.length) : xstrdup(DEFAULT_NAME);
    if (name.length > LONGEST_NAME || location->name[strspn(location->name, WORD_CHARACTERS)])
        return error_say(err, -EINVAL,
                         "a stream's name has up to %d letters, digits, dashes and underscores",
                         LONGEST_NAME);
    return 0;
}

static int parse_option(struct slice value, struct location *location, struct error *err)
{
    const struct {
        const char *name;
        char **path;
    } files[] = {{"ca", &location->ca},
                 {"cert", &location->cert},
                 {"key", &location->key},
                 {"credentials", &location->credentials}};

    struct slice name = slice_split(&value, '=');
    if (slice_equal(name, SLICE("replicas"))) {
        int64_t count;
        if (text_parse_number(value, &count) < 0 || count < 1 || count > MOST_REPLICAS)
            return error_say(err, -EINVAL, "replicas must be from 1 to %d", MOST_REPLICAS);
        location->replicas = (int)count;
        return 0;
    }
    for (size_t i = 0; i < ARRAY_LEN(files); i++) {
        if (!slice_equal(name, slice_of(files[i].name)))
            continue;
        AUTO_BUFFER struct buffer path = {0};
        if (percent_decode(value, &path) < 0 || !path.length)
            return error_say(err, -EINVAL, "%s must be the path of a file", files[i].name);
        replace_string(files[i].path, buffer_string(&path));
        return 0;
    }
    return error_say(err, -EINVAL,
                     "there is no option \"%.*s\"; there are replicas, ca, cert, key and "
                     "credentials",
                     SLICE_ARGS(name));
}

static int parse(struct slice text, struct location *location, struct error *err)
{
    if (!slice_starts_with(text, SLICE("//")))
        return error_say(err, -EINVAL, "it must start with nats://");
    struct slice options = slice_skip(text, 2);
    struct slice path = slice_split(&options, '?');
    if (memchr(path.data, '@', path.length))
        return error_say(err, -EINVAL, "put the login in a file, and name it with credentials=");

    int r = parse_servers(slice_split(&path, '/'), location, err);
    if (r == 0)
        r = parse_name(path, location, err);
    while (r == 0 && options.length)
        r = parse_option(slice_split(&options, '&'), location, err);
    if (r == 0 && !location->cert != !location->key)
        return error_say(err, -EINVAL, "cert and key must be given together");
    return r;
}

int location_parse(const char *text, struct location *ret, struct error *err)
{
    struct location location = {0};
    int r = parse(slice_of(text), &location, err);
    if (r < 0)
        location_release(&location);
    else
        *ret = location;
    return r;
}
