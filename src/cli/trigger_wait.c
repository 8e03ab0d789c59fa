#include "cli/trigger_wait.h"

#include "base/clock.h"
#include "cli/output.h"
#include "cli/plan.h"
#include "cli/triggers.h"

#define PATIENCE_MS (10 * SECOND_MS)

enum { FIRST_POLL_MS = 5, LONGEST_POLL_MS = 100 };

static int await_one(struct session *session, json_t *trigger, int64_t deadline, struct error *err)
{
    for (int64_t pause = FIRST_POLL_MS;; pause = MIN(2 * pause, LONGEST_POLL_MS)) {
        AUTO_JSON json_t *stored = NULL;
        int r = session_get(session, reference_of(trigger), "", &stored, err);
        if (r == 0)
            json_object_set(trigger, "status", json_at(stored, "status"));
        else if (!session_should_resume(r))
            return r;
        if (trigger_is_observed(trigger) || clock_now_ms() >= deadline)
            return r;
        progress("Waiting for trigger %s to connect", reference_of(trigger).name);
        session_sleep(session, pause);
    }
}

int triggers_await(struct session *session, json_t *triggers, struct error *err)
{
    int64_t deadline = clock_now_ms() + PATIENCE_MS;
    size_t i;
    json_t *trigger;
    json_array_foreach(triggers, i, trigger) {
        if (trigger_is_route(trigger))
            continue;
        AUTO_FREE char *name = reference_describe(session, reference_of(trigger));
        int r = await_one(session, trigger, deadline, err);
        progress_end();
        if (r < 0)
            return error_wrap(err, r, "%s is stored, but its state is unknown", name);

        AUTO_FREE char *trouble = trigger_trouble(trigger);
        if (trouble)
            note("The %s %s", name, trouble);
        else if (!trigger_is_observed(trigger))
            note("The controller of %s has not confirmed the pause yet.", name);
    }
    return 0;
}
