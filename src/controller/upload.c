#include "controller/upload.h"

#include "base/fs.h"
#include "base/work.h"
#include "controller/bundle_files.h"
#include "controller/disk.h"

#define PIECE_SIZE ((size_t)(256 * KIB))

/* One piece is written off the loop while the next arrives. */
struct upload {
    uv_loop_t *loop;
    struct http_request *request; /* NULL once the client has left */
    const struct upload_events *events;
    void *arg;
    int64_t reserve; /* of the disk */
    struct buffer arriving;
    bool arrived, working;

    /* The pool thread's, while working. */
    struct buffer piece;
    bool last;
    int file;
    int result;
    struct error error;
};

static void work_if_due(struct upload *upload);

static void end_upload(struct upload *upload)
{
    buffer_release(&upload->arriving);
    buffer_release(&upload->piece);
    close_fd(&upload->file);
    upload->events->done(upload->request, upload->arg);
    free(upload);
}

static int write_piece(struct upload *upload)
{
    int r = disk_check_room(upload->reserve, (int64_t)upload->piece.length, &upload->error);
    if (r == 0 && upload->file < 0)
        r = bundle_files_open_scratch(&upload->file, &upload->error);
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
        upload->result = upload->events->use(&upload->file, &upload->error, upload->arg);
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
        call_refuse(take_ptr(&upload->request), call_status_of(upload->result),
                    upload->error.message, NULL);
    } else if (upload->request && !upload->last) {
        http_request_resume(upload->request);
        work_if_due(upload);
        return;
    }
    end_upload(upload);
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
        end_upload(upload);
}

void upload_start(const struct call *call, int64_t limit, const struct upload_events *events,
                  void *arg)
{
    static const struct http_request_events request_events = {
        .on_body = on_body, .on_body_end = on_body_end, .on_abort = on_abort};

    if (!http_request_limit_body(call->request, limit)) {
        events->done(NULL, arg);
        return;
    }
    struct upload *upload = xmalloc(sizeof *upload);
    const struct role *role = call->controller->role;
    *upload = (struct upload){
        role->loop, call->request, events, arg, role->settings.min_free_disk, .file = -1,
    };
    http_request_listen(call->request, &request_events, upload);
}
