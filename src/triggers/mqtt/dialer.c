#include "triggers/mqtt/dialer.h"

#include <mqtt_protocol.h>
#include <netdb.h>

#include "base/clock.h"
#include "base/text.h"
#include "triggers/remote/options.h"

enum {
    PLAIN_PORT = 1883,
    TLS_PORT = 8883,
    SHORTEST_KEEP_ALIVE_S = 5, /* the library's limit */
    MOST_IN_FLIGHT = 256,
};

static void speak_version_5(struct dialer *dialer, int64_t session_expiry_s)
{
    mosquitto_int_option(dialer->client, MOSQ_OPT_PROTOCOL_VERSION, MQTT_PROTOCOL_V5);
    mosquitto_int_option(dialer->client, MOSQ_OPT_RECEIVE_MAXIMUM, MOST_IN_FLIGHT);
    mosquitto_property_add_int32(&dialer->greeting, MQTT_PROP_SESSION_EXPIRY_INTERVAL,
                                 (uint32_t)MIN(session_expiry_s, UINT32_MAX));
}

int dialer_init(struct dialer *dialer, const struct source_options *options, const char *client_id,
                bool keeps_session, void *arg, struct error *err)
{
    const json_t *config = options->config;
    int64_t keep_alive_s = options_duration_ms(config, "keepAlive") / SECOND_MS;
    int64_t expiry_s = options_duration_ms(config, "sessionExpiry") / SECOND_MS;
    *dialer = (struct dialer){
        .peer = peer_of(options, PLAIN_PORT, TLS_PORT),
        .has_properties = text_equal(json_text_at(config, "version", "5"), "5"),
        .keep_alive_s = (int)CLAMP(keep_alive_s, SHORTEST_KEEP_ALIVE_S, UINT16_MAX),
    };
    dialer->client = mosquitto_new(client_id, !keeps_session, arg);
    if (!dialer->client)
        return error_set(err, -errno, "make the client %s", client_id);

    /* Told that another thread does the writing, the library only queues its packets. */
    mosquitto_threaded_set(dialer->client, true);
    mosquitto_int_option(dialer->client, MOSQ_OPT_TCP_NODELAY, true);
    if (dialer->has_properties)
        speak_version_5(dialer, keeps_session ? expiry_s : 0);

    if (mosquitto_username_pw_set(dialer->client, dialer->peer.username, dialer->peer.password))
        return error_say(err, -EINVAL, "the secret's username is missing or is not text");
    return 0;
}

static int secure(struct dialer *dialer, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    if (!context)
        return error_set(err, -ENOMEM, "prepare TLS");
    int r = peer_secure(&dialer->peer, context, err);
    if (r == 0 && (mosquitto_int_option(dialer->client, MOSQ_OPT_SSL_CTX_WITH_DEFAULTS, 0) ||
                   mosquitto_void_option(dialer->client, MOSQ_OPT_SSL_CTX, context)))
        r = error_say(err, -ENOTSUP, "this libmosquitto has no TLS");
    SSL_CTX_free(context);
    return r;
}

int dialer_dial(struct dialer *dialer, struct error *err)
{
    struct peer *peer = &dialer->peer;
    int r = peer->tls ? secure(dialer, err) : peer_allow_plain(peer, err);
    if (r < 0)
        return r;

    int code = mosquitto_connect_bind_v5(dialer->client, peer->host, peer->port,
                                         dialer->keep_alive_s, NULL, dialer->greeting);
    if (code == MOSQ_ERR_ERRNO)
        return error_set(err, -errno, "connect");
    if (code == MOSQ_ERR_EAI)
        return error_say(err, -ENOENT, "%s", gai_strerror(errno));
    return code == MOSQ_ERR_SUCCESS ? 0 : peer_explain(peer, mosquitto_strerror(code), err);
}

void dialer_release(struct dialer *dialer)
{
    mosquitto_destroy(dialer->client);
    mosquitto_property_free_all(&dialer->greeting);
    peer_release(&dialer->peer);
}
