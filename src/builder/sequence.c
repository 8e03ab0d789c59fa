#include "builder/sequence.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/text.h"
#include "base/timer.h"
#include "base/work.h"

enum { RETRY_MS = 200 };

#define STORE_TIMEOUT_MS (10 * MINUTE_MS) /* the controller repacks it before it answers */

struct sequence {
    struct client *client;
    sequence_failure_fn *on_failure;
    void *arg;
    struct timer *timer; /* to try again, or to report the failure */
    sequence_next_fn *next;
    struct error *failure;

    int (*job)(void *arg, struct error *err); /* NULL unless it is running */
    int job_result;
    struct error job_error;

    struct client_request request;
    char *path;
    json_t *json;
    struct client_call *call;
    client_done_fn *on_reply; /* NULL for a download or an upload */
    int *file;                /* of a download */
    struct digest *stored;    /* of an upload */
};

static void report_failure(struct sequence *sequence)
{
    AUTO_FREE struct error *failure = take_ptr(&sequence->failure);
    sequence->on_failure(failure, sequence->arg);
}

void sequence_fail(struct sequence *sequence, const char *format, ...)
{
    if (sequence->failure)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *reason = xvasprintf(format, args);
    va_end(args);

    sequence->failure = xmalloc(sizeof *sequence->failure);
    text_copy(sequence->failure->message, sizeof sequence->failure->message, reason);
    client_cancel(take_ptr(&sequence->call));
    if (!sequence->job)
        timer_start(sequence->timer, 0);
}

static void run_job(void *arg)
{
    struct sequence *sequence = arg;
    sequence->job_result = sequence->job(sequence->arg, &sequence->job_error);
}

static void on_job_done(void *arg)
{
    struct sequence *sequence = arg;
    if (sequence->job_result < 0)
        sequence_fail(sequence, "%s", sequence->job_error.message);
    sequence->job = NULL;
    if (sequence->failure)
        report_failure(sequence);
    else
        sequence->next(sequence->arg);
}

void sequence_work(struct sequence *sequence, int (*job)(void *arg, struct error *err),
                   sequence_next_fn *next)
{
    if (sequence->failure)
        return;
    sequence->job = job;
    sequence->next = next;
    work_submit(client_loop(sequence->client), run_job, on_job_done, sequence);
}

static void on_stored(struct sequence *sequence, const struct client_reply *reply)
{
    if (reply->result < 0) {
        sequence_fail(sequence, "its output was not stored: %s", reply->error.message);
        return;
    }
    text_copy(sequence->stored->text, sizeof sequence->stored->text,
              json_text_at(reply->json, "digest", ""));
    sequence->next(sequence->arg);
}

static void on_reply(const struct client_reply *reply, void *arg)
{
    struct sequence *sequence = arg;
    sequence->call = NULL;
    if (reply->status == 0 || reply->status == 503 || reply->result == -ECONNRESET)
        timer_start(sequence->timer, RETRY_MS);
    else if (sequence->on_reply)
        sequence->on_reply(reply, sequence->arg);
    else if (sequence->request.file)
        on_stored(sequence, reply);
    else if (reply->result < 0)
        sequence_fail(sequence, "fetch a bundle: %s", reply->error.message);
    else
        sequence->next(sequence->arg);
}

static void send_request(struct sequence *sequence)
{
    /* An earlier try may have left a part of the download. */
    if (sequence->request.on_data)
        close_fd(sequence->file);
    sequence->call = client_send(sequence->client, &sequence->request, on_reply, sequence);
}

static void start_request(struct sequence *sequence, const struct client_request *request)
{
    if (sequence->failure)
        return;
    replace_string(&sequence->path, request->path);
    json_decref(sequence->json);
    sequence->json = json_deep_copy(request->json);

    sequence->request = *request;
    sequence->request.path = sequence->path;
    sequence->request.json = sequence->json;
    sequence->request.urgent = true;
    send_request(sequence);
}

void sequence_call(struct sequence *sequence, const struct client_request *request,
                   client_done_fn *next)
{
    sequence->on_reply = next;
    start_request(sequence, request);
}

static int on_bytes(struct slice bytes, void *arg)
{
    int *file = ((struct sequence *)arg)->file;
    if (*file < 0)
        *file = memfd_create("bundle", MFD_CLOEXEC);
    return *file < 0 ? -errno : fs_write_all(*file, bytes);
}

void sequence_download(struct sequence *sequence, const char *path, int *file,
                       sequence_next_fn *next)
{
    sequence->on_reply = NULL;
    sequence->file = file;
    sequence->next = next;
    start_request(sequence, &(struct client_request){.path = path, .on_data = on_bytes});
}

void sequence_fetch(struct sequence *sequence, const char *namespace, const char *digest, int *file,
                    sequence_next_fn *next)
{
    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/bundles/%s", namespace, digest);
    sequence_download(sequence, path, file, next);
}

void sequence_store(struct sequence *sequence, const char *namespace, const int *file,
                    struct digest *stored, sequence_next_fn *next)
{
    AUTO_FREE char *path = xasprintf("/v1/namespaces/%s/bundles", namespace);
    struct client_request request = {
        .method = "POST",
        .path = path,
        .file = file,
        .content_type = "application/x-tar",
        .timeout_ms = STORE_TIMEOUT_MS,
    };
    sequence->on_reply = NULL;
    sequence->stored = stored;
    sequence->next = next;
    start_request(sequence, &request);
}

void sequence_turn_to(struct sequence *sequence, struct client *client)
{
    sequence->client = client;
}

static void on_timer(void *arg)
{
    struct sequence *sequence = arg;
    if (sequence->failure)
        report_failure(sequence);
    else
        send_request(sequence);
}

struct sequence *sequence_new(struct client *client, sequence_failure_fn *on_failure, void *arg)
{
    struct sequence *sequence = xmalloc(sizeof *sequence);
    *sequence = (struct sequence){.client = client, .on_failure = on_failure, .arg = arg};
    sequence->timer = timer_new(client_loop(client), on_timer, sequence);
    return sequence;
}

void sequence_free(struct sequence *sequence)
{
    client_cancel(sequence->call);
    timer_free(sequence->timer);
    json_decref(sequence->json);
    free(sequence->path);
    free(sequence->failure);
    free(sequence);
}
