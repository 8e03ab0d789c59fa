#include "http/stream.h"

#include "pair.h"

struct owner {
    struct pair pair;
    struct stream *stream;
    struct buffer received;
    bool pauses; /* after each byte */
    int drains;
    bool ended, broken;
};

static size_t on_data(struct slice bytes, void *arg)
{
    struct owner *owner = arg;
    if (owner->pauses && bytes.length) {
        bytes.length = 1;
        stream_pause(owner->stream);
    }
    buffer_append(&owner->received, bytes);
    return bytes.length;
}

static void on_end(int error, void *arg)
{
    (void)error;
    ((struct owner *)arg)->ended = true;
}

static void on_drain(void *arg)
{
    ((struct owner *)arg)->drains++;
}

static void on_broken(void *arg)
{
    ((struct owner *)arg)->broken = true;
}

static void start(struct owner *owner, int64_t patience_ms)
{
    static const struct stream_events events = {on_data, on_end, on_drain, on_broken};
    pair_open(&owner->pair);
    owner->stream = stream_new(&owner->pair.loop, owner->pair.near, patience_ms, &events, owner);
}

static void finish(struct owner *owner)
{
    stream_free(owner->stream);
    close_fd(&owner->pair.far);
    buffer_release(&owner->received);
    pair_close(&owner->pair);
}

TEST(a_paused_stream_keeps_its_input_though_the_peer_has_left)
{
    struct owner owner = {.pauses = true};
    start(&owner, 0);
    assert_int_equal(write(owner.pair.far, "abc", 3), 3);
    close_fd(&owner.pair.far);
    pair_settle(&owner.pair);
    assert_string_equal(buffer_string(&owner.received), "a");
    assert_true(owner.broken);
    assert_false(owner.ended);

    owner.pauses = false;
    stream_resume(owner.stream);
    assert_string_equal(buffer_string(&owner.received), "a");
    pair_settle(&owner.pair);
    assert_string_equal(buffer_string(&owner.received), "abc");
    assert_true(owner.ended);
    finish(&owner);
}

TEST(writes_of_every_size_arrive_in_order_and_a_shutdown_comes_last)
{
    struct owner owner = {0};
    start(&owner, 0);
    AUTO_BUFFER struct buffer sent = {0}, arrived = {0};
    for (size_t size = 1; size < 2 * MIB; size *= 3) {
        char *piece = memset(buffer_reserve(&sent, size), (int)(size % 251), size);
        sent.length += size;
        stream_write(owner.stream, (struct slice){piece, size});
    }
    stream_shutdown(owner.stream);
    assert_true(stream_is_congested(owner.stream));

    for (ssize_t count = -1; count != 0; pair_settle(&owner.pair)) {
        count = read(owner.pair.far, buffer_reserve(&arrived, 50000), 50000);
        arrived.length += (size_t)MAX(count, 0);
    }
    assert_true(slice_equal(buffer_slice(&arrived), buffer_slice(&sent)));
    assert_int_equal(owner.drains, 1);
    assert_false(stream_is_congested(owner.stream));
    finish(&owner);
}

TEST(a_peer_that_reads_nothing_breaks_the_stream)
{
    struct owner owner = {0};
    start(&owner, 20);
    AUTO_FREE char *bytes = xcalloc(16, MIB);
    stream_write(owner.stream, (struct slice){bytes, 16 * MIB});
    while (!owner.broken)
        uv_run(&owner.pair.loop, UV_RUN_NOWAIT);
    assert_int_equal(stream_backlog(owner.stream), 0);
    finish(&owner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_paused_stream_keeps_its_input_though_the_peer_has_left),
        cmocka_unit_test(writes_of_every_size_arrive_in_order_and_a_shutdown_comes_last),
        cmocka_unit_test(a_peer_that_reads_nothing_breaks_the_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
