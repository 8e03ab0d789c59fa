/* dialer.h: making a libmosquitto client from a trigger's config, and connecting its socket. */
#pragma once

#include <mosquitto.h>

#include "triggers/remote/peer.h"

struct dialer {
    struct mosquitto *client;
    struct peer peer;
    bool has_properties; /* it speaks MQTT 5 */
    int keep_alive_s;
    mosquitto_property *greeting;
};

/* The client's callbacks will get arg. The dialer needs releasing even if this fails. */
int dialer_init(struct dialer *dialer, const struct source_options *options, const char *client_id,
                bool keeps_session, void *arg, struct error *err);

/* Blocks. CONNECT is only queued, so a dial that outlives its owner takes nobody's session over. */
int dialer_dial(struct dialer *dialer, struct error *err);

void dialer_release(struct dialer *dialer);
