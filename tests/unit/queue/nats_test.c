/* What the NATS driver must get right beyond the contract. */
#include "queue/rig.h"

#include <inttypes.h>
#include <nats/nats.h>

#include "base/encoding.h"
#include "base/json.h"

#define STREAM "kaon-queue"
#define SUBJECT "_KAON.QUEUE." STREAM

/* Behind the driver's back */

static json_t *request(struct rig *rig, const char *subject, struct slice body)
{
    natsConnection *connection;
    natsMsg *reply;
    assert_int_equal(natsConnection_ConnectTo(&connection, rig->url), NATS_OK);
    assert_int_equal(
        natsConnection_Request(&reply, connection, subject, body.data, (int)body.length, MINUTE_MS),
        NATS_OK);
    json_t *answer = json_loads(natsMsg_GetData(reply), 0, NULL);
    natsMsg_Destroy(reply);
    natsConnection_Destroy(connection);
    if (json_object_get(answer, "error"))
        fail_msg("%s: %s", subject, json_text_at(answer, "error.description", ""));
    return answer;
}

static void tell(struct rig *rig, const char *subject, const char *body)
{
    json_decref(request(rig, subject, slice_of(body)));
}

static int64_t look_up(struct rig *rig, const char *path)
{
    AUTO_JSON json_t *info = request(rig, "$JS.API.STREAM.INFO." STREAM, SLICE(""));
    return json_int_at(info, path, -1);
}

static void remake_stream(struct rig *rig, const char *settings)
{
    queue_close(take_ptr(&rig->queue));
    tell(rig, "$JS.API.STREAM.DELETE." STREAM, "");
    AUTO_FREE char *config =
        xasprintf("{\"name\": \"" STREAM "\", \"subjects\": [\"" SUBJECT "\"], %s}", settings);
    tell(rig, "$JS.API.STREAM.CREATE." STREAM, config);
    reopen(rig);
}

/* Leaves the stream as it was after its message last, like a server that lost power. */
static void lose_tail(struct rig *rig, int64_t last)
{
    json_t *kept = json_array();
    for (int64_t i = 1; i <= last; i++) {
        AUTO_FREE char *which = xasprintf("{\"seq\": %" PRId64 "}", i);
        json_array_append_new(kept,
                              request(rig, "$JS.API.STREAM.MSG.GET." STREAM, slice_of(which)));
    }
    tell(rig, "$JS.API.STREAM.DELETE." STREAM, "");
    tell(rig, "$JS.API.STREAM.CREATE." STREAM,
         "{\"name\": \"" STREAM "\", \"subjects\": [\"" SUBJECT "\"]}");
    for (size_t i = 0; i < json_array_size(kept); i++) {
        AUTO_BUFFER struct buffer message = {0};
        base64_decode(slice_of(json_text_at(json_array_get(kept, i), "message.data", "")),
                      &message);
        json_decref(request(rig, SUBJECT, buffer_slice(&message)));
    }
    json_decref(kept);
}

static char *repeated(char letter, size_t count)
{
    return memset(xcalloc(count + 1, 1), letter, count);
}

static void await_service(struct rig *rig)
{
    int64_t deadline_ms = clock_now_ms() + MINUTE_MS;
    for (; apply(rig, (struct queue_write){QUEUE_FORGET, .log = "none"}) < 0; uv_sleep(10))
        assert_true(clock_now_ms() < deadline_ms);
}

static void assert_refused(struct rig *rig, int code, const char *cause)
{
    assert_int_equal(apply(rig, addition("refused", 1)), code);
    assert_contains(buffer_string(&rig->text), cause);
}

/* Fencing */

static void count_fencing(void *arg)
{
    ((struct rig *)arg)->fencings++;
}

static void a_new_opener_shuts_out_the_old(void **fixture)
{
    struct rig *rig = *fixture;
    rig->options.on_fenced = count_fencing;
    reopen(rig);
    apply(rig, addition("1", 1));
    struct queue *old = take_ptr(&rig->queue);
    reopen(rig);
    assert_string_equal(read_all(rig, A), "1");

    struct queue *new = rig->queue;
    rig->queue = old;
    assert_refused(rig, -EBUSY, "taken it over");
    struct answer answer = {0};
    queue_read(old, &(struct queue_query){QUEUE_LOGS}, note, &answer);
    assert_int_equal(await(rig, &answer), -EBUSY);
    assert_int_equal(rig->fencings, 1);
    queue_close(old);

    rig->queue = new;
    apply(rig, addition("2", 1));
    reopen(rig);
    assert_string_equal(read_all(rig, A), "12");
}

/* Adds one event after another until it is stopped. */
struct writer {
    struct queue *queue;
    struct queue_write write;
    int stored, failed;
    bool stops, has_stopped;
};

static void write_on(struct queue_result *result, void *arg)
{
    struct writer *writer = arg;
    if (result)
        ++*(result->code == 0 ? &writer->stored : &writer->failed);
    writer->has_stopped = writer->stops;
    if (!writer->stops)
        queue_commit(writer->queue, &writer->write, 1, write_on, writer);
}

static void run_until(struct rig *rig, const int *count, int goal)
{
    int64_t deadline_ms = clock_now_ms() + MINUTE_MS;
    for (; *count < goal; uv_run(&rig->loop, UV_RUN_ONCE))
        assert_true(clock_now_ms() < deadline_ms);
}

static void stop_writing(struct rig *rig, struct writer *writer)
{
    for (writer->stops = true; !writer->has_stopped;)
        uv_run(&rig->loop, UV_RUN_ONCE);
}

static int64_t count_events(struct rig *rig)
{
    return ask(rig, (struct queue_query){QUEUE_MAILBOXES}) ? rig->read.entries->due : 0;
}

static void a_busy_writer_hands_over_just_what_it_acknowledged(void **fixture)
{
    struct rig *rig = *fixture;
    struct writer writer = {take_ptr(&rig->queue), addition("x", 1)};
    write_on(NULL, &writer);
    run_until(rig, &writer.stored, 50);
    reopen(rig);
    run_until(rig, &writer.failed, 1);
    stop_writing(rig, &writer);
    queue_close(writer.queue);
    assert_int_equal(count_events(rig), writer.stored);
}

/* Trouble with the server */

static void a_server_killed_in_mid_stream_loses_and_repeats_nothing(void **fixture)
{
    struct rig *rig = *fixture;
    struct writer writer = {rig->queue, addition("x", 1)};
    write_on(NULL, &writer);
    for (int i = 0; i < 5; i++) {
        run_until(rig, &writer.stored, writer.stored + 20);
        uv_sleep(i % 2);
        nats_server_kill(&rig->nats);
        nats_server_start(&rig->nats, rig->folder, "");
    }
    run_until(rig, &writer.stored, writer.stored + 20);
    stop_writing(rig, &writer);
    reopen(rig);
    assert_int_equal(count_events(rig), writer.stored);
}

/* The server gets the message only after the driver has given it up. */
static void a_commit_that_failed_in_doubt_is_voided(void **fixture)
{
    struct rig *rig = *fixture;
    apply(rig, addition("1", 1));
    int64_t messages = look_up(rig, "state.messages");
    apply(rig, addition("2", 1));
    kill(rig->nats.pid, SIGSTOP);
    waitpid(rig->nats.pid, NULL, WUNTRACED);
    assert_refused(rig, -EBUSY, "nats://127.0.0.1");
    kill(rig->nats.pid, SIGCONT);

    await_service(rig);
    assert_true(look_up(rig, "state.messages") >= messages + 2);
    assert_string_equal(read_all(rig, A), "12");
    reopen(rig);
    assert_string_equal(read_all(rig, A), "12");
}

static void calls_fail_while_the_server_is_away(void **fixture)
{
    struct rig *rig = *fixture;
    apply(rig, addition("1", 1));
    queue_close(take_ptr(&rig->queue));
    nats_server_kill(&rig->nats);
    reopen(rig);
    assert_refused(rig, -EBUSY, "cannot connect");

    nats_server_start(&rig->nats, rig->folder, "");
    await_service(rig);
    assert_string_equal(read_all(rig, A), "1");
}

static void an_opener_that_winds_down_leaves_the_stream_to_its_successor(void **fixture)
{
    struct rig *rig = *fixture;
    struct queue *late;
    struct error err;
    struct answer answer = {0};
    kill(rig->nats.pid, SIGSTOP);
    waitpid(rig->nats.pid, NULL, WUNTRACED);
    assert_int_equal(queue_open(&rig->loop, &rig->options, &late, &err), 0);
    queue_read(late, &(struct queue_query){QUEUE_LOGS}, note, &answer);
    uv_sleep(50); /* for its thread to be caught connecting */
    assert_false(queue_wind_down(late));
    kill(rig->nats.pid, SIGCONT);

    assert_int_equal(await(rig, &answer), -EBUSY);
    assert_true(queue_wind_down(late));
    queue_close(late);
    await_service(rig);
    apply(rig, addition("1", 1));
    assert_string_equal(read_all(rig, A), "1");
}

static void what_the_server_forgets_is_written_again(void **fixture)
{
    struct rig *rig = *fixture;
    apply(rig, addition("1", 1));
    int64_t last = look_up(rig, "state.last_seq");
    apply(rig, addition("2", 1));
    lose_tail(rig, last);
    while (apply(rig, addition("3", 1)) < 0)
        assert_true(last++ < 10);
    reopen(rig);
    assert_string_equal(read_all(rig, A), "123");

    lose_tail(rig, 0);
    while (apply(rig, addition("4", 1)) < 0)
        assert_true(last++ < 20);
    reopen(rig);
    assert_string_equal(read_all(rig, A), "1234");
}

/* The log */

static void a_torn_tail_is_ignored(void **fixture)
{
    struct rig *rig = *fixture;
    AUTO_FREE char *large = repeated('x', 2 * MIB);
    apply(rig, addition("1", 1));
    apply(rig, addition(large, 1));
    queue_close(take_ptr(&rig->queue));
    lose_tail(rig, look_up(rig, "state.last_seq") - 1);

    reopen(rig);
    apply(rig, addition("2", 1));
    reopen(rig);
    assert_string_equal(read_all(rig, A), "12");
}

static void events_are_cut_to_the_size_of_messages(void **fixture)
{
    struct rig *rig = *fixture;
    AUTO_FREE char *large = repeated('x', 11 * MIB);
    assert_int_equal(apply(rig, addition(large, 1)), 1);
    reopen(rig);
    assert_true(text_equal(read_all(rig, A), large));

    nats_server_kill(&rig->nats);
    nats_server_start(&rig->nats, rig->folder, "max_payload: 2048");
    remake_stream(rig, "\"storage\": \"file\"");
    size_t total = 0;
    for (size_t size = 1870; size < 1930; total += size++)
        assert_int_equal(apply(rig, addition(large + 11 * MIB - size, 1)), 1);
    reopen(rig);
    assert_int_equal(strlen(read_all(rig, A)), total);
}

static void the_log_is_trimmed_past_what_stays(void **fixture)
{
    struct rig *rig = *fixture;
    remake_stream(rig, "\"max_bytes\": 2097152, \"discard\": \"new\"");
    AUTO_FREE char *stays = repeated('s', 100 * KIB), *passes = repeated('p', 50 * KIB);
    struct queue_write write = addition(stays, 1);
    write.recipients = both + 1;
    apply(rig, write);

    for (int i = 1; i <= 200; i++) {
        assert_int_equal(apply(rig, addition(passes, 1)), 1);
        assert_int_equal(settle(rig, first_id(rig, A), false), 0);
        if (i % 23 == 0)
            reopen(rig);
    }
    assert_in_range(look_up(rig, "state.bytes"), 100 * KIB, 1200 * KIB);
    reopen(rig);
    assert_true(text_equal(read_all(rig, B), stays));
    assert_string_equal(read_all(rig, A), "");
}

static int fill_stream(struct rig *rig, const char *event)
{
    int count = 0;
    while (apply(rig, addition(event, 1)) == 1)
        count++;
    assert_int_equal(apply(rig, addition(event, 1)), -ENOSPC);
    return count;
}

static void a_full_stream_refuses_events_and_drains(void **fixture)
{
    struct rig *rig = *fixture;
    remake_stream(rig, "\"max_bytes\": 1048576, \"discard\": \"new\"");
    AUTO_FREE char *event = repeated('x', 4 * KIB), *large = repeated('x', 100 * KIB);
    assert_int_equal(apply(rig, addition(large, 1)), -ENOSPC);
    int count = fill_stream(rig, event);
    assert_in_range(count, 70, 85);

    for (int round = 0; round < 3; round++) {
        reopen(rig);
        for (int i = 0; i < count; i++)
            assert_int_equal(settle(rig, first_id(rig, A), true), 0);
        while (count_letters(rig, NULL, NULL))
            assert_int_equal(apply(rig, (struct queue_write){QUEUE_PURGE, rig->read.entries->id}),
                             0);
        assert_int_equal(fill_stream(rig, event), count);
    }
}

/* As the first release wrote it: one event, "hi", in A. */
static void version_1_of_the_format_is_read(void **fixture)
{
#define NUMBER(byte) "\0\0\0\0\0\0\0" byte
#define INTEGER(byte) "\1" NUMBER(byte)
#define TEXT(length, text) "\2\0\0\0" length text
    struct rig *rig = *fixture;
    queue_close(take_ptr(&rig->queue));
    lose_tail(rig, 0);
    /* clang-format off */
    json_decref(request(rig, SUBJECT, SLICE(
        "\1\3" NUMBER("\7") NUMBER("\0") NUMBER("\1")
        "\0\0\0\0\0\22" INTEGER("\2") "\1\0\0\0\0\0\0\1\2"
        "\1\0\0\0\0\46" TEXT("\17", A) INTEGER("\1") INTEGER("\0")
        "\2\0\0\0\0\25" INTEGER("\1") TEXT("\0", "") TEXT("\2", "hi")
        "\4\0\0\0\0\110" INTEGER("\2") INTEGER("\0") INTEGER("\1") INTEGER("\2") INTEGER("\0")
            TEXT("\17", A) TEXT("\1", "a") "\0")));
    /* clang-format on */
    reopen(rig);
    assert_string_equal(read_all(rig, A), "hi");
    assert_int_equal(count_events(rig), 1);
}

/* Streams and URLs that will not do */

static void an_unfit_stream_is_left_alone(void **fixture)
{
    struct rig *rig = *fixture;
    remake_stream(rig, "\"max_age\": 3600000000000");
    assert_refused(rig, -EPROTO, "no max_age");
    remake_stream(rig, "\"retention\": \"workqueue\"");
    assert_refused(rig, -EPROTO, "retention");
    assert_int_equal(look_up(rig, "state.last_seq"), 0);

    remake_stream(rig, "\"storage\": \"file\"");
    apply(rig, addition("1", 1));
    apply(rig, addition("2", 1));
    queue_close(take_ptr(&rig->queue));
    tell(rig, "$JS.API.STREAM.PURGE." STREAM, "{\"keep\": 1}");
    reopen(rig);
    assert_refused(rig, -EPROTO, "have been removed");

    queue_close(take_ptr(&rig->queue));
    tell(rig, SUBJECT, "\2 is the version of this message");
    int64_t last = look_up(rig, "state.last_seq");
    reopen(rig);
    assert_refused(rig, -EPROTO, "newer Kaon");
    assert_int_equal(look_up(rig, "state.last_seq"), last);
}

static void the_stream_is_sized_by_the_queue_and_the_server(void **fixture)
{
    struct rig *rig = *fixture;
    await_service(rig);
    assert_int_equal(look_up(rig, "config.max_bytes"), 3 * GIB + 256 * MIB);
    rig->options.capacity = 2 * GIB;
    reopen(rig);
    await_service(rig);
    assert_int_equal(look_up(rig, "config.max_bytes"), 6 * GIB + 256 * MIB);
    rig->options.capacity = 32 * GIB;
    reopen(rig);
    await_service(rig);
    assert_int_equal(look_up(rig, "config.max_bytes"), 48 * GIB + 128 * MIB);
}

TEST(a_bad_url_says_what_is_wrong)
{
    static const char *const cases[][2] = {
        {"nats:host:1", "must start with nats://"}, {"nats://", "HOST:PORT"},
        {"nats://a:1,b", "\"b\" is not HOST:PORT"}, {"nats://a:65536", "HOST:PORT"},
        {"nats://me:secret@a:1", "credentials="},   {"nats://a:1/a.b", "name"},
        {"nats://a:1?replicas=0", "from 1 to 5"},   {"nats://a:1?ca=", "path of a file"},
        {"nats://a:1?cert=x", "together"},          {"nats://a:1?size=1", "no option \"size\""},
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct queue *queue;
        struct error err;
        assert_int_equal(queue_open(NULL, &(struct queue_options){cases[i][0]}, &queue, &err),
                         -EINVAL);
        assert_contains(err.message, cases[i][1]);
        assert_null(strstr(err.message, "secret"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_new_opener_shuts_out_the_old),
        CASE(a_busy_writer_hands_over_just_what_it_acknowledged),
        CASE(a_server_killed_in_mid_stream_loses_and_repeats_nothing),
        CASE(a_commit_that_failed_in_doubt_is_voided),
        CASE(calls_fail_while_the_server_is_away),
        CASE(an_opener_that_winds_down_leaves_the_stream_to_its_successor),
        CASE(what_the_server_forgets_is_written_again),
        CASE(a_torn_tail_is_ignored),
        CASE(events_are_cut_to_the_size_of_messages),
        CASE(the_log_is_trimmed_past_what_stays),
        CASE(a_full_stream_refuses_events_and_drains),
        CASE(version_1_of_the_format_is_read),
        CASE(an_unfit_stream_is_left_alone),
        CASE(the_stream_is_sized_by_the_queue_and_the_server),
        cmocka_unit_test(a_bad_url_says_what_is_wrong),
    };
    driver = &queue_nats;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
