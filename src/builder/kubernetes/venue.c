#include "builder/kubernetes/venue.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/timer.h"
#include "builder/kubernetes/verdict.h"
#include "kube/owner.h"

enum {
    RETRY_MS = 1000,
    LOOK_EVERY_MS = 2000,
    INQUIRY_MS = 5000,
    /* For a registry that is only slow. A pod that waits for a node has the build's whole time. */
    STUCK_PATIENCE_MS = 60000,
    MOST_DELETIONS = 10, /* after which the Job's own deadline and time to live remove it */
};

struct venue {
    struct runner *runner;
    const struct venue_events *events;
    void *arg;
    json_t *job;
    const char *name;

    enum { FINDING_OWNER, CREATING, WAITING, RUNNING, INQUIRING, FAILED, CLOSED } state;
    struct client_call *call;
    struct timer *timer;
    bool may_exist;
    int deletions;

    json_t *pod; /* as last seen, or NULL */
    char *hindrance;
    int64_t stuck_since; /* or 0 */
    char *symptom;
};

static void call_api(struct venue *venue, const struct client_request *request,
                     client_done_fn *done)
{
    client_cancel(venue->call);
    venue->call = kube_send(venue->runner->kube, request, done, venue);
}

/* Ending */

static void release(struct venue *venue)
{
    map_remove(&venue->runner->venues, slice_of(venue->name));
    client_cancel(venue->call);
    timer_free(venue->timer);
    json_decref(venue->job);
    json_decref(venue->pod);
    free(venue->hindrance);
    free(venue->symptom);
    free(venue);
}

static void on_deleted(const struct client_reply *reply, void *arg)
{
    struct venue *venue = arg;
    venue->call = NULL;
    if (kube_may_retry(reply) && ++venue->deletions < MOST_DELETIONS) {
        timer_start(venue->timer, RETRY_MS);
        return;
    }
    if (reply->result < 0 && reply->result != -ENOENT)
        log_warning("the Job %s was not deleted: %s", venue->name, reply->error.message);
    release(venue);
}

static void delete_job(struct venue *venue)
{
    AUTO_FREE char *path =
        xasprintf("%s/%s?propagationPolicy=Background", venue->runner->jobs_path, venue->name);
    if (venue->may_exist)
        call_api(venue, &(struct client_request){.method = "DELETE", .path = path}, on_deleted);
    else
        release(venue);
}

void venue_close(struct venue *venue)
{
    if (!venue)
        return;
    /* A deletion must not overtake the creation. */
    bool is_being_created = venue->state == CREATING && venue->call;
    venue->state = CLOSED;
    timer_stop(venue->timer);
    if (!is_being_created) {
        client_cancel(take_ptr(&venue->call));
        timer_start(venue->timer, 0);
    }
}

static void fail(struct venue *venue, const char *cause)
{
    venue->state = FAILED;
    client_cancel(take_ptr(&venue->call));
    timer_stop(venue->timer);
    venue->events->on_failure(cause, venue->arg);
}

void venue_inquire(struct venue *venue, const char *symptom)
{
    venue->state = INQUIRING;
    replace_string(&venue->symptom, symptom);
    timer_start(venue->timer, INQUIRY_MS);
}

static void end_inquiry(struct venue *venue)
{
    fail(venue, venue->symptom);
}

/* Waiting for the pod */

static void hinder(struct venue *venue, const char *cause)
{
    if (text_equal(cause, venue->hindrance))
        return;
    replace_string(&venue->hindrance, cause);
    venue->events->on_hindrance(cause, venue->arg);
}

static void on_warnings(const struct client_reply *reply, void *arg)
{
    struct venue *venue = arg;
    venue->call = NULL;
    const json_t *items = json_at(reply->json, "items");
    const json_t *last = json_array_get(items, json_array_size(items) - 1);
    if (!last)
        return;
    AUTO_FREE char *cause =
        xasprintf("Kubernetes cannot %s the pod (%s: %s)", venue->pod ? "start" : "create",
                  json_text_at(last, "reason", "Unknown"), json_text_at(last, "message", ""));
    hinder(venue, cause);
}

/* A quota, a policy or a volume that cannot be mounted shows in no status, only in events. */
static void ask_for_warnings(struct venue *venue)
{
    AUTO_FREE char *selector = xasprintf("type=Warning,involvedObject.name=%s",
                                         json_text_at(venue->pod, "metadata.name", venue->name));
    AUTO_BUFFER struct buffer path = {0};
    buffer_printf(&path, "/api/v1/namespaces/%s/events", venue->runner->namespace);
    client_add_parameter(&path, "fieldSelector", selector);
    call_api(venue, &(struct client_request){.path = buffer_string(&path)}, on_warnings);
}

static void look_into_delay(struct venue *venue)
{
    timer_start(venue->timer, LOOK_EVERY_MS);
    AUTO_FREE char *trouble = NULL;
    enum verdict verdict = venue->pod ? verdict_of(venue->pod, &trouble) : VERDICT_STARTING;
    const char *blindness = mirror_trouble(venue->runner->pods);
    if (blindness) {
        AUTO_FREE char *cause = xasprintf("the builder cannot watch pods: %s", blindness);
        hinder(venue, cause);
    } else if (verdict == VERDICT_STUCK) {
        if (clock_now_ms() - venue->stuck_since >= STUCK_PATIENCE_MS)
            fail(venue, venue->hindrance);
    } else if (verdict == VERDICT_STARTING && !venue->call) {
        ask_for_warnings(venue);
    }
}

static void judge_while_waiting(struct venue *venue, enum verdict verdict, const char *cause)
{
    if (verdict == VERDICT_STARTING)
        return;
    client_cancel(take_ptr(&venue->call));
    if (verdict == VERDICT_RUNNING) {
        venue->state = RUNNING;
        timer_stop(venue->timer);
        venue->events->on_ready(json_text_at(venue->pod, "status.podIP", ""),
                                json_text_at(venue->pod, "metadata.uid", ""), venue->arg);
        return;
    }
    /* A failed pull and the pause before the next take turns, and the first says most. */
    if (venue->stuck_since)
        return;
    if (verdict == VERDICT_STUCK)
        venue->stuck_since = clock_now_ms();
    hinder(venue, cause);
}

static void judge(struct venue *venue)
{
    AUTO_FREE char *cause = NULL;
    enum verdict verdict = verdict_of(venue->pod, &cause);
    if (verdict == VERDICT_LOST)
        fail(venue, verdict_ran_out_of_memory(venue->pod) ? NULL : cause);
    else if (venue->state == WAITING)
        judge_while_waiting(venue, verdict, cause);
}

static bool has_job(const struct venue *venue)
{
    return venue->state >= WAITING && venue->state < FAILED;
}

void venue_see_pod(struct venue *venue, json_t *pod)
{
    json_decref(venue->pod);
    venue->pod = json_incref(pod);
    if (has_job(venue))
        judge(venue);
}

void venue_miss_pod(struct venue *venue, const char *uid)
{
    if (has_job(venue) && text_equal(uid, json_text_at(venue->pod, "metadata.uid", NULL)))
        fail(venue, "its pod was deleted");
}

/* Creating */

static void take_refusal(struct venue *venue, const struct client_reply *reply)
{
    AUTO_FREE char *cause = xasprintf("its Job cannot be created: %s", reply->error.message);
    if (kube_may_retry(reply)) {
        timer_start(venue->timer, RETRY_MS);
        hinder(venue, cause);
    } else {
        fail(venue, cause);
    }
}

static void on_created(const struct client_reply *reply, void *arg)
{
    struct venue *venue = arg;
    venue->call = NULL;
    /* The name is random, so a Job that has it already is from a try whose answer was lost. */
    bool exists = reply->result == 0 || kube_exists_already(reply);
    venue->may_exist |= exists || kube_may_retry(reply);
    if (venue->state == CLOSED) {
        delete_job(venue);
    } else if (!exists) {
        take_refusal(venue, reply);
    } else {
        venue->state = WAITING;
        timer_start(venue->timer, LOOK_EVERY_MS);
        if (venue->pod)
            judge(venue);
    }
}

static void create_job(struct venue *venue)
{
    struct client_request request = {
        .method = "POST", .path = venue->runner->jobs_path, .json = venue->job};
    call_api(venue, &request, on_created);
}

static void on_owner(const struct client_reply *reply, void *arg)
{
    struct venue *venue = arg;
    venue->call = NULL;
    if (reply->result < 0) {
        take_refusal(venue, reply);
        return;
    }
    json_object_set_new(json_at(venue->job, "metadata"), "ownerReferences",
                        owner_references(reply->json));
    venue->state = CREATING;
    create_job(venue);
}

static void find_owner(struct venue *venue)
{
    const struct runner *runner = venue->runner;
    venue->call =
        owner_fetch(runner->kube, runner->role->settings.kubernetes, OWNER_ANCHOR, on_owner, venue);
}

static void on_timer(void *arg)
{
    static void (*const actions[])(struct venue *) = {
        [FINDING_OWNER] = find_owner, [CREATING] = create_job, [WAITING] = look_into_delay,
        [INQUIRING] = end_inquiry,    [CLOSED] = delete_job,
    };
    struct venue *venue = arg;
    actions[venue->state](venue);
}

struct venue *venue_open(struct runner *runner, json_t *job, const struct venue_events *events,
                         void *arg)
{
    struct venue *venue = xmalloc(sizeof *venue);
    *venue = (struct venue){
        .runner = runner,
        .events = events,
        .arg = arg,
        .job = job,
        .name = json_text_at(job, "metadata.name", ""),
        .timer = timer_new(runner->role->loop, on_timer, venue),
    };
    map_put(&runner->venues, slice_of(venue->name), venue);
    find_owner(venue);
    return venue;
}
