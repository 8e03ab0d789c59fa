#include "edge/edge.h"

#include <sys/resource.h>

#include "base/ip.h"
#include "base/log.h"
#include "base/net.h"
#include "edge/certificates.h"
#include "edge/tls.h"

static bool is_in(const char *network_text, const struct in6_addr *address)
{
    struct ip_network network;
    return ip_network_parse(slice_of(network_text), &network) == 0 &&
           ip_network_holds(&network, address);
}

/* An address that makes no sense is left for listening to refuse, in its own words. */
static bool reaches_other_machines(const char *address)
{
    AUTO_FREE char *numeric = NULL;
    struct error ignored;
    if (slice_starts_with(slice_of(address), SLICE(NET_UNIX_PREFIX)) ||
        net_resolve(address, &numeric, &ignored) < 0)
        return false;
    if (address[0] == ':' && !strchr(address + 1, ':'))
        return true;

    struct slice host = {numeric, (size_t)(strrchr(numeric, ':') - numeric)};
    if (host.data[0] == '[')
        host = (struct slice){host.data + 1, host.length - 2};
    struct in6_addr ip;
    return ip_parse(host, &ip) < 0 || !(is_in("127.0.0.0/8", &ip) || is_in("::1", &ip));
}

static int check_certificates(const json_t *pairs, struct error *err)
{
    size_t i;
    const json_t *pair;
    json_array_foreach(pairs, i, pair) {
        AUTO_CERTIFICATE struct certificate *certificate = NULL;
        int r = certificate_read(json_text_at(pair, "cert", ""), json_text_at(pair, "key", ""),
                                 &certificate, err);
        if (r < 0)
            return r;
    }
    return 0;
}

int edge_check_api(const struct settings *settings, const char *api_address, struct error *err)
{
    if (api_address && !settings->allow_plain_api &&
        !tls_settings_cover(settings->tls, TLS_LISTENER_API, api_address) &&
        reaches_other_machines(api_address))
        return error_say(err, -EINVAL,
                         "the API on %s would carry tokens and secrets in the clear: serve it over "
                         "TLS with --tls-cert and --tls-key, keep it on 127.0.0.1, or give "
                         "--allow-plain-api if the network is private",
                         api_address);
    return 0;
}

int edge_check(const struct settings *settings, const char *api_address, struct error *err)
{
    int r = edge_check_api(settings, api_address, err);
    return r < 0 ? r : check_certificates(json_at(settings->tls, "certificates"), err);
}

void edge_warn_of_plain_invoke(const struct role *role)
{
    if (!role->settings.allow_plain_api && reaches_other_machines(role->invoke_address))
        log_warning("--invoke on %s takes tokens in the clear, as it never speaks TLS: keep it on "
                    "127.0.0.1 and call through the API, or give --allow-plain-api if the network "
                    "is private",
                    role->invoke_address);
}

/* The other half of the descriptors is for instances, files and the other listeners. */
static size_t most_connections(const struct settings *settings)
{
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return MIN((size_t)settings->max_connections, files.rlim_cur / 2);
}

void edge_equip(struct http_server_options *options, const struct role *role,
                enum tls_listener listener, int socket)
{
    const struct settings *settings = &role->settings;
    options->http2 = &http2_protocol;
    options->least_rate = settings->min_client_rate;
    options->max_connections = most_connections(settings);
    options->max_client_memory = (size_t)settings->max_client_memory;

    AUTO_FREE char *address = net_local_address(socket);
    if (!address || !tls_settings_cover(settings->tls, listener, address))
        return;
    options->tls = tls_start(role->loop, json_at(settings->tls, "certificates"));
    /* In a cluster the roles come to the same port, and they speak no TLS. */
    options->takes_plain_too = listener == TLS_LISTENER_API && role->in_cluster;
}
