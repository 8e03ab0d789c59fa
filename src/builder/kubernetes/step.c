/* Fetch the layer, pack the luggage, open a venue, send the bundles in, run the command, take the
 * output out, check it, store it, tell. The functions are in the opposite order.
 * docs/build-contract.md has the requests. */
#include "builder/kubernetes/step.h"

#include "base/encoding.h"
#include "base/random.h"
#include "base/text.h"
#include "base/timer.h"
#include "builder/kubernetes/job_spec.h"
#include "builder/kubernetes/luggage.h"
#include "builder/kubernetes/venue.h"
#include "builder/places.h"
#include "builder/sequence.h"
#include "model/pod.h"
#include "model/pod_pass.h"

enum { CONTACT_PATIENCE_MS = 10000 };

struct step {
    struct runner *runner;
    const struct step_order *order;
    const struct step_events *events;
    void *arg;

    struct sequence *sequence;
    struct timer *timer; /* for the first contact, and at last to free the step */
    bool is_finished;
    char *hindrance;

    struct venue *venue; /* NULL before there is a pod, and once we have all from it */
    char *address;
    struct client *pod;
    size_t bundles_sent;
    int64_t bytes_sent;
    struct client_call *run;
    json_t *ending; /* the pod's last message */

    struct luggage luggage;
    int layer, output; /* bundles */
    struct digest stored;
};

/* Ending */

static void release(struct step *step)
{
    client_free(step->pod);
    timer_free(step->timer);
    luggage_release(&step->luggage);
    close_fd(&step->layer);
    close_fd(&step->output);
    json_decref(step->ending);
    free(step->hindrance);
    free(step->address);
    free(step);
}

/* This may be within a callback of the pod's client, which must outlast it. */
static void finish(struct step *step, const struct step_result *result)
{
    step->is_finished = true;
    client_cancel(take_ptr(&step->run));
    venue_close(take_ptr(&step->venue));
    sequence_free(take_ptr(&step->sequence));
    timer_start(step->timer, 0);
    step->events->on_done(result, step->arg);
}

static void on_failure(const struct error *err, void *arg)
{
    finish(arg, &(struct step_result){.failure = err->message});
}

static void fail(struct step *step, const char *reason)
{
    client_cancel(take_ptr(&step->run));
    venue_close(take_ptr(&step->venue));
    timer_stop(step->timer);
    sequence_fail(step->sequence, "%s", reason);
}

static void fail_for_memory(struct step *step)
{
    AUTO_FREE char *reason = step_blame_memory(step->order);
    fail(step, reason);
}

void pod_step_stop(struct step *step, const char *reason)
{
    AUTO_FREE char *whole =
        step->hindrance ? xasprintf("%s: %s", reason, step->hindrance) : xstrdup(reason);
    fail(step, whole);
}

/* The output */

static void succeed(void *arg)
{
    struct step *step = arg;
    finish(step, &(struct step_result){.output = step->stored,
                                       .inputs = json_at(step->ending, "inputs")});
}

static void store_output(void *arg)
{
    struct step *step = arg;
    sequence_turn_to(step->sequence, step->runner->client);
    sequence_store(step->sequence, step->order->namespace, &step->output, &step->stored, succeed);
}

static int check_output(void *arg, struct error *err)
{
    const struct step *step = arg;
    return secrecy_check_bundle(step->order->secrecy, step->output, err);
}

static void on_output_fetched(void *arg)
{
    struct step *step = arg;
    venue_close(take_ptr(&step->venue));
    sequence_work(step->sequence, check_output, store_output);
}

/* Running */

static void on_run_ended(const struct client_reply *reply, void *arg)
{
    struct step *step = arg;
    step->run = NULL;
    const char *failure = json_text_at(step->ending, "failure", NULL);
    if (!step->ending) {
        AUTO_FREE char *symptom = xasprintf("its pod was lost: %s", reply->error.message);
        venue_inquire(step->venue, symptom);
    } else if (json_bool_at(step->ending, "isLost", false)) {
        venue_inquire(step->venue, failure);
    } else if (json_bool_at(step->ending, "outOfMemory", false)) {
        fail_for_memory(step);
    } else if (failure) {
        fail(step, failure);
    } else if (json_bool_at(step->ending, "hasOutput", false)) {
        sequence_download(step->sequence, "/v1/output", &step->output, on_output_fetched);
    } else {
        succeed(step);
    }
}

static int on_run_message(json_t *message, void *arg)
{
    struct step *step = arg;
    const char *type = json_text_at(message, "type", "");
    AUTO_BUFFER struct buffer bytes = {0};
    if (text_equal(type, "ended") && !step->ending)
        step->ending = json_incref(message);
    else if (text_equal(type, "output") &&
             base64_decode(slice_of(json_text_at(message, "bytes", "")), &bytes) == 0)
        step->events->on_output(buffer_slice(&bytes), step->arg);
    return 0;
}

static json_t *describe_step(const struct step *step)
{
    const struct step_order *order = step->order;
    const struct settings *settings = &step->runner->role->settings;
    json_t *run =
        json_pack("{sO so ss}", "command", order->command, "env",
                  places_variables(&places_isolated, order), "folder", places_isolated.root);
    json_t *bundles =
        json_pack("{ss ss* ss*}", "source", order->source_digest, "layer", order->layer, "luggage",
                  step->luggage.bundle >= 0 ? step->luggage.digest.text : NULL);
    return json_pack(
        "{so so sO ss* sb s{sI sI}}", "run", run, "bundles", bundles, "files", order->secret_files,
        "folder", order->folder, "makesLayer", order->kind != STEP_COMPILE, "limits", "bytes",
        (json_int_t)settings->max_bundle, "files", (json_int_t)settings->max_bundle_files);
}

static void run_command(struct step *step)
{
    close_fd(&step->layer);
    AUTO_JSON json_t *description = describe_step(step);
    struct client_request request = {
        .method = "POST",
        .path = "/v1/step",
        .json = description,
        .on_message = on_run_message,
    };
    step->run = client_send(step->pod, &request, on_run_ended, step);
}

/* Getting ready */

static void on_hindrance(const char *cause, void *arg)
{
    struct step *step = arg;
    if (text_equal(cause, step->hindrance))
        return;
    replace_string(&step->hindrance, cause);
    step->events->on_hindrance(cause, step->arg);
}

static void send_next_bundle(struct step *step);

static void on_bundle_sent(const struct client_reply *reply, void *arg)
{
    struct step *step = arg;
    timer_stop(step->timer);
    on_hindrance(NULL, step);
    if (reply->result < 0)
        sequence_fail(step->sequence, "its pod refused a bundle: %s", reply->error.message);
    else
        send_next_bundle(step);
}

static void send_next_bundle(struct step *step)
{
    const struct {
        const char *digest;
        const int *file;
    } bundles[] = {
        {step->order->source_digest, &step->order->source},
        {step->order->layer, &step->layer},
        {step->luggage.digest.text, &step->luggage.bundle},
    };
    size_t next = step->bundles_sent;
    while (next < ARRAY_LEN(bundles) && *bundles[next].file < 0)
        next++;
    if (next == ARRAY_LEN(bundles)) {
        run_command(step);
        return;
    }
    step->bundles_sent = next + 1;
    AUTO_FREE char *path = xasprintf("/v1/bundles/%s", bundles[next].digest);
    struct client_request request = {
        .method = "PUT",
        .path = path,
        .file = bundles[next].file,
        .sent = &step->bytes_sent,
        .content_type = "application/x-tar",
    };
    sequence_call(step->sequence, &request, on_bundle_sent);
}

static void on_pod_ready(const char *ip, const char *pod_uid, void *arg)
{
    struct step *step = arg;
    const struct role *role = step->runner->role;
    step->address = strchr(ip, ':') ? xasprintf("[%s]:%d", ip, POD_PORT_CONTROL)
                                    : xasprintf("%s:%d", ip, POD_PORT_CONTROL);
    AUTO_FREE char *token = pod_control_token(role->role_token, pod_uid, step->runner->fence);
    step->pod = client_new(role->loop, step->address, token);
    client_go_direct(step->pod);

    on_hindrance(NULL, step);
    timer_start(step->timer, CONTACT_PATIENCE_MS);
    sequence_turn_to(step->sequence, step->pod);
    send_next_bundle(step);
}

static void on_venue_failure(const char *cause, void *arg)
{
    if (cause)
        fail(arg, cause);
    else
        fail_for_memory(arg);
}

static void open_venue(void *arg)
{
    static const struct venue_events events = {on_hindrance, on_pod_ready, on_venue_failure};
    struct step *step = arg;
    struct runner *runner = step->runner;
    AUTO_FREE char *id = random_hex(5);
    struct job_order order = {runner->role, step->order, step->luggage.paths, id, runner->fence};

    json_t *job = NULL;
    struct error err;
    if (job_spec_make(&order, &job, &err) < 0)
        fail(step, err.message);
    else
        step->venue = venue_open(runner, job, &events, step);
}

static int pack_luggage(void *arg, struct error *err)
{
    struct step *step = arg;
    return luggage_pack(&step->luggage, step->runner->role, step->order->inheritance, err);
}

static void start_packing(void *arg)
{
    sequence_work(((struct step *)arg)->sequence, pack_luggage, open_venue);
}

static void on_timer(void *arg)
{
    struct step *step = arg;
    if (step->is_finished) {
        release(step);
    } else if (step->bytes_sent == 0) {
        AUTO_FREE char *cause =
            xasprintf("the builder cannot reach the pod at %s; a NetworkPolicy may be in the way",
                      step->address);
        on_hindrance(cause, step);
    }
}

struct step *pod_step_start(struct runner *runner, const struct step_order *order,
                            const struct step_events *events, void *arg)
{
    struct step *step = xmalloc(sizeof *step);
    *step = (struct step){
        .runner = runner,
        .order = order,
        .events = events,
        .arg = arg,
        .sequence = sequence_new(runner->client, on_failure, step),
        .timer = timer_new(runner->role->loop, on_timer, step),
        .luggage.bundle = -1,
        .layer = -1,
        .output = -1,
    };
    if (order->layer)
        sequence_fetch(step->sequence, order->namespace, order->layer, &step->layer, start_packing);
    else
        start_packing(step);
    return step;
}
