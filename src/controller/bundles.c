#include "controller/bundles.h"

#include "base/fs.h"
#include "base/text.h"
#include "base/work.h"
#include "controller/bundle_files.h"
#include "controller/reply.h"

#define PIECE_SIZE ((size_t)(256 * KIB))

/* At most what a tar adds to each file: headers, a long name, padding. */
#define ARCHIVE_OVERHEAD (4 * KIB)

/* One piece is written off the loop while the next arrives. */
struct upload {
    uv_loop_t *loop;
    struct http_request *request; /* NULL once the client has left */
    struct buffer arriving;
    bool arrived, working;

    /* The pool thread's, while working. */
    struct bundle_limits limits;
    struct buffer piece;
    bool last;
    int file;
    int result;
    struct error error;
    struct digest digest;
    int64_t size;
};

static void work_if_due(struct upload *upload);

static void free_upload(struct upload *upload)
{
    buffer_release(&upload->arriving);
    buffer_release(&upload->piece);
    close_fd(&upload->file);
    free(upload);
}

static int write_piece(struct upload *upload)
{
    int r = upload->file < 0 ? bundle_files_open_scratch(&upload->file, &upload->error) : 0;
    if (r < 0)
        return r;
    r = fs_write_all(upload->file, buffer_slice(&upload->piece));
    return r < 0 ? error_set(&upload->error, r, "save the upload") : 0;
}

static void run_upload(void *arg)
{
    struct upload *upload = arg;
    upload->result = write_piece(upload);
    if (upload->result == 0 && upload->last)
        upload->result = bundle_files_add(upload->file, &upload->limits, &upload->digest,
                                          &upload->size, &upload->error);
    /* Freeing a large file's blocks takes time too. */
    if (upload->result < 0 || upload->last)
        close_fd(&upload->file);
}

static void on_worked(void *arg)
{
    struct upload *upload = arg;
    upload->working = false;
    buffer_release(&upload->piece);

    if (upload->request && upload->result < 0) {
        call_refuse(upload->request, call_status_of(upload->result), upload->error.message, NULL);
    } else if (upload->request && upload->last) {
        AUTO_JSON json_t *body =
            json_pack("{ss sI}", "digest", upload->digest.text, "size", (json_int_t)upload->size);
        http_respond_json(upload->request, 201, body);
    } else if (upload->request) {
        http_request_resume(upload->request);
        work_if_due(upload);
        return;
    }
    free_upload(upload);
}

static void work_if_due(struct upload *upload)
{
    if (upload->working || (!upload->arrived && upload->arriving.length < PIECE_SIZE))
        return;
    upload->working = true;
    upload->last = upload->arrived;
    upload->piece = upload->arriving;
    upload->arriving = (struct buffer){0};
    work_submit(upload->loop, run_upload, on_worked, upload);
}

static void on_body(struct slice bytes, void *arg)
{
    struct upload *upload = arg;
    buffer_append(&upload->arriving, bytes);
    work_if_due(upload);
    if (upload->arriving.length >= PIECE_SIZE)
        http_request_pause(upload->request);
}

static void on_body_end(void *arg)
{
    struct upload *upload = arg;
    upload->arrived = true;
    work_if_due(upload);
}

static void on_abort(void *arg)
{
    struct upload *upload = arg;
    upload->request = NULL;
    if (!upload->working)
        free_upload(upload);
}

void bundles_upload(const struct call *call)
{
    static const struct http_request_events events = {
        .on_body = on_body, .on_body_end = on_body_end, .on_abort = on_abort};

    const struct settings *settings = &call->controller->role->settings;
    int64_t limit = settings->max_bundle + (settings->max_bundle_files + 4) * ARCHIVE_OVERHEAD;
    if (!http_request_limit_body(call->request, limit))
        return;

    struct upload *upload = xmalloc(sizeof *upload);
    *upload = (struct upload){
        .loop = call->controller->role->loop,
        .request = call->request,
        .limits = {settings->max_bundle, settings->max_bundle_files},
        .file = -1,
    };
    http_request_listen(call->request, &events, upload);
}

struct download {
    struct reply reply;
    struct digest digest;
    bool head_only;

    /* The pool thread's, during a fetch. */
    int file;
    int64_t size, offset;
    struct buffer piece;
    int result;
    struct error error;
};

static void read_piece(void *arg)
{
    struct download *download = arg;
    if (download->file < 0)
        download->result = bundle_files_open(download->digest.text, &download->file,
                                             &download->size, &download->error);
    if (download->result < 0 || download->head_only || download->size == 0)
        return;

    size_t wanted = MIN(PIECE_SIZE, (size_t)(download->size - download->offset));
    download->piece.length = 0;
    ssize_t got =
        pread(download->file, buffer_reserve(&download->piece, wanted), wanted, download->offset);
    if (got <= 0) {
        download->result = error_set(&download->error, got < 0 ? -errno : -EIO, "read bundle %s",
                                     download->digest.text);
        return;
    }
    download->piece.length = (size_t)got;
    download->offset += got;
}

static void on_piece(void *arg)
{
    struct download *download = arg;
    if (!reply_resume(&download->reply, download->result, &download->error))
        return;

    download->reply.length = download->size;
    reply_write(&download->reply, buffer_slice(&download->piece));
    if (download->head_only || download->offset == download->size)
        reply_end(&download->reply);
    else
        reply_pump(&download->reply);
}

static bool fetch_piece(struct reply *reply)
{
    work_submit(reply->controller->role->loop, read_piece, on_piece,
                CONTAINER_OF(reply, struct download, reply));
    return true;
}

static void release_download(struct reply *reply)
{
    AUTO_FREE struct download *download = CONTAINER_OF(reply, struct download, reply);
    buffer_release(&download->piece);
    close_fd(&download->file);
}

void bundles_download(const struct call *call)
{
    static const struct reply_type type = {"application/x-tar", fetch_piece, release_download};

    struct download *download = xmalloc(sizeof *download);
    *download = (struct download){
        .head_only = slice_equal(call->request->method, SLICE("HEAD")),
        .file = -1,
    };
    text_copy(download->digest.text, sizeof download->digest.text, call->name);
    reply_start(&download->reply, &type, call);
}
