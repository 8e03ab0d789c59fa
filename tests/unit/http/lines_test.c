#include "http/lines.h"

#include "pair.h"

struct end {
    struct pair pair;
    struct lines *lines;
    struct buffer heard;
};

static void on_message(const json_t *message, void *arg)
{
    json_append(&((struct end *)arg)->heard, message);
}

static void on_close(void *arg)
{
    struct end *end = arg;
    buffer_append(&end->heard, SLICE("closed"));
    lines_free(take_ptr(&end->lines));
}

static void on_open(void *arg)
{
    buffer_append(&((struct end *)arg)->heard, SLICE("open"));
}

static const struct lines_events events = {on_message, on_close, on_open};

static void start(struct end *end, bool upgrades)
{
    *end = (struct end){0};
    pair_open(&end->pair);
    uv_loop_t *loop = &end->pair.loop;
    end->lines = upgrades ? lines_upgrade(loop, end->pair.near, "/", "p", "t", &events, end)
                          : lines_new(loop, end->pair.near, &events, end);
}

static void say(struct end *end, const char *text)
{
    assert_int_equal(write(end->pair.far, text, strlen(text)), strlen(text));
}

static void expect(struct end *end, const char *heard)
{
    pair_settle(&end->pair);
    assert_string_equal(buffer_string(&end->heard), heard);
    lines_free(end->lines);
    close_fd(&end->pair.far);
    buffer_release(&end->heard);
    pair_close(&end->pair);
}

TEST(messages_may_be_split_and_anything_else_closes)
{
    struct end end;
    start(&end, false);
    say(&end, "{\"a\":1}\n{\"b\"");
    pair_settle(&end.pair);
    say(&end, ":2}\n[3]\n{\"c\":4}\n");
    expect(&end, "{\"a\":1}{\"b\":2}closed");
}

TEST(last_messages_are_heard_though_a_write_failed)
{
    struct end end;
    start(&end, false);
    say(&end, "{\"a\":1}\n");
    close_fd(&end.pair.far);
    lines_send(end.lines, json_object());
    lines_flush(end.lines);
    expect(&end, "{\"a\":1}closed");
}

TEST(a_message_may_share_a_read_with_the_upgrade)
{
    struct end end;
    start(&end, true);
    say(&end, "HTTP/1.1 101 Switching Protocols\r\nUpgrade: p\r\n\r\n{\"a\":1}\n");
    expect(&end, "open{\"a\":1}");
}

TEST(a_refused_upgrade_closes)
{
    struct end end;
    start(&end, true);
    say(&end, "HTTP/1.1 401 Unauthorized\r\nContent-Length: 3\r\n\r\n{}\n");
    expect(&end, "closed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_may_be_split_and_anything_else_closes),
        cmocka_unit_test(last_messages_are_heard_though_a_write_failed),
        cmocka_unit_test(a_message_may_share_a_read_with_the_upgrade),
        cmocka_unit_test(a_refused_upgrade_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
