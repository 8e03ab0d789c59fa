/* sender.h: where a request comes from. Only a trusted proxy can say that it speaks for another. */
#pragma once

#include "http/server.h"

struct proxies;

/* The slices last as long as the request. */
struct sender {
    struct slice address; /* an IP address; empty on a Unix socket */
    struct slice host;    /* the one that it asked for */
    bool secure;          /* it used TLS */
    bool is_proxied;      /* the request's peer is a trusted proxy */
};

/* From the setting trustedProxies. NULL if that names none. The caller frees it. */
struct proxies *proxies_new(const json_t *setting);

/* proxies is NULL to trust none, as on every listener but the public one. */
struct sender sender_of(const struct proxies *proxies, const struct http_request *request);
