#include "pod/inbox.h"

#include "base/digest.h"
#include "base/fs.h"
#include "base/map.h"
#include "base/text.h"
#include "base/work.h"
#include "model/pod_setup.h"

/* The controller holds bundles to maxBundle. These are only so that nothing is without a bound. */
#define LARGEST_BUNDLE (16 * GIB)
enum { MOST_BUNDLES = 8 };

enum { BATCH_SIZE = 256 * KIB };

struct inbox {
    uv_loop_t *loop;
    char *folder;
    struct map files; /* by digest, to an int */
    size_t upload_count;
    bool is_closed;
    void (*on_arrival)(void *arg);
    void *arg;
};

/* The loop gathers one batch of the body while a thread hashes and writes the one before. */
struct upload {
    struct inbox *inbox;
    struct http_request *request; /* NULL once it has been aborted */
    struct digest expected;
    struct buffer gathered;
    bool body_ended, is_storing;

    /* The thread's, while is_storing. */
    struct buffer batch;
    struct digester digester;
    int file;
    int result;
    struct error err;
};

struct inbox *inbox_new(uv_loop_t *loop, void (*on_arrival)(void *arg), void *arg)
{
    struct inbox *inbox = xmalloc(sizeof *inbox);
    *inbox = (struct inbox){
        .loop = loop, .folder = pod_path(POD_STATE), .on_arrival = on_arrival, .arg = arg};
    return inbox;
}

int inbox_find(const struct inbox *inbox, const char *digest)
{
    const int *file = map_get(&inbox->files, slice_of(digest));
    return file ? *file : -1;
}

static void close_file(void *file)
{
    close_fd(file);
    free(file);
}

void inbox_close(struct inbox *inbox)
{
    inbox->is_closed = true;
    /* The last close of a large file waits for the disk. */
    MAP_FOR_EACH(entry, &inbox->files)
        work_submit(inbox->loop, close_file, NULL, entry->value);
    map_release(&inbox->files);
}

static void upload_free(struct upload *upload)
{
    upload->inbox->upload_count--;
    buffer_release(&upload->gathered);
    buffer_release(&upload->batch);
    close_fd(&upload->file);
    free(upload);
}

static void keep(struct inbox *inbox, struct upload *upload)
{
    if (inbox->is_closed || inbox_find(inbox, upload->expected.text) >= 0)
        return;
    int *file = xmalloc(sizeof *file);
    *file = take_fd(&upload->file);
    map_put(&inbox->files, slice_of(upload->expected.text), file);
    if (inbox->on_arrival)
        inbox->on_arrival(inbox->arg);
}

static void conclude(struct upload *upload)
{
    struct http_request *request = upload->request;
    struct digest actual = digester_finish(&upload->digester);
    if (upload->result < 0) {
        http_respond_problem(request, 507, "%s", upload->err.message);
    } else if (!text_equal(actual.text, upload->expected.text)) {
        http_respond_problem(request, 400, "the bundle has been changed: its digest is %s, not %s",
                             actual.text, upload->expected.text);
    } else {
        keep(upload->inbox, upload);
        http_response_begin(request, 204);
        http_response_body(request, 0);
        http_response_end(request);
    }
    upload_free(upload);
}

static void store_batch(void *arg)
{
    struct upload *upload = arg;
    if (upload->file < 0)
        upload->result = fs_open_temporary(upload->inbox->folder, &upload->file, &upload->err);
    if (upload->result < 0)
        return;

    digester_add(&upload->digester, buffer_slice(&upload->batch));
    int r = fs_write_all(upload->file, buffer_slice(&upload->batch));
    if (r < 0)
        upload->result = error_set(&upload->err, r, "store the bundle in the pod");
}

static void on_batch_stored(void *arg);

static void store_if_due(struct upload *upload)
{
    if (!upload->body_ended && upload->gathered.length < BATCH_SIZE)
        return;
    if (upload->is_storing) {
        http_request_pause(upload->request);
        return;
    }
    struct buffer spare = upload->batch;
    upload->batch = upload->gathered;
    upload->gathered = spare;
    upload->gathered.length = 0;
    upload->is_storing = true;
    work_submit(upload->inbox->loop, store_batch, on_batch_stored, upload);
}

static void on_batch_stored(void *arg)
{
    struct upload *upload = arg;
    upload->is_storing = false;
    if (!upload->request) {
        upload_free(upload);
    } else if (upload->result < 0 || (upload->body_ended && upload->gathered.length == 0)) {
        conclude(upload);
    } else {
        http_request_resume(upload->request);
        store_if_due(upload);
    }
}

static void on_body(struct slice bytes, void *arg)
{
    struct upload *upload = arg;
    buffer_append(&upload->gathered, bytes);
    store_if_due(upload);
}

static void on_body_end(void *arg)
{
    struct upload *upload = arg;
    upload->body_ended = true;
    store_if_due(upload);
}

static void on_abort(void *arg)
{
    struct upload *upload = arg;
    upload->request = NULL;
    if (!upload->is_storing)
        upload_free(upload);
}

void inbox_receive(struct inbox *inbox, struct http_request *request, const char *digest)
{
    static const struct http_request_events events = {
        .on_body = on_body, .on_body_end = on_body_end, .on_abort = on_abort};

    if (!digest_is_valid(digest)) {
        http_respond_problem(request, 400, "a bundle's name is its digest, as sha256:HEX");
        return;
    }
    if (inbox->is_closed || map_size(&inbox->files) + inbox->upload_count >= MOST_BUNDLES) {
        http_respond_problem(request, 409, "the pod takes no more bundles");
        return;
    }
    if (!http_request_limit_body(request, LARGEST_BUNDLE))
        return;

    struct upload *upload = xmalloc(sizeof *upload);
    *upload = (struct upload){.inbox = inbox, .request = request, .file = -1};
    text_copy(upload->expected.text, sizeof upload->expected.text, digest);
    digester_start(&upload->digester);
    inbox->upload_count++;
    http_request_listen(request, &events, upload);
}
