#include "triggers/delivery/program.h"

#include <fcntl.h>
#include <sodium.h>

#include "base/clock.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/log_format.h"
#include "base/net.h"
#include "base/shortage.h"
#include "base/timer.h"
#include "base/units.h"
#include "base/work.h"
#include "http/probes.h"
#include "metrics/exposition.h"
#include "metrics/registry.h"
#include "model/briefing.h"
#include "model/name.h"
#include "model/route.h"
#include "model/token.h"
#include "model/tracing.h"
#include "model/yaml.h"
#include "trace/tracer.h"

enum { REGISTER_AGAIN_MS = 250 };

static const int stop_signals[] = {SIGTERM, SIGINT};

struct life {
    struct program program;
    char *token; /* if it came from a file */
    char *pass;  /* all that a router is shown of the token */
    const struct program_events *events;
    void *arg;
    json_t *description;
    struct timer *retry, *deadline;
    struct probes probes;
    char *routers, *numeric_routers; /* the second is NULL until the first has been looked up */
    struct error lookup_error;
    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    bool started, has_warned;
    int64_t stop_timeout_ms;
    int exit_status;
};

static int read_description(const char *type_name, json_t **ret, struct error *err)
{
    AUTO_FREE char *name = xasprintf("kaon-trigger-%s.yaml", type_name);
    AUTO_FREE char *path = installation_path(name);
    AUTO_YAML struct yaml_file file = {0};
    int r = yaml_read_file(path, &file, err);
    if (r < 0)
        return r;
    if (file.count != 1)
        return error_say(err, -EINVAL, "%s must hold one TriggerType", path);
    *ret = json_incref(file.documents[0].value);
    return 0;
}

static void try_again(struct life *life, const char *reason)
{
    if (!life->has_warned)
        log_warning("waiting for the server: %s", reason);
    life->has_warned = true;
    timer_start(life->retry, REGISTER_AGAIN_MS);
}

/* Others pass: a race with another controller of this type, or a busy server. In a pod, so does a
 * refusal of the token by a server that has yet to be upgraded. */
static bool is_final_refusal(const struct life *life, int status)
{
    if (status == 401)
        return !life->token;
    return status >= 400 && status < 500 && status != 408 && status != 409 && status != 429;
}

static void on_registered(const struct client_reply *reply, void *arg)
{
    struct life *life = arg;
    if (reply->result == 0) {
        life->program.type = json_incref(reply->json);
        life->started = true;
        life->events->start(&life->program, life->arg);
    } else if (is_final_refusal(life, reply->status)) {
        log_error("the server refuses the trigger type: %s", reply->error.message);
        life->exit_status = EXIT_FAILURE;
        uv_stop(life->program.loop);
    } else {
        try_again(life, reply->error.message);
    }
}

static void register_type(struct life *life)
{
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/" DEFAULT_NAMESPACE "/triggertypes/%s", life->program.type_name);
    struct client_request request = {.method = "PUT", .path = path, .json = life->description};
    client_send(life->program.client, &request, on_registered, life);
}

static void look_up_routers(void *arg)
{
    struct life *life = arg;
    net_resolve(life->routers, &life->numeric_routers, &life->lookup_error);
}

static void on_looked_up(void *arg)
{
    struct life *life = arg;
    life->program.invoke_address = life->numeric_routers;
    if (life->numeric_routers)
        register_type(life);
    else
        try_again(life, life->lookup_error.message);
}

/* A pod may start before its Services have names. Once they do, they keep their addresses. */
static void introduce(void *arg)
{
    struct life *life = arg;
    if (!life->numeric_routers)
        work_submit(life->program.loop, look_up_routers, on_looked_up, life);
    else
        register_type(life);
}

static void stop_now(void *arg)
{
    struct life *life = arg;
    uv_stop(life->program.loop);
}

static void on_signal(uv_signal_t *handle, int number)
{
    (void)number;
    struct life *life = handle->data;
    if (!life->started || !life->events->stop) {
        stop_now(life);
    } else if (!timer_is_running(life->deadline)) {
        timer_start(life->deadline, life->stop_timeout_ms);
        life->events->stop(life->arg);
    }
}

static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

/* HOST:PORT, if address is a URL. The caller frees it. */
static char *place_of(const char *address)
{
    struct slice place = slice_of(address);
    if (!slice_starts_with(place, SLICE("http://")))
        return xstrdup(address);
    struct slice rest = slice_skip(place, strlen("http://"));
    place = slice_split(&rest, '/');
    bool has_port = route_host_split(place).port.length > 0;
    return xasprintf("%.*s%s", SLICE_ARGS(place), has_port ? "" : ":80");
}

static bool is_ready(void *arg)
{
    const struct life *life = arg;
    return life->started;
}

static int start_tracing(const struct program *program, struct error *err)
{
    const char *text = variable(TRACING_VARIABLE, NULL);
    if (!text)
        return 0;
    AUTO_JSON json_t *settings = NULL;
    if (json_parse(slice_of(text), &settings, err) < 0)
        return error_say(err, -EINVAL, "$" TRACING_VARIABLE " must be JSON");
    AUTO_FREE char *role = xasprintf("trigger-%s", program->type_name);
    return tracer_start(settings, role, program->member ?: role, err);
}

static int prepare(struct life *life, struct error *err)
{
    struct program *program = &life->program;
    const char *url = variable("KAON_URL", NULL);
    const char *token_file = variable("KAON_TOKEN_FILE", NULL);
    int r = token_file ? token_read(token_file, &life->token, err) : 0;
    if (r < 0)
        return r;
    program->token = life->token ?: variable("KAON_TOKEN", NULL);
    if (!url || !program->token)
        return error_say(err, -EINVAL,
                         "`kaon serve` starts this program. To run it by hand, set "
                         "KAON_URL and KAON_TOKEN");
    if (sodium_init() < 0)
        return error_say(err, -EIO, "cannot start libsodium");

    if (duration_parse(variable("KAON_DRAIN_TIMEOUT", "4s"), &life->stop_timeout_ms, err) < 0)
        return error_wrap(err, -EINVAL, "KAON_DRAIN_TIMEOUT");

    program->url = url;
    program->member = variable("KAON_MEMBER", NULL);
    program->loop = uv_default_loop();
    program->client = client_new(program->loop, url, program->token);
    life->routers = place_of(variable("KAON_INVOKE", url));
    life->pass = briefing_pass_in(program->token);
    program->invoke_token = variable("KAON_INVOKE", NULL) ? life->pass : program->token;
    r = read_description(program->type_name, &life->description, err);
    if (r == 0)
        r = start_tracing(program, err);
    if (r < 0)
        return r;

    const char *probes = variable("KAON_PROBES", NULL);
    if (probes) {
        life->probes = (struct probes){is_ready, life};
        exposition_offer(&life->probes);
        return probes_serve(program->loop, probes, &life->probes, err);
    }
    r = net_resolve(life->routers, &life->numeric_routers, err);
    program->invoke_address = life->numeric_routers;
    return r < 0 ? error_wrap(err, r, "the routers' address") : 0;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer's, if that is linked */
void __lsan_do_leak_check(void) __attribute__((weak));

/* A client library's threads may be in a handshake, and exit would free OpenSSL under them. */
static _Noreturn void leave(int status)
{
    if (__lsan_do_leak_check)
        __lsan_do_leak_check();
    _exit(status);
}

int program_run(const char *type_name, const struct program_events *events, void *arg)
{
    /* Whatever it starts lasts as long as the process. */
    static struct life life;
    static char log_name[NAME_LONGEST + sizeof "trigger-"];
    life = (struct life){.program.type_name = type_name, .events = events, .arg = arg};
    snprintf(log_name, sizeof log_name, "trigger-%s", type_name);
    shortage_guard_json();
    log_set_name(log_name);
    log_use_format_of_environment();
    signal(SIGPIPE, SIG_IGN);

    struct error err;
    if (prepare(&life, &err) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }

    metrics_identify(log_name, life.program.member ?: log_name);
    uv_loop_t *loop = life.program.loop;
    life.retry = timer_new(loop, introduce, &life);
    life.deadline = timer_new(loop, stop_now, &life);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(loop, &life.signals[i]);
        life.signals[i].data = &life;
        uv_signal_start(&life.signals[i], on_signal, stop_signals[i]);
    }
    introduce(&life);
    uv_run(loop, UV_RUN_DEFAULT);
    tracer_finish();
    leave(life.exit_status);
}
