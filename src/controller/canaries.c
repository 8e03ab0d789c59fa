#include "controller/canaries.h"

#include "base/clock.h"
#include "controller/audit.h"
#include "model/canary.h"
#include "model/patch.h"

static int64_t ready_of(const json_t *function)
{
    return json_int_at(function, "status.readyRevision", 0);
}

static void stamp(json_t *canary, const char *field)
{
    if (!json_at(canary, field))
        json_object_set_new(canary, field, json_string(timestamp_of(clock_wall_ms()).text));
}

/* Draws the consequences of the phase. */
static void settle(json_t *function)
{
    struct canary_status status = canary_status_read(function);
    json_t *canary = json_at(function, "status.canary");
    if (status.phase == CANARY_RUNNING)
        stamp(canary, "startedAt");
    else if (!canary_is_under_way(status.phase))
        stamp(canary, "finishedAt");
    if (status.phase == CANARY_PROMOTED)
        patch_set(function, "status.readyRevision", json_integer(status.revision));
}

static void move(json_t *function, enum canary_phase phase, const char *reason, const char *message)
{
    struct canary_status status = {
        .phase = phase,
        .revision = json_int_at(function, "status.latestRevision", 0),
        .weight = phase == CANARY_PROMOTED ? CANARY_WHOLE : 0,
        .reason = reason,
        .message = message,
    };
    AUTO_JSON json_t *patch = canary_status_patch(&status);
    json_object_set_new(patch, "finishedAt", json_null());
    patch_set(function, "status.canary", patch_merge(json_at(function, "status.canary"), patch));
    settle(function);
}

void canaries_note_revision(json_t *function, bool is_rollback)
{
    json_object_del(json_at(function, "status"), "canary");
    if (!is_rollback && json_at(function, "spec.canary") && ready_of(function))
        move(function, CANARY_PENDING, "Loading", "it takes no calls until it has loaded");
}

void canaries_note_spec(json_t *function, bool is_retry)
{
    enum canary_phase phase = canary_status_read(function).phase;
    bool is_served = ready_of(function) == json_int_at(function, "status.latestRevision", 0);
    if (canary_is_under_way(phase) && !json_at(function, "spec.canary"))
        json_object_del(json_at(function, "status"), "canary");
    else if (phase == CANARY_NONE && is_retry && !is_served)
        canaries_note_revision(function, false);
}

void canaries_note_report(const json_t *old, json_t *function)
{
    struct canary_status before = canary_status_read(old), after = canary_status_read(function);
    if (before.phase == CANARY_NONE)
        json_object_del(json_at(function, "status"), "canary");
    else if (!canary_is_under_way(before.phase) || after.revision != before.revision)
        patch_set(function, "status.canary", json_deep_copy(json_at(old, "status.canary")));
    else
        settle(function);

    /* The executor may not have heard of a promotion yet, or that its revision became a canary. */
    after = canary_status_read(function);
    if (ready_of(function) < ready_of(old))
        patch_set(function, "status.readyRevision", json_integer(ready_of(old)));
    if (after.phase != CANARY_PROMOTED && ready_of(function) >= after.revision)
        json_object_del(json_at(function, "status"), "canary");
}

void canaries_audit_report(const struct edit *edit)
{
    struct canary_status before = canary_status_read(edit->old);
    struct canary_status after = canary_status_read(edit->answer);
    if (after.phase == CANARY_NONE ||
        (after.phase == before.phase && after.weight == before.weight))
        return;

    AUTO_BUFFER struct buffer change = {0};
    buffer_printf(&change, "revision %jd ", (intmax_t)after.revision);
    if (canary_is_under_way(after.phase))
        buffer_printf(&change, "takes %jd%% of calls", (intmax_t)after.weight);
    else
        buffer_printf(&change, "was %s: %s",
                      after.phase == CANARY_PROMOTED ? "promoted" : "rolled back", after.message);
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/%s/functions/%s/canary", edit->namespace, edit->name);
    audit_note(edit->controller, buffer_string(&change), edit->namespace, path);
}

static int refuse(struct edit *edit, const struct canary_status *status)
{
    if (status->phase == CANARY_NONE)
        return edit_fail(edit, -ESTALE, "function \"%s\" has no canary", edit->name);
    if (status->phase == CANARY_PROMOTED)
        return edit_fail(
            edit, -ESTALE,
            "revision %jd of function \"%s\" has been promoted; a rollback undoes that",
            (intmax_t)status->revision, edit->name);
    return edit_fail(edit, -ESTALE, "revision %jd of function \"%s\" has not loaded",
                     (intmax_t)status->revision, edit->name);
}

int canaries_promote(struct edit *edit, json_t *function)
{
    struct canary_status status = canary_status_read(function);
    if (!json_at(function, "status.canary.startedAt"))
        return refuse(edit, &status);
    if (status.phase != CANARY_PROMOTED)
        move(function, CANARY_PROMOTED, "ByHand", "an operator promoted it");
    return 0;
}

int canaries_abort(struct edit *edit, json_t *function)
{
    struct canary_status status = canary_status_read(function);
    if (canary_is_under_way(status.phase))
        move(function, CANARY_ROLLED_BACK, "ByHand", "an operator aborted it");
    else if (status.phase != CANARY_ROLLED_BACK)
        return refuse(edit, &status);
    return 0;
}
