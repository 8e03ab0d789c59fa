/* peer.h: where a broker is, and how each side proves itself to the other.
 *
 * A peer holds copies, so that a thread may have it after its source is closed. */
#pragma once

#include <openssl/ssl.h>

#include "triggers/delivery/source.h"

struct peer {
    char *host, *address; /* the address is HOST:PORT, for people */
    int port;
    bool tls;
    char *username, *password, *authority, *certificate, *key; /* each may be NULL */
    const char *tls_fault; /* why a connection failed, if OpenSSL has said */
};

/* Reads the config keys server and tls, and the usual secret keys. */
struct peer peer_of(const struct source_options *options, int plain_port, int tls_port);

/* Makes context verify the broker's certificate and name, and present ours. The peer must stay
 * where it is while the context is in use. Blocks, to read the system's authorities. */
int peer_secure(struct peer *peer, SSL_CTX *context, struct error *err);

/* Without tls, refuses a secret that has certificates: its password was not meant to go
 * unencrypted. */
int peer_allow_plain(const struct peer *peer, struct error *err);

/* Fills err for a connection that failed, with the fault of TLS if there was one, else with why. */
int peer_explain(const struct peer *peer, const char *why, struct error *err);

void peer_release(struct peer *peer);
