#include "store/etcd_url.h"

#include "base/text.h"
#include "http/percent.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

static bool is_endpoint(const char *text)
{
    const char *colon = strrchr(text, ':');
    int64_t port = 0;
    return colon && colon > text && !text[strspn(text, LETTERS_AND_DIGITS ".-_:[]")] &&
           text_parse_number(slice_of(colon + 1), &port) == 0 && port > 0 && port <= UINT16_MAX;
}

static int read_endpoints(struct slice list, struct etcd_url *url, struct error *err)
{
    if (list.length && memchr(list.data, '@', list.length))
        return error_say(err, -EINVAL, "etcd's URL takes no user or password; use cert= and key=");
    do {
        if (url->endpoint_count == ETCD_MOST_ENDPOINTS)
            return error_say(err, -EINVAL, "etcd's URL may have %d endpoints", ETCD_MOST_ENDPOINTS);
        struct slice item = slice_split(&list, ',');
        char *endpoint = url->endpoints[url->endpoint_count++] =
            xasprintf("%.*s", SLICE_ARGS(item));
        if (!is_endpoint(endpoint))
            return error_say(err, -EINVAL, "etcd's endpoint \"%s\" must be HOST:PORT", endpoint);
    } while (list.length);
    return 0;
}

static int read_prefix(struct slice path, struct etcd_url *url, struct error *err)
{
    while (path.length && path.data[path.length - 1] == '/')
        path.length--;
    url->prefix = path.length ? xasprintf("/%.*s", SLICE_ARGS(path)) : xstrdup("/kaon");
    if (url->prefix[strspn(url->prefix, LETTERS_AND_DIGITS ".-_/")])
        return error_say(err, -EINVAL,
                         "etcd's prefix \"%s\" may have only letters, digits and \".-_/\"",
                         url->prefix);
    return 0;
}

static char **find_option(struct etcd_url *url, struct slice name)
{
    if (slice_equal(name, SLICE("ca")))
        return &url->ca;
    if (slice_equal(name, SLICE("cert")))
        return &url->certificate;
    return slice_equal(name, SLICE("key")) ? &url->key : NULL;
}

static int read_options(struct slice query, struct etcd_url *url, struct error *err)
{
    while (query.length) {
        struct slice value = slice_split(&query, '&');
        struct slice name = slice_split(&value, '=');
        char **option = find_option(url, name);
        if (!option)
            return error_say(err, -EINVAL, "etcd's URL takes ca, cert and key, but not \"%.*s\"",
                             SLICE_ARGS(name));

        AUTO_BUFFER struct buffer path = {0};
        if (*option || value.length == 0 || percent_decode(value, &path) < 0)
            return error_say(err, -EINVAL, "%.*s in etcd's URL must name one file",
                             SLICE_ARGS(name));
        *option = buffer_take(&path);
        url->tls = true;
    }
    if (!url->certificate != !url->key)
        return error_say(err, -EINVAL, "etcd's URL must have both cert and key, or neither");
    return 0;
}

int etcd_url_parse(const char *text, struct etcd_url *url, struct error *err)
{
    struct slice query = slice_of(text);
    url->tls = slice_equal(slice_split(&query, ':'), SLICE("etcds"));
    if (!slice_starts_with(query, SLICE("//")))
        return error_say(err, -EINVAL, "etcd's URL must begin with etcd://HOST:PORT");

    query = slice_skip(query, 2);
    struct slice path = slice_split(&query, '?');
    int r = read_endpoints(slice_split(&path, '/'), url, err);
    if (r == 0)
        r = read_prefix(path, url, err);
    return r < 0 ? r : read_options(query, url, err);
}

void etcd_url_release(struct etcd_url *url)
{
    for (size_t i = 0; i < url->endpoint_count; i++)
        free(url->endpoints[i]);
    free(url->prefix);
    free(url->ca);
    free(url->certificate);
    free(url->key);
    *url = (struct etcd_url){0};
}
