#include "controller/bundles.h"

#include "base/text.h"
#include "base/work.h"
#include "controller/bundle_files.h"
#include "controller/reply.h"
#include "controller/upload.h"

#define PIECE_SIZE ((size_t)(256 * KIB))

struct arrival {
    struct bundle_limits limits;
    struct digest digest;
    int64_t size;
};

static int add_bundle(int *file, struct error *err, void *arg)
{
    struct arrival *arrival = arg;
    return bundle_files_add(*file, &arrival->limits, &arrival->digest, &arrival->size, err);
}

static void on_added(struct http_request *request, void *arg)
{
    AUTO_FREE struct arrival *arrival = arg;
    if (!request)
        return;
    AUTO_JSON json_t *body =
        json_pack("{ss sI}", "digest", arrival->digest.text, "size", (json_int_t)arrival->size);
    http_respond_json(request, 201, body);
}

void bundles_upload(const struct call *call)
{
    static const struct upload_events events = {add_bundle, on_added};

    const struct settings *settings = &call->controller->role->settings;
    struct arrival *arrival = xmalloc(sizeof *arrival);
    *arrival = (struct arrival){.limits = {settings->max_bundle, settings->max_bundle_files}};
    upload_start(call, bundle_files_largest_archive(settings), &events, arrival);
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
    if (download->head_only) /* Whoever asks will not upload it, and counts on its staying. */
        bundle_files_touch(download->digest.text);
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
