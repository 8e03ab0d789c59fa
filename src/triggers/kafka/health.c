#include "triggers/kafka/health.h"

#include <stdio.h>

#include "base/text.h"

/* Before this, librdkafka repeats a part of SCRAM's nonce, which Kafka 4 takes for a bad login. */
enum { SOUND_SCRAM_VERSION = 0x02060100 };

static bool is_about_a_connection(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN ||
           code == RD_KAFKA_RESP_ERR__TIMED_OUT;
}

/* Leaves out the end of "... refused (after 2ms in state CONNECT)", which is different each time.
 */
static void set_reason(struct health *health, rd_kafka_resp_err_t code, const char *text)
{
    const char *timing = strstr(text, " (after ");
    struct slice cause = {text, timing ? (size_t)(timing - text) : strlen(text)};
    bool may_be_the_nonce = code == RD_KAFKA_RESP_ERR__AUTHENTICATION && strstr(text, "SCRAM") &&
                            rd_kafka_version() < SOUND_SCRAM_VERSION;
    const char *hint = may_be_the_nonce ? " (with Kafka 4, SCRAM also needs librdkafka 2.6.1)" : "";
    snprintf(health->reason, sizeof health->reason, "%.*s%s", SLICE_ARGS(cause), hint);
}

void health_note_error(struct health *health, rd_kafka_event_t *error)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(error);
    const char *text = rd_kafka_event_error_string(error);
    if (rd_kafka_event_error_is_fatal(error)) {
        inlet_fail(health->inlet, "%s", text);
        return;
    }

    /* That one only sums up the failures before it, which say more. */
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || !health->in_doubt)
        set_reason(health, code, text);
    health->in_doubt = true;
    if (!is_about_a_connection(code))
        inlet_complain(health->inlet, "%s", health->reason);
}

static bool reaches_coordinator(rd_kafka_event_t *statistics)
{
    AUTO_JSON json_t *figures = json_loads(rd_kafka_event_stats(statistics), 0, NULL);
    return text_equal(json_text_at(figures, "brokers.GroupCoordinator.state", NULL), "UP");
}

void health_review(struct health *health, rd_kafka_event_t *statistics, bool joined)
{
    if (!health->in_doubt)
        return;
    if (joined && reaches_coordinator(statistics)) {
        health->in_doubt = false;
        return;
    }
    health->state = HEALTH_DISCONNECTED;
    inlet_disconnected(health->inlet, "%s", health->reason);
}

void health_note_reading(struct health *health)
{
    if (health->in_doubt || health->state == HEALTH_CONNECTED)
        return;
    health->state = HEALTH_CONNECTED;
    inlet_connected(health->inlet);
}
