#include "supervisor/supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/log.h"
#include "base/poller.h"
#include "base/process.h"
#include "base/timer.h"
#include "supervisor/crew.h"
#include "supervisor/keeper.h"
#include "supervisor/launch.h"

enum {
    START_TIMEOUT_MS = 300000,
    STOP_TIMEOUT_MS = 5000, /* for each role, and then for the sandboxes */
    LONGEST_RESTART_DELAY_MS = 1000,
};

/* In the order of starting. They stop in the other, so that the last logs reach the controller.
 * The crew stops before any of them, since it needs them all to finish its calls. */
enum child_kind { CHILD_CONTROLLER, CHILD_EXECUTOR, CHILD_BUILDER, CHILD_ROUTER };

struct child {
    struct supervisor *supervisor;
    enum child_kind kind;
    char *name;
    struct launch launch;
    bool has_served;
    int line; /* carries the briefing down and "ready" up */
    struct poller *line_poller;
    struct timer *restart;
};

static const int handled_signals[] = {SIGCHLD, SIGTERM, SIGINT, SIGHUP};

struct supervisor {
    uv_loop_t loop;
    uv_signal_t signals[ARRAY_LEN(handled_signals)];
    struct premises premises;
    struct keeper *keeper;
    struct crew *crew; /* NULL once it has stopped */
    struct child *children;
    size_t child_count;
    struct timer *deadline; /* of starting, or of the present step of stopping */
    enum { STARTING, SERVING, STOPPING } state;
    struct child *stopping; /* asked to stop, and not gone yet */
    bool api_only, quiet;
    int result;
    struct error *err;
};

static void stop_next(struct supervisor *supervisor)
{
    if (supervisor->crew && !crew_is_empty(supervisor->crew))
        return;
    crew_free(take_ptr(&supervisor->crew));

    for (size_t i = supervisor->child_count; i-- > 0;) {
        struct child *child = &supervisor->children[i];
        if (child->launch.pid && !supervisor->stopping) {
            supervisor->stopping = child;
            kill(child->launch.pid, SIGTERM);
            timer_start(supervisor->deadline, STOP_TIMEOUT_MS);
        }
    }
    if (supervisor->stopping)
        return;

    /* What is left are agents, which we inherited as the subreaper and which now lose their line.
     */
    keeper_free(take_ptr(&supervisor->keeper));
    siginfo_t unused;
    if (waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) < 0)
        uv_stop(&supervisor->loop);
}

static void stop(struct supervisor *supervisor, int result)
{
    if (supervisor->state == STOPPING)
        return;
    supervisor->state = STOPPING;
    supervisor->result = result;
    for (size_t i = 0; i < supervisor->child_count; i++)
        timer_stop(supervisor->children[i].restart);
    crew_dismiss(supervisor->crew);
    timer_start(supervisor->deadline, STOP_TIMEOUT_MS);
    stop_next(supervisor);
}

static void on_deadline(void *arg)
{
    struct supervisor *supervisor = arg;
    if (supervisor->state == STARTING) {
        stop(supervisor,
             error_say(supervisor->err, -ETIMEDOUT, "the roles took too long to start"));
    } else if (supervisor->crew) {
        crew_free(take_ptr(&supervisor->crew));
        timer_start(supervisor->deadline, STOP_TIMEOUT_MS);
        stop_next(supervisor);
    } else if (supervisor->stopping) {
        kill(supervisor->stopping->launch.pid, SIGKILL);
        timer_start(supervisor->deadline, STOP_TIMEOUT_MS);
    } else {
        uv_stop(&supervisor->loop);
    }
}

static void announce_if_all_serve(struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->child_count; i++)
        if (!supervisor->children[i].has_served)
            return;

    int r = premises_announce(&supervisor->premises, supervisor->err);
    if (r < 0) {
        stop(supervisor, r);
        return;
    }
    supervisor->state = SERVING;
    timer_stop(supervisor->deadline);
    const json_t *server = supervisor->premises.server;
    if (!supervisor->quiet && supervisor->api_only)
        log_info("serving only the API, on http://%s, with data in %s",
                 json_text_at(server, "api", ""), supervisor->premises.data_dir);
    else if (!supervisor->quiet)
        log_info("serving functions on http://%s and the API on http://%s, with data in %s",
                 json_text_at(server, "listen", ""), json_text_at(server, "api", ""),
                 supervisor->premises.data_dir);
}

static void close_line(struct child *child)
{
    poller_free(take_ptr(&child->line_poller));
    close_fd(&child->line);
}

static void on_line(int events, void *arg)
{
    (void)events;
    struct child *child = arg;
    char byte;
    if (read(child->line, &byte, 1) == 1)
        child->has_served = true;
    close_line(child);
    if (child->supervisor->state == STARTING)
        announce_if_all_serve(child->supervisor);
}

static int spawn(struct child *child, struct error *err)
{
    struct supervisor *supervisor = child->supervisor;
    const struct premises *premises = &supervisor->premises;

    AUTO_CLOSE int to_us = -1;
    int r = 0;
    if (child->kind == CHILD_CONTROLLER)
        r = crew_connect(supervisor->crew, &to_us, err);
    else if (child->kind == CHILD_EXECUTOR)
        r = keeper_connect(supervisor->keeper, &to_us, err);
    if (r < 0)
        return r;
    if (supervisor->api_only)
        crew_dismiss(supervisor->crew);

    const int sockets[][ROLE_SOCKET_COUNT] = {
        [CHILD_CONTROLLER] = {premises->api_socket, premises->local_api_socket, to_us},
        [CHILD_EXECUTOR] = {premises->executor_socket, to_us, -1},
        [CHILD_BUILDER] = {-1, -1, -1},
        [CHILD_ROUTER] = {premises->public_socket, premises->invoke_socket, premises->call_socket},
    };
    r = launch_role(&child->launch, premises, child->name, sockets[child->kind], &child->line, err);
    if (r == 0)
        child->line_poller =
            poller_new(&supervisor->loop, child->line, UV_READABLE, on_line, child);
    return r;
}

static void restart_later(struct child *child)
{
    timer_start(child->restart, launch_next_delay(&child->launch, LONGEST_RESTART_DELAY_MS));
}

static void start(void *arg)
{
    struct child *child = arg;
    struct supervisor *supervisor = child->supervisor;
    child->launch.started_at = clock_now_ms();

    struct error err;
    int r = spawn(child, &err);
    if (r < 0 && supervisor->state == STARTING) {
        stop(supervisor, error_say(supervisor->err, r, "%s", err.message));
    } else if (r < 0) {
        log_error("%s", err.message);
        restart_later(child);
    }
}

static void on_child_exit(struct child *child, int status)
{
    struct supervisor *supervisor = child->supervisor;
    child->launch.pid = 0;
    close_line(child);

    if (supervisor->state == STOPPING) {
        if (supervisor->stopping == child)
            supervisor->stopping = NULL;
    } else if (!child->has_served && WIFEXITED(status)) {
        /* It has said why, and would only say so again. */
        stop(supervisor,
             error_say(supervisor->err, -ECHILD, "the %s could not start", child->name));
    } else {
        log_warning("the %s %s; starting it again", child->name,
                    process_describe_ending(status).text);
        restart_later(child);
    }
}

static void reap(struct supervisor *supervisor)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        crew_note_exit(supervisor->crew, pid, status);
        for (size_t i = 0; i < supervisor->child_count; i++)
            if (supervisor->children[i].launch.pid == pid)
                on_child_exit(&supervisor->children[i], status);
    }
    if (supervisor->state == STOPPING)
        stop_next(supervisor);
}

static void on_signal(uv_signal_t *handle, int number)
{
    if (number == SIGCHLD)
        reap(handle->data);
    else
        stop(handle->data, 0);
}

static void watch_signals(struct supervisor *supervisor)
{
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++) {
        struct sigaction inherited;
        sigaction(handled_signals[i], NULL, &inherited);
        if (handled_signals[i] == SIGHUP && inherited.sa_handler == SIG_IGN)
            continue; /* under nohup */
        uv_signal_init(&supervisor->loop, &supervisor->signals[i]);
        supervisor->signals[i].data = supervisor;
        uv_signal_start(&supervisor->signals[i], on_signal, handled_signals[i]);
    }
}

static void add_child(struct supervisor *supervisor, enum child_kind kind, char *name)
{
    struct child *child = &supervisor->children[supervisor->child_count++];
    *child = (struct child){.supervisor = supervisor, .kind = kind, .name = name, .line = -1};
    child->restart = timer_new(&supervisor->loop, start, child);
    timer_start(child->restart, 0);
}

static void close_loop(struct supervisor *supervisor)
{
    for (size_t i = 0; i < supervisor->child_count; i++) {
        timer_free(supervisor->children[i].restart);
        free(supervisor->children[i].name);
    }
    for (size_t i = 0; i < ARRAY_LEN(handled_signals); i++)
        if (supervisor->signals[i].data)
            uv_close((uv_handle_t *)&supervisor->signals[i], NULL);
    timer_free(supervisor->deadline);
    uv_run(&supervisor->loop, UV_RUN_NOWAIT);
    uv_loop_close(&supervisor->loop);
    free(supervisor->children);
}

static int supervise(struct supervisor *supervisor, size_t routers)
{
    int r = uv_loop_init(&supervisor->loop);
    if (r < 0)
        return error_set(supervisor->err, r, "make an event loop");
    watch_signals(supervisor);
    supervisor->keeper = keeper_new(&supervisor->loop);
    supervisor->crew = crew_new(&supervisor->loop, &supervisor->premises);
    supervisor->deadline = timer_new(&supervisor->loop, on_deadline, supervisor);
    timer_start(supervisor->deadline, START_TIMEOUT_MS);

    supervisor->children = xcalloc(CHILD_ROUTER + routers, sizeof *supervisor->children);
    add_child(supervisor, CHILD_CONTROLLER, xstrdup("controller"));
    if (!supervisor->api_only) {
        add_child(supervisor, CHILD_EXECUTOR, xstrdup("executor"));
        add_child(supervisor, CHILD_BUILDER, xstrdup("builder"));
        for (size_t i = 0; i < routers; i++)
            add_child(supervisor, CHILD_ROUTER, xasprintf("router-%zu", i));
    }

    uv_run(&supervisor->loop, UV_RUN_DEFAULT);
    close_loop(supervisor);
    return supervisor->result;
}

static void prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    process_allow_many_descriptors();
}

int supervisor_run(const struct supervisor_options *options, struct error *err)
{
    struct settings settings;
    int r = settings_from_json(options->settings, &settings, err);
    if (r < 0)
        return r;
    prepare_process();

    struct supervisor supervisor = {
        .api_only = options->api_only, .quiet = options->quiet, .err = err};
    r = premises_open(&supervisor.premises, options, &settings, err);
    if (r == 0)
        r = supervise(&supervisor, (size_t)settings.routers);
    premises_close(&supervisor.premises);
    return r;
}
