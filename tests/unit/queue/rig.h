/* rig.h: a queue of one test's own, and calls that wait for their answers. */
#pragma once

#include "unit.h"

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "queue/driver.h"
#include "queue/nats_server.h"

#define A "lane/ns/t/uid/a"
#define B "lane/ns/t/uid/b"
#define TOPIC "topic/ns/news"
#define LOG "log/ns/t/uid"

static const struct queue_driver *driver;
static const struct queue_recipient both[] = {{A, "a@1"}, {B, "b"}};

struct rig {
    uv_loop_t loop;
    char *folder, *url;
    struct nats_server nats; /* for that driver */
    struct queue *queue;
    struct queue_options options;
    struct queue_change latest; /* of A */
    struct queue_result read;   /* the last */
    struct buffer text;
    int fencings;
};

struct answer {
    bool done;
    struct queue_result result;
};

static inline void note(struct queue_result *result, void *arg)
{
    struct answer *answer = arg;
    assert_false(answer->done);
    *answer = (struct answer){true, *result};
    *result = (struct queue_result){0};
}

static inline void note_change(const struct queue_change *change, void *arg)
{
    struct rig *rig = arg;
    if (text_equal(change->mailbox, A))
        rig->latest = *change;
}

static inline int await(struct rig *rig, struct answer *answer)
{
    while (!answer->done)
        uv_run(&rig->loop, UV_RUN_ONCE);
    return answer->result.code;
}

static inline void reopen(struct rig *rig)
{
    struct error err;
    if (rig->queue)
        queue_close(rig->queue);
    if (queue_open(&rig->loop, &rig->options, &rig->queue, &err) < 0)
        fail_msg("%s", err.message);
}

static inline int set_up(void **fixture)
{
    struct rig *rig = xcalloc(1, sizeof *rig);
    uv_loop_init(&rig->loop);
    rig->folder = xasprintf("%s/kaon-queue-XXXXXX", fs_temporary_folder());
    assert_non_null(mkdtemp(rig->folder));
    if (driver == &queue_nats) {
        nats_server_start(&rig->nats, rig->folder, "");
        rig->url = xasprintf("nats://127.0.0.1:%d", rig->nats.port);
    } else {
        rig->url = xasprintf("%s:%s/queue", driver->scheme, rig->folder);
        assert_false(queue_exists(rig->url));
    }
    rig->options = (struct queue_options){rig->url, GIB, HOUR_MS, note_change, rig};
    reopen(rig);
    *fixture = rig;

    struct answer answer = {0};
    queue_read(rig->queue, &(struct queue_query){QUEUE_LOGS}, note, &answer);
    return await(rig, &answer);
}

static inline int tear_down(void **fixture)
{
    AUTO_FREE struct rig *rig = *fixture;
    struct error err;
    queue_close(rig->queue);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    nats_server_kill(&rig->nats);
    int r = fs_remove_tree(AT_FDCWD, rig->folder, &err);
    queue_result_release(&rig->read);
    buffer_release(&rig->text);
    free(rig->folder);
    free(rig->url);
    return r < 0 ? r : uv_loop_close(&rig->loop);
}

/* The write's count, or a negative errno. Leaves its text, or the error, in the rig. */
static inline int64_t apply(struct rig *rig, struct queue_write write)
{
    struct answer answer = {0};
    queue_commit(rig->queue, &write, 1, note, &answer);
    assert_false(answer.done);
    int code = await(rig, &answer) ?: write.code;
    AUTO_FREE char *text = write.text;
    rig->text.length = 0;
    buffer_append(&rig->text, slice_of(text ?: answer.result.error.message));
    return code ?: write.count;
}

/* To A, or to A and B. */
static inline struct queue_write addition(const char *event, size_t recipient_count)
{
    return (struct queue_write){QUEUE_ADD, .recipients = both, .recipient_count = recipient_count,
                                .event = slice_of(event), .label = SLICE("label")};
}

static inline int64_t settle(struct rig *rig, int64_t id, bool dead)
{
    struct queue_verdict verdict = {dead, NULL, SLICE("summary"), SLICE("outcome")};
    return apply(rig, (struct queue_write){QUEUE_SETTLE, id, .verdict = verdict});
}

static inline size_t ask(struct rig *rig, struct queue_query query)
{
    struct answer answer = {0};
    queue_read(rig->queue, &query, note, &answer);
    if (await(rig, &answer) < 0)
        fail_msg("%s", answer.result.error.message);
    queue_result_release(&rig->read);
    rig->read = answer.result;
    return rig->read.count;
}

/* The events, run together. */
static inline const char *read_from(struct rig *rig, struct queue_cursor *cursor)
{
    ask(rig, (struct queue_query){QUEUE_MAIL, .cursors = cursor, .cursor_count = 1});
    rig->text.length = 0;
    for (size_t i = 0; i < rig->read.count; i++) {
        buffer_append(&rig->text, slice_of(rig->read.entries[i].event));
        cursor->after = rig->read.entries[i].id;
    }
    return buffer_string(&rig->text);
}

static inline const char *read_all(struct rig *rig, const char *mailbox)
{
    return read_from(rig, &(struct queue_cursor){mailbox, .window = 10000});
}

static inline int64_t first_id(struct rig *rig, const char *mailbox)
{
    read_all(rig, mailbox);
    assert_true(rig->read.count > 0);
    return rig->read.entries->id;
}

static inline size_t count_letters(struct rig *rig, const char *trigger, const char *function)
{
    return ask(rig, (struct queue_query){QUEUE_LETTERS, .limit = 1000, .namespace = "ns",
                                         .trigger = trigger, .function = function});
}

typedef void transfer_fn(struct queue *queue, const char *path, queue_done_fn *done, void *arg);

/* Leaves the error in the rig. */
static inline int transfer(struct rig *rig, transfer_fn *call, const char *path)
{
    struct answer answer = {0};
    call(rig->queue, path, note, &answer);
    assert_false(answer.done);
    int code = await(rig, &answer);
    rig->text.length = 0;
    buffer_append(&rig->text, slice_of(answer.result.error.message));
    return code;
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
