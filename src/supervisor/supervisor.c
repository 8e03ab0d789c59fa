/* The supervisor's process: its signals, its children and its loop. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/log.h"
#include "base/log_format.h"
#include "base/process.h"
#include "supervisor/course.h"
#include "supervisor/upgrade.h"

static const int handled_signals[SUPERVISOR_SIGNAL_COUNT] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};

static void on_ready(void *arg)
{
    course_advance(arg);
}

static void on_failure(const char *reason, bool was_killed, void *arg)
{
    struct supervisor *supervisor = arg;
    if (supervisor->phase == PHASE_STARTING && !was_killed)
        course_stop(supervisor, error_say(supervisor->err, -ECHILD, "%s", reason));
    else if (!upgrade_fall_back(supervisor, reason))
        log_warning("%s; starting it again", reason);
}

static void reap(struct supervisor *supervisor)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        crew_note_exit(supervisor->crew, pid, status);
        team_note_exit(supervisor->team, pid, status);
        upgrade_note_exit(supervisor, pid, status);
    }
    course_advance(supervisor);
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGCHLD)
        reap(handle->data);
    else if (number == SIGHUP)
        upgrade_on_sighup(handle->data);
    else
        course_stop(handle->data, 0);
}

/* Blocked signals stay pending across an exec. how is as for sigprocmask. */
static void mask_signals(int how)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++)
        sigaddset(&signals, handled_signals[i]);
    sigprocmask(how, &signals, NULL);
}

static bool is_under_nohup(void)
{
    struct sigaction inherited;
    sigaction(SIGHUP, NULL, &inherited);
    return inherited.sa_handler == SIG_IGN;
}

static void open_parts(struct supervisor *supervisor, const json_t *document)
{
    uv_loop_t *loop = &supervisor->loop;
    supervisor->heeds_terminal = json_bool_at(document, "terminal", !is_under_nohup());
    supervisor->terminal = supervisor->heeds_terminal ? terminal_watch(loop) : NULL;
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++) {
        uv_signal_init(loop, &supervisor->signals[i]);
        supervisor->signals[i].data = supervisor;
        uv_signal_start(&supervisor->signals[i], on_signal, handled_signals[i]);
    }
    supervisor->deadline = timer_new(loop, course_on_deadline, supervisor);
    supervisor->hang_up = timer_new(loop, upgrade_on_hang_up_due, supervisor);
    supervisor->keeper = keeper_new(loop, json_at(document, "sandboxes"));
    supervisor->crew = crew_new(loop, &supervisor->premises, supervisor->settings.drain_timeout_ms,
                                json_at(document, "crew"));
    struct team_setup setup = {
        .loop = loop,
        .premises = &supervisor->premises,
        .keeper = supervisor->keeper,
        .crew = supervisor->crew,
        .routers = (size_t)supervisor->settings.routers,
        .api_only = release_options(&supervisor->release).api_only,
        .on_ready = on_ready,
        .on_failure = on_failure,
        .arg = supervisor,
    };
    supervisor->team = team_new(&setup, json_at(document, "roles"));
}

static void close_parts(struct supervisor *supervisor)
{
    team_free(supervisor->team);
    crew_free(supervisor->crew);
    terminal_free(supervisor->terminal);
    timer_free(supervisor->hang_up);
    timer_free(supervisor->deadline);
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++)
        uv_close((uv_handle_t *)&supervisor->signals[i], NULL);
    uv_run(&supervisor->loop, UV_RUN_NOWAIT);
    uv_loop_close(&supervisor->loop);
}

static int supervise(struct supervisor *supervisor, const json_t *document)
{
    int r = uv_loop_init(&supervisor->loop);
    if (r < 0)
        return error_set(supervisor->err, r, "make an event loop");
    open_parts(supervisor, document);
    course_begin(supervisor, json_at(document, "roles") ? PHASE_UPGRADING : PHASE_STARTING);

    while (supervisor->keeper) {
        mask_signals(SIG_UNBLOCK);
        uv_run(&supervisor->loop, UV_RUN_DEFAULT);
        /* One more turn, for signals that were caught and have not been handled. */
        mask_signals(SIG_BLOCK);
        uv_run(&supervisor->loop, UV_RUN_NOWAIT);
        if (upgrade_is_imminent(supervisor))
            upgrade_exec(supervisor);
    }
    close_parts(supervisor);
    return supervisor->result;
}

static void prepare_process(void)
{
    mask_signals(SIG_BLOCK);
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_NAME, "kaon");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    process_allow_many_descriptors();
}

static int occupy_and_supervise(struct supervisor *supervisor, const json_t *document)
{
    struct supervisor_options options = release_options(&supervisor->release);
    struct premises *premises = &supervisor->premises;
    log_use_json(supervisor->settings.json_log);
    int r = 0;
    if (json_at(document, "premises"))
        premises_restore(premises, json_at(document, "premises"), &options);
    else
        r = premises_open(premises, &options, &supervisor->settings, supervisor->err);
    premises->program = supervisor->release.program;
    if (r == 0)
        r = supervise(supervisor, document);
    premises_close(premises);
    return r;
}

int supervisor_run(const json_t *document, char *const *argv, struct error *err)
{
    prepare_process();
    struct supervisor supervisor = {
        .argv = argv,
        .err = err,
        .release = release_restore(json_at(document, "release")),
        .previous = release_restore(json_at(document, "previous")),
    };
    int r = settings_from_json(release_options(&supervisor.release).settings, &supervisor.settings,
                               err);
    if (r == 0 && trial_is_asked_for())
        r = trial_answer(&supervisor.release, err);
    else if (r == 0)
        r = occupy_and_supervise(&supervisor, document);
    release_close(&supervisor.release);
    return r;
}
