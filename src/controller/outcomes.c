#include "controller/outcomes.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "model/canary.h"

/* Which revision the function's conditions are about; 0 if that is not known. */
static int64_t judged_revision(const json_t *function, int64_t reported)
{
    bool is_current = json_int_at(function, "status.observedGeneration", 0) ==
                      json_int_at(function, "metadata.generation", 0);
    return is_current ? json_int_at(function, "status.latestRevision", 0) : reported;
}

static const json_t *verdict_of(const json_t *function)
{
    size_t i;
    const json_t *condition;
    json_array_foreach(json_at(function, "status.conditions"), i, condition)
        if (text_equal(json_text_at(condition, "type", NULL), "Ready"))
            return condition;
    return NULL;
}

/* A failed build is in the revision's status already. */
static void note_load(json_t *status, const json_t *verdict)
{
    if (text_equal(json_text_at(verdict, "status", NULL), "True"))
        json_object_del(status, "loadFailure");
    else if (verdict && !text_equal(json_text_at(verdict, "reason", NULL), "BuildFailed"))
        json_object_set_new(status, "loadFailure",
                            json_pack("{sO* sO*}", "message", json_at(verdict, "message"), "time",
                                      json_at(verdict, "lastTransitionTime")));
}

/* Its message changes often within a step, which is not worth a write each time. */
static void note_canary(json_t *status, const json_t *canary)
{
    const json_t *known = json_at(status, "canary");
    if (!json_equal(json_at(canary, "phase"), json_at(known, "phase")) ||
        !json_equal(json_at(canary, "weight"), json_at(known, "weight")))
        json_object_set(status, "canary", (json_t *)canary);
}

static int record(struct edit *edit, const json_t *function, int64_t number, int64_t judged)
{
    AUTO_FREE char *name = xasprintf("%s@%" PRId64, edit->name, number);
    AUTO_JSON json_t *revision = NULL;
    int r = edit_read(edit, KIND_REVISION, edit->namespace, name, &revision);
    if (r < 0 || !revision)
        return r;

    json_t *status = json_at(revision, "status");
    AUTO_JSON json_t *before = json_copy(status);
    if (number == judged)
        note_load(status, verdict_of(function));
    if (number == canary_status_read(function).revision)
        note_canary(status, json_at(function, "status.canary"));
    if (number == json_int_at(function, "status.readyRevision", 0) &&
        number != json_int_at(edit->old, "status.readyRevision", 0) && !json_at(status, "servedAt"))
        json_object_set_new(status, "servedAt", json_string(timestamp_of(clock_wall_ms()).text));

    if (!json_equal(before, status))
        edit_put(edit, revision, NULL);
    return 0;
}

int outcomes_record(struct edit *edit, const json_t *function, int64_t reported)
{
    int64_t latest = json_int_at(function, "status.latestRevision", 0);
    int64_t ready = json_int_at(function, "status.readyRevision", 0);
    int64_t judged = judged_revision(function, reported);
    bool is_newly_ready = ready != json_int_at(edit->old, "status.readyRevision", 0);

    int r = record(edit, function, latest, judged);
    if (r == 0 && judged && judged != latest)
        r = record(edit, function, judged, judged);
    if (r == 0 && is_newly_ready && ready != latest && ready != judged)
        r = record(edit, function, ready, judged);
    return r;
}
