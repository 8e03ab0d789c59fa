/* A restore is many commits, between which the controller may die. So once everything has been
 * checked it puts a mark, LAYOUT_RESTORE, in the store. While that is there the queue neither takes
 * nor delivers nor buries anything (see directory.h). Each commit is guarded by the mark and notes
 * its progress in it, so the same backup, sent again, goes on from there. */
#include "controller/restore.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/work.h"
#include "controller/adoption.h"
#include "controller/built_in.h"
#include "controller/layout.h"
#include "controller/leader.h"
#include "controller/post.h"
#include "controller/reply.h"
#include "controller/upload.h"

#define LARGEST_BACKUP (1024 * GIB)
#define NEEDS_EMPTY "a backup is restored only into an empty server, and this one has "
#define HAS_EVENTS NEEDS_EMPTY "events, dead letters, results or triggers' histories"

/* Far more than are built in. */
enum { OBJECTS_TO_SURVEY = 500 };
enum { POLL_MS = 10, QUEUE_PATIENCE_MS = 60000 };

struct restore {
    struct reply reply;
    struct controller *controller;
    size_t step;
    int64_t surveyed_at; /* the store's revision when it was found empty */

    json_t *mark; /* {backup, takenAt, batches}; NULL while the store has none */
    int64_t mark_revision;
    bool is_resumed;
    struct timer *poll;
    int64_t deadline_ms;

    /* The pool thread's, while it works. */
    int archive;
    json_t *installed_types;
    struct adopter adopter;
    struct backup_contents *backup;
    struct adoption *adoption;
    int64_t batches; /* that have been committed */
    json_t *batch;
    int result;
    struct error error;
};

static void take_step(struct restore *restore);

/* Goes on even if the client has left: stopping halfway would help nobody. */
static void end_step(struct restore *restore, int code, const struct error *err)
{
    if (code == 0) {
        restore->step++;
        take_step(restore);
        return;
    }
    struct error told = *err;
    if (restore->mark && code != -EINVAL && code != -EEXIST)
        error_wrap(&told, code, "the restore is unfinished, and must be run again");
    reply_resume(&restore->reply, code, &told);
}

static void skip_step(struct restore *restore)
{
    end_step(restore, 0, &restore->error);
}

static void end_work(void *arg)
{
    struct restore *restore = arg;
    end_step(restore, restore->result, &restore->error);
}

static void work(struct restore *restore, void (*run)(void *arg), void (*done)(void *arg))
{
    work_submit(restore->controller->role->loop, run, done, restore);
}

/* Looking at the server */

static void on_mark(struct store_result *result, void *arg)
{
    struct restore *restore = arg;
    if (result->code == 0 && result->page.count) {
        result->code = json_parse(result->page.entries->value, &restore->mark, &result->error);
        restore->mark_revision = result->page.entries->revision;
        restore->batches = json_int_at(restore->mark, "batches", 0);
        restore->is_resumed = true;
    }
    end_step(restore, result->code, &result->error);
}

static void read_mark(struct restore *restore)
{
    store_read(restore->controller->store, &(struct store_range){.key = LAYOUT_RESTORE}, on_mark,
               restore);
}

static int refuse_if_users(const struct store_entry *entry, struct error *err)
{
    if (slice_starts_with(slice_of(entry->key), SLICE(LAYOUT_TOKENS)))
        return 0;
    AUTO_JSON json_t *object = NULL;
    int r = layout_decode(entry->value, entry->revision, &object, err);
    if (r < 0 || built_in_is(object))
        return r;
    const struct kind *kind = kind_by_name(json_text_at(object, "kind", NULL));
    return error_say(err, -EEXIST, NEEDS_EMPTY "the %s \"%s\" in namespace %s",
                     kind ? kind->singular : "object", json_text_at(object, "metadata.name", ""),
                     json_text_at(object, "metadata.namespace", ""));
}

static void on_objects(struct store_result *result, void *arg)
{
    struct restore *restore = arg;
    restore->surveyed_at = result->page.revision;
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++)
        result->code = refuse_if_users(&result->page.entries[i], &result->error);
    end_step(restore, result->code, &result->error);
}

static void require_no_objects(struct restore *restore)
{
    struct store_range range = {LAYOUT_OBJECTS, .prefix = true, .limit = OBJECTS_TO_SURVEY};
    store_read(restore->controller->store, &range, on_objects, restore);
}

static void on_probed(struct queue_result *result, void *arg)
{
    if (result->code == -EEXIST)
        error_say(&result->error, -EEXIST, HAS_EVENTS);
    end_step(arg, result->code == -EINVAL ? 0 : result->code, &result->error);
}

/* An import looks at the queue before it looks at the file. */
static void require_no_events(struct restore *restore)
{
    queue_import(restore->controller->post->queue, "/dev/null", on_probed, restore);
}

static void on_types(struct store_result *result, void *arg)
{
    struct restore *restore = arg;
    for (size_t i = 0; result->code == 0 && i < result->page.count; i++) {
        AUTO_JSON json_t *type = NULL;
        result->code = layout_decode(result->page.entries[i].value, 0, &type, &result->error);
        if (json_bool_at(type, "status.installed", false))
            json_object_set_new(restore->installed_types, json_text_at(type, "metadata.name", ""),
                                json_true());
    }
    end_step(restore, result->code, &result->error);
}

static void read_types(struct restore *restore)
{
    AUTO_FREE char *prefix = layout_kind_prefix(&kinds[KIND_TRIGGER_TYPE], NULL);
    store_read(restore->controller->store, &(struct store_range){prefix, .prefix = true}, on_types,
               restore);
}

/* Looking at the backup */

static void run_check(void *arg)
{
    struct restore *restore = arg;
    struct error *err = &restore->error;
    int r =
        backup_read(restore->archive, &restore->controller->role->settings, &restore->backup, err);
    if (r == 0 && restore->is_resumed &&
        !text_equal(json_text_at(restore->mark, "backup", NULL), restore->backup->id.text))
        r = error_say(err, -EEXIST,
                      NEEDS_EMPTY "a part of the backup of %s; restore that one again",
                      json_text_at(restore->mark, "takenAt", "?"));
    if (r == 0)
        r = adoption_prepare(restore->backup, &restore->adopter, &restore->adoption, err);
    restore->result = r;
}

static void check_backup(struct restore *restore)
{
    work(restore, run_check, end_work);
}

/* The mark */

static json_t *new_mark(const struct restore *restore, int64_t batches)
{
    const struct backup_contents *backup = restore->backup;
    return json_pack("{ss sO sI}", "backup", backup->id.text, "takenAt",
                     json_at(backup->manifest, "takenAt"), "batches", (json_int_t)batches);
}

/* Commits values, {KEY: VALUE} or NULL, and last the mark, which NULL deletes. */
static void commit(struct restore *restore, json_t *values, const json_t *mark, store_done_fn *done)
{
    AUTO_FREE struct store_change *changes = xcalloc(json_object_size(values) + 1, sizeof *changes);
    size_t count = 0;
    const char *key;
    const json_t *value;
    json_object_foreach(values, key, value)
        changes[count++] =
            (struct store_change){STORE_PUT, key, slice_of(json_string_value(value))};

    AUTO_BUFFER struct buffer text = {0};
    if (mark)
        json_append(&text, mark);
    changes[count++] =
        (struct store_change){mark ? STORE_PUT : STORE_DELETE, LAYOUT_RESTORE, buffer_slice(&text)};

    struct store_guard unmarked = {LAYOUT_OBJECTS, .prefix = true, restore->surveyed_at};
    struct store_guard marked = {LAYOUT_RESTORE, .revision = restore->mark_revision};
    struct store_commit whole = {restore->mark_revision ? &marked : &unmarked, 1, changes, count};
    store_commit(restore->controller->store, &whole, done, restore);
}

static void on_marked(struct store_result *result, void *arg)
{
    struct restore *restore = arg;
    if (result->code == -ESTALE)
        result->code = error_say(&result->error, -EEXIST, NEEDS_EMPTY "just been written to");
    if (result->code == 0)
        restore->mark = new_mark(restore, 0);
    restore->mark_revision = result->page.revision;
    end_step(restore, result->code, &result->error);
}

static void put_mark(struct restore *restore)
{
    AUTO_JSON json_t *mark = new_mark(restore, 0);
    commit(restore, NULL, mark, on_marked);
}

/* Ends the step with the restore's result, which says why if the mark is being taken back. */
static void on_unmarked(struct store_result *result, void *arg)
{
    struct restore *restore = arg;
    if (result->code < 0) {
        end_step(restore, result->code, &result->error);
        return;
    }
    json_decref(take_ptr(&restore->mark));
    end_work(restore);
}

static void remove_mark(struct restore *restore)
{
    commit(restore, NULL, NULL, on_unmarked);
}

/* Waits for the queue to close, or to open, as the mark has it. */
static void poll_queue(void *arg)
{
    struct restore *restore = arg;
    const struct directory *directory = restore->controller->post->directory;
    if (restore->mark ? directory_is_held(directory) : directory_revision(directory) >= 0)
        skip_step(restore);
    else if (clock_now_ms() < restore->deadline_ms)
        timer_start(restore->poll, POLL_MS);
    else
        end_step(restore, error_say(&restore->error, -EBUSY, "the queue does not answer"),
                 &restore->error);
}

static void await_queue(struct restore *restore)
{
    restore->deadline_ms = clock_now_ms() + QUEUE_PATIENCE_MS;
    poll_queue(restore);
}

/* Filling the server */

static void on_imported(struct queue_result *result, void *arg)
{
    struct restore *restore = arg;
    /* The queue has been closed since it was found empty, so what it has is from the last try. */
    if (result->code == -EEXIST && restore->is_resumed)
        result->code = 0;
    if (result->code != -EEXIST && result->code != -EINVAL) {
        end_step(restore, result->code, &result->error);
        return;
    }
    restore->error = result->error;
    restore->result = result->code == -EEXIST
                          ? error_say(&restore->error, -EEXIST, HAS_EVENTS)
                          : error_wrap(&restore->error, -EINVAL, "the backup's queue.db");
    remove_mark(restore);
}

static void import_queue(struct restore *restore)
{
    if (restore->batches > 0)
        skip_step(restore);
    else
        queue_import(restore->controller->post->queue, restore->backup->queue_path, on_imported,
                     restore);
}

static void run_keep_bundles(void *arg)
{
    struct restore *restore = arg;
    restore->result = backup_keep_bundles(restore->archive, &restore->error);
}

static void keep_bundles(struct restore *restore)
{
    work(restore, run_keep_bundles, end_work);
}

static void on_batch_written(struct store_result *result, void *arg)
{
    struct restore *restore = arg;
    if (result->code == -ESTALE)
        result->code = error_say(&result->error, -EEXIST, "another restore has taken over");
    if (result->code < 0) {
        end_step(restore, result->code, &result->error);
        return;
    }
    restore->mark_revision = result->page.revision;
    restore->batches++;
    take_step(restore);
}

static void run_read_batch(void *arg)
{
    struct restore *restore = arg;
    json_decref(take_ptr(&restore->batch));
    restore->result =
        adoption_read_batch(restore->adoption, restore->batches, &restore->batch, &restore->error);
}

static void on_batch_read(void *arg)
{
    struct restore *restore = arg;
    AUTO_JSON json_t *mark = new_mark(restore, restore->batches + 1);
    if (restore->batch)
        commit(restore, restore->batch, mark, on_batch_written);
    else
        end_work(restore);
}

static void write_objects(struct restore *restore)
{
    work(restore, run_read_batch, on_batch_read);
}

static void answer(struct restore *restore)
{
    AUTO_JSON json_t *body =
        json_pack("{so so}", "backup", json_deep_copy(restore->backup->manifest), "notices",
                  json_deep_copy(adoption_notices(restore->adoption)));
    if (reply_resume(&restore->reply, 0, NULL))
        call_answer(reply_detach(&restore->reply), 200, body, NULL);
}

static void take_step(struct restore *restore)
{
    static const struct {
        void (*take)(struct restore *restore);
        bool is_for_first_try;
    } steps[] = {
        {read_mark},
        {require_no_objects, true},
        {require_no_events, true},
        {read_types},
        {check_backup},
        {put_mark, true},
        {await_queue},
        {import_queue},
        {keep_bundles},
        {write_objects},
        {remove_mark},
        {await_queue},
        {answer},
    };
    if (restore->is_resumed && steps[restore->step].is_for_first_try)
        skip_step(restore);
    else
        steps[restore->step].take(restore);
}

/* The request */

static void free_restore(void *arg)
{
    AUTO_FREE struct restore *restore = arg;
    adoption_free(&restore->adoption);
    backup_close(&restore->backup);
    close_fd(&restore->archive);
    json_decref(restore->installed_types);
    json_decref(restore->batch);
    json_decref(restore->mark);
}

static bool start(struct reply *reply)
{
    take_step(CONTAINER_OF(reply, struct restore, reply));
    return true;
}

static void release(struct reply *reply)
{
    struct restore *restore = CONTAINER_OF(reply, struct restore, reply);
    timer_free(restore->poll);
    work(restore, free_restore, NULL);
}

static const struct reply_type reply_type = {
    .fetch = start, .release = release, .holds_data = true};

static int check_turn(struct controller *controller, struct error *err)
{
    if (!leader_is_us(controller->leader) || controller->is_leaving)
        return error_say(err, -EBUSY, "another controller leads now; try again");
    if (replies_count(controller, &reply_type) > 0)
        return error_say(err, -EBUSY, "a restore is under way");
    if (controller->is_rotating)
        return error_say(err, -EBUSY, "the keys are being rotated; try again");
    return post_open(controller, err);
}

static int take_archive(int *file, struct error *err, void *arg)
{
    (void)err;
    struct restore *restore = arg;
    restore->archive = take_fd(file);
    return 0;
}

static void on_uploaded(struct http_request *request, void *arg)
{
    struct restore *restore = arg;
    int r = request ? check_turn(restore->controller, &restore->error) : -ECANCELED;
    if (r == 0) {
        struct controller *controller = restore->controller;
        restore->adopter = (struct adopter){controller->keyring, restore->installed_types,
                                            controller->role->in_cluster};
        struct call call = {controller, request, .is_leaders = true};
        reply_start(&restore->reply, &reply_type, &call);
        return;
    }
    if (request)
        call_refuse(request, call_status_of(r), restore->error.message, NULL);
    release(&restore->reply);
}

void restore_receive(const struct call *call)
{
    static const struct upload_events events = {take_archive, on_uploaded};

    struct controller *controller = call->controller;
    struct restore *restore = xmalloc(sizeof *restore);
    *restore = (struct restore){
        .controller = controller,
        .poll = timer_new(controller->role->loop, poll_queue, restore),
        .archive = -1,
        .installed_types = json_object(),
    };
    upload_start(call, LARGEST_BACKUP, &events, restore);
}
