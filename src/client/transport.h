/* transport.h: libcurl's transfers to one server, driven by an event loop. Private to the client.
 */
#pragma once

#include <curl/curl.h>
#include <stdbool.h>
#include <uv.h>

struct transport;

struct transport_events {
    /* A transfer has ended; owner is its CURLOPT_PRIVATE. It is still to be stopped. */
    void (*ended)(void *owner, CURLcode outcome);
    /* libcurl has returned, so that transfers may be started and stopped again. */
    void (*settled)(void *arg);
};

/* address is as net.h writes it, or a URL. Copies it, and borrows events. */
struct transport *transport_new(uv_loop_t *loop, const char *address,
                                const struct transport_events *events, void *arg);

/* Whether a URL names this machine by its loopback interface. */
bool transport_is_local(const char *url);

void transport_go_direct(struct transport *transport);

/* Points transfer at path on the server and starts it. Calls nothing back before returning. */
void transport_start(struct transport *transport, CURL *transfer, const char *path);

/* Frees transfer too. */
void transport_stop(struct transport *transport, CURL *transfer);

/* Every transfer must have been stopped. */
void transport_free(struct transport *transport);
