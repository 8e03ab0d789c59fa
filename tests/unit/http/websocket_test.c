#include "http/websocket.h"
#include "unit.h"

static void append_frame(struct buffer *out, struct slice header, size_t payload_length)
{
    buffer_append(out, header);
    /* A payload that would pass for Close frames, if it were taken for headers. */
    memset(buffer_reserve(out, payload_length), 0x88, payload_length);
    out->length += payload_length;
}

TEST(frames_end_in_the_same_places_however_their_bytes_come)
{
    const struct {
        struct slice header;
        size_t payload_length;
    } frames[] = {
        {SLICE("\x89\x00"), 0},
        {SLICE("\x81\x7d"), 125},
        {SLICE("\x81\x80mask"), 0},
        {SLICE("\x02\x7e\x01\x00"), 256},
        {SLICE("\x80\xfe\x00\x7emask"), 126},
        {SLICE("\x82\xff\0\0\0\0\0\x01\0\x01mask"), 65537},
    };
    AUTO_BUFFER struct buffer all = {0};
    size_t ends[ARRAY_LEN(frames)];
    for (size_t i = 0; i < ARRAY_LEN(frames); i++) {
        append_frame(&all, frames[i].header, frames[i].payload_length);
        ends[i] = all.length;
    }

    for (size_t piece = 1; piece < 2 * all.length; piece = piece * 2 + 1) {
        struct websocket_frames followed = {0};
        size_t at = 0, ended = 0;
        while (at < all.length) {
            struct slice bytes = {all.data + at, MIN(piece, all.length - at)};
            at += websocket_follow_frame(&followed, bytes);
            if (websocket_is_between_frames(&followed))
                assert_int_equal(at, ends[ended++]);
        }
        assert_int_equal(ended, ARRAY_LEN(frames));
        assert_false(followed.has_closed);
    }
}

TEST(going_away_is_a_whole_close_frame_and_masked_from_a_client)
{
    AUTO_BUFFER struct buffer both = {0};
    websocket_append_going_away(&both, WEBSOCKET_SERVER, "so");
    websocket_append_going_away(&both, WEBSOCKET_CLIENT, "so");
    assert_true(
        slice_equal(buffer_slice(&both), SLICE("\x88\x04\x03\xe9so\x88\x84\0\0\0\0\x03\xe9so")));

    struct websocket_frames followed = {0};
    websocket_follow(&followed, buffer_slice(&both));
    assert_true(followed.has_closed);
    assert_true(websocket_is_between_frames(&followed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_end_in_the_same_places_however_their_bytes_come),
        cmocka_unit_test(going_away_is_a_whole_close_frame_and_masked_from_a_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
