#include "supervisor/upgrade.h"

#include "base/log.h"
#include "supervisor/course.h"
#include "supervisor/notify.h"

static void refuse(const struct supervisor *supervisor, const struct error *err)
{
    log_error("cannot upgrade, so version %s serves on: %s", release_version(&supervisor->release),
              err->message);
    notify_status("cannot upgrade, so serving as before: %s", err->message);
}

void upgrade_on_sighup(struct supervisor *supervisor)
{
    timer_start_by(supervisor->hang_up, supervisor->terminal ? TERMINAL_DELAY_MS : 0);
}

void upgrade_on_hang_up_due(void *arg)
{
    struct supervisor *supervisor = arg;
    if (supervisor->phase == PHASE_STOPPING)
        return;
    if (terminal_has_hung_up(supervisor->terminal)) {
        course_stop(supervisor, 0);
        return;
    }
    supervisor->is_upgrade_wanted = true;
    course_advance(supervisor);
}

void upgrade_try_if_wanted(struct supervisor *supervisor)
{
    if (!supervisor->is_upgrade_wanted || supervisor->trial || upgrade_is_imminent(supervisor))
        return;
    supervisor->is_upgrade_wanted = false;
    struct error err;
    if (trial_start(&supervisor->loop, &supervisor->release, supervisor->argv, &supervisor->trial,
                    &err) < 0)
        refuse(supervisor, &err);
}

void upgrade_note_exit(struct supervisor *supervisor, pid_t pid, int status)
{
    if (!supervisor->trial || pid != trial_pid(supervisor->trial))
        return;
    struct error err;
    int r = trial_conclude(supervisor->trial, status, &supervisor->next, &err);
    trial_free(take_ptr(&supervisor->trial));
    if (r < 0) {
        refuse(supervisor, &err);
        return;
    }
    log_info("upgrading from version %s to %s", release_version(&supervisor->release),
             release_version(&supervisor->next));
    notify_status("upgrading to version %s", release_version(&supervisor->next));
    uv_stop(&supervisor->loop);
}

bool upgrade_fall_back(struct supervisor *supervisor, const char *reason)
{
    if (!supervisor->previous.order)
        return upgrade_is_imminent(supervisor);
    log_error("the upgrade has failed, so going back to version %s and its settings: %s",
              release_version(&supervisor->previous), reason);
    supervisor->next = supervisor->previous;
    supervisor->previous = (struct release){0};
    supervisor->is_falling_back = true;
    uv_stop(&supervisor->loop);
    return true;
}

bool upgrade_is_imminent(const struct supervisor *supervisor)
{
    return supervisor->next.order != NULL;
}

static json_t *save(struct supervisor *supervisor, struct handover *handover)
{
    json_t *previous =
        supervisor->is_falling_back ? NULL : release_save(&supervisor->release, handover);
    return json_pack(
        "{so so* so so so so sb}", "release", release_save(&supervisor->next, handover), "previous",
        previous, "premises", premises_save(&supervisor->premises, handover), "sandboxes",
        keeper_save(supervisor->keeper, handover), "roles", team_save(supervisor->team), "crew",
        crew_save(supervisor->crew), "terminal", supervisor->heeds_terminal);
}

void upgrade_exec(struct supervisor *supervisor)
{
    /* A SIGHUP that has not been acted on is for the next supervisor, and is blocked until then. */
    if (supervisor->is_upgrade_wanted || timer_is_running(supervisor->hang_up))
        kill(getpid(), SIGHUP);

    CLEANUP(handover_release) struct handover handover = {0};
    AUTO_JSON json_t *document = save(supervisor, &handover);
    struct error err;
    handover_exec(&handover, document, supervisor->next.supervisor, supervisor->argv, &err);
    refuse(supervisor, &err);
    release_close(&supervisor->next);
    supervisor->is_falling_back = false;
}

void upgrade_conclude(struct supervisor *supervisor)
{
    const char *version = release_version(&supervisor->release);
    bool has_worked = supervisor->previous.order != NULL;
    log_info("%s version %s", has_worked ? "upgraded to" : "back at", version);
    notify_status("serving version %s%s", version, has_worked ? "" : ", after a failed upgrade");
    release_close(&supervisor->previous);
}

void upgrade_cancel(struct supervisor *supervisor)
{
    trial_free(take_ptr(&supervisor->trial));
    release_close(&supervisor->previous);
    release_close(&supervisor->next);
}
