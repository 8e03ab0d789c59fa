#include "model/settings.h"

#include "base/clock.h"
#include "base/ip.h"
#include "base/text.h"
#include "base/units.h"
#include "model/scalar.h"
#include "model/schema.h"
#include "model/tls_settings.h"
#include "model/tracing.h"
#include "model/yaml.h"

static const struct schema a_text = {.type = SCHEMA_TEXT};
static const struct schema anything = {.type = SCHEMA_ANY};

static int check_proxy(const char *text, struct error *err)
{
    struct ip_network ignored;
    if (text_equal(text, "unix") || ip_network_parse(slice_of(text), &ignored) == 0)
        return 0;
    return error_say(err, -EINVAL,
                     "must be an IP address, a network such as 10.0.0.0/8, or unix; not \"%.80s\"",
                     text);
}

static const struct schema a_proxy = {.type = SCHEMA_TEXT, .check_text = check_proxy};

static const struct schema kubernetes_fields[] = {
    {"release", SCHEMA_TEXT, .required = true},
    {"namespace", SCHEMA_TEXT, .required = true},
    {"functionNamespace", SCHEMA_TEXT, .required = true},
    {"anchor", SCHEMA_TEXT, .required = true},
    {"routerService", SCHEMA_TEXT, .required = true},
    {"image", SCHEMA_TEXT, .required = true},
    {"imagePullPolicy", SCHEMA_TEXT},
    {"imagePullSecrets", SCHEMA_ANY},
    {"warmRuntimes", SCHEMA_LIST, .item = &a_text},
    {0},
};

static const struct schema fields[] = {
    {"isolation", SCHEMA_TEXT, .choices = (const char *[]){"namespaces", "none", NULL}},
    {"routers", SCHEMA_INTEGER, .min = 1, .max = 64},
    {"maxBody", SCHEMA_AMOUNT, .parse = size_parse, .min = 1},
    {"headerTimeout", SCHEMA_AMOUNT, .parse = duration_parse, .min = 1},
    {"clientTimeout", SCHEMA_AMOUNT, .parse = duration_parse, .min = 1},
    {"keepAlive", SCHEMA_AMOUNT, .parse = duration_parse, .min = 1},
    {"streamIdleTimeout", SCHEMA_AMOUNT, .parse = duration_parse, .min = 1},
    {"minClientRate", SCHEMA_AMOUNT, .parse = size_parse},
    {"maxConnections", SCHEMA_INTEGER, .min = 1, .max = 1000000},
    {"maxClientMemory", SCHEMA_AMOUNT, .parse = size_parse, .min = MIB},
    {"tls", SCHEMA_RECORD, .fields = tls_settings_fields},
    {"maxBundle", SCHEMA_AMOUNT, .parse = size_parse, .min = KIB},
    {"maxBundleFiles", SCHEMA_INTEGER, .min = 1, .max = 100000000},
    {"maxFunctionLog", SCHEMA_AMOUNT, .parse = size_parse, .min = 4 * KIB},
    {"maxTotalLog", SCHEMA_AMOUNT, .parse = size_parse, .min = 4 * KIB},
    {"tmpSize", SCHEMA_AMOUNT, .parse = size_parse, .min = 4 * KIB},
    {"memoryBudget", SCHEMA_AMOUNT, .parse = size_parse, .min = MIB},
    {"maxFrozen", SCHEMA_INTEGER, .max = 1000000},
    {"network", SCHEMA_TEXT, .choices = (const char *[]){"host", "private", "none", NULL}},
    {"allowHostNetwork", SCHEMA_BOOLEAN},
    {"maxQueue", SCHEMA_AMOUNT, .parse = size_parse, .min = 4 * KIB},
    {"maxEvent", SCHEMA_AMOUNT, .parse = size_parse, .min = 1, .max = 12 * MIB},
    {"resultRetention", SCHEMA_AMOUNT, .parse = duration_parse, .min = 1},
    {"maxBuilds", SCHEMA_INTEGER, .min = 1, .max = 1000},
    {"maxBuildCache", SCHEMA_AMOUNT, .parse = size_parse},
    {"allowPlainApi", SCHEMA_BOOLEAN},
    {"trustedProxies", SCHEMA_LIST, .item = &a_proxy, .max = 1000},
    {"drainTimeout", SCHEMA_AMOUNT, .parse = duration_parse},
    {"logFormat", SCHEMA_TEXT, .choices = (const char *[]){"text", "json", NULL}},
    {"accessLog", SCHEMA_BOOLEAN},
    {"tracing", SCHEMA_RECORD, .fields = tracing_fields},
    {"metrics", SCHEMA_BOOLEAN},
    {"keepRevisions", SCHEMA_INTEGER, .min = 2, .max = 1000000},
    {"maxAuditLog", SCHEMA_AMOUNT, .parse = size_parse, .min = 4 * KIB},
    {"minFreeDisk", SCHEMA_AMOUNT, .parse = size_parse},
    {"runtimes", SCHEMA_MAP, .item = &anything},
    {"kubernetes", SCHEMA_RECORD, .fields = kubernetes_fields},
    {0},
};

static int check_network(json_t *settings, struct fault *fault)
{
    if (text_equal(json_text_at(settings, "network", NULL), "host") &&
        !json_bool_at(settings, "allowHostNetwork", true))
        return fault_say(fault, "network", "cannot be host while allowHostNetwork is false");
    return 0;
}

static const struct schema schema = {
    .type = SCHEMA_RECORD, .fields = fields, .check = check_network};

/* Static text, since the document does not last. */
static const char *default_network(const json_t *given)
{
    const char *network = json_text_at(given, "network", NULL);
    if (text_equal(network, "none"))
        return "none";
    bool is_private =
        text_equal(network, "private") || !json_bool_at(given, "allowHostNetwork", true);
    return is_private ? "private" : "host";
}

int settings_read_file(const char *path, json_t **ret, struct error *err)
{
    AUTO_YAML struct yaml_file file = {0};
    int r = yaml_read_file(path, &file, err);
    if (r < 0)
        return r;
    if (file.count > 1)
        return error_say(err, -EINVAL, "%s:%d: a settings file holds one document", path,
                         yaml_line(&file.documents[1], ""));
    if (file.count == 0) {
        *ret = json_object();
        return 0;
    }

    struct fault fault;
    if (schema_check(&schema, file.documents[0].value, ret, &fault) < 0)
        return error_say(err, -EINVAL, "%s:%d: %s", path,
                         yaml_line(&file.documents[0], fault.field), fault.error.message);
    tls_settings_anchor(json_at(*ret, "tls"), path);
    return 0;
}

int settings_from_json(const json_t *document, struct settings *ret, struct error *err)
{
    AUTO_JSON json_t *given = NULL;
    struct fault fault;
    if (document && schema_check(&schema, document, &given, &fault) < 0)
        return error_say(err, -EINVAL, "%s", fault.error.message);

    *ret = (struct settings){
        .isolated = !text_equal(json_text_at(given, "isolation", NULL), "none"),
        .routers = json_int_at(given, "routers", 1),
        .max_body = scalar_amount_at(given, "maxBody", size_parse, 32 * MIB),
        .header_timeout_ms =
            scalar_amount_at(given, "headerTimeout", duration_parse, 10 * SECOND_MS),
        .client_timeout_ms = scalar_amount_at(given, "clientTimeout", duration_parse, MINUTE_MS),
        .keep_alive_ms = scalar_amount_at(given, "keepAlive", duration_parse, 75 * SECOND_MS),
        .stream_idle_timeout_ms =
            scalar_amount_at(given, "streamIdleTimeout", duration_parse, 10 * MINUTE_MS),
        .min_client_rate = scalar_amount_at(given, "minClientRate", size_parse, 256),
        .max_connections = json_int_at(given, "maxConnections", 10000),
        .max_client_memory = scalar_amount_at(given, "maxClientMemory", size_parse, 256 * MIB),
        .max_bundle = scalar_amount_at(given, "maxBundle", size_parse, GIB),
        .max_bundle_files = json_int_at(given, "maxBundleFiles", 100000),
        .max_function_log = scalar_amount_at(given, "maxFunctionLog", size_parse, 16 * MIB),
        .max_total_log = scalar_amount_at(given, "maxTotalLog", size_parse, GIB),
        .tmp_size = scalar_amount_at(given, "tmpSize", size_parse, 512 * MIB),
        .memory_budget = scalar_amount_at(given, "memoryBudget", size_parse, 0),
        .max_frozen = json_int_at(given, "maxFrozen", 1000),
        .network = default_network(given),
        .allow_host_network = json_bool_at(given, "allowHostNetwork", true),
        .max_queue = scalar_amount_at(given, "maxQueue", size_parse, GIB),
        .max_event = scalar_amount_at(given, "maxEvent", size_parse, 8 * MIB),
        .result_retention_ms =
            scalar_amount_at(given, "resultRetention", duration_parse, 24 * HOUR_MS),
        .max_builds = json_int_at(given, "maxBuilds", 2),
        .max_build_cache = scalar_amount_at(given, "maxBuildCache", size_parse, 10 * GIB),
        .allow_plain_api = json_bool_at(given, "allowPlainApi", false),
        .drain_timeout_ms = scalar_amount_at(given, "drainTimeout", duration_parse, MINUTE_MS),
        .json_log = text_equal(json_text_at(given, "logFormat", NULL), "json"),
        .access_log = json_bool_at(given, "accessLog", false),
        .metrics = json_bool_at(given, "metrics", true),
        .keep_revisions = json_int_at(given, "keepRevisions", 10),
        .max_audit_log = scalar_amount_at(given, "maxAuditLog", size_parse, 256 * MIB),
        .min_free_disk = scalar_amount_at(given, "minFreeDisk", size_parse, 64 * MIB),
        .tls = json_at(document, "tls"),
        .trusted_proxies = json_at(document, "trustedProxies"),
        .tracing = json_at(document, "tracing"),
        .runtimes = json_at(document, "runtimes"),
        .kubernetes = json_at(document, "kubernetes"),
    };
    return 0;
}

const char *settings_network(const struct settings *settings, const char *asked)
{
    if (!asked || (text_equal(asked, "host") && !settings->allow_host_network))
        return settings->network;
    return asked;
}
