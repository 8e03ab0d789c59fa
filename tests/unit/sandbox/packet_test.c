#include "sandbox/packet.h"

#include "unit.h"

struct pair {
    int ours, theirs;
};

static struct pair open_pair(void)
{
    struct pair pair;
    struct error err;
    assert_int_equal(packet_pair(&pair.ours, &pair.theirs, &err), 0);
    return pair;
}

static void close_pair(struct pair *pair)
{
    close_fd(&pair->ours);
    close_fd(&pair->theirs);
}

static json_t *message_of_size(size_t size)
{
    AUTO_FREE char *text = xcalloc(size + 1, 1);
    memset(text, 'x', size);
    return json_pack("{ss}", "text", text);
}

TEST(test_messages_of_any_size_keep_their_descriptors)
{
    CLEANUP(close_pair) struct pair pair = open_pair();
    for (size_t size = 1; size <= 4 * MIB; size *= 4) {
        AUTO_JSON json_t *message = message_of_size(size);
        assert_int_equal(packet_send(pair.ours, message, (int[]){pair.ours, pair.theirs}, 2), 0);

        AUTO_PACKET struct packet packet = {0};
        assert_int_equal(packet_receive(pair.theirs, 5 * MIB, &packet), 0);
        assert_true(json_equal(packet.message, message));
        assert_int_equal(packet.fd_count, 2);
    }
}

TEST(test_what_is_too_large_or_no_object_is_refused)
{
    CLEANUP(close_pair) struct pair pair = open_pair();
    AUTO_JSON json_t *large = message_of_size(MIB);
    packet_send(pair.ours, large, NULL, 0);
    rights_send(pair.ours, SLICE("[]"), NULL, 0);
    rights_send(pair.ours, SLICE("{"), NULL, 0);
    rights_send(pair.ours, SLICE("@"), NULL, 0);
    rights_send(pair.ours, SLICE("@"), &pair.ours, 1); /* Reading this would block. */

    struct packet packet;
    for (int i = 0; i < 5; i++)
        assert_int_equal(packet_receive(pair.theirs, 64 * KIB, &packet), -EBADMSG);
}

TEST(test_last_words_arrive_from_a_peer_that_left_input_unread)
{
    CLEANUP(close_pair) struct pair pair = open_pair();
    AUTO_JSON json_t *message = message_of_size(1);
    packet_send(pair.ours, message, NULL, 0);
    packet_send(pair.theirs, message, NULL, 0);
    close_fd(&pair.theirs);

    AUTO_PACKET struct packet packet = {0};
    assert_int_equal(packet_receive(pair.ours, KIB, &packet), 0);
    assert_int_equal(packet_receive(pair.ours, KIB, &packet), -EPIPE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_messages_of_any_size_keep_their_descriptors),
        cmocka_unit_test(test_what_is_too_large_or_no_object_is_refused),
        cmocka_unit_test(test_last_words_arrive_from_a_peer_that_left_input_unread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
