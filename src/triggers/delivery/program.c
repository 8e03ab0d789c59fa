#include "triggers/delivery/program.h"

#include <fcntl.h>
#include <sodium.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/installation.h"
#include "base/log.h"
#include "base/net.h"
#include "base/timer.h"
#include "model/name.h"
#include "model/yaml.h"

enum { REGISTER_AGAIN_MS = 250, STOP_TIMEOUT_MS = 4 * SECOND_MS };

static const int stop_signals[] = {SIGTERM, SIGINT};

struct life {
    struct program program;
    const struct program_events *events;
    void *arg;
    json_t *description;
    struct timer *retry, *deadline;
    uv_signal_t signals[ARRAY_LEN(stop_signals)];
    bool started, has_warned;
    int exit_status;
};

static int read_description(const char *type_name, json_t **ret, struct error *err)
{
    AUTO_FREE char *name = xasprintf("kaon-trigger-%s.yaml", type_name);
    AUTO_FREE char *path = installation_path(name);
    AUTO_BUFFER struct buffer text = {0};
    AUTO_YAML struct yaml_file file = {0};
    int r = fs_read_file(AT_FDCWD, path, MIB, &text, err);
    if (r == 0)
        r = yaml_read(path, buffer_slice(&text), &file, err);
    if (r < 0)
        return r;
    if (file.count != 1)
        return error_say(err, -EINVAL, "%s must hold one TriggerType", path);
    *ret = json_incref(file.documents[0].value);
    return 0;
}

static void on_registered(const struct client_reply *reply, void *arg)
{
    struct life *life = arg;
    if (reply->result == 0) {
        life->program.type = json_incref(reply->json);
        life->started = true;
        life->events->start(&life->program, life->arg);
    } else if (reply->status >= 400 && reply->status < 500) {
        log_error("the server refuses the trigger type: %s", reply->error.message);
        life->exit_status = EXIT_FAILURE;
        uv_stop(life->program.loop);
    } else {
        if (!life->has_warned)
            log_warning("waiting for the server: %s", reply->error.message);
        life->has_warned = true;
        timer_start(life->retry, REGISTER_AGAIN_MS);
    }
}

static void register_type(void *arg)
{
    struct life *life = arg;
    AUTO_FREE char *path =
        xasprintf("/v1/namespaces/" DEFAULT_NAMESPACE "/triggertypes/%s", life->program.type_name);
    struct client_request request = {.method = "PUT", .path = path, .json = life->description};
    client_send(life->program.client, &request, on_registered, life);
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
        timer_start(life->deadline, STOP_TIMEOUT_MS);
        life->events->stop(life->arg);
    }
}

static const char *variable(const char *name, const char *fallback)
{
    const char *value = getenv(name);
    return value && *value ? value : fallback;
}

/* The result is never freed. */
static int resolve_routers(const char *address, const char **ret, struct error *err)
{
    struct slice place = slice_of(address);
    if (slice_starts_with(place, SLICE("http://"))) {
        struct slice rest = slice_skip(place, strlen("http://"));
        place = slice_split(&rest, '/');
    }
    AUTO_FREE char *named = xstrndup(place.data, place.length);
    char *numeric;
    int r = net_resolve(named, &numeric, err);
    if (r < 0)
        return error_wrap(err, r, "the routers' address");
    *ret = numeric;
    return 0;
}

static int prepare(struct life *life, struct error *err)
{
    struct program *program = &life->program;
    const char *url = variable("KAON_URL", NULL);
    program->token = variable("KAON_TOKEN", NULL);
    if (!url || !program->token)
        return error_say(err, -EINVAL,
                         "`kaon serve` starts this program. To run it by hand, set "
                         "KAON_URL and KAON_TOKEN");
    if (sodium_init() < 0)
        return error_say(err, -EIO, "cannot start libsodium");

    program->url = url;
    int r = resolve_routers(variable("KAON_INVOKE", url), &program->invoke_address, err);
    if (r < 0)
        return r;
    program->member = variable("KAON_MEMBER", NULL);
    program->loop = uv_default_loop();
    program->client = client_new(program->loop, url, program->token);
    return read_description(program->type_name, &life->description, err);
}

int program_run(const char *type_name, const struct program_events *events, void *arg)
{
    /* Whatever it starts lasts as long as the process. */
    static struct life life;
    static char log_name[NAME_LONGEST + sizeof "trigger-"];
    life = (struct life){.program.type_name = type_name, .events = events, .arg = arg};
    snprintf(log_name, sizeof log_name, "trigger-%s", type_name);
    log_set_name(log_name);
    signal(SIGPIPE, SIG_IGN);

    struct error err;
    if (prepare(&life, &err) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }

    uv_loop_t *loop = life.program.loop;
    life.retry = timer_new(loop, register_type, &life);
    life.deadline = timer_new(loop, stop_now, &life);
    for (size_t i = 0; i < ARRAY_LEN(stop_signals); i++) {
        uv_signal_init(loop, &life.signals[i]);
        life.signals[i].data = &life;
        uv_signal_start(&life.signals[i], on_signal, stop_signals[i]);
    }
    register_type(&life);
    uv_run(loop, UV_RUN_DEFAULT);
    return life.exit_status;
}
