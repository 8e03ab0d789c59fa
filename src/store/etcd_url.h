/* etcd_url.h: etcd[s]://HOST:PORT[,HOST:PORT...][/PREFIX][?ca=FILE&cert=FILE&key=FILE] */
#pragma once

#include "base/error.h"

enum { ETCD_MOST_ENDPOINTS = 16 };

struct etcd_url {
    char *endpoints[ETCD_MOST_ENDPOINTS]; /* each HOST:PORT */
    size_t endpoint_count;
    char *prefix; /* starts with a slash, and does not end with one */
    bool tls;
    char *ca, *certificate, *key; /* paths, or NULL */
};

/* Fills url, which must be all zeros, and which the caller releases even on failure. */
int etcd_url_parse(const char *text, struct etcd_url *url, struct error *err);

void etcd_url_release(struct etcd_url *url);
