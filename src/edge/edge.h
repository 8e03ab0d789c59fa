/* edge.h: the two listeners that may face the internet, with what the settings say of them. */
#pragma once

#include "http/server.h"
#include "model/role.h"
#include "model/tls_settings.h"

/* Whether a server could start so: its certificates load, and its API would not carry tokens in the
 * clear. api_address is NULL in a cluster, where the chart sees to that. Blocks. */
int edge_check(const struct settings *settings, const char *api_address, struct error *err);

/* Only the API's part of that. */
int edge_check_api(const struct settings *settings, const char *api_address, struct error *err);

/* For a server on one machine. It is no refusal, since that listener has no TLS to turn on. */
void edge_warn_of_plain_invoke(const struct role *role);

/* Adds TLS, HTTP/2 and the bounds on clients to the options of a server that is about to listen on
 * socket. What they point to lasts as long as the process. */
void edge_equip(struct http_server_options *options, const struct role *role,
                enum tls_listener listener, int socket);
