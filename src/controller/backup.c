/* The queue is copied before the objects. So each queued event finds its trigger among them, unless
 * the trigger was deleted in between, and then it becomes a dead letter, as it did here. Both go to
 * the disk first, so that a slow client cannot outlast the store's history. */
#include "controller/backup.h"

#include "base/text.h"
#include "base/work.h"
#include "controller/backup_format.h"
#include "controller/backup_writer.h"
#include "controller/layout.h"
#include "controller/post.h"
#include "controller/rekey.h"
#include "controller/reply.h"
#include "controller/snapshot.h"

enum { MOST_AT_ONCE = 4 };

enum stage { OPENING, COPYING_QUEUE, READING_OBJECTS, SAVING_OBJECTS, SENDING };

struct backup {
    struct reply reply;
    enum stage stage;
    struct snapshot *snapshot;
    bool met_restore;

    /* The pool thread's, during a fetch. */
    struct backup_writer *writer;
    struct buffer bytes; /* records on their way to the writer, or a piece from it */
    int result;
    struct error error;
};

static void go_on(struct backup *backup, enum stage stage, int code, const struct error *err)
{
    if (!reply_resume(&backup->reply, code, err))
        return;
    backup->stage = stage;
    reply_pump(&backup->reply);
}

static void open_writer(void *arg)
{
    struct backup *backup = arg;
    const struct controller *controller = backup->reply.controller;
    backup->result = backup_writer_open(controller->keyring, controller->role->in_cluster,
                                        &backup->writer, &backup->error);
}

static void on_opened(void *arg)
{
    struct backup *backup = arg;
    go_on(backup, COPYING_QUEUE, backup->result, &backup->error);
}

static void on_queue_copied(struct queue_result *result, void *arg)
{
    go_on(arg, READING_OBJECTS, result->code, &result->error);
}

static void on_key(const char *key, struct slice value, void *arg)
{
    struct backup *backup = arg;
    AUTO_BUFFER struct buffer rekeyed = {0}; /* A backup has one key of each kind. */
    if (text_equal(key, LAYOUT_RESTORE))
        backup->met_restore = true;
    else if (rekey_value(backup->reply.controller->keyring, key, value, &rekeyed))
        backup_append_record(&backup->bytes, key, buffer_slice(&rekeyed));
    else
        backup_append_record(&backup->bytes, key, value);
}

static void on_objects_read(int code, const struct error *err, void *arg)
{
    struct backup *backup = arg;
    if (backup->met_restore)
        go_on(backup, SAVING_OBJECTS, error_say(&backup->error, -EBUSY, "a restore has begun"),
              &backup->error);
    else
        go_on(backup, SAVING_OBJECTS, code, err);
}

static void save_objects(void *arg)
{
    struct backup *backup = arg;
    backup->result =
        backup_writer_add(backup->writer, buffer_slice(&backup->bytes), &backup->error);
    backup->bytes.length = 0;
}

static void on_objects_saved(void *arg)
{
    struct backup *backup = arg;
    enum stage next = snapshot_is_complete(backup->snapshot) ? SENDING : READING_OBJECTS;
    go_on(backup, next, backup->result, &backup->error);
}

static void read_piece(void *arg)
{
    struct backup *backup = arg;
    backup->bytes.length = 0;
    backup->result = backup_writer_read(backup->writer, &backup->bytes, &backup->error);
}

static void on_piece(void *arg)
{
    struct backup *backup = arg;
    if (!reply_resume(&backup->reply, backup->result, &backup->error))
        return;
    reply_write(&backup->reply, buffer_slice(&backup->bytes));
    if (backup->bytes.length)
        reply_pump(&backup->reply);
    else
        reply_end(&backup->reply);
}

static bool fetch(struct reply *reply)
{
    struct backup *backup = CONTAINER_OF(reply, struct backup, reply);
    uv_loop_t *loop = reply->controller->role->loop;
    switch (backup->stage) {
    case OPENING:
        work_submit(loop, open_writer, on_opened, backup);
        break;
    case COPYING_QUEUE:
        queue_export(reply->controller->post->queue, backup_writer_queue_path(backup->writer),
                     on_queue_copied, backup);
        break;
    case READING_OBJECTS:
        snapshot_step(backup->snapshot);
        break;
    case SAVING_OBJECTS:
        work_submit(loop, save_objects, on_objects_saved, backup);
        break;
    case SENDING:
        work_submit(loop, read_piece, on_piece, backup);
        break;
    }
    return true;
}

static void free_writer(void *writer)
{
    backup_writer_free(writer);
}

static void release(struct reply *reply)
{
    AUTO_FREE struct backup *backup = CONTAINER_OF(reply, struct backup, reply);
    if (backup->writer)
        work_submit(reply->controller->role->loop, free_writer, NULL, backup->writer);
    snapshot_free(backup->snapshot);
    buffer_release(&backup->bytes);
}

void backup_send(const struct call *call)
{
    static const struct reply_type type = {"application/x-tar", fetch, release, .holds_data = true};
    static const struct snapshot_events events = {on_key, on_objects_read};

    if (!post_is_ready(call, backup_send))
        return;
    if (replies_count(call->controller, &type) >= MOST_AT_ONCE) {
        http_respond_problem(call->request, 503, "%d backups are being taken already; try again",
                             MOST_AT_ONCE);
        return;
    }
    if (call->controller->is_rotating) {
        http_respond_problem(call->request, 503, "the keys are being rotated; try again");
        return;
    }
    struct backup *backup = xcalloc(1, sizeof *backup);
    backup->snapshot = snapshot_new(call->controller->store, &events, backup);
    reply_start(&backup->reply, &type, call);
}
