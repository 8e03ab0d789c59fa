#include "supervisor/course.h"

#include <sys/wait.h>

#include "base/clock.h"
#include "supervisor/notify.h"
#include "supervisor/upgrade.h"

#define START_TIMEOUT_MS (5 * MINUTE_MS)
#define TAKE_OVER_TIMEOUT_MS MINUTE_MS
#define STOP_TIMEOUT_MS (5 * SECOND_MS)
#define AFTER_DRAIN_MS (6 * STOP_TIMEOUT_MS) /* enough for the rest of stopping */

enum patience {
    BRIEFLY,
    FOR_START,
    FOR_TAKE_OVER, /* which may include the drain of a predecessor */
    FOR_DRAIN,     /* one drainTimeout for all such steps */
};

/* take is called again after every event, and at the deadline, until it returns true. */
struct step {
    bool (*take)(struct supervisor *supervisor, const struct step *step);
    enum team_role role;
    int signal;
    enum patience patience;
};

static bool start(struct supervisor *supervisor, const struct step *step)
{
    team_start(supervisor->team, step->role);
    return true;
}

static bool tell_elders(struct supervisor *supervisor, const struct step *step)
{
    team_signal_elders(supervisor->team, step->role, step->signal);
    return true;
}

static bool await_elders(struct supervisor *supervisor, const struct step *step)
{
    if (supervisor->is_overdue)
        team_signal_elders(supervisor->team, step->role, SIGKILL);
    return !team_has_elders(supervisor->team, step->role);
}

/* Starting */

static bool await_everyone(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    bool are_ready = true;
    for (enum team_role role = 0; role < TEAM_ROLE_COUNT; role++)
        are_ready &= team_is_ready(supervisor->team, role);
    if (!are_ready && supervisor->is_overdue)
        course_stop(supervisor,
                    error_say(supervisor->err, -ETIMEDOUT, "the roles took too long to start"));
    return are_ready;
}

static bool announce(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    int r = premises_announce(&supervisor->premises, supervisor->err);
    if (r < 0) {
        course_stop(supervisor, r);
        return false;
    }
    struct supervisor_options options = release_options(&supervisor->release);
    if (!options.quiet)
        premises_log_addresses(&supervisor->premises, options.api_only);
    notify_send("READY=1\nSTATUS=serving version %s", release_version(&supervisor->release));
    return true;
}

static const struct step starting[] = {
    {start, TEAM_CONTROLLER},
    {start, TEAM_EXECUTOR},
    {start, TEAM_BUILDER},
    {start, TEAM_ROUTER},
    {await_everyone, .patience = FOR_START},
    {announce},
    {0},
};

/* Upgrading. Whatever runs when this begins is an elder. */

static bool await_successor(struct supervisor *supervisor, const struct step *step)
{
    if (upgrade_is_imminent(supervisor))
        return false;
    if (team_is_ready(supervisor->team, step->role))
        return true;
    return supervisor->is_overdue &&
           !upgrade_fall_back(supervisor, "a role took too long to start");
}

static bool renew_crew(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    crew_renew(supervisor->crew);
    return true;
}

static bool conclude(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    upgrade_conclude(supervisor);
    return true;
}

/* The controller comes first, since every other role asks it for things, and routers outlast the
 * executor's change, since they tell the new one which instances are in use. */
static const struct step upgrading[] = {
    {tell_elders, TEAM_CONTROLLER, ROLE_SIGNAL_RELIEVED},
    {start, TEAM_CONTROLLER},
    {await_successor, TEAM_CONTROLLER, .patience = FOR_TAKE_OVER},

    {tell_elders, TEAM_EXECUTOR, SIGTERM},
    {await_elders, TEAM_EXECUTOR},
    {start, TEAM_EXECUTOR},
    {await_successor, TEAM_EXECUTOR, .patience = FOR_TAKE_OVER},

    {tell_elders, TEAM_BUILDER, SIGTERM},
    {await_elders, TEAM_BUILDER},
    {start, TEAM_BUILDER},
    {await_successor, TEAM_BUILDER, .patience = FOR_TAKE_OVER},

    {start, TEAM_ROUTER},
    {await_successor, TEAM_ROUTER, .patience = FOR_TAKE_OVER},
    {tell_elders, TEAM_ROUTER, ROLE_SIGNAL_RELIEVED},

    {renew_crew},
    {conclude},
    {0},
};

/* Serving */

static bool await_orders(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    timer_stop(supervisor->deadline);
    upgrade_try_if_wanted(supervisor);
    return false;
}

static const struct step serving[] = {{await_orders}};

/* Stopping */

static bool take_no_more_work(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    int64_t patience_us = (supervisor->settings.drain_timeout_ms + AFTER_DRAIN_MS) * 1000;
    notify_send("STOPPING=1\nSTATUS=finishing calls\nEXTEND_TIMEOUT_USEC=%jd",
                (intmax_t)patience_us);
    upgrade_cancel(supervisor);
    team_retire(supervisor->team);
    crew_dismiss(supervisor->crew);
    close_fd(&supervisor->premises.public_socket); /* or callers would wait in its queue */
    return true;
}

static bool await_crew(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    if (supervisor->is_overdue)
        crew_kill(supervisor->crew);
    return crew_is_empty(supervisor->crew);
}

/* What is left are agents, which we inherited as the subreaper and which now lose their line. */
static bool await_sandboxes(struct supervisor *supervisor, const struct step *step)
{
    (void)step;
    keeper_free(take_ptr(&supervisor->keeper));
    siginfo_t unused;
    if (supervisor->is_overdue || waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) < 0)
        uv_stop(&supervisor->loop);
    return false;
}

/* The crew needs every role to finish its calls, and the last logs must reach the controller. */
static const struct step stopping[] = {
    {take_no_more_work},
    {tell_elders, TEAM_ROUTER, ROLE_SIGNAL_CLOSING},
    {await_crew, .patience = FOR_DRAIN},
    {tell_elders, TEAM_ROUTER, SIGTERM},
    {await_elders, TEAM_ROUTER, .patience = FOR_DRAIN},
    {tell_elders, TEAM_BUILDER, SIGTERM},
    {await_elders, TEAM_BUILDER},
    {tell_elders, TEAM_EXECUTOR, SIGTERM},
    {await_elders, TEAM_EXECUTOR},
    {tell_elders, TEAM_CONTROLLER, SIGTERM},
    {await_elders, TEAM_CONTROLLER},
    {await_sandboxes},
};

/* Walking them. A course that has an end leads to serving. */

static const struct step *present_step(const struct supervisor *supervisor)
{
    static const struct step *const courses[] = {
        [PHASE_STARTING] = starting,
        [PHASE_UPGRADING] = upgrading,
        [PHASE_SERVING] = serving,
        [PHASE_STOPPING] = stopping,
    };
    return &courses[supervisor->phase][supervisor->step];
}

static int64_t time_allowed(const struct supervisor *supervisor)
{
    switch (present_step(supervisor)->patience) {
    case FOR_START:
        return START_TIMEOUT_MS;
    case FOR_TAKE_OVER:
        return TAKE_OVER_TIMEOUT_MS + supervisor->settings.drain_timeout_ms;
    case FOR_DRAIN:
        return MAX(supervisor->drained_by - clock_now_ms(), 0);
    default:
        return STOP_TIMEOUT_MS;
    }
}

static void go_to(struct supervisor *supervisor, enum supervisor_phase phase, size_t step)
{
    supervisor->phase = phase;
    supervisor->step = step;
    if (!present_step(supervisor)->take) {
        supervisor->phase = PHASE_SERVING;
        supervisor->step = 0;
    }
    supervisor->is_overdue = false;
    timer_start(supervisor->deadline, time_allowed(supervisor));
}

void course_advance(struct supervisor *supervisor)
{
    while (present_step(supervisor)->take(supervisor, present_step(supervisor)))
        go_to(supervisor, supervisor->phase, supervisor->step + 1);
}

void course_begin(struct supervisor *supervisor, enum supervisor_phase phase)
{
    go_to(supervisor, phase, 0);
    course_advance(supervisor);
}

void course_stop(struct supervisor *supervisor, int result)
{
    supervisor->drained_by = clock_now_ms();
    if (supervisor->phase == PHASE_STOPPING) {
        timer_start_by(supervisor->deadline, time_allowed(supervisor));
        return;
    }
    supervisor->drained_by += supervisor->settings.drain_timeout_ms;
    supervisor->result = result;
    course_begin(supervisor, PHASE_STOPPING);
}

void course_on_deadline(void *arg)
{
    struct supervisor *supervisor = arg;
    supervisor->is_overdue = true;
    course_advance(supervisor);
}
