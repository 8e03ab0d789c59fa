/* Fetch the layer, fill the workspace, run the command, pack, upload, tell, clear away. The
 * functions are in the opposite order. */
#include "builder/local/step.h"

#include "base/text.h"
#include "base/work.h"
#include "builder/local/chamber.h"
#include "builder/local/meter.h"
#include "builder/places.h"
#include "builder/sequence.h"

struct step {
    struct runner *runner;
    const struct step_order *order;
    const struct step_events *events;
    void *arg;

    struct sequence *sequence;
    struct workspace workspace;
    char *cgroup;
    struct chamber *chamber; /* NULL unless the command runs */
    struct meter *meter;

    bool has_layer;
    int layer, output; /* bundles */
    char *failure;     /* of the command */
    json_t *inputs;
    struct digest stored;
};

static void clear_away(void *arg)
{
    struct step *step = arg;
    close_fd(&step->layer);
    close_fd(&step->output);
    runner_remove_cgroup(step->runner, step->cgroup);
    workspace_remove(&step->workspace);
    cache_trim(step->runner->role->settings.max_build_cache);
}

static void release(void *arg)
{
    AUTO_FREE struct step *step = arg;
    step->runner->chores--;
    runner_review_layers(step->runner);
    json_decref(step->inputs);
    free(step->failure);
    free(step->cgroup);
}

static void finish(struct step *step, const struct step_result *result)
{
    sequence_free(take_ptr(&step->sequence));
    step->events->on_done(result, step->arg);
    work_submit(step->runner->role->loop, clear_away, release, step);
}

static void on_failure(const struct error *err, void *arg)
{
    finish(arg, &(struct step_result){.failure = err->message});
}

static void succeed(void *arg)
{
    struct step *step = arg;
    finish(step, &(struct step_result){.output = step->stored, .inputs = step->inputs});
}

static void upload(void *arg)
{
    struct step *step = arg;
    if (step->output < 0)
        succeed(step);
    else
        sequence_store(step->sequence, step->order->namespace, &step->output, &step->stored,
                       succeed);
}

static int collect(void *arg, struct error *err)
{
    struct step *step = arg;
    /* Without isolation, only this ends a process that has left its session. */
    runner_remove_cgroup(step->runner, step->cgroup);
    if (step->failure)
        return error_say(err, -ECHILD, "%s", step->failure);

    step->inputs = workspace_read_inputs(&step->workspace);
    int r = workspace_pack(&step->workspace, step->order, &step->output, err);
    if (r < 0 || step->output < 0)
        return r;
    return secrecy_check_bundle(step->order->secrecy, step->output, err);
}

static void on_command_ended(const char *failure, void *arg)
{
    struct step *step = arg;
    step->chamber = NULL;
    meter_free(take_ptr(&step->meter));
    replace_string(&step->failure, failure);
    sequence_work(step->sequence, collect, upload);
}

static void on_output(struct slice bytes, void *arg)
{
    const struct step *step = arg;
    step->events->on_output(bytes, step->arg);
}

static void on_excess(const char *reason, void *arg)
{
    step_stop(arg, reason);
}

static void run_command(void *arg)
{
    static const struct chamber_events events = {on_output, on_command_ended};
    struct step *step = arg;
    const struct role *role = step->runner->role;
    const struct workspace *workspace = &step->workspace;

    int64_t limit = places_disk_limit(&role->settings);
    step->meter = meter_new(role->loop, workspace->path, workspace->tools.files,
                            workspace->tools_size, limit, on_excess, step);
    step->chamber = chamber_start(workspace, step->order, step->cgroup, &events, step);
}

static int fill(void *arg, struct error *err)
{
    struct step *step = arg;
    int r = workspace_fill(&step->workspace, step->order, step->layer, err);
    close_fd(&step->layer);
    return r;
}

static void start_filling(void *arg)
{
    sequence_work(((struct step *)arg)->sequence, fill, run_command);
}

static void fetch_layer(void *arg)
{
    struct step *step = arg;
    if (step->has_layer)
        start_filling(step);
    else
        sequence_fetch(step->sequence, step->order->namespace, step->order->layer, &step->layer,
                       start_filling);
}

static int hold_layer(void *arg, struct error *err)
{
    struct step *step = arg;
    return workspace_hold_layer(&step->workspace, step->order, &step->has_layer, err);
}

struct step *step_start(struct runner *runner, const struct step_order *order,
                        const struct step_events *events, void *arg)
{
    struct step *step = xmalloc(sizeof *step);
    *step = (struct step){
        .runner = runner,
        .order = order,
        .events = events,
        .arg = arg,
        .sequence = sequence_new(runner->client, on_failure, step),
        .workspace = workspace_make(runner, order->owner),
        .layer = -1,
        .output = -1,
    };
    step->cgroup = xasprintf(CGROUP_PREFIX "%s", step->workspace.id);
    runner->chores++;

    if (order->layer)
        sequence_work(step->sequence, hold_layer, fetch_layer);
    else
        start_filling(step);
    return step;
}

void step_stop(struct step *step, const char *reason)
{
    if (step->chamber)
        chamber_stop(step->chamber, reason);
    else
        sequence_fail(step->sequence, "%s", reason);
}
