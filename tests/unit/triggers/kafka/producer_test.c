/* Against librdkafka's own mock broker, as no real one can be told to refuse just one request. */
#include "triggers/kafka/producer.h"

#include <librdkafka/rdkafka.h>
#include <librdkafka/rdkafka_mock.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "unit.h"

enum { PRODUCE_REQUEST = 0, OVER_HALF_A_BATCH = 600 * 1000, PATIENCE_MS = 60 * 1000 };

/* Stands in for the delivery library's. */
struct inlet {
    int answered, confirmed;
};

void inlet_published(struct inlet *inlet, struct publication *publication, int result,
                     const char *reason)
{
    (void)publication, (void)reason;
    assert_int_not_equal(result, -EINVAL);
    inlet->answered++;
    inlet->confirmed += result == 0;
}

void inlet_fail(struct inlet *inlet, const char *format, ...)
{
    (void)inlet;
    fail_msg("%s", format);
}

static void publish_twice(struct inlet *inlet, const char *broker)
{
    AUTO_JSON json_t *config = json_pack("{s[s]}", "brokers", broker);
    struct source_options options = {.config = config};
    struct pollfd wakeup = {.fd = eventfd(0, EFD_CLOEXEC), .events = POLLIN};
    struct producer *producer;
    struct error err;
    assert_int_equal(producer_new(inlet, &options, wakeup.fd, &producer, &err), 0);

    AUTO_EVENT struct event event = {0};
    buffer_printf(&event.body, "%*s", OVER_HALF_A_BATCH, "");
    struct publication first = {.topic = "replies", .event = &event}, second = first;
    producer_send(producer, &first);
    producer_send(producer, &second);
    while (inlet->answered < 2) {
        eventfd_t count;
        assert_int_equal(poll(&wakeup, 1, PATIENCE_MS), 1);
        eventfd_read(wakeup.fd, &count);
        producer_serve(producer);
    }
    producer_free(producer);
    close(wakeup.fd);
}

static rd_kafka_t *client_of_a_mock(void)
{
    char reason[512];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_log_cb(conf, NULL);
    assert_int_equal(rd_kafka_conf_set(conf, "test.mock.num.brokers", "1", reason, sizeof reason),
                     RD_KAFKA_CONF_OK);
    return rd_kafka_new(RD_KAFKA_PRODUCER, conf, reason, sizeof reason);
}

TEST(test_a_later_record_does_not_confirm_one_that_was_refused)
{
    rd_kafka_t *client = client_of_a_mock();
    rd_kafka_mock_cluster_t *cluster = rd_kafka_handle_mock_cluster(client);
    rd_kafka_mock_topic_create(cluster, "replies", 1, 1);
    /* The delay lets the second request leave before the first is answered. */
    rd_kafka_mock_broker_push_request_error_rtts(cluster, 1, PRODUCE_REQUEST, 1,
                                                 RD_KAFKA_RESP_ERR_NOT_LEADER_FOR_PARTITION, 200);
    struct inlet inlet = {0};
    publish_twice(&inlet, rd_kafka_mock_cluster_bootstraps(cluster));

    int64_t start, end;
    assert_int_equal(
        rd_kafka_query_watermark_offsets(client, "replies", 0, &start, &end, PATIENCE_MS), 0);
    assert_in_range(inlet.confirmed, 1, end);
    rd_kafka_destroy(client);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_later_record_does_not_confirm_one_that_was_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
