#include "cli/serve.h"

#include "base/log_format.h"
#include "base/text.h"
#include "cli/data_folder.h"
#include "cli/mistakes.h"
#include "edge/edge.h"
#include "supervisor/supervisor.h"

const struct flag server_flags[] = {
    {"listen", "ADDRESS", "Where routes are served (" DEFAULT_LISTEN ")"},
    {"settings", "FILE", "Limits, memory budget and the like, in YAML or JSON"},
    {"isolation", "namespaces|none", "With none, functions have no sandbox (namespaces)"},
    {0},
};

const struct flag tls_flags[] = {
    {"tls-cert", "FILE", "Serve routes and the API over TLS, with this certificate and its chain"},
    {"tls-key", "FILE", "The certificate's private key"},
    {"allow-plain-api", .help = "Serve the API without TLS on an address that is not loopback"},
    {0},
};

static const struct flag serve_flags[] = {
    DATA_FLAG,
    {"api", "ADDRESS", "Where the API is served (" DEFAULT_API ")"},
    {"invoke", "ADDRESS", "Where triggers call functions (a socket in the data folder)"},
    {"store", "URL", "Where objects are kept: etcd://HOST:PORT,... (a file in the data folder)"},
    {"queue", "URL", "Where events are kept: nats://HOST:PORT,... (a file in the data folder)"},
    {"api-only", .help = "Run no function, build or trigger"},
    {"log-format", "text|json", "With json, each line is one object (text)"},
    {"access-log", .help = "Log every request"},
    {"quiet", .help = "Do not say where it serves", .letter = 'q'},
    {0},
};

static int read_settings(const struct arguments *arguments, json_t **ret, struct error *err)
{
    const char *isolation = arguments_value(arguments, "isolation", NULL);
    if (choice_check_flag(arguments, "isolation", err) < 0)
        return WRONG_USAGE;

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

static int read_log_flags(const struct arguments *arguments, json_t *settings, struct error *err)
{
    const char *format = arguments_value(arguments, "log-format", NULL);
    if (choice_check_flag(arguments, "log-format", err) < 0)
        return WRONG_USAGE;
    if (format)
        json_object_set_new(settings, "logFormat", json_string(format));
    if (arguments_has(arguments, "access-log"))
        json_object_set_new(settings, "accessLog", json_true());
    log_use_json(text_equal(json_text_at(settings, "logFormat", NULL), "json"));
    return 0;
}

int tls_flags_apply(const struct arguments *arguments, json_t *document, struct error *err)
{
    const char *cert = arguments_value(arguments, "tls-cert", NULL);
    const char *key = arguments_value(arguments, "tls-key", NULL);
    if (!cert != !key)
        return usage_error(err, "--tls-cert and --tls-key go together");
    if (cert) {
        if (!json_at(document, "tls"))
            json_object_set_new(document, "tls", json_object());
        json_object_set_new(json_at(document, "tls"), "certificates",
                            json_pack("[{so so}]", "cert", json_text(slice_of(cert)), "key",
                                      json_text(slice_of(key))));
        tls_settings_anchor(json_at(document, "tls"), NULL);
    }
    if (arguments_has(arguments, "allow-plain-api"))
        json_object_set_new(document, "allowPlainApi", json_true());
    return 0;
}

static int secure(const struct arguments *arguments, json_t *document, struct error *err)
{
    struct settings settings;
    int r = tls_flags_apply(arguments, document, err);
    if (r == 0)
        r = settings_from_json(document, &settings, err);
    return r < 0 ? r : edge_check(&settings, arguments_value(arguments, "api", DEFAULT_API), err);
}

static int serve(const struct arguments *arguments, struct error *err)
{
    AUTO_FREE char *data_dir = NULL;
    AUTO_JSON json_t *settings = NULL;
    int r = data_folder_find(arguments, &data_dir, err);
    if (r == 0)
        r = read_settings(arguments, &settings, err);
    if (r == 0)
        r = read_log_flags(arguments, settings, err);
    if (r == 0)
        r = secure(arguments, settings, err);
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
    return supervisor_enter(&options, err);
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the server, until it is interrupted",
    .details = "An address is HOST:PORT, :PORT for every interface, or unix:PATH. Port 0 takes a\n"
               "free one. SIGTERM lets calls finish first, and SIGHUP moves the server to a newly\n"
               "installed kaon.",
    .example = "kaon serve --listen 127.0.0.1:8080 --api 127.0.0.1:8090",
    .flags = {server_flags, tls_flags, serve_flags},
    .run = serve,
};
