#include "cli/serve.h"

#include "base/text.h"
#include "cli/data_folder.h"
#include "supervisor/supervisor.h"

#define DEFAULT_API "127.0.0.1:8090"

const struct flag server_flags[] = {
    {"listen", "ADDRESS", "Where routes are served (" DEFAULT_LISTEN ")"},
    {"settings", "FILE", "Limits, memory budget and the like, in YAML or JSON"},
    {"isolation", "MODE", "namespaces (the default), or none to run functions with no sandbox"},
    {0},
};

static const struct flag serve_flags[] = {
    DATA_FLAG,
    {"api", "ADDRESS", "Where the API is served (" DEFAULT_API ")"},
    {"invoke", "ADDRESS", "Where triggers call functions (a socket in the data folder)"},
    {"store", "URL", "Where objects are kept: etcd://HOST:PORT,... (a file in the data folder)"},
    {"queue", "URL", "Where events are kept: nats://HOST:PORT,... (a file in the data folder)"},
    {"api-only", .help = "Run no function, build or trigger"},
    {"quiet", .help = "Do not say where it serves", .letter = 'q'},
    {0},
};

static int read_settings(const struct arguments *arguments, json_t **ret, struct error *err)
{
    const char *isolation = arguments_value(arguments, "isolation", NULL);
    if (isolation && !text_equal(isolation, "none") && !text_equal(isolation, "namespaces"))
        return usage_error(err, "--isolation must be namespaces or none, not \"%s\"", isolation);

    const char *path = arguments_value(arguments, "settings", NULL);
    json_t *settings = NULL;
    int r = path ? settings_read_file(path, &settings, err) : 0;
    if (r < 0)
        return r;
    *ret = settings ? settings : json_object();
    if (isolation)
        json_object_set_new(*ret, "isolation", json_string(isolation));
    return 0;
}

static int serve(const struct arguments *arguments, struct error *err)
{
    AUTO_FREE char *data_dir = NULL;
    AUTO_JSON json_t *settings = NULL;
    int r = data_folder_find(arguments, &data_dir, err);
    if (r == 0)
        r = read_settings(arguments, &settings, err);
    if (r < 0)
        return r;

    struct supervisor_options options = {
        .data_dir = data_dir,
        .listen = arguments_value(arguments, "listen", DEFAULT_LISTEN),
        .api = arguments_value(arguments, "api", DEFAULT_API),
        .invoke = arguments_value(arguments, "invoke", NULL),
        .store = arguments_value(arguments, "store", NULL),
        .queue = arguments_value(arguments, "queue", NULL),
        .settings = settings,
        .api_only = arguments_has(arguments, "api-only"),
        .quiet = arguments_has(arguments, "quiet"),
    };
    return supervisor_run(&options, err);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the server, until it is interrupted",
    .details = "An address is HOST:PORT, :PORT for every interface, or unix:PATH. Port 0 takes a\n"
               "free one.",
    .example = "kaon serve --listen 127.0.0.1:8080 --api 127.0.0.1:8090",
    .flags = {server_flags, serve_flags},
    .run = serve,
};
