#include "executor/workload.h"

#include <inttypes.h>

#include "base/clock.h"
#include "executor/budget.h"
#include "executor/canary.h"
#include "executor/cell.h"
#include "executor/figures.h"
#include "executor/function.h"
#include "executor/history.h"
#include "executor/inputs.h"
#include "executor/lending.h"
#include "executor/recipe.h"
#include "executor/sizing.h"
#include "executor/templates.h"
#include "model/canary.h"

enum {
    SUPERSEDED_IDLE_MS = 1000, /* long enough for every router to have turned away */
    TRANSIENT_RETRY_MS = 100,
    FIRST_BACKOFF_MS = 500,
    LONGEST_BACKOFF_MS = 60000,
    EARLY_CRASH_US = 10000000,
};

void workload_touch(struct workload *workload)
{
    if (!workload->touched.owner)
        list_append(&workload->executor->touched_workloads, &workload->touched);
}

void workload_touch_recipe(struct workload *workload)
{
    workload->recipe.needs_refresh = true;
    workload_touch(workload);
}

static void on_timer(void *arg)
{
    workload_touch(arg);
}

void workload_review_at(struct workload *workload, int64_t when)
{
    /* The loop's clock is read less often than ours, so a timer can seem a moment early. */
    timer_start_by(workload->timer, MAX(when - clock_now_ms(), 1));
}

struct workload *workload_new(struct function *function, json_t *revision)
{
    struct workload *workload = xmalloc(sizeof *workload);
    *workload = (struct workload){
        .executor = function->executor,
        .function = function,
        .object = json_incref(revision),
        .revision = revision_read(revision),
        .timer = timer_new(function->executor->role->loop, on_timer, workload),
    };
    workload->target = xasprintf("%s@%" PRId64, function->uid, workload->revision.number);
    list_append(&function->workloads, &workload->node);
    inputs_subscribe(workload);
    workload_touch_recipe(workload);
    return workload;
}

static void clear_backoff(struct backoff *backoff)
{
    free(backoff->message);
    *backoff = (struct backoff){0};
}

static void free_workload(struct workload *workload)
{
    budget_withdraw(workload);
    list_remove(&workload->budget.active);
    list_remove(&workload->touched);
    list_remove(&workload->node);
    function_touch(workload->function);

    lending_forget(workload);
    recipe_release(workload);
    timer_free(workload->timer);
    clear_backoff(&workload->load_backoff);
    clear_backoff(&workload->crash_backoff);
    json_decref(workload->object);
    free(workload->unforkable);
    free(workload->target);
    free(workload);
}

/* The percentage of its function's calls for which it is to be ready. */
static int64_t share_of(const struct workload *workload)
{
    if (workload->revision.number == workload->function->serving_revision)
        return CANARY_WHOLE;
    return canary_weight(workload->function, workload->revision.number);
}

static bool is_serving(const struct workload *workload)
{
    return share_of(workload) > 0;
}

bool workload_is_on_trial(const struct workload *workload)
{
    return function_is_trying(workload->function, workload->revision.number);
}

struct scale workload_scale(const struct workload *workload)
{
    struct scale scale = workload->function->scale;
    scale.min = (scale.min * share_of(workload) + CANARY_WHOLE - 1) / CANARY_WHOLE;
    if (workload->is_superseded && !is_serving(workload))
        scale.idle_ms = MIN(scale.idle_ms, SUPERSEDED_IDLE_MS);
    return scale;
}

int64_t workload_live_count(const struct workload *workload)
{
    int64_t count = 0;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        count += instance_is_live(instance);
    return count;
}

struct instance *workload_newest_live(const struct workload *workload)
{
    struct instance *newest = NULL;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        if (instance_is_live(instance))
            newest = instance;
    return newest;
}

bool workload_is_loading(const struct workload *workload)
{
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        if (!cell->is_loaded && !cell->is_stopping)
            return true;
    return false;
}

const char *workload_holdup(const struct workload *workload)
{
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        if (cell->holdup && !cell->is_stopping)
            return cell->holdup;
    return NULL;
}

bool workload_is_replacing(const struct workload *workload)
{
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        if (instance_is_live(instance) && cell_is_stale(instance->cell))
            return true;
    return false;
}

void *workload_claim(const struct container_survivor *survivor, void *arg)
{
    struct workload *workload =
        function_workload_of_target(arg, json_text_at(survivor->note, "target", ""), NULL);
    struct cell *cell = workload ? cell_adopt(workload, survivor) : NULL;
    if (cell)
        sizing_assume_busy(workload);
    return cell;
}

void workload_supersede(struct workload *workload)
{
    workload->is_superseded = true;
    sizing_assume_busy(workload);
}

void workload_retire_standby(struct workload *workload)
{
    workload->standby->is_retired = true;
    workload->standby = NULL;
    workload->wants_standby = is_serving(workload);
    workload_touch(workload);
}

static void back_off(struct backoff *backoff, const char *cause)
{
    int64_t delay = (int64_t)FIRST_BACKOFF_MS << MIN(backoff->failures, 16);
    backoff->failures++;
    backoff->until = clock_now_ms() + MIN(delay, LONGEST_BACKOFF_MS);
    replace_string(&backoff->message, cause);
}

void workload_on_loaded(struct workload *workload, const struct cell *cell)
{
    if (!cell_is_stale(cell))
        clear_backoff(&workload->load_backoff);
    workload_touch(workload);
}

void workload_on_load_failed(struct workload *workload, const char *cause, bool transient)
{
    struct backoff *backoff = &workload->load_backoff;
    workload_touch(workload);
    if (transient) {
        backoff->until = MAX(backoff->until, clock_now_ms() + TRANSIENT_RETRY_MS);
        return;
    }
    figures_count_failure(workload->function, FAILURE_LOAD_FAILED);
    workload->wants_standby = false;
    /* Loads that began together and fail together are one failure. */
    if (!backoff->message || clock_now_ms() >= backoff->until) {
        AUTO_FREE char *message =
            xasprintf("revision %" PRId64 " failed to load: %s", workload->revision.number, cause);
        history_add_failure(workload, NULL, message);
        back_off(backoff, cause);
    }
    if (workload_is_on_trial(workload))
        function_conclude_trial(workload->function, cause);
}

void workload_on_held_up(struct workload *workload, const char *cause)
{
    if (workload_is_on_trial(workload))
        function_hold_up_trial(workload->function, cause);
    workload_touch(workload);
}

void workload_on_crash(struct workload *workload, const char *cause, int64_t age_us)
{
    struct backoff *backoff = &workload->crash_backoff;
    if (age_us >= EARLY_CRASH_US)
        clear_backoff(backoff);
    else if (clock_now_ms() >= backoff->until)
        back_off(backoff, cause);
}

/* The old instances serve until a container with the new recipe has loaded. */
static void replace_stale(struct workload *workload)
{
    if (workload->standby && cell_is_stale(workload->standby))
        workload_retire_standby(workload);
    bool has_successor = workload->standby && workload->standby->is_loaded;
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        if (cell_is_stale(instance->cell) &&
            (has_successor || instance->state == INSTANCE_STARTING))
            instance_drain(instance);
}

static bool has_current_code_loaded(const struct workload *workload)
{
    LIST_FOR_EACH(cell, &workload->cells, struct cell, node)
        if (cell->is_loaded && !cell->is_stopping && !cell_is_stale(cell))
            return true;
    return false;
}

static void load_standby_if_wanted(struct workload *workload)
{
    bool is_wanted = workload->wants_standby || workload_is_on_trial(workload) ||
                     workload_is_replacing(workload);
    if (is_wanted && !workload->standby)
        workload->standby = sizing_load_cell(workload, recipe_can_fork(workload));
    if (workload->standby)
        workload->wants_standby = false;
}

/* An image cannot be frozen, and runs on. So it is kept only from its deploy until its first call,
 * for as long as an idle instance would be. */
static void put_to_rest(struct workload *workload, struct cell *cell)
{
    cell_freeze(cell);
    if (!workload->revision.image.reference)
        return;
    int64_t until = cell->budget.frozen_at + workload_scale(workload).idle_ms;
    if (cell->has_served || clock_now_ms() >= until)
        cell_stop(cell);
    else
        workload_review_at(workload, until);
}

/* A cell with no instance is kept, frozen, only as the standby of a revision that will be called.
 */
static void put_away_idle_cells(struct workload *workload, bool is_growing)
{
    bool keeps_standby = is_growing || is_serving(workload) || workload_is_on_trial(workload) ||
                         workload_is_replacing(workload);
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        instance_settle(instance);

    LIST_FOR_EACH(cell, &workload->cells, struct cell, node) {
        if (cell->instance_count > 0 || (is_growing && templates_has_room(cell)))
            continue;
        if (cell != workload->standby || !keeps_standby)
            cell_stop(cell);
        else if (cell->is_loaded && !is_growing)
            put_to_rest(workload, cell);
    }
}

static void dismantle(struct workload *workload)
{
    workload->standby = NULL;
    budget_withdraw(workload);
    LIST_FOR_EACH(instance, &workload->instances, struct instance, node)
        instance_condemn(instance);
    put_away_idle_cells(workload, false);
    lending_refuse(workload, "not-found", "the function has been deleted");
    if (workload->cells.length == 0)
        free_workload(workload);
}

/* A new deploy, or a change to what the revision is run with, deserves a new try at once. */
static void forgive_if_changed(struct workload *workload)
{
    bool has_changed = recipe_refresh(workload);
    if (has_changed || workload->tried_generation != workload->function->generation) {
        clear_backoff(&workload->load_backoff);
        clear_backoff(&workload->crash_backoff);
        if (workload_is_on_trial(workload) && !has_changed && workload_holdup(workload))
            function_hold_up_trial(workload->function, workload_holdup(workload));
    }
    workload->tried_generation = workload->function->generation;
}

static void refuse_if_hopeless(struct workload *workload)
{
    const struct backoff *backoff = &workload->load_backoff;
    const char *holdup = workload_holdup(workload);
    if (backoff->message && clock_now_ms() < backoff->until && workload_live_count(workload) == 0)
        lending_refuse(workload, "load-failed", backoff->message);
    else if (holdup && !has_current_code_loaded(workload))
        lending_refuse(workload, "unavailable", holdup);
}

void workload_reconcile(struct workload *workload)
{
    timer_stop(workload->timer);
    if (workload->function->is_deleted) {
        dismantle(workload);
        return;
    }
    forgive_if_changed(workload);
    if (workload_is_on_trial(workload) && has_current_code_loaded(workload))
        function_conclude_trial(workload->function, NULL);

    templates_choose_standby(workload);
    replace_stale(workload);
    bool is_growing = sizing_apply(workload);
    load_standby_if_wanted(workload);
    budget_withdraw_unless_refused(workload);
    lending_distribute(workload);
    put_away_idle_cells(workload, is_growing);
    refuse_if_hopeless(workload);

    const struct backoff *backoff = &workload->load_backoff;
    bool is_wanted = is_serving(workload) || workload_is_on_trial(workload) || is_growing;
    if (!is_wanted && workload->cells.length == 0 && clock_now_ms() >= backoff->until)
        free_workload(workload);
    else if (!is_wanted && backoff->until > clock_now_ms())
        workload_review_at(workload, backoff->until);
}
